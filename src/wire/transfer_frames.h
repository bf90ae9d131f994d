/* transfer_frames.h: the `offer` and `file` frames, and the params of the streams that carry files.
 * What is parsed borrows its text, which is as the sender made it. */
#pragma once
#include "wire/frame.h"

#define FILE_SERVICE "file"
#define COPY_PATHS_MAX 2

enum file_op {
    FILE_OFFER,
    FILE_WITHDRAW,
    FILE_REJECT,
    FILE_DONE,
    FILE_UNKNOWN, /* or another kind of frame */
};

struct file_message {
    enum file_op op;
    const char *id;
    struct span reason;
    /* The rest is an offer's. */
    const char *name, *sha256;
    int64_t size, files;
    bool to_room, is_folder, is_executable, hash_follows;
    /* A mode of -1 leaves all three out, and then modified_ns reads as -1 too. */
    int64_t mode, modified, modified_ns;
    bool offers_gmac; /* with hash_follows */
};

struct frame file_frame(const struct file_message *message);
struct file_message file_parse(const struct frame *frame);

/* Opening FILE_SERVICE accepts an offer. */
struct file_fetch {
    const char *id;
    uint64_t offset;
    bool wants_gmac;
};

json_t *file_fetch_params(struct file_fetch fetch);
struct file_fetch file_fetch_parse(const json_t *params);

enum copy_op {
    COPY_PUT,
    COPY_GET,
    COPY_UNKNOWN
};

struct copy_params {
    enum copy_op op;
    const char *sandbox; /* its id in hex; NULL from its owner */
    /* To put. */
    const char *name;
    bool is_folder;
    int mode, modified_ns;
    json_int_t modified;
    unsigned home_of; /* from the owner: the shell in whose home it goes; 0 for none */
    /* To get: the first of these that exists. */
    const char *paths[COPY_PATHS_MAX];
};

/* NULL if a name is not UTF-8. */
json_t *copy_params_pack(const struct copy_params *copy);
/* False if what the op needs is missing or wrong. `op` and `sandbox` are set even then. */
bool copy_params_parse(const json_t *params, struct copy_params *out);
