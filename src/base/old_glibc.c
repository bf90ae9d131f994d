/* Debian's libevent wants these two from glibc 2.36. With them here, the portable download needs
 * only 2.34, as in Ubuntu 22.04 and RHEL 9. */
#include <sodium.h>
#include <stdlib.h>

#ifdef HACKHOUSE_PORTABLE
uint32_t arc4random(void)
{
    return randombytes_random();
}

void arc4random_buf(void *bytes, size_t len)
{
    randombytes_buf(bytes, len);
}
#endif
