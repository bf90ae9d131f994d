/* shell_parser.h: what the grammar (shell.c) and the word reader (shell_word.c) share. */
#pragma once
#include "gate/shell.h"

struct shell_parser {
    struct arena *arena;
    const char *at; /* after a failure it is an empty string, which ends every loop */
    int depth;
    size_t commands;
    struct heredoc *heredocs; /* their bodies start after the next newline */
    enum err err;
    struct why *why;
};

/* The first failure sticks. */
PRINTF(3, 4) void shell_parser_fail(struct shell_parser *p, enum err err, const char *format, ...);
/* Fails on the next token, where `wanted` should be. */
void shell_parser_unexpected(struct shell_parser *p, const char *wanted);
/* False, having failed, if the nesting is too deep. Otherwise the caller lowers `depth` again. */
bool shell_parser_descend(struct shell_parser *p);
/* Takes `token` if it comes next. */
bool shell_parser_take(struct shell_parser *p, const char *token);
/* Skips blanks, joined lines and a comment. */
void shell_parser_skip_blanks(struct shell_parser *p);
/* Skips newlines too, reading any here-documents that they start. */
void shell_parser_skip_lines(struct shell_parser *p);

/* Commands up to a token that closes something. */
struct shell_node *shell_parser_list(struct shell_parser *p);
/* The whole of other text, as commands or as if within double quotes. */
struct shell_node *shell_parser_inner_script(struct shell_parser *p, const char *text);
struct shell_word *shell_parser_inner_text(struct shell_parser *p, const char *text);

/* NULL if no word comes next. */
struct shell_word *shell_parser_word(struct shell_parser *p);
/* Takes (( )) if it comes next; NULL otherwise. */
struct shell_word *shell_parser_arithmetic(struct shell_parser *p);
struct shell_word *shell_parser_literal(struct shell_parser *p, const char *text);
