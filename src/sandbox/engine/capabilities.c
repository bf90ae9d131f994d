#include "sandbox/engine/capabilities.h"

#include <strings.h>

#include "base/text.h"
#include "sandbox/engine/settings.h"

#define SEPARATORS " \t\r\n,"
#define PREFIX "CAP_"
#define OVER_NETWORK 3 /* the first so many names */

/* From capabilities(7). */
static const char *const names[] = {
    "NET_ADMIN",
    "NET_BIND_SERVICE",
    "NET_RAW",
    "AUDIT_CONTROL",
    "AUDIT_READ",
    "AUDIT_WRITE",
    "BLOCK_SUSPEND",
    "BPF",
    "CHECKPOINT_RESTORE",
    "CHOWN",
    "DAC_OVERRIDE",
    "DAC_READ_SEARCH",
    "FOWNER",
    "FSETID",
    "IPC_LOCK",
    "IPC_OWNER",
    "KILL",
    "LEASE",
    "LINUX_IMMUTABLE",
    "MAC_ADMIN",
    "MAC_OVERRIDE",
    "MKNOD",
    "NET_BROADCAST",
    "PERFMON",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYSLOG",
    "SYS_ADMIN",
    "SYS_BOOT",
    "SYS_CHROOT",
    "SYS_MODULE",
    "SYS_NICE",
    "SYS_PACCT",
    "SYS_PTRACE",
    "SYS_RAWIO",
    "SYS_RESOURCE",
    "SYS_TIME",
    "SYS_TTY_CONFIG",
    "WAKE_ALARM",
};

/* The steward needs these to make accounts, become them, and kill what they started. */
static const char *const needed[] = {"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"};

static uint64_t bit_of(const char *name, size_t len)
{
    if (len > strlen(PREFIX) && strncasecmp(name, PREFIX, strlen(PREFIX)) == 0) {
        name += strlen(PREFIX);
        len -= strlen(PREFIX);
    }
    for (size_t i = 0; i < COUNT(names); i++) {
        if (strlen(names[i]) == len && strncasecmp(name, names[i], len) == 0)
            return (uint64_t)1 << i;
    }
    return 0;
}

enum err capabilities_read(const struct config *config, struct capabilities *out, struct why *why)
{
    const char *at = config_text(config, &sandbox_config, "capabilities");

    *out = (struct capabilities){0};
    for (size_t len; *(at += strspn(at, SEPARATORS)); at += len) {
        bool drops = *at == '-';

        len = strcspn(at, SEPARATORS);
        uint64_t bit = bit_of(at + drops, len - drops);
        if (!bit)
            return config_complain(config, &sandbox_config, "capabilities", why,
                                   "\"%.*s\" is not a capability; 'man 7 capabilities' lists "
                                   "them, such as SYS_PTRACE",
                                   (int)utf8_prefix(span_of(at, len), 40).len, at);
        *(drops ? &out->dropped : &out->added) |= bit;
        if (out->added & out->dropped)
            return config_complain(config, &sandbox_config, "capabilities", why,
                                   "%.*s is both added and dropped; keep one of them",
                                   (int)(len - drops), at + drops);
    }
    for (size_t i = 0; i < COUNT(needed); i++) {
        if (out->dropped & bit_of(needed[i], strlen(needed[i])))
            return config_complain(config, &sandbox_config, "capabilities", why,
                                   "%s cannot be dropped, since accounts need it", needed[i]);
    }
    return ERR_OK;
}

void capabilities_add_flags(struct capabilities capabilities, bool over_network, struct words *argv)
{
    for (size_t i = 0; i < COUNT(names); i++) {
        if (capabilities.dropped >> i & 1)
            words_printf(argv, "--cap-drop=%s", names[i]);
        else if (capabilities.added >> i & 1 || (over_network && i < OVER_NETWORK))
            words_printf(argv, "--cap-add=%s", names[i]);
    }
}
