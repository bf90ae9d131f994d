/* err.h: the one error convention. Functions return `enum err`; those whose failure a person will
 * read also fill a `struct why`. Only a front end prints it. */
#pragma once
#include "base/macros.h"

enum err {
    ERR_OK,
    ERR_INCOMPLETE,  /* more input is needed */
    ERR_MALFORMED,   /* the input breaks its format */
    ERR_LIMIT,       /* a size, count or rate is past its limit */
    ERR_FORGED,      /* a signature, tag or certificate is wrong */
    ERR_DENIED,      /* understood, and not allowed */
    ERR_MISSING,     /* no such thing */
    ERR_UNSUPPORTED, /* a version or feature that this side lacks */
    ERR_OFFLINE,     /* the other side cannot be reached now */
    ERR_SYSTEM,      /* the operating system or a child process failed */
    ERR_USAGE,       /* the person typed it wrongly */
};

/* One line with no full stop: the cause, then the next step. */
struct why {
    char text[512];
};

/* Writes the line, made safe to print, unless `why` is NULL. The arguments may point into it. */
PRINTF(2, 3) void why_write(struct why *why, const char *format, ...);

/* `return fail_with(why, ERR_LIMIT, "…")`. A macro, so that analysers see the result. */
#define fail_with(why, err, ...) (why_write(why, __VA_ARGS__), (err))
