/* allow_list.h: the keys that --allow names, from files and from code hosts. */
#pragma once
#include "base/process/words.h"
#include "client/sshkey/authorized_keys.h"

#define ALLOWED_KEYS_MAX 4096 /* of all sources together */
#define ALLOW_SOURCES_MAX 256
#define ALLOW_TEXT_MAX ((size_t)4 << 20)

struct key_source {
    char *name;         /* as it was given */
    bool is_person;     /* an account, whose keys are all one person's */
    bool can_change;    /* a regular file */
    int64_t version[4]; /* of that file, when it was read */
    struct authorized_key *keys;
    size_t count;
};

/* Start from {0}. */
struct allow_list {
    struct key_source *sources;
    size_t count;
    struct words complaints; /* a line each, for the host; whoever shows them takes them out */
};

/* FILE, or github:USER and the like. It blocks. A source that cannot be had gives a complaint and
 * no keys; only a name that can never be right fails. */
enum err allow_list_add(struct allow_list *list, const char *name, struct why *why);
void allow_list_free(struct allow_list *list);
/* Reads the files that have changed, as sshd would see them now. */
void allow_list_refresh(struct allow_list *list);

/* Appends the tags of the keys that have not expired. */
void allow_list_tags(const struct allow_list *list, struct span binding, struct buf *out);
size_t allow_list_key_count(const struct allow_list *list);
/* The line of this source that admits the key, given a signature with these flags; or NULL. */
const struct authorized_key *key_source_find(const struct key_source *source, const char *key,
                                             unsigned flags);
