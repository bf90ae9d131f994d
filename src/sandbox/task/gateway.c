/* What a program in the sandbox needs to reach the agent's model. */
#include <stdlib.h>

#include "base/file.h"
#include "net/authorities.h"
#include "sandbox/splice.h"
#include "sandbox/task/task.h"

#define CA_LIST_MAX ((size_t)1 << 20)

void gateway_read_cas(struct buf *out)
{
    char *path = authorities_file();

    if (path)
        file_read(path, CA_LIST_MAX, out, NULL);
    free(path);
}

enum err gateway_lead_to_agent(const struct task *task, const char *service,
                               struct channel *channel, struct splice **splices, struct why *why)
{
    struct stream *stream;
    enum err err =
        stream_open(task->queue->room, task->agent, service,
                    json_pack("{so}", "task", json_id(task->id)), NULL, NULL, &stream, why);

    if (err)
        channel_close(channel);
    else
        splice_start(splices, channel, stream, 0);
    return err;
}
