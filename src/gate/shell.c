/* The shell's grammar, by recursive descent. */
#include <stdlib.h>

#include "base/alloc.h"
#include "gate/shell_parser.h"

struct heredoc {
    struct shell_redirect *redirect;
    const char *delimiter;
    bool quoted, strip_tabs;
    struct heredoc *next;
};

static struct shell_node *parse_command(struct shell_parser *p);

void shell_parser_fail(struct shell_parser *p, enum err err, const char *format, ...)
{
    va_list args;

    p->at = "";
    if (p->err)
        return;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    p->err = fail_with(p->why, err, "%s", text);
    free(text);
}

void shell_parser_unexpected(struct shell_parser *p, const char *wanted)
{
    int len = (int)MIN(strcspn(p->at, " \t\n"), 20);

    if (!*p->at)
        shell_parser_fail(p, ERR_INCOMPLETE, "it ends where %s should follow", wanted);
    else if (!len)
        shell_parser_fail(p, ERR_MALFORMED, "a word ends where %s should follow", wanted);
    else
        shell_parser_fail(p, ERR_MALFORMED, "'%.*s' stands where %s should", len, p->at, wanted);
}

bool shell_parser_descend(struct shell_parser *p)
{
    if (p->depth >= SHELL_DEPTH_MAX)
        shell_parser_fail(p, ERR_LIMIT, "it nests more than %d deep", SHELL_DEPTH_MAX);
    p->depth += !p->err;
    return !p->err;
}

bool shell_parser_take(struct shell_parser *p, const char *token)
{
    if (*p->at != *token || strncmp(p->at, token, strlen(token)) != 0)
        return false;
    p->at += strlen(token);
    return true;
}

void shell_parser_skip_blanks(struct shell_parser *p)
{
    p->at += strspn(p->at, " \t");
    while (p->at[0] == '\\' && p->at[1] == '\n' && p->at[2])
        p->at += 2 + strspn(p->at + 2, " \t");
    if (*p->at == '#')
        p->at += strcspn(p->at, "\n");
}

static void read_heredoc(struct shell_parser *p, const struct heredoc *doc)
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
        shell_parser_fail(p, ERR_INCOMPLETE, "a here-document lacks its closing %s",
                          doc->delimiter);
    doc->redirect->word =
        doc->quoted ? shell_parser_literal(p, text) : shell_parser_inner_text(p, text);
}

static void read_heredocs(struct shell_parser *p)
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

void shell_parser_skip_lines(struct shell_parser *p)
{
    for (shell_parser_skip_blanks(p); shell_parser_take(p, "\n"); shell_parser_skip_blanks(p))
        read_heredocs(p);
}

static bool at_keyword(struct shell_parser *p, const char *keyword)
{
    size_t len = strlen(keyword);

    shell_parser_skip_blanks(p);
    return strncmp(p->at, keyword, len) == 0 && strchr(" \t\n;&|<>()", p->at[len]);
}

static bool take_keyword(struct shell_parser *p, const char *keyword)
{
    return at_keyword(p, keyword) && shell_parser_take(p, keyword);
}

static void expect_keyword(struct shell_parser *p, const char *keyword)
{
    if (!take_keyword(p, keyword))
        shell_parser_unexpected(p, keyword);
}

static bool take_operator(struct shell_parser *p, const char *token)
{
    shell_parser_skip_blanks(p);
    return shell_parser_take(p, token);
}

/* Never NULL. */
static struct shell_word *expect_word(struct shell_parser *p)
{
    struct shell_word *word = shell_parser_word(p);

    if (word)
        return word;
    shell_parser_unexpected(p, "a word");
    return shell_parser_literal(p, "");
}

static const char *word_spelling(struct shell_parser *p, const struct shell_word *word,
                                 bool *quoted)
{
    struct buf text = {0};

    for (const struct shell_part *part = word->parts; part; part = part->next) {
        if (part->kind == PART_TEXT)
            buf_put_text(&text, part->text);
        else
            shell_parser_fail(p, ERR_MALFORMED, "a name or delimiter holds a substitution");
        if (quoted)
            *quoted |= part->quoted;
    }
    return arena_take(p->arena, &text);
}

static struct shell_redirect *parse_redirect(struct shell_parser *p)
{
    static const struct {
        const char *token;
        enum shell_redirect_kind kind;
        bool heredoc;
    } operators[] = {
        {"<<<", REDIRECT_TEXT},  {"<<-", REDIRECT_TEXT, true}, {"<<", REDIRECT_TEXT, true},
        {"<>", REDIRECT_APPEND}, {"<&", REDIRECT_READ},        {"<", REDIRECT_READ},
        {">>", REDIRECT_APPEND}, {">&", REDIRECT_COPY},        {">|", REDIRECT_WRITE},
        {">", REDIRECT_WRITE},   {"&>>", REDIRECT_APPEND},     {"&>", REDIRECT_WRITE},
    };

    shell_parser_skip_blanks(p);
    const char *at = p->at + strspn(p->at, "0123456789");
    if (!*at || !strchr("<>&", *at) || at[1] == '(' || (*at == '&' && at != p->at))
        return NULL;
    for (size_t i = 0; i < COUNT(operators); i++) {
        const char *token = operators[i].token;
        if (strncmp(at, token, strlen(token)) != 0)
            continue;
        struct shell_redirect *redirect = arena_alloc(p->arena, sizeof *redirect);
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

static struct shell_node *new_node(struct shell_parser *p, enum shell_node_kind kind,
                                   struct shell_node *children)
{
    struct shell_node *node = arena_alloc(p->arena, sizeof *node);

    node->kind = kind;
    node->children = children;
    return node;
}

/* At least one command, then `closer` if it is not NULL. */
static struct shell_node *parse_body(struct shell_parser *p, const char *closer)
{
    struct shell_node *list = shell_parser_list(p);

    if (!list->children)
        shell_parser_unexpected(p, "a command");
    if (closer)
        expect_keyword(p, closer);
    return list;
}

static struct shell_node *parse_group(struct shell_parser *p)
{
    return parse_body(p, "}");
}

static struct shell_node *parse_if(struct shell_parser *p)
{
    struct shell_node *node = new_node(p, NODE_BRANCH, NULL), **tail = &node->children;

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

static struct shell_node *parse_while(struct shell_parser *p)
{
    struct shell_node *condition = parse_body(p, "do");

    condition->next = parse_body(p, "done");
    return new_node(p, NODE_WHILE, condition);
}

static struct shell_node *parse_loop_body(struct shell_parser *p)
{
    take_operator(p, ";");
    shell_parser_skip_lines(p);
    if (take_keyword(p, "{"))
        return parse_group(p);
    expect_keyword(p, "do");
    return parse_body(p, "done");
}

static struct shell_node *parse_for(struct shell_parser *p)
{
    struct shell_node *node = new_node(p, NODE_FOR, NULL);

    shell_parser_skip_blanks(p);
    if ((node->words = shell_parser_arithmetic(p))) {
        node->kind = NODE_TEST;
        node->next = parse_loop_body(p);
        return new_node(p, NODE_WHILE, node);
    }
    node->name = word_spelling(p, expect_word(p), NULL);
    shell_parser_skip_lines(p);
    if (take_keyword(p, "in")) {
        for (struct shell_word **tail = &node->words; (*tail = shell_parser_word(p));)
            tail = &(*tail)->next;
    } else {
        node->words = shell_parser_inner_text(p, "$@");
    }
    node->children = parse_loop_body(p);
    return node;
}

static struct shell_node *parse_case(struct shell_parser *p)
{
    struct shell_node *node = new_node(p, NODE_BRANCH, NULL), **tail = &node->children;
    struct shell_word *last = node->words = expect_word(p);

    shell_parser_skip_lines(p);
    expect_keyword(p, "in");
    for (shell_parser_skip_lines(p); *p->at && !at_keyword(p, "esac"); shell_parser_skip_lines(p)) {
        take_operator(p, "(");
        do
            last = last->next = expect_word(p);
        while (take_operator(p, "|"));
        if (!take_operator(p, ")"))
            shell_parser_unexpected(p, ")");
        *tail = shell_parser_list(p);
        tail = &(*tail)->next;
        if (!shell_parser_take(p, ";;&") && !shell_parser_take(p, ";;") &&
            !shell_parser_take(p, ";&"))
            break;
    }
    expect_keyword(p, "esac");
    return node;
}

/* Within [[ ]], operators belong to the expression. */
static struct shell_node *parse_test(struct shell_parser *p)
{
    struct shell_node *node = new_node(p, NODE_TEST, NULL);
    struct shell_word **tail = &node->words;

    for (shell_parser_skip_lines(p); *p->at && !at_keyword(p, "]]"); shell_parser_skip_lines(p)) {
        if ((*tail = shell_parser_word(p)))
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

static struct shell_node *parse_function_rest(struct shell_parser *p, const struct shell_word *name)
{
    struct shell_node *node = new_node(p, NODE_FUNCTION, NULL);

    node->name = word_spelling(p, name, NULL);
    if (take_operator(p, "(") && !take_operator(p, ")"))
        shell_parser_unexpected(p, ")");
    shell_parser_skip_lines(p);
    node->children = parse_command(p);
    return node;
}

static struct shell_node *parse_function(struct shell_parser *p)
{
    return parse_function_rest(p, expect_word(p));
}

static struct shell_node *parse_coprocess(struct shell_parser *p)
{
    struct shell_node *command = parse_command(p);

    command->background = true;
    return new_node(p, NODE_LIST, command);
}

static struct shell_node *parse_simple(struct shell_parser *p)
{
    struct shell_node *node = new_node(p, NODE_SIMPLE, NULL);
    struct shell_word **word = &node->words;
    struct shell_redirect **redirect = &node->redirects;

    for (;;) {
        if ((*redirect = parse_redirect(p)))
            redirect = &(*redirect)->next;
        else if ((*word = shell_parser_word(p)))
            word = &(*word)->next;
        else
            break;
    }
    if (*p->at == '(' && node->words && !node->words->next && !node->redirects)
        return parse_function_rest(p, node->words);
    if (!node->words && !node->redirects)
        shell_parser_unexpected(p, "a command");
    p->commands++;
    return node;
}

static bool at_closer(struct shell_parser *p)
{
    static const char *const closers[] = {"then", "elif", "else", "fi", "do", "done", "esac", "}"};

    for (size_t i = 0; i < COUNT(closers); i++)
        if (at_keyword(p, closers[i]))
            return true;
    return !*p->at || *p->at == ')' || (p->at[0] == ';' && (p->at[1] == ';' || p->at[1] == '&'));
}

/* NULL if a simple command comes next. */
static struct shell_node *parse_compound(struct shell_parser *p)
{
    static const struct {
        const char *keyword;
        struct shell_node *(*parse)(struct shell_parser *p);
    } compounds[] = {
        {"{", parse_group},          {"if", parse_if},   {"while", parse_while},
        {"until", parse_while},      {"for", parse_for}, {"select", parse_for},
        {"case", parse_case},        {"[[", parse_test}, {"function", parse_function},
        {"coproc", parse_coprocess},
    };

    for (size_t i = 0; i < COUNT(compounds); i++)
        if (take_keyword(p, compounds[i].keyword))
            return compounds[i].parse(p);

    struct shell_word *sum = shell_parser_arithmetic(p);
    if (sum) {
        struct shell_node *node = new_node(p, NODE_TEST, NULL);
        node->words = sum;
        p->commands++;
        return node;
    }
    if (!shell_parser_take(p, "("))
        return NULL;
    struct shell_node *body = parse_body(p, NULL);
    if (!shell_parser_take(p, ")"))
        shell_parser_unexpected(p, ")");
    return new_node(p, NODE_SUBSHELL, body);
}

static struct shell_node *parse_command(struct shell_parser *p)
{
    if (at_closer(p))
        shell_parser_unexpected(p, "a command");
    if (!shell_parser_descend(p))
        return new_node(p, NODE_LIST, NULL);
    struct shell_node *node = parse_compound(p);
    if (node) {
        for (struct shell_redirect **tail = &node->redirects; (*tail = parse_redirect(p));)
            tail = &(*tail)->next;
    } else {
        node = parse_simple(p);
    }
    p->depth--;
    return node;
}

/* `time` with options is left as a command, for it may be the program of that name. */
static bool take_pipeline_prefix(struct shell_parser *p)
{
    if (at_keyword(p, "time") && p->at[4 + strspn(p->at + 4, " \t")] != '-')
        return shell_parser_take(p, "time");
    return take_keyword(p, "!");
}

static struct shell_node *parse_pipeline(struct shell_parser *p)
{
    while (take_pipeline_prefix(p))
        shell_parser_skip_blanks(p);
    struct shell_node *first = parse_command(p), *last = first;

    for (shell_parser_skip_blanks(p); p->at[0] == '|' && p->at[1] != '|';
         shell_parser_skip_blanks(p)) {
        p->at += p->at[1] == '&' ? 2 : 1;
        shell_parser_skip_lines(p);
        last = last->next = parse_command(p);
    }
    return first->next ? new_node(p, NODE_PIPELINE, first) : first;
}

static struct shell_node *parse_and_or(struct shell_parser *p)
{
    struct shell_node *first = parse_pipeline(p), *last = first;

    for (bool fallback; (fallback = shell_parser_take(p, "||")) || shell_parser_take(p, "&&");) {
        shell_parser_skip_lines(p);
        last = last->next = parse_pipeline(p);
        last->fallback = fallback;
    }
    return first->next ? new_node(p, NODE_LIST, first) : first;
}

struct shell_node *shell_parser_list(struct shell_parser *p)
{
    struct shell_node *list = new_node(p, NODE_LIST, NULL), **tail = &list->children;

    for (shell_parser_skip_lines(p); !at_closer(p); shell_parser_skip_lines(p)) {
        struct shell_node *node = *tail = parse_and_or(p);
        tail = &node->next;
        node->background = shell_parser_take(p, "&");
        if (!node->background && !at_closer(p) && *p->at != '\n' && !shell_parser_take(p, ";"))
            shell_parser_unexpected(p, "the end of the command");
    }
    return list;
}

static struct shell_node *parse_whole(struct shell_parser *p)
{
    struct shell_node *root = shell_parser_list(p);

    if (*p->at)
        shell_parser_unexpected(p, "a command");
    read_heredocs(p);
    return root;
}

struct shell_node *shell_parser_inner_script(struct shell_parser *p, const char *text)
{
    struct shell_parser inner = {p->arena, p->err ? "" : text, p->depth, .err = p->err,
                                 .why = p->why};
    struct shell_node *root = parse_whole(&inner);

    if ((p->err = inner.err))
        p->at = "";
    return root;
}

enum err shell_parse(struct arena *arena, const char *text, struct shell_script *out,
                     struct why *why)
{
    struct shell_parser p = {.arena = arena, .at = text, .why = why};

    out->root = parse_whole(&p);
    out->commands = p.commands;
    return p.err;
}

bool shell_has_controls(struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = text.data[i];
        bool is_c1 = i > 0 && text.data[i - 1] == 0xC2 && c >= 0x80 && c < 0xA0;
        if ((c < ' ' && c != '\n' && c != '\t') || c == 0x7F || is_c1)
            return true;
    }
    return false;
}
