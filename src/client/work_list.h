/* work_list.h: the saves and copies that are under way, gathered from every feature. */
#pragma once
#include "client/feature.h"

/* Set the first two fields, and zero the rest. */
struct work_list {
    bool (*is_wanted)(const void *context, unsigned needs);
    const void *context;
    size_t count;
    struct buf text; /* the first few, in words */
};

/* The caller frees `text`. */
void work_list_fill(struct work_list *list, const struct client *client);
