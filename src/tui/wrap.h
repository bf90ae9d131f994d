/* wrap.h: breaking text into rows, and finding text in text. */
#pragma once
#include "base/span.h"

struct wrapped {
    size_t len;  /* the bytes that the row shows */
    size_t next; /* where the next row starts, past any newline or blank that the break took */
    bool ends_line;
};

/* The first row of `text`, in at most `cols` columns but never less than one grapheme. With
 * `by_words` it breaks at a blank where it can. */
struct wrapped wrap_row(struct span text, int cols, bool by_words);

/* The start of a row in a list: "NAME: words", or in a table, "NAME   words". */
struct label {
    size_t start, end; /* of the name */
    size_t rest;       /* where the words start; 0 if the line is no such row */
    bool is_column;
};

struct label wrap_label(struct span line);

/* The first `needle` in `text`, in any case of letters, as a part of `text`; or SPAN_EMPTY. */
struct span wrap_find(struct span text, struct span needle);
