/* copy.h: what a copy into the sandbox and one out of it share. */
#pragma once
#include "client/transfer/copier.h"
#include "room/stream.h"
#include "wire/transfer_frames.h"

struct copy {
    const struct copier *copier;
    bool is_put;
    bool is_own;    /* the sandbox is this member's */
    bool is_shared; /* it has several accounts, which share files by their group */
    char *path, *name;
    char *home; /* whose it goes to, in words; NULL unless it is handed out */
    struct job job;
    struct event *work;
    struct stream *stream; /* NULL once it has closed */
    struct buf header;     /* from the script, without its NUL */
    bool has_header;
};

/* Whether this member may copy just now. If so, it fills in the first four fields of `copy`. */
enum err copy_prepare(struct copy *copy, const struct copier *copier, bool is_put, struct why *why);
/* Once `path`, `name` and the job's `context` and `cancel` are set. */
enum err copy_start(struct copy *copy, struct copy_params request, const struct stream_hooks *hooks,
                    void (*work)(int fd, short what, void *context), struct why *why);
/* Takes the header's share off `bytes`. False if the header is too long. */
bool copy_read_header(struct copy *copy, struct span *bytes);
/* What to tell of a stream that has closed early. */
void copy_explain(const struct copy *copy, enum err err, const char *reason, struct why *why);
/* Tells the outcome, unless `path` is NULL, and frees the fields. `failure` is NULL on success. */
void copy_end(struct copy *copy, const char *path, const char *failure);
