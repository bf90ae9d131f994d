/* The shell's grammar, by recursive descent. */
#include <stdlib.h>

#include "base/alloc.h"
#include "gate/syntax_parser.h"

struct heredoc {
    struct syntax_redirect *redirect;
    const char *delimiter;
    bool quoted, strip_tabs;
    struct heredoc *next;
};

static struct syntax_node *parse_command(struct syntax_parser *p);

void syntax_parser_fail(struct syntax_parser *p, enum err err, const char *format, ...)
{
    p->at = "";
    if (p->err)
        return;
    char *text = FORMAT_ARGUMENTS(format);
    p->err = fail_with(p->why, err, "%s", text);
    free(text);
}

void syntax_parser_unexpected(struct syntax_parser *p, const char *wanted)
{
    int len = (int)MIN(strcspn(p->at, " \t\n"), 20);

    if (!*p->at)
        syntax_parser_fail(p, ERR_INCOMPLETE, "it ends where %s should follow", wanted);
    else if (!len)
        syntax_parser_fail(p, ERR_MALFORMED, "a word ends where %s should follow", wanted);
    else
        syntax_parser_fail(p, ERR_MALFORMED, "'%.*s' stands where %s should", len, p->at, wanted);
}

bool syntax_parser_descend(struct syntax_parser *p)
{
    if (p->depth >= SHELL_DEPTH_MAX)
        syntax_parser_fail(p, ERR_LIMIT, "it nests more than %d deep", SHELL_DEPTH_MAX);
    p->depth += !p->err;
    return !p->err;
}

bool syntax_parser_take(struct syntax_parser *p, const char *token)
{
    if (*p->at != *token || strncmp(p->at, token, strlen(token)) != 0)
        return false;
    p->at += strlen(token);
    return true;
}

void syntax_parser_skip_blanks(struct syntax_parser *p)
{
    p->at += strspn(p->at, " \t");
    while (p->at[0] == '\\' && p->at[1] == '\n' && p->at[2])
        p->at += 2 + strspn(p->at + 2, " \t");
    if (*p->at == '#')
        p->at += strcspn(p->at, "\n");
}

static void read_heredoc(struct syntax_parser *p, const struct heredoc *doc)
{
    struct buf body = {0};
    bool closed = false;

    while (*p->at && !closed) {
        if (doc->strip_tabs)
            p->at += strspn(p->at, "\t");
        struct span line = span_of(p->at, strcspn(p->at, "\n"));
        p->at += line.len + (p->at[line.len] == '\n');
        closed = span_equal(line, span_text(doc->delimiter));
        if (!closed)
            buf_printf(&body, "%.*s\n", (int)line.len, (const char *)line.data);
    }
    const char *text = arena_take(p->arena, &body);
    if (!closed)
        syntax_parser_fail(p, ERR_INCOMPLETE, "a here-document lacks its closing %s",
                           doc->delimiter);
    doc->redirect->word =
        doc->quoted ? syntax_parser_literal(p, text) : syntax_parser_inner_text(p, text);
}

static void read_heredocs(struct syntax_parser *p)
{
    struct heredoc *in_order = NULL;

    while (p->heredocs) {
        struct heredoc *doc = p->heredocs;
        p->heredocs = doc->next;
        doc->next = in_order;
        in_order = doc;
    }
    for (; in_order; in_order = in_order->next)
        read_heredoc(p, in_order);
}

void syntax_parser_skip_lines(struct syntax_parser *p)
{
    for (syntax_parser_skip_blanks(p); syntax_parser_take(p, "\n"); syntax_parser_skip_blanks(p))
        read_heredocs(p);
}

static bool at_keyword(struct syntax_parser *p, const char *keyword)
{
    size_t len = strlen(keyword);

    syntax_parser_skip_blanks(p);
    return strncmp(p->at, keyword, len) == 0 && strchr(" \t\n;&|<>()", p->at[len]);
}

static bool take_keyword(struct syntax_parser *p, const char *keyword)
{
    return at_keyword(p, keyword) && syntax_parser_take(p, keyword);
}

static void expect_keyword(struct syntax_parser *p, const char *keyword)
{
    if (!take_keyword(p, keyword))
        syntax_parser_unexpected(p, keyword);
}

static bool take_operator(struct syntax_parser *p, const char *token)
{
    syntax_parser_skip_blanks(p);
    return syntax_parser_take(p, token);
}

/* Never NULL. */
static struct syntax_word *expect_word(struct syntax_parser *p)
{
    struct syntax_word *word = syntax_parser_word(p);

    if (word)
        return word;
    syntax_parser_unexpected(p, "a word");
    return syntax_parser_literal(p, "");
}

static const char *word_spelling(struct syntax_parser *p, const struct syntax_word *word,
                                 bool *quoted)
{
    struct buf text = {0};

    for (const struct syntax_part *part = word->parts; part; part = part->next) {
        if (part->kind == PART_TEXT)
            buf_put_text(&text, part->text);
        else
            syntax_parser_fail(p, ERR_MALFORMED, "a name or delimiter holds a substitution");
        if (quoted)
            *quoted |= part->quoted;
    }
    return arena_take(p->arena, &text);
}

static struct syntax_redirect *parse_redirect(struct syntax_parser *p)
{
    static const struct {
        const char *token;
        enum syntax_redirect_kind kind;
        bool heredoc;
    } operators[] = {
        {"<<<", REDIRECT_TEXT},  {"<<-", REDIRECT_TEXT, true}, {"<<", REDIRECT_TEXT, true},
        {"<>", REDIRECT_APPEND}, {"<&", REDIRECT_READ},        {"<", REDIRECT_READ},
        {">>", REDIRECT_APPEND}, {">&", REDIRECT_COPY},        {">|", REDIRECT_WRITE},
        {">", REDIRECT_WRITE},   {"&>>", REDIRECT_APPEND},     {"&>", REDIRECT_WRITE},
    };

    syntax_parser_skip_blanks(p);
    const char *at = p->at + strspn(p->at, "0123456789");
    if (!*at || !strchr("<>&", *at) || at[1] == '(' || (*at == '&' && at != p->at))
        return NULL;
    for (size_t i = 0; i < COUNT(operators); i++) {
        const char *token = operators[i].token;
        if (strncmp(at, token, strlen(token)) != 0)
            continue;
        struct syntax_redirect *redirect = arena_alloc(p->arena, sizeof *redirect);
        p->at = at + strlen(token);
        redirect->kind = operators[i].kind;
        redirect->word = expect_word(p);
        if (operators[i].heredoc) {
            struct heredoc *doc = arena_alloc(p->arena, sizeof *doc);
            *doc = (struct heredoc){redirect, .strip_tabs = token[2] == '-', .next = p->heredocs};
            doc->delimiter = word_spelling(p, redirect->word, &doc->quoted);
            p->heredocs = doc;
        }
        return redirect;
    }
    return NULL;
}

static struct syntax_node *new_node(struct syntax_parser *p, enum syntax_node_kind kind,
                                    struct syntax_node *children)
{
    struct syntax_node *node = arena_alloc(p->arena, sizeof *node);

    node->kind = kind;
    node->children = children;
    return node;
}

/* At least one command, then `closer` if it is not NULL. */
static struct syntax_node *parse_body(struct syntax_parser *p, const char *closer)
{
    struct syntax_node *list = syntax_parser_list(p);

    if (!list->children)
        syntax_parser_unexpected(p, "a command");
    if (closer)
        expect_keyword(p, closer);
    return list;
}

static struct syntax_node *parse_group(struct syntax_parser *p)
{
    return parse_body(p, "}");
}

static struct syntax_node *parse_if(struct syntax_parser *p)
{
    struct syntax_node *node = new_node(p, NODE_BRANCH, NULL), **tail = &node->children;

    do {
        *tail = parse_body(p, "then");
        (*tail)->next = parse_body(p, NULL);
        tail = &(*tail)->next->next;
    } while (take_keyword(p, "elif"));
    if (take_keyword(p, "else"))
        *tail = parse_body(p, NULL);
    expect_keyword(p, "fi");
    return node;
}

static struct syntax_node *parse_while(struct syntax_parser *p)
{
    struct syntax_node *condition = parse_body(p, "do");

    condition->next = parse_body(p, "done");
    return new_node(p, NODE_WHILE, condition);
}

static struct syntax_node *parse_loop_body(struct syntax_parser *p)
{
    take_operator(p, ";");
    syntax_parser_skip_lines(p);
    if (take_keyword(p, "{"))
        return parse_group(p);
    expect_keyword(p, "do");
    return parse_body(p, "done");
}

static struct syntax_node *parse_for(struct syntax_parser *p)
{
    struct syntax_node *node = new_node(p, NODE_FOR, NULL);

    syntax_parser_skip_blanks(p);
    if ((node->words = syntax_parser_arithmetic(p))) {
        node->kind = NODE_TEST;
        node->next = parse_loop_body(p);
        return new_node(p, NODE_WHILE, node);
    }
    node->name = word_spelling(p, expect_word(p), NULL);
    syntax_parser_skip_lines(p);
    if (take_keyword(p, "in")) {
        for (struct syntax_word **tail = &node->words; (*tail = syntax_parser_word(p));)
            tail = &(*tail)->next;
    } else {
        node->words = syntax_parser_inner_text(p, "$@");
    }
    node->children = parse_loop_body(p);
    return node;
}

static struct syntax_node *parse_case(struct syntax_parser *p)
{
    struct syntax_node *node = new_node(p, NODE_BRANCH, NULL), **tail = &node->children;
    struct syntax_word *last = node->words = expect_word(p);

    syntax_parser_skip_lines(p);
    expect_keyword(p, "in");
    for (syntax_parser_skip_lines(p); *p->at && !at_keyword(p, "esac");
         syntax_parser_skip_lines(p)) {
        take_operator(p, "(");
        do
            last = last->next = expect_word(p);
        while (take_operator(p, "|"));
        if (!take_operator(p, ")"))
            syntax_parser_unexpected(p, ")");
        *tail = syntax_parser_list(p);
        tail = &(*tail)->next;
        if (!syntax_parser_take(p, ";;&") && !syntax_parser_take(p, ";;") &&
            !syntax_parser_take(p, ";&"))
            break;
    }
    expect_keyword(p, "esac");
    return node;
}

/* Within [[ ]], operators belong to the expression. */
static struct syntax_node *parse_test(struct syntax_parser *p)
{
    struct syntax_node *node = new_node(p, NODE_TEST, NULL);
    struct syntax_word **tail = &node->words;

    for (syntax_parser_skip_lines(p); *p->at && !at_keyword(p, "]]"); syntax_parser_skip_lines(p)) {
        if ((*tail = syntax_parser_word(p)))
            tail = &(*tail)->next;
        else if (*p->at && *p->at != ';')
            p->at++;
        else
            break;
    }
    expect_keyword(p, "]]");
    p->commands++;
    return node;
}

static struct syntax_node *parse_function_rest(struct syntax_parser *p,
                                               const struct syntax_word *name)
{
    struct syntax_node *node = new_node(p, NODE_FUNCTION, NULL);

    node->name = word_spelling(p, name, NULL);
    if (take_operator(p, "(") && !take_operator(p, ")"))
        syntax_parser_unexpected(p, ")");
    syntax_parser_skip_lines(p);
    node->children = parse_command(p);
    return node;
}

static struct syntax_node *parse_function(struct syntax_parser *p)
{
    return parse_function_rest(p, expect_word(p));
}

static struct syntax_node *parse_coprocess(struct syntax_parser *p)
{
    struct syntax_node *command = parse_command(p);

    command->background = true;
    return new_node(p, NODE_LIST, command);
}

static struct syntax_node *parse_simple(struct syntax_parser *p)
{
    struct syntax_node *node = new_node(p, NODE_SIMPLE, NULL);
    struct syntax_word **word = &node->words;
    struct syntax_redirect **redirect = &node->redirects;

    for (;;) {
        if ((*redirect = parse_redirect(p)))
            redirect = &(*redirect)->next;
        else if ((*word = syntax_parser_word(p)))
            word = &(*word)->next;
        else
            break;
    }
    if (*p->at == '(' && node->words && !node->words->next && !node->redirects)
        return parse_function_rest(p, node->words);
    if (!node->words && !node->redirects)
        syntax_parser_unexpected(p, "a command");
    p->commands++;
    return node;
}

static bool at_closer(struct syntax_parser *p)
{
    static const char *const closers[] = {"then", "elif", "else", "fi", "do", "done", "esac", "}"};

    for (size_t i = 0; i < COUNT(closers); i++)
        if (at_keyword(p, closers[i]))
            return true;
    return !*p->at || *p->at == ')' || (p->at[0] == ';' && (p->at[1] == ';' || p->at[1] == '&'));
}

/* NULL if a simple command comes next. */
static struct syntax_node *parse_compound(struct syntax_parser *p)
{
    static const struct {
        const char *keyword;
        struct syntax_node *(*parse)(struct syntax_parser *p);
    } compounds[] = {
        {"{", parse_group},          {"if", parse_if},   {"while", parse_while},
        {"until", parse_while},      {"for", parse_for}, {"select", parse_for},
        {"case", parse_case},        {"[[", parse_test}, {"function", parse_function},
        {"coproc", parse_coprocess},
    };

    for (size_t i = 0; i < COUNT(compounds); i++)
        if (take_keyword(p, compounds[i].keyword))
            return compounds[i].parse(p);

    struct syntax_word *sum = syntax_parser_arithmetic(p);
    if (sum) {
        struct syntax_node *node = new_node(p, NODE_TEST, NULL);
        node->words = sum;
        p->commands++;
        return node;
    }
    if (!syntax_parser_take(p, "("))
        return NULL;
    struct syntax_node *body = parse_body(p, NULL);
    if (!syntax_parser_take(p, ")"))
        syntax_parser_unexpected(p, ")");
    return new_node(p, NODE_SUBSHELL, body);
}

static struct syntax_node *parse_command(struct syntax_parser *p)
{
    if (at_closer(p))
        syntax_parser_unexpected(p, "a command");
    if (!syntax_parser_descend(p))
        return new_node(p, NODE_LIST, NULL);
    struct syntax_node *node = parse_compound(p);
    if (node) {
        for (struct syntax_redirect **tail = &node->redirects; (*tail = parse_redirect(p));)
            tail = &(*tail)->next;
    } else {
        node = parse_simple(p);
    }
    p->depth--;
    return node;
}

/* `time` with options is left as a command, for it may be the program of that name. */
static bool take_pipeline_prefix(struct syntax_parser *p)
{
    if (at_keyword(p, "time") && p->at[4 + strspn(p->at + 4, " \t")] != '-')
        return syntax_parser_take(p, "time");
    return take_keyword(p, "!");
}

static struct syntax_node *parse_pipeline(struct syntax_parser *p)
{
    while (take_pipeline_prefix(p))
        syntax_parser_skip_blanks(p);
    struct syntax_node *first = parse_command(p), *last = first;

    for (syntax_parser_skip_blanks(p); p->at[0] == '|' && p->at[1] != '|';
         syntax_parser_skip_blanks(p)) {
        p->at += p->at[1] == '&' ? 2 : 1;
        syntax_parser_skip_lines(p);
        last = last->next = parse_command(p);
    }
    return first->next ? new_node(p, NODE_PIPELINE, first) : first;
}

static struct syntax_node *parse_and_or(struct syntax_parser *p)
{
    struct syntax_node *first = parse_pipeline(p), *last = first;

    for (bool fallback; (fallback = syntax_parser_take(p, "||")) || syntax_parser_take(p, "&&");) {
        syntax_parser_skip_lines(p);
        last = last->next = parse_pipeline(p);
        last->fallback = fallback;
    }
    return first->next ? new_node(p, NODE_LIST, first) : first;
}

struct syntax_node *syntax_parser_list(struct syntax_parser *p)
{
    struct syntax_node *list = new_node(p, NODE_LIST, NULL), **tail = &list->children;

    for (syntax_parser_skip_lines(p); !at_closer(p); syntax_parser_skip_lines(p)) {
        struct syntax_node *node = *tail = parse_and_or(p);
        tail = &node->next;
        node->background = syntax_parser_take(p, "&");
        if (!node->background && !at_closer(p) && *p->at != '\n' && !syntax_parser_take(p, ";"))
            syntax_parser_unexpected(p, "the end of the command");
    }
    return list;
}

static struct syntax_node *parse_whole(struct syntax_parser *p)
{
    struct syntax_node *root = syntax_parser_list(p);

    if (*p->at)
        syntax_parser_unexpected(p, "a command");
    read_heredocs(p);
    return root;
}

struct syntax_node *syntax_parser_inner_script(struct syntax_parser *p, const char *text)
{
    struct syntax_parser inner = {p->arena, p->err ? "" : text, p->depth, .err = p->err,
                                  .why = p->why};
    struct syntax_node *root = parse_whole(&inner);

    if ((p->err = inner.err))
        p->at = "";
    return root;
}

enum err syntax_parse(struct arena *arena, const char *text, struct syntax_script *out,
                      struct why *why)
{
    struct syntax_parser p = {.arena = arena, .at = text, .why = why};

    out->root = parse_whole(&p);
    out->commands = p.commands;
    return p.err;
}

bool syntax_has_controls(struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = text.data[i];
        bool is_c1 = i > 0 && text.data[i - 1] == 0xC2 && c >= 0x80 && c < 0xA0;
        if ((c < ' ' && c != '\n' && c != '\t') || c == 0x7F || is_c1)
            return true;
    }
    return false;
}
