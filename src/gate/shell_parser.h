/* shell_parser.h: what the grammar (shell.c) and the word reader (shell_word.c) share. */
#pragma once
#include "gate/shell.h"

struct parser {
    struct arena *arena;
    const char *at; /* after a failure it is an empty string, which ends every loop */
    int depth;
    size_t commands;
    struct heredoc *heredocs; /* their bodies start after the next newline */
    enum err err;
    struct why *why;
};

/* The first failure sticks. */
PRINTF(3, 4) void parser_fail(struct parser *p, enum err err, const char *format, ...);
/* Fails on the next token, where `wanted` should be. */
void parser_unexpected(struct parser *p, const char *wanted);
/* False, having failed, if the nesting is too deep. Otherwise the caller lowers `depth` again. */
bool parser_descend(struct parser *p);
/* Takes `token` if it comes next. */
bool parser_take(struct parser *p, const char *token);
/* Skips blanks, joined lines and a comment. */
void parser_skip_blanks(struct parser *p);
/* Skips newlines too, reading any here-documents that they start. */
void parser_skip_lines(struct parser *p);

/* Commands up to a token that closes something. */
struct shell_node *parser_list(struct parser *p);
/* The whole of other text, as commands or as if within double quotes. */
struct shell_node *parser_inner_script(struct parser *p, const char *text);
struct shell_word *parser_inner_text(struct parser *p, const char *text);

/* NULL if no word comes next. */
struct shell_word *parser_word(struct parser *p);
/* Takes (( )) if it comes next; NULL otherwise. */
struct shell_word *parser_arithmetic(struct parser *p);
struct shell_word *parser_literal(struct parser *p, const char *text);
