/* work_list.h: the saves and copies that are under way, gathered from every feature. */
#pragma once
#include "client/feature.h"

/* Set the first two fields, which are sets of `enum work_needs`, and zero the rest. */
struct work_list {
    unsigned with, without; /* only work that needs all of the one, and none of the other */
    size_t count;
    struct buf text; /* the first few, in words */
};

/* The caller frees `text`. */
void work_list_fill(struct work_list *list, const struct client *client);
