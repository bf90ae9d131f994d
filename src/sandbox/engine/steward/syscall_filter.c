#include "sandbox/engine/steward/syscall_filter.h"

#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"

/* From seccomp(2) and keyctl(2), whose headers a musl system need not have. */
enum {
    LOAD = 0x20,
    AND = 0x54,
    IF_EQUAL = 0x15,
    IF_ANY_BIT = 0x45,
    RETURN = 0x06
};
#define MODE_FILTER 2
#define ALLOW 0x7FFF0000U
#define FAIL_WITH(error) (0x00050000U | (error))
#define NUMBER_OFFSET 0
#define ABI_OFFSET 4
#define X32_BIT 0x40000000U /* x32's calls are x86-64's with this bit */
#define CLONE3 435          /* on every CPU */
#define JOIN_SESSION_KEYRING 1

/* The lower half of an argument. */
#define ARGUMENT_OFFSET(index) (16 + 8 * (index) + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0))
#ifdef __s390__
#define CLONE_FLAGS_ARGUMENT 1
#else
#define CLONE_FLAGS_ARGUMENT 0
#endif

struct instruction {
    uint16_t code;
    uint8_t skip_if_true, skip_if_false;
    uint32_t value;
};

struct filter {
    unsigned short count;
    struct instruction *instructions;
};

/* A 64-bit kernel also takes 32-bit calls, and on these CPUs under other numbers. The last row
 * serves every other CPU. */
static const struct abi {
    uint32_t id;
    uint32_t add_key, request_key, keyctl, unshare, clone;
} abis[] = {
    {0xC000003E, 248, 249, 250, 272, 56},  /* x86-64 */
    {0x40000003, 286, 287, 288, 310, 120}, /* i386 */
    {0xC00000B7, 217, 218, 219, 97, 220},  /* AArch64 */
    {0x40000028, 309, 310, 311, 337, 120}, /* 32-bit Arm */
    {0, SYS_add_key, SYS_request_key, SYS_keyctl, SYS_unshare, SYS_clone},
};

#define INSTRUCTIONS_PER_ABI 22

static void add(struct filter *filter, uint16_t code, uint32_t value, uint8_t skip_if_false)
{
    filter->instructions[filter->count++] =
        (struct instruction){.code = code, .skip_if_false = skip_if_false, .value = value};
}

static void refuse(struct filter *filter, uint32_t call)
{
    add(filter, IF_EQUAL, call, 1);
    add(filter, RETURN, FAIL_WITH(ENOSYS), 0);
}

static void refuse_new_user(struct filter *filter, uint32_t call, uint32_t flags_argument)
{
    add(filter, IF_EQUAL, call, 4);
    add(filter, LOAD, ARGUMENT_OFFSET(flags_argument), 0);
    add(filter, IF_ANY_BIT, CLONE_NEWUSER, 1);
    add(filter, RETURN, FAIL_WITH(EPERM), 0);
    add(filter, RETURN, ALLOW, 0);
}

static void add_abi(struct filter *filter, const struct abi *abi)
{
    if (abi->id)
        add(filter, IF_EQUAL, abi->id, INSTRUCTIONS_PER_ABI - 1);
    add(filter, LOAD, NUMBER_OFFSET, 0);
    add(filter, AND, ~X32_BIT, 0);
    refuse(filter, abi->add_key);
    refuse(filter, abi->request_key);
    refuse(filter, abi->keyctl);
    refuse(filter, CLONE3); /* a filter cannot see its flags; libc then uses clone */
    refuse_new_user(filter, abi->unshare, 0);
    refuse_new_user(filter, abi->clone, CLONE_FLAGS_ARGUMENT);
    add(filter, RETURN, ALLOW, 0);
}

bool syscall_filter_install(void)
{
    struct instruction instructions[1 + COUNT(abis) * INSTRUCTIONS_PER_ABI];
    struct filter filter = {.instructions = instructions};

    /* The kernel also searches the session's keyring by itself, on a process's behalf. */
    syscall(SYS_keyctl, JOIN_SESSION_KEYRING, NULL);
    add(&filter, LOAD, ABI_OFFSET, 0);
    for (size_t i = 0; i < COUNT(abis); i++)
        add_abi(&filter, &abis[i]);
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, MODE_FILTER, &filter) == 0;
}
