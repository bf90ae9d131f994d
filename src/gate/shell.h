/* shell.h: parses POSIX shell, with bash's common additions, into a tree. It expands nothing. */
#pragma once
#include "base/err.h"
#include "gate/arena.h"

#define SHELL_DEPTH_MAX 48

enum shell_part_kind {
    PART_TEXT,       /* `text`, with its quotes and escapes removed */
    PART_VARIABLE,   /* `text` is the name; `inner` is what follows it within ${ }, if anything */
    PART_ARITHMETIC, /* `inner` */
    PART_ARRAY,      /* `inner` lists the elements of name=( ) */
    PART_COMMAND,    /* `body` of $( ) or backquotes */
    PART_READ_FROM,  /* `body` of <( ) */
    PART_WRITE_TO,   /* `body` of >( ) */
};

struct shell_part {
    enum shell_part_kind kind;
    bool quoted;
    const char *text;
    struct shell_word *inner;
    struct shell_node *body;
    struct shell_part *next;
};

struct shell_word {
    struct shell_part *parts;
    bool assigns; /* shaped like name=value */
    struct shell_word *next;
};

enum shell_redirect_kind {
    REDIRECT_READ,
    REDIRECT_WRITE,
    REDIRECT_APPEND,
    REDIRECT_COPY, /* >&, whose word is a descriptor or a file */
    REDIRECT_TEXT, /* a here-document or here-string, which is the word */
};

struct shell_redirect {
    enum shell_redirect_kind kind;
    struct shell_word *word;
    struct shell_redirect *next;
};

enum shell_node_kind {
    NODE_SIMPLE,   /* `words` */
    NODE_TEST,     /* [[ ]] or (( )): `words` are expanded and nothing is run */
    NODE_LIST,     /* `children` in turn */
    NODE_PIPELINE, /* `children`, each reading the one before */
    NODE_SUBSHELL, /* one child */
    NODE_BRANCH,   /* if or case: `words` are expanded, and any of `children` may run */
    NODE_WHILE,    /* the condition, then the body; also until and for (( )) */
    NODE_FOR,      /* `name` takes each of `words`; one child */
    NODE_FUNCTION, /* `name`; one child */
};

struct shell_node {
    enum shell_node_kind kind;
    bool background;
    bool fallback; /* it follows || */
    const char *name;
    struct shell_word *words;
    struct shell_redirect *redirects;
    struct shell_node *children;
    struct shell_node *next;
};

struct shell_script {
    struct shell_node *root;
    size_t commands; /* simple commands and tests, outside substitutions */
};

/* The tree lives in `arena`. ERR_INCOMPLETE if a shell would wait for more, ERR_MALFORMED for a
 * syntax error, ERR_LIMIT past SHELL_DEPTH_MAX. */
enum err shell_parse(struct arena *arena, const char *text, struct shell_script *out,
                     struct why *why);

/* Whether a terminal would act on some of `text` as keys: any control but newline and tab. */
bool shell_has_controls(struct span text);
