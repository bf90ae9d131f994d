/* hard_links.h: the first name under which each file with several was met. Start from {0}. */
#pragma once
#include <stddef.h>
#include <sys/stat.h>

/* Past this, no more files are remembered. */
#define HARD_LINKS_BYTES_MAX ((size_t)16 << 20)

struct hard_links {
    void *tree;
    size_t bytes;
};

/* The file's earlier name, borrowed. If it has none, NULL, and `path` is remembered. */
const char *hard_links_meet(struct hard_links *links, const struct stat *info, const char *path);
void hard_links_free(struct hard_links *links);
