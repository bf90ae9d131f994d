/* shell_frames.h: the frames that show shells, type into them and manage them. The first shell has
 * kinds of its own, which every client knows. Messages borrow their bytes. */
#pragma once
#include "wire/frame.h"

#define SHELLS_MAX 64
#define SHELL_MAIN 0U
#define SHELL_NONE UINT32_MAX
#define SHELL_NAME_SIZE 65

/* A sandbox never gives a number twice. */
struct shell_id {
    struct id sandbox;
    unsigned number;
};

/* No two open shells have the same slot, so it can index a table or a set of bits. */
static inline unsigned shell_slot(unsigned number)
{
    return number % SHELLS_MAX;
}

/* SHELL_NONE for anything that is not a shell's number. */
unsigned shell_number_of(const json_t *value);

/* Scrolled-off lines by number, as in term/term.h. */
struct shell_lines {
    bool is_given;
    int64_t epoch, oldest, from, to;
};

struct paint_message {
    enum frame_kind kind; /* FRAME_PAINT, FRAME_BEAT or FRAME_SCREEN, whichever the shell */
    struct shell_id shell;
    int64_t number;
    int64_t base;       /* the screen that a viewer must have; `number`, except in a paint */
    int64_t cols, rows; /* as the sender gave them */
    struct span bytes;
    struct shell_lines lines; /* those that the bytes scroll off; not given if nothing is new */
    bool is_direct;           /* it is of the screens that one member alone is sent */
    int64_t receipt;          /* for that member to send back, or 0 */
};

struct screen_request {
    bool is_fresh; /* with the scrollback */
    bool gives_receipts;
};

struct keys_message {
    struct shell_id shell;
    struct span bytes;
};

enum shell_op {
    SHELL_WATCH,
    SHELL_SCREEN,
    SHELL_RECEIPT,
    SHELL_OPEN,
    SHELL_RESTART,
    SHELL_CLOSE,
    SHELL_SIZE,
    SHELL_COLORS,
    SHELL_LINES,
    SHELL_OPS
};

enum size_rule {
    SIZE_OWNER, /* the owner's window */
    SIZE_FIT,   /* the smallest watcher's */
    SIZE_FIXED,
    SIZE_RULES
};

extern const char *const size_rule_names[SIZE_RULES];

/* A member to the owner. */
struct shell_request {
    enum shell_op op;
    struct shell_id shell;
    bool is_fresh;             /* screen: with the scrollback */
    const char *name;          /* open: as it was sent; empty for any */
    enum size_rule rule;       /* size */
    int64_t cols, rows;        /* size; and watch, where they are 0 for a member with no window */
    unsigned also[SHELLS_MAX]; /* watch: more shells to paint */
    size_t also_count;
    struct span colors; /* colors: text, background and the first 16, each a u32 */
    int64_t receipt;
    struct shell_lines lines; /* lines: those that are wanted */
    bool is_awaited;          /* lines: a reader waits for them */
};

enum shell_news_op {
    SHELL_ANSWER,    /* to open, restart, close or size */
    SHELL_SHOWN,     /* watch this one */
    SHELL_ACTIVE,    /* it has output that the receiver has not seen */
    SHELL_COPY,      /* a program wrote to the clipboard */
    SHELL_OLD_LINES, /* the answer to `lines` */
    SHELL_NEWS_OPS
};

/* The owner to a member. */
struct shell_news {
    enum shell_news_op op;
    struct shell_id shell; /* in an answer: the one that was opened, or SHELL_NONE */
    struct span refusal;   /* in an answer; empty if it was done */
    struct span copied;    /* empty if it was too large */
    struct shell_lines lines;
    struct span paint; /* of those lines */
    bool is_wrapped;   /* the line before them goes on in the first */
};

/* What one member is doing, as the owner tells the room. */
struct shell_use {
    struct id member;
    unsigned watches;
    unsigned types_in; /* or SHELL_NONE */
};

/* Parsers fill `out`, and return false for another kind of frame or one that names no shell. */
struct frame paint_message_frame(struct paint_message paint);
bool paint_message_parse(const struct frame *frame, struct paint_message *out);
/* Takes as many bytes from the message as one frame holds. */
struct frame keys_message_next_frame(struct keys_message *keys);
bool keys_message_parse(const struct frame *frame, struct keys_message *out);
/* For the first shell. Whoever watches a later one gives receipts. */
struct frame screen_request_frame(struct screen_request request);
bool screen_request_parse(const struct frame *frame, struct screen_request *out);
struct frame shell_request_frame(const struct shell_request *request);
bool shell_request_parse(const struct frame *frame, struct shell_request *out);
struct frame shell_news_frame(struct shell_news news);
bool shell_news_parse(const struct frame *frame, struct shell_news *out);
struct frame shell_uses_frame(struct id sandbox, const struct shell_use *uses, size_t count);
/* The caller frees `*uses`. */
bool shell_uses_parse(const struct frame *frame, struct id *sandbox, struct shell_use **uses,
                      size_t *count);
