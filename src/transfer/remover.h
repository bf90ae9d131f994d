/* remover.h: removes unfinished copies a little at a time, as a large one would stall the loop. */
#pragma once
#include <stdbool.h>

struct event_base;
struct remover;

/* `idle` runs from the loop, each time that the last removal has finished. */
struct remover *remover_new(struct event_base *base, void (*idle)(void *context), void *context);
/* Finishes its work first, however long that takes. */
void remover_free(struct remover *remover);
bool remover_is_busy(const struct remover *remover);

/* Removes the file or folder `name`, if there is one. Takes over `parent`. */
void remover_remove(struct remover *remover, int parent, const char *name);
/* Empties and closes an open file: freeing gigabytes in one call takes too long. */
void remover_close(struct remover *remover, int file);
