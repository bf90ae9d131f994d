/* syntax_parser.h: what the grammar (syntax.c) and the word reader (syntax_word.c) share. */
#pragma once
#include "gate/syntax.h"

struct syntax_parser {
    struct arena *arena;
    const char *at; /* after a failure it is an empty string, which ends every loop */
    int depth;
    size_t commands;
    struct heredoc *heredocs; /* their bodies start after the next newline */
    enum err err;
    struct why *why;
};

/* The first failure sticks. */
PRINTF(3, 4)
void syntax_parser_fail(struct syntax_parser *p, enum err err, const char *format, ...);
/* Fails on the next token, where `wanted` should be. */
void syntax_parser_unexpected(struct syntax_parser *p, const char *wanted);
/* False, having failed, if the nesting is too deep. Otherwise the caller lowers `depth` again. */
bool syntax_parser_descend(struct syntax_parser *p);
/* Takes `token` if it comes next. */
bool syntax_parser_take(struct syntax_parser *p, const char *token);
/* Skips blanks, joined lines and a comment. */
void syntax_parser_skip_blanks(struct syntax_parser *p);
/* Skips newlines too, reading any here-documents that they start. */
void syntax_parser_skip_lines(struct syntax_parser *p);

/* Commands up to a token that closes something. */
struct syntax_node *syntax_parser_list(struct syntax_parser *p);
/* The whole of other text, as commands or as if within double quotes. */
struct syntax_node *syntax_parser_inner_script(struct syntax_parser *p, const char *text);
struct syntax_word *syntax_parser_inner_text(struct syntax_parser *p, const char *text);

/* NULL if no word comes next. */
struct syntax_word *syntax_parser_word(struct syntax_parser *p);
/* Takes (( )) if it comes next; NULL otherwise. */
struct syntax_word *syntax_parser_arithmetic(struct syntax_parser *p);
struct syntax_word *syntax_parser_literal(struct syntax_parser *p, const char *text);
