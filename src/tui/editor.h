/* editor.h: the text in the input bar, with readline's keys and a history. Start from {0}. The
 * text is always valid UTF-8, with the cursor between two graphemes. */
#pragma once
#include "term/canvas.h"
#include "term/keys.h"

#define EDITOR_BYTES_MAX ((size_t)1 << 20)
#define EDITOR_HISTORY_MAX 200

struct editor {
    struct buf text;
    size_t cursor;

    struct buf killed, undone;
    size_t undone_cursor;
    bool is_typing;                    /* a run of letters is undone as one */
    char *history[EDITOR_HISTORY_MAX]; /* the newest first */
    size_t recalled;                   /* 1 for the newest; 0 while on the draft */
    char *draft;
};

void editor_release(struct editor *editor);

/* False if the key means nothing here. */
bool editor_key(struct editor *editor, struct key key);
/* Any bytes. False, with nothing inserted, if they would pass EDITOR_BYTES_MAX. */
bool editor_paste(struct editor *editor, struct span bytes);
/* Replaces what lies between `start` and the cursor. */
void editor_replace(struct editor *editor, size_t start, struct span text);
/* Empties it into the history, and returns the text for the caller to free. */
char *editor_take(struct editor *editor);

/* The rows that it needs at this width. */
int editor_rows(const struct editor *editor, int cols);
/* Shows the part around the cursor, and returns where that is. */
struct cursor editor_draw(const struct editor *editor, struct canvas *canvas, struct rect area,
                          struct style style);
