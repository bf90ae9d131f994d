/* Reads one shell word: quotes, escapes and substitutions. */
#include <ctype.h>

#include "base/text.h"
#include "gate/syntax_parser.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

/* How far to look for the )) that tells arithmetic from nested subshells. */
#define ARITHMETIC_MAX 1024

/* A word being built. Neighbouring text with the same quoting becomes one part. */
struct builder {
    struct syntax_parser *p;
    struct syntax_word *word;
    struct syntax_part **tail;
    struct buf text;
    bool pending, quoted;
};

static void read_unit(struct builder *b);

static struct builder builder_start(struct syntax_parser *p)
{
    struct syntax_word *word = arena_alloc(p->arena, sizeof *word);

    return (struct builder){.p = p, .word = word, .tail = &word->parts};
}

static struct syntax_part *link_part(struct builder *b, enum syntax_part_kind kind, bool quoted)
{
    struct syntax_part *part = arena_alloc(b->p->arena, sizeof *part);

    *part = (struct syntax_part){.kind = kind, .quoted = quoted};
    *b->tail = part;
    b->tail = &part->next;
    return part;
}

static struct syntax_word *flush(struct builder *b)
{
    if (b->pending)
        link_part(b, PART_TEXT, b->quoted)->text = arena_take(b->p->arena, &b->text);
    b->pending = false;
    return b->word;
}

static struct syntax_part *add_part(struct builder *b, enum syntax_part_kind kind, bool quoted)
{
    flush(b);
    return link_part(b, kind, quoted);
}

static void add_text(struct builder *b, const char *text, size_t len, bool quoted)
{
    if (b->quoted != quoted)
        flush(b);
    b->pending = true;
    b->quoted = quoted;
    buf_put(&b->text, text, len);
}

static void close_with(struct syntax_parser *p, const char *token, const char *what)
{
    if (!syntax_parser_take(p, token))
        syntax_parser_fail(p, ERR_INCOMPLETE, "%s is not closed", what);
}

static void read_escape(struct builder *b)
{
    struct syntax_parser *p = b->p;

    if (!p->at[1] || (p->at[1] == '\n' && !p->at[2])) {
        syntax_parser_fail(p, ERR_INCOMPLETE, "the last line ends in a backslash");
        return;
    }
    if (p->at[1] != '\n')
        add_text(b, p->at + 1, 1, true);
    p->at += 2;
}

static uint32_t read_digits(struct syntax_parser *p, unsigned base, int most)
{
    static const char digits[] = "0123456789abcdef";
    uint32_t value = 0;

    for (; most > 0; most--, p->at++) {
        const char *digit = memchr(digits, tolower((unsigned char)*p->at), base);
        if (!digit)
            break;
        value = value * base + (uint32_t)(digit - digits);
    }
    return value;
}

static uint32_t read_c_escape(struct syntax_parser *p)
{
    if (*p->at >= '0' && *p->at <= '7')
        return read_digits(p, 8, 3) & 0xFF;
    char letter = *p->at++;
    switch (letter) {
    case 'x':
        return read_digits(p, 16, 2);
    case 'u':
        return read_digits(p, 16, 4);
    case 'U':
        return read_digits(p, 16, 8);
    case 'n':
        return '\n';
    case 't':
        return '\t';
    default:
        return isalpha((unsigned char)letter) ? UTF8_REPLACEMENT : (unsigned char)letter;
    }
}

/* $'…'. Only printable ASCII can spell a command or a flag, so the rest is not kept. */
static void read_c_string(struct builder *b)
{
    struct syntax_parser *p = b->p;

    add_text(b, "", 0, true);
    while (*p->at && *p->at != '\'') {
        if (!p->at[1] || !syntax_parser_take(p, "\\")) {
            add_text(b, p->at++, 1, true);
            continue;
        }
        uint32_t c = read_c_escape(p);
        bool kept = c == '\n' || c == '\t' || (c >= ' ' && c <= '~');
        if (c)
            utf8_put(&b->text, kept ? c : UTF8_REPLACEMENT);
    }
    close_with(p, "'", "a quote");
}

static void read_backquotes(struct builder *b, bool quoted)
{
    struct syntax_parser *p = b->p;
    struct buf body = {0};

    for (; *p->at && *p->at != '`'; p->at++) {
        if (p->at[0] == '\\' && p->at[1] && strchr(quoted ? "$`\\\"" : "$`\\", p->at[1]))
            p->at++;
        buf_put(&body, p->at, 1);
    }
    close_with(p, "`", "a backquote");
    add_part(b, PART_COMMAND, quoted)->body =
        syntax_parser_inner_script(p, arena_take(p->arena, &body));
}

static void read_substitution(struct builder *b, enum syntax_part_kind kind, bool quoted)
{
    struct syntax_parser *p = b->p;
    size_t commands = p->commands;
    struct heredoc *outer = p->heredocs;

    p->heredocs = NULL;
    add_part(b, kind, quoted)->body = syntax_parser_list(p);
    if (!syntax_parser_take(p, ")"))
        syntax_parser_unexpected(p, ")");
    if (p->heredocs)
        syntax_parser_fail(p, ERR_INCOMPLETE, "a here-document is not closed");
    p->heredocs = outer;
    p->commands = commands;
}

static size_t name_length(const char *at, bool braced)
{
    if (*at && strchr("@*#?-$!", *at))
        return 1;
    if (!braced && isdigit((unsigned char)*at))
        return 1;
    return strspn(at, NAME_CHARACTERS);
}

static struct syntax_part *read_name(struct builder *b, bool quoted, bool braced)
{
    struct syntax_part *part = add_part(b, PART_VARIABLE, quoted);
    size_t len = name_length(b->p->at, braced);

    part->text = arena_text(b->p->arena, b->p->at, len);
    b->p->at += len;
    return part;
}

static void read_braced(struct builder *b, bool quoted)
{
    struct syntax_parser *p = b->p;
    struct syntax_part *part = read_name(b, quoted, true);

    if (!*part->text)
        syntax_parser_unexpected(p, "a name");
    if (syntax_parser_take(p, "}") || !syntax_parser_descend(p))
        return;
    struct builder inner = builder_start(p);
    while (*p->at && *p->at != '}')
        read_unit(&inner);
    part->inner = flush(&inner);
    p->depth--;
    close_with(p, "}", "${");
}

/* Takes a substitution, or else one character. */
static void read_expansion(struct builder *b, bool quoted)
{
    struct syntax_parser *p = b->p;

    if (syntax_parser_take(p, "`")) {
        read_backquotes(b, quoted);
    } else if (syntax_parser_take(p, "${")) {
        read_braced(b, quoted);
    } else if (p->at[0] == '$' && p->at[1] == '(') {
        p->at++;
        struct syntax_word *sum = syntax_parser_arithmetic(p);
        if (sum)
            add_part(b, PART_ARITHMETIC, quoted)->inner = sum;
        else if (syntax_parser_take(p, "("))
            read_substitution(b, PART_COMMAND, quoted);
    } else if (p->at[0] == '$' && name_length(p->at + 1, false)) {
        p->at++;
        read_name(b, quoted, false);
    } else {
        add_text(b, p->at++, 1, quoted);
    }
}

/* Up to `end`, which is a double quote or the end of the text. */
static void read_quoted(struct builder *b, char end)
{
    struct syntax_parser *p = b->p;

    add_text(b, "", 0, true);
    while (*p->at && *p->at != end) {
        if (p->at[0] == '\\' && p->at[1] && (strchr("$`\\\n", p->at[1]) || p->at[1] == end))
            read_escape(b);
        else
            read_expansion(b, true);
    }
}

static void read_unit(struct builder *b)
{
    struct syntax_parser *p = b->p;

    if (*p->at == '\\') {
        read_escape(b);
    } else if (syntax_parser_take(p, "'")) {
        size_t len = strcspn(p->at, "'");
        add_text(b, p->at, len, true);
        p->at += len;
        close_with(p, "'", "a quote");
    } else if (syntax_parser_take(p, "$'")) {
        read_c_string(b);
    } else if (syntax_parser_take(p, "\"") || syntax_parser_take(p, "$\"")) {
        read_quoted(b, '"');
        close_with(p, "\"", "a double quote");
    } else {
        read_expansion(b, false);
    }
}

/* An extended glob such as !(a|b). */
static void read_pattern_group(struct builder *b)
{
    struct syntax_parser *p = b->p;
    size_t open = 1;

    add_text(b, "*(", 2, false);
    for (p->at += 2; open && *p->at; read_unit(b)) {
        open += *p->at == '(';
        open -= *p->at == ')';
    }
    if (open)
        syntax_parser_fail(p, ERR_INCOMPLETE, "a pattern is not closed");
}

static void read_array(struct builder *b)
{
    struct syntax_parser *p = b->p;
    struct syntax_word **tail = &add_part(b, PART_ARRAY, true)->inner;

    if (!syntax_parser_descend(p))
        return;
    for (syntax_parser_skip_lines(p); (*tail = syntax_parser_word(p)); syntax_parser_skip_lines(p))
        tail = &(*tail)->next;
    p->depth--;
    if (!syntax_parser_take(p, ")"))
        syntax_parser_unexpected(p, ")");
}

/* Where the value starts if `at` is name=, name+= or name[index]=; otherwise NULL. */
static const char *assigned_value(const char *at)
{
    if (!isalpha((unsigned char)*at) && *at != '_')
        return NULL;
    at += strspn(at, NAME_CHARACTERS);
    if (*at == '[') {
        at += strcspn(at, "] \t\n;&|");
        at += *at == ']';
    }
    at += *at == '+';
    return *at == '=' ? at + 1 : NULL;
}

struct syntax_word *syntax_parser_word(struct syntax_parser *p)
{
    syntax_parser_skip_blanks(p);
    struct builder b = builder_start(p);
    const char *value = assigned_value(p->at);

    b.word->assigns = value != NULL;
    while (*p->at) {
        if (syntax_parser_take(p, "<("))
            read_substitution(&b, PART_READ_FROM, true);
        else if (syntax_parser_take(p, ">("))
            read_substitution(&b, PART_WRITE_TO, true);
        else if (p->at == value && syntax_parser_take(p, "("))
            read_array(&b);
        else if (strchr("?*+@!", *p->at) && p->at[1] == '(' && p->at[2] != ')')
            read_pattern_group(&b);
        else if (strchr(" \t\n;&|<>()", *p->at))
            break;
        else
            read_unit(&b);
    }
    return flush(&b)->parts ? b.word : NULL;
}

struct syntax_word *syntax_parser_inner_text(struct syntax_parser *p, const char *text)
{
    const char *resume = p->at;
    struct builder b = builder_start(p);

    if (!syntax_parser_descend(p))
        return b.word;
    p->at = text;
    read_quoted(&b, '\0');
    p->depth--;
    if (!p->err)
        p->at = resume;
    return flush(&b);
}

struct syntax_word *syntax_parser_arithmetic(struct syntax_parser *p)
{
    if (strncmp(p->at, "((", 2) != 0)
        return NULL;
    const char *start = p->at + 2, *end = start;
    for (size_t open = 0; *end && end - start < ARITHMETIC_MAX && (open || *end != ')'); end++) {
        open += *end == '(';
        open -= *end == ')';
    }
    /* ((a); b) is a subshell within a subshell. */
    if (strncmp(end, "))", 2) != 0)
        return NULL;
    p->at = end + 2;
    return syntax_parser_inner_text(p, arena_text(p->arena, start, (size_t)(end - start)));
}

struct syntax_word *syntax_parser_literal(struct syntax_parser *p, const char *text)
{
    struct builder b = builder_start(p);

    add_text(&b, text, strlen(text), true);
    return flush(&b);
}
