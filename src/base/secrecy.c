#include "base/secrecy.h"

#ifdef __linux__
#include <sys/prctl.h>
#else
#include <sys/resource.h>
#endif

void secrecy_protect_process(void)
{
#if defined(__SANITIZE_ADDRESS__)
    /* The leak checker has to trace its own process. */
#elif defined(__linux__)
    prctl(PR_SET_DUMPABLE, 0);
#else
    struct rlimit limit;

    if (getrlimit(RLIMIT_CORE, &limit) == 0) {
        limit.rlim_cur = 0;
        setrlimit(RLIMIT_CORE, &limit);
    }
#endif
}
