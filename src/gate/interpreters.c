/* Shells and other interpreters: finds the program that each would run. */
#include "gate/call.h"

#define SHELLS "sh bash dash zsh ksh mksh ash csh tcsh fish rbash"
#define STANDARD_INPUT "- /dev/stdin /dev/fd/0 /proc/self/fd/0"

/* The program named by the first operand, or on standard input. NULL if it is a file that was there
 * before: running those is ordinary work. */
static const char *program_text(struct call *call, bool *from_input)
{
    const char *path = phrase_nth(call->operands, 0);

    *from_input = !*path || text_in(path, STANDARD_INPUT) ||
                  (call_has(call, "-s") && text_in(call->name, SHELLS));
    const char *text = *from_input ? call->input : path_content(call->j, path);
    if (!*from_input && text_has(path, FETCHED))
        return FETCHED;
    return text && strcmp(text, STORED) == 0 ? NULL : text;
}

static void run_shell_file(struct call *call, const char *path, const char *text,
                           struct phrase arguments, const char *input)
{
    struct judge *j = call->j;
    const char *full = path_resolve(j, path);

    if (judge_lookup(j, j->running, full)) {
        if (j->forks)
            judge_hold(j, "is a fork bomb: %s starts copies of itself", path);
        return;
    }
    const struct binding *running = j->running, *variables = j->variables;
    if (*path)
        judge_bind(j, &j->running, full, path);
    judge_set(j, "0", *path ? full : UNKNOWN);
    call->output = walk_child_script(j, text, arguments, input);
    j->running = running;
    j->variables = variables;
}

static void judge_shell(struct call *call)
{
    bool from_input;

    while (text_in(phrase_nth(call->operands, 0), "+*"))
        call->operands = phrase_from(call->operands, 1);
    if (call_has(call, "-c --command")) {
        judge_set(call->j, "0", call->operands.count > 1 ? call->operands.at[1] : call->name);
        call->output = walk_child_script(call->j, phrase_nth(call->operands, 0),
                                         phrase_from(call->operands, 2), call->input);
        return;
    }
    const char *text = program_text(call, &from_input);
    if (text && !call_has(call, "-n"))
        run_shell_file(call, from_input ? "" : call->operands.at[0], text,
                       phrase_from(call->operands, !call_has(call, "-s")),
                       from_input ? NULL : call->input);
}

static void judge_source(struct call *call)
{
    bool from_input;
    const char *text = program_text(call, &from_input);

    if (text)
        call->output = walk_script(call->j, text, NULL);
}

void interpreter_run_file(struct call *call, const char *path)
{
    struct judge *j = call->j;
    const char *text = path_content(j, path), *language = "sh";

    if (!text)
        return;
    if (strncmp(text, "#!", 2) == 0) {
        struct phrase line = {0};
        phrase_split(j, &line, arena_text(&j->arena, text + 2, strcspn(text + 2, "\n")), " \t");
        while (text_in(phrase_nth(line, 0), "*/env -*"))
            line = phrase_from(line, 1);
        language = path_name(phrase_nth(line, 0));
    }
    if (text_in(language, SHELLS))
        run_shell_file(call, path, text, call->arguments, call->input);
    else
        code_judge(j, language, text);
}

static void judge_interpreter(struct call *call)
{
    struct judge *j = call->j;
    struct phrase inline_code = call_values(call, "-c -e -E -p -r --eval --print");
    bool from_input;

    if (inline_code.count) {
        const char *source = phrase_join(j, inline_code, "\n");
        code_judge(j, call->name, source);
        if (text_has(call->input, FETCHED) && text_in(source, "*exec*(* *eval*"))
            judge_hold(j, "runs downloaded or decoded text");
        return;
    }
    const char *text = program_text(call, &from_input);
    if (text)
        code_judge(j, call->name, text);
}

static void judge_python(struct call *call)
{
    struct phrase arguments = call->arguments;

    if (!call_has(call, "-m")) {
        judge_interpreter(call);
        if (text_in(path_name(phrase_nth(call->operands, 0)), "manage.py"))
            call_judge(call->j, call->operands, NULL);
        return;
    }
    /* A module is judged as the program of its name, as with python -m pip. */
    while (text_in(phrase_nth(arguments, 0), "-*"))
        arguments = phrase_from(arguments, 1);
    call_judge(call->j, arguments, call->input);
}

static void judge_perl(struct call *call)
{
    judge_interpreter(call);
    for (size_t i = 0; call_has(call, "-i") && i < call->operands.count; i++)
        path_write(call->j, call->operands.at[i], NULL);
}

static void judge_deno(struct call *call)
{
    const char *verb = phrase_nth(call->operands, 0);

    call->operands = phrase_from(call->operands, text_in(verb, "run eval"));
    if (strcmp(verb, "eval") == 0)
        code_judge(call->j, call->name, phrase_nth(call->operands, 0));
    else if (text_in(phrase_nth(call->operands, 0), "http://* https://*"))
        judge_hold(call->j, "runs downloaded or decoded text");
    else
        judge_interpreter(call);
}

/* A file named by an option, where - is standard input. */
static const char *named_text(const struct call *call, const char *path)
{
    return text_in(path, STANDARD_INPUT) ? call->input : path_content(call->j, path);
}

static void judge_awk(struct call *call)
{
    const char *file = call_value(call, "-f");
    const char *text = file ? named_text(call, file) : phrase_nth(call->operands, 0);

    if (text)
        code_judge(call->j, "awk", text);
    for (size_t i = !file; call_has(call, "-i") && i < call->operands.count; i++)
        path_write(call->j, call->operands.at[i], NULL);
}

/* Of a makefile that the script wrote, judges the goal's own recipe lines that are plain shell. */
static void judge_make(struct call *call)
{
    const char *file = call_value(call, "-f --file");
    const char *text = named_text(call, file ? file : "Makefile");
    const char *goals = phrase_join(call->j, call->operands, " ");
    struct phrase lines = {0};
    bool wanted = false, continued = false;

    if (text_has(text, FETCHED))
        judge_hold(call->j, "runs downloaded or decoded text");
    phrase_split(call->j, &lines, text ? text : "", "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.at[i];
        size_t name_len = strcspn(line, ":=# ");
        bool continues = text_in(line, "*\\");
        if (*line != '\t' && *line != '.' && line[name_len] == ':') {
            const char *target = arena_text(&call->j->arena, line, name_len);
            goals = *goals ? goals : target;
            wanted = text_in(target, goals);
        } else if (*line == '\t' && wanted && !continued && !continues && !text_has(line, "$")) {
            walk_child_script(call->j, line + strspn(line, "\t@-+"), (struct phrase){0}, NULL);
        }
        continued = continues;
    }
}

const struct command interpreter_commands[] = {
    {SHELLS, "+ -o -O --rcfile --init-file", judge_shell},
    {"source .", "+", judge_source},
    {"python python2* python3* pypy* ipython", "+ -c -m -W -X", judge_python},
    {"perl ruby", "+ -e -E -I -M", judge_perl},
    {"node nodejs", "+ -e -p --eval --print --require", judge_interpreter},
    {"php", "+ -r -d -S", judge_interpreter},
    {"lua lua5* luajit Rscript julia tclsh pwsh", "+ -e -c", judge_interpreter},
    {"deno bun", "-e --eval", judge_deno},
    {"awk gawk mawk nawk", "+ -f -F -v -i", judge_awk},
    {"make gmake", "-f --file -C", judge_make},
    {NULL},
};
