/* Expands words as far as the script itself allows, and marks the rest. */

#include "gate/judge.h"

/* Unquoted { , and } until braces have been expanded. */
#define OPEN "\017"
#define COMMA "\020"
#define CLOSE "\021"

struct expansion {
    struct judge *j;
    const char *input;

    struct buf out;
};

static void put_unquoted(struct expansion *e, const char *text, const char *separators)
{
    const char *last_bracket = strrchr(text, ']');

    for (const char *c = text; *c; c++) {
        if (*c == '*' || *c == '?' || (*c == '[' && last_bracket && last_bracket > c))
            buf_put_text(&e->out, GLOB);
        if (separators && strchr(separators, *c))
            buf_put_text(&e->out, BREAK);
        else if (!separators && strchr("{,}", *c))
            buf_put_text(&e->out, *c == '{' ? OPEN : *c == ',' ? COMMA : CLOSE);
        else
            buf_put(&e->out, c, 1);
    }
}

/* Turns a leading ~ or ~name, also after name=, into a mark. Returns the rest. */
static const char *put_tilde(struct expansion *e, const char *text, bool assigns)
{
    size_t skip = assigns ? strcspn(text, "=") : 0;

    skip += assigns && text[skip];
    if (text[skip] != '~')
        return text;
    buf_put(&e->out, text, skip);
    buf_put_text(&e->out, text[skip + 1] == '+' ? judge_get(e->j, "PWD") : HOMEDIR);
    return text + skip + strcspn(text + skip, "/");
}

static const char *variable_value(struct expansion *e, const struct syntax_part *part)
{
    struct judge *j = e->j;
    const char *value = judge_get(j, *part->text == '*' ? "@" : part->text);

    if (!part->inner)
        return value;
    const char *operation = expand_text(j, part->inner, e->input);
    if (*part->text == '#')
        return NUMBER;
    if (strcmp(operation, "[@]") == 0 || strcmp(operation, "[*]") == 0)
        return value;
    if (text_in(operation, ":-* -* :=* =* :?* ?*") && *value && !text_has(value, UNCERTAIN))
        return value;
    if (text_has(value, FETCHED) || text_has(operation, FETCHED))
        return FETCHED;
    /* Trimming a suffix or replacing text seldom leaves the directory, and a default may be used.
     */
    const char *origin = text_in(operation, ":-* :=*") ? operation + 2 : value;
    int directory = *operation == '#' ? 0 : (int)(path_name(origin) - origin);
    return arena_printf(&j->arena, "%.*s%s", directory, origin,
                        text_has(value, MANY GLOB) ? MANY : UNKNOWN);
}

static const char *command_value(struct expansion *e, const struct syntax_part *part)
{
    const char *output = walk_subshell(e->j, part->body, e->input);
    size_t len = strlen(output);

    while (len && output[len - 1] == '\n')
        len--;
    return arena_text(&e->j->arena, output, len);
}

static const char *part_value(struct expansion *e, const struct syntax_part *part)
{
    struct judge *j = e->j;
    struct phrase elements = {0};
    const char *path;

    switch (part->kind) {
    case PART_TEXT:
        return part->text;
    case PART_VARIABLE:
        return variable_value(e, part);
    case PART_COMMAND:
        return command_value(e, part);
    case PART_ARITHMETIC:
        expand_text(j, part->inner, e->input);
        return NUMBER;
    case PART_ARRAY:
        for (const struct syntax_word *word = part->inner; word; word = word->next)
            expand_fields(j, word, e->input, &elements);
        return phrase_join(j, elements, BREAK);
    case PART_READ_FROM:
        path = arena_printf(&j->arena, "/dev/fd/%zu", 64 + j->pipes++);
        judge_bind(j, &j->files, path, command_value(e, part));
        return path;
    case PART_WRITE_TO:
        walk_subshell(j, part->body, text_derived(e->input));
        return "/dev/fd/63";
    }
    return UNKNOWN;
}

static const char *flatten(struct judge *j, const struct syntax_word *word, const char *input,
                           bool fields)
{
    struct expansion e = {j, input};

    for (const struct syntax_part *part = word->parts; part; part = part->next) {
        const char *value = part_value(&e, part);
        if (!judge_spend(j, strlen(value) + 1))
            break;
        if (part == word->parts && part->kind == PART_TEXT && !part->quoted)
            value = put_tilde(&e, value, word->assigns);
        if (part->quoted || !fields)
            buf_put_text(&e.out, value);
        else
            put_unquoted(&e, value, part->kind == PART_TEXT ? NULL : judge_get(j, "IFS"));
    }
    return arena_take(&j->arena, &e.out);
}

const char *expand_text(struct judge *j, const struct syntax_word *word, const char *input)
{
    return flatten(j, word, input, false);
}

/* Expands the innermost braces, then what that gives. Nested lists so yield some words twice, which
 * changes no verdict. A range stands for many words. */
static void expand_braces(struct judge *j, const char *text, struct phrase *out)
{
    const char *open = strrchr(text, *OPEN), *close = open ? strchr(open, *CLOSE) : NULL;

    if (!judge_descend(j))
        return;
    if (close) {
        const char *inside = arena_text(&j->arena, open + 1, (size_t)(close - open - 1));
        if (!text_has(inside, COMMA))
            inside = strstr(inside, "..") ? MANY : arena_printf(&j->arena, "{%s}", inside);
        for (bool more = true; more && judge_spend(j, 1);) {
            int len = (int)strcspn(inside, COMMA);
            expand_braces(j,
                          arena_printf(&j->arena, "%.*s%.*s%s", (int)(open - text), text, len,
                                       inside, close + 1),
                          out);
            more = inside[len];
            inside += len + more;
        }
    } else {
        char *plain = arena_text(&j->arena, text, strlen(text));
        for (char *c = plain; (c = strpbrk(c, OPEN COMMA CLOSE));)
            *c = "{,}"[*c - *OPEN];
        phrase_split(j, out, plain, BREAK);
    }
    j->depth--;
}

void expand_fields(struct judge *j, const struct syntax_word *word, const char *input,
                   struct phrase *fields)
{
    const char *text = flatten(j, word, input, true);
    const struct syntax_part *first = word->parts;

    if (*text)
        expand_braces(j, text, fields);
    else if (first->quoted &&
             !(first->next && first->next->kind == PART_VARIABLE && *first->next->text == '@'))
        phrase_add(j, fields, "");
}
