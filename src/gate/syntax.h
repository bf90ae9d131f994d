/* syntax.h: parses POSIX shell, with bash's common additions, into a tree. It expands nothing. */
#pragma once
#include "base/err.h"
#include "gate/arena.h"

#define SHELL_DEPTH_MAX 48

enum syntax_part_kind {
    PART_TEXT,       /* `text`, with its quotes and escapes removed */
    PART_VARIABLE,   /* `text` is the name; `inner` is what follows it within ${ }, if anything */
    PART_ARITHMETIC, /* `inner` */
    PART_ARRAY,      /* `inner` lists the elements of name=( ) */
    PART_COMMAND,    /* `body` of $( ) or backquotes */
    PART_READ_FROM,  /* `body` of <( ) */
    PART_WRITE_TO,   /* `body` of >( ) */
};

struct syntax_part {
    enum syntax_part_kind kind;
    bool quoted;
    const char *text;
    struct syntax_word *inner;
    struct syntax_node *body;
    struct syntax_part *next;
};

struct syntax_word {
    struct syntax_part *parts;
    bool assigns; /* shaped like name=value */
    struct syntax_word *next;
};

enum syntax_redirect_kind {
    REDIRECT_READ,
    REDIRECT_WRITE,
    REDIRECT_APPEND,
    REDIRECT_COPY, /* >&, whose word is a descriptor or a file */
    REDIRECT_TEXT, /* a here-document or here-string, which is the word */
};

struct syntax_redirect {
    enum syntax_redirect_kind kind;
    struct syntax_word *word;
    struct syntax_redirect *next;
};

enum syntax_node_kind {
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

struct syntax_node {
    enum syntax_node_kind kind;
    bool background;
    bool fallback; /* it follows || */
    const char *name;
    struct syntax_word *words;
    struct syntax_redirect *redirects;
    struct syntax_node *children;
    struct syntax_node *next;
};

struct syntax_script {
    struct syntax_node *root;
    size_t commands; /* simple commands and tests, outside substitutions */
};

/* The tree lives in `arena`. ERR_INCOMPLETE if a shell would wait for more, ERR_MALFORMED for a
 * syntax error, ERR_LIMIT past SHELL_DEPTH_MAX. */
enum err syntax_parse(struct arena *arena, const char *text, struct syntax_script *out,
                      struct why *why);

/* Whether a terminal would act on some of `text` as keys: any control but newline and tab. */
bool syntax_has_controls(struct span text);
