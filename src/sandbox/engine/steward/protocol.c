#include "sandbox/engine/steward/protocol.h"

#include <sys/stat.h>

#include "base/reader.h"

void message_put(struct buf *out, enum message_kind kind, uint32_t channel, struct span body)
{
    buf_put_u8(out, (uint8_t)kind);
    buf_put_u32(out, channel);
    buf_put_sized(out, body);
}

enum err message_take(struct span *in, struct message *out)
{
    struct reader r = reader_over(*in);
    uint8_t kind = reader_u8(&r);
    uint32_t channel = reader_u32(&r);
    uint32_t len = reader_u32(&r);

    if (kind >= MESSAGE_KINDS || len > MESSAGE_BODY_MAX)
        return ERR_MALFORMED;
    *out = (struct message){kind, channel, reader_span(&r, len)};
    if (r.failed)
        return ERR_INCOMPLETE;
    *in = r.left;
    return ERR_OK;
}

uint64_t network_identity(void)
{
    struct stat about;

    return stat("/proc/self/ns/net", &about) == 0 ? about.st_ino : 0;
}
