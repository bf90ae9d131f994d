/* layout.h: where each part of the screen goes, at any size. A part that is not shown is empty. */
#pragma once
#include "term/canvas.h"

#define LAYOUT_SHARE_MIN 10
#define LAYOUT_SHARE_MAX 90

enum arrangement {
    ARRANGE_AUTO,
    ARRANGE_STACK, /* the shell above the chat */
    ARRANGE_SIDE,  /* the shell beside it */
    ARRANGE_CHAT,
    ARRANGE_SHELL,
    ARRANGEMENTS
};

/* Ends with NULL. */
extern const char *const arrangement_names[];

/* Where a second shell goes. */
enum beside {
    BESIDE_NONE,
    BESIDE_LEFT,
    BESIDE_RIGHT
};

struct layout_wish {
    struct term_size window;
    enum arrangement arrangement;
    int share; /* the shell's percentage, or 0 to choose one */
    bool has_shell;
    enum beside beside;
    struct term_size watched; /* of someone else's shell; zero for our own */
    bool is_typing;           /* in the input bar, which a full-screen shell otherwise hides */
    int banner_rows, input_rows, members;
};

/* A pane has its title on the row above it, if it is `titled`. */
struct layout {
    struct rect banner, shell, chat, roster, divider, status, input, hints;
    struct rect beside, between; /* a second shell, and the rule between the two */
    bool titled;
    struct rect body; /* all above the status line */
    /* For a shell of our own. A growing input bar covers the shell, and does not resize it. */
    struct term_size shell_size;
    bool is_side_by_side;
    int share;
};

struct layout layout_make(const struct layout_wish *wish);

static inline bool rect_is_empty(struct rect area)
{
    return area.rows <= 0 || area.cols <= 0;
}

static inline bool rect_holds(struct rect area, int row, int col)
{
    return row >= area.row && row < area.row + area.rows && col >= area.col &&
           col < area.col + area.cols;
}
