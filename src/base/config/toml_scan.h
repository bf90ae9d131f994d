/* toml_scan.h: the words of TOML (keys, strings, numbers), for toml.c alone. The first failure
 * sticks and empties the input, so every loop over it ends. */
#pragma once
#include "base/buf.h"
#include "base/config/toml.h"

struct toml_scan {
    struct span left;
    const char *name;
    int line;
    bool failed;
    struct why *why;
};

/* Appends the file as UTF-8 with LF line ends and no byte order mark. */
void toml_scan_normalise(struct span bytes, struct buf *out);
/* Fails on bytes that are not UTF-8 and on control characters; consumes nothing otherwise. */
void toml_scan_check_text(struct toml_scan *scan);

PRINTF(2, 3) void toml_scan_fail(struct toml_scan *scan, const char *format, ...);
/* Takes `word` if it comes next. */
bool toml_scan_take(struct toml_scan *scan, const char *word);
void toml_scan_blanks(struct toml_scan *scan);
/* Blanks and a comment, up to the end of the line. */
void toml_scan_comment(struct toml_scan *scan);
/* Blanks, comments and line ends. */
void toml_scan_gap(struct toml_scan *scan);

/* One part of a dotted key, for the caller to free. */
char *toml_scan_key(struct toml_scan *scan);
/* A string, number or boolean. */
void toml_scan_scalar(struct toml_scan *scan, struct toml *value);
