/* text.h: UTF-8, and making outside bytes safe to show. Returned strings are the caller's. */
#pragma once
#include "base/buf.h"

#define UTF8_REPLACEMENT 0xFFFD

/* Takes one character off the front of a non-empty span. A bad byte gives UTF8_REPLACEMENT. */
uint32_t utf8_next(struct span *text);
void utf8_put(struct buf *out, uint32_t codepoint);
bool utf8_is_valid(struct span text);
/* The longest start of `text` within `max` bytes that splits no character. */
struct span utf8_prefix(struct span text, size_t max);

/* Valid UTF-8 that cannot steer a terminal. Newlines and tabs stay, CRLF becomes LF, other C0
 * controls become their visible pictures (␛), and C1 controls, direction overrides and bad bytes
 * become U+FFFD. */
char *text_clean(struct span raw);
/* The same on one line: newlines and tabs become spaces, and the ends are trimmed. */
char *text_clean_line(struct span raw);

/* NFKC and case folding, for comparing names. NULL if `text` is not UTF-8. */
char *text_fold(const char *text);

/* Without ASCII white space at either end. */
struct span text_trim(struct span text);
/* Without a leading UTF-8 byte order mark. */
struct span text_skip_bom(struct span text);
/* Takes the next blank-separated word off `*rest`, and the blanks after it. NULL at the end. */
char *text_next_word(const char **rest);
/* Decimal digits only, within min..max. */
bool text_to_number(const char *text, uint64_t min, uint64_t max, uint64_t *out);
/* In the standard alphabet, padded. */
char *text_base64(struct span bytes);

/* Insertions, deletions, changes and swaps between two words, for "did you mean". */
size_t text_distance(const char *a, const char *b);
