#include "transfer/hard_links.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct file {
    dev_t device;
    ino_t inode;
    char path[];
};

static int compare(const void *one, const void *other)
{
    const struct file *a = one, *b = other;

    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

const char *hard_links_meet(struct hard_links *links, const struct stat *info, const char *path)
{
    if (info->st_nlink < 2)
        return NULL;
    const struct file key = {.device = info->st_dev, .inode = info->st_ino};
    struct file **known = tfind(&key, &links->tree, compare);
    size_t size = sizeof key + strlen(path) + 1;

    if (known)
        return (*known)->path;
    if (size > HARD_LINKS_BYTES_MAX - links->bytes)
        return NULL;
    struct file *file = xmalloc(size);
    *file = key;
    memcpy(file->path, path, size - sizeof key);
    links->bytes += size;
    if (!tsearch(file, &links->tree, compare))
        abort();
    return NULL;
}

void hard_links_free(struct hard_links *links)
{
    while (links->tree) {
        struct file *file = *(struct file **)links->tree;

        tdelete(file, &links->tree, compare);
        free(file);
    }
}
