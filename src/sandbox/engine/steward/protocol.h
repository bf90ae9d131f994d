/* protocol.h: what hackhouse and the steward say to each other.
 *
 * The steward is a small static program, embedded in hackhouse, that is the first process of every
 * sandbox. It speaks on its standard input and output, which is all that an engine has to carry,
 * and ends the sandbox when its input ends. A message is a kind (u8), a channel (u32) and a sized
 * body. Text in a body is sized, and a list is a u32 count and that many texts. */
#pragma once
#include "base/buf.h"
#include "base/err.h"

#define MESSAGE_BODY_MAX ((size_t)2 << 20)
#define MESSAGE_DATA_MAX ((size_t)64 << 10)
#define STEWARD_WINDOW ((size_t)256 << 10) /* unacknowledged bytes, each way on each channel */
#define STEWARD_CHANNELS_MAX 320        /* three descriptors each, within the usual limit of 1024 */
#define STEWARD_OWN_CHANNEL 0x80000000U /* set in the numbers that the steward picks */
#define STEWARD_FAILED 0xFFFFFFFFU

#define SHELL_ACCOUNT "house"
#define SHELL_HOME "/home/house"
#define DESKTOP_PORT 5901
#define DESKTOP_SOCKET "/tmp/.hackhouse-desktop/vnc"

enum message_kind {
    /* Either way */
    MESSAGE_DATA,   /* the bytes */
    MESSAGE_END,    /* no more data */
    MESSAGE_CREDIT, /* u32: bytes taken */
    /* To the steward. These open a channel, which MESSAGE_CLOSED ends. A shell is named by its
     * channel, and what is started begins in that shell's folder. */
    MESSAGE_SHELL, /* u32 shell, u16 columns, u16 rows, text account */
    MESSAGE_EXEC,  /* u32 shell, u64 group, text account, list of arguments, list of environment */
    MESSAGE_CONNECT, /* u16 port */
    MESSAGE_LISTEN,
    MESSAGE_ASK,  /* u32 shell; closes with 1 if it is at its prompt */
    MESSAGE_DROP, /* u32 shell, u32 bytes; closes with 1 if it dropped unread input, which it
                   * spares when it is no more than those bytes */
    MESSAGE_SUDO, /* u8 allowed, u8 alone, text account */
    /* To the steward, with no answer */
    MESSAGE_CLOSE,
    MESSAGE_RESIZE, /* u16 columns, u16 rows */
    MESSAGE_MARK,   /* u64 group, u32 shell */
    MESSAGE_UNMARK, /* u64 group */
    MESSAGE_KILL,   /* u64 group */
    /* From the steward */
    MESSAGE_HELLO,     /* u8 has goose, u64 identity of the network namespace, u8 is real root */
    MESSAGE_LISTENING, /* u16 port */
    MESSAGE_ACCEPTED,  /* u32 the new channel */
    MESSAGE_CLOSED,    /* u32 status or STEWARD_FAILED, then the reason */
    MESSAGE_KINDS
};

struct message {
    enum message_kind kind;
    uint32_t channel;
    struct span body;
};

void message_put(struct buf *out, enum message_kind kind, uint32_t channel, struct span body);
/* Takes one message off the front of `*in`, borrowing from it. ERR_INCOMPLETE leaves it alone. */
enum err message_take(struct span *in, struct message *out);
/* Tells network namespaces apart; 0 if it cannot be known. */
uint64_t network_identity(void);
