/* Commands that matter for what they print: literal text, a harmless name, or downloaded text. */
#include "gate/call.h"

/* Text spelled in numeric escapes is as opaque as base64. */
static const char *unescape(struct judge *j, const char *text)
{
    if (text_in(text, "*\\x* *\\1* *\\01* *\\u00*"))
        return FETCHED;
    return text_replace(j, text_replace(j, text, "\\n", "\n"), "\\t", "\t");
}

static void judge_echo(struct call *call)
{
    struct judge *j = call->j;
    struct phrase words = call->arguments;

    while (text_in(phrase_nth(words, 0), "-n -e -E -ne -en"))
        words = phrase_from(words, 1);
    const char *text = phrase_join(j, words, " ");
    call->output = arena_printf(&j->arena, "%s%s", call_has(call, "-e") ? unescape(j, text) : text,
                                call_has(call, "-n") ? "" : "\n");
}

/* Prints the format once, and returns the arguments that are left. */
static struct phrase format_once(struct buf *out, const char *format, struct phrase arguments)
{
    for (const char *c = format; *c; c++) {
        if (*c != '%' || *++c == '%') {
            buf_put(out, c, 1);
            continue;
        }
        c += strspn(c, "-+ #0123456789.");
        if (!*c)
            break;
        buf_put_text(out, *c == 'b' && strchr(phrase_nth(arguments, 0), '\\')
                              ? FETCHED
                              : phrase_nth(arguments, 0));
        arguments = phrase_from(arguments, 1);
    }
    return arguments;
}

static void judge_printf(struct call *call)
{
    const char *format = unescape(call->j, phrase_nth(call->operands, 0));
    const char *variable = call_value(call, "-v");
    struct phrase left = phrase_from(call->operands, 1);
    struct buf out = {0};
    size_t before;

    do {
        before = left.count;
        left = format_once(&out, format, left);
    } while (left.count && left.count < before && judge_spend(call->j, strlen(format)));
    call->output = arena_take(&call->j->arena, &out);
    if (variable)
        judge_set(call->j, variable, call->output);
}

static void judge_cat(struct call *call)
{
    struct phrase contents = {0};

    for (size_t i = 0; i < MAX(call->operands.count, 1); i++) {
        const char *path = phrase_nth(call->operands, i);
        const char *content = !*path || *path == '-' ? call->input : path_content(call->j, path);
        phrase_add(call->j, &contents, content ? content : text_in(path, "*pid") ? NUMBER : MANY);
    }
    call->output = phrase_join(call->j, contents, "");
}

static void print_fetched(struct call *call)
{
    call->output = FETCHED;
}

static void save_fetched(struct call *call, const char *options)
{
    struct phrase paths = call_values(call, options);

    for (size_t i = 0; i < paths.count; i++)
        path_write(call->j, paths.at[i], FETCHED);
    call->output = FETCHED;
}

static void save_under_remote_names(struct call *call, const char *directory)
{
    for (size_t i = 0; i < call->operands.count; i++) {
        const char *url = call->operands.at[i];
        const char *name = path_name(arena_text(&call->j->arena, url, strcspn(url, GLOB "?#")));
        path_write(call->j,
                   arena_printf(&call->j->arena, "%s/%s", directory ? directory : ".", name),
                   FETCHED);
    }
}

static void judge_curl(struct call *call)
{
    save_fetched(call, "-o --output");
    if (call_has(call, "-O --remote-name"))
        save_under_remote_names(call, call_value(call, "--output-dir"));
}

static void judge_wget(struct call *call)
{
    save_fetched(call, "-O --output-document");
    if (!call_has(call, "-O --output-document"))
        save_under_remote_names(call, call_value(call, "-P --directory-prefix"));
}

static void judge_decoder(struct call *call)
{
    save_fetched(call, "-o -out --output");
    if (strcmp(call->name, "xxd") == 0 && call->operands.count == 2)
        path_write(call->j, call->operands.at[1], FETCHED);
}

static void judge_mktemp(struct call *call)
{
    call->output = arena_printf(&call->j->arena, "/tmp/tmp." NUMBER "%zu", call->j->pipes++);
}

static void judge_pwd(struct call *call)
{
    call->output = judge_get(call->j, "PWD");
}

static void print_number(struct call *call)
{
    call->output = NUMBER;
}

/* These pass on some of their lines unchanged. */
static void judge_filter(struct call *call)
{
    if (text_has(call->input, MANY) && !text_has(call->input, FETCHED " \n"))
        call->output = call->input;
}

const struct command stream_commands[] = {
    {"echo", "+", judge_echo},
    {"printf", "+ -v", judge_printf},
    {"cat", "", judge_cat},
    {"curl", "-o --output --output-dir -H -d -X -u -A -e -F -T -m -w -x -b -c", judge_curl},
    {"wget wget2", "-O --output-document -P --directory-prefix -o -U -T -t", judge_wget},
    {"base64 base32 basenc xxd uudecode openssl gpg", "-o -out --output", judge_decoder},
    {"nc ncat netcat socat telnet fetch http https lynx w3m aria2c dig zcat bzcat xzcat rev", "",
     print_fetched},
    {"mktemp", "", judge_mktemp},
    {"pwd", "", judge_pwd},
    {"date nproc jobs whoami id uname hostname uuidgen", "-I -d -r", print_number},
    {"grep egrep head tail uniq", "", judge_filter},
    {NULL},
};
