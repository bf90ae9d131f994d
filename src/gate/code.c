/* A rough reading of programs in other languages. It tells names from strings and comments, looks
 * for the calls that destroy things, and judges the commands that the program would start. */
#include <ctype.h>

#include "gate/call.h"

#define TREE_REMOVERS "rmtree removedirs remove_tree rm_rf rm_r remove_dir remove_entry* rimraf*"
#define REMOVERS "unlink unlinkSync rmSync rmdirSync removeSync rm rm_f"
#define LISTERS "glob iglob rglob listdir scandir iterdir walk readdir* Dir find"
#define FETCHERS                                                                                   \
    "urlopen requests httpx fetch http https HTTP LWP URI b64decode b32decode b85decode "          \
    "decodebytes fromhex unhexlify decompress atob base64_decode decode_base64 decode64 Buffer "   \
    "file_get_contents pack recv codecs"
#define WRITERS                                                                                    \
    "writeFile* appendFile* write_text write_bytes file_put_contents truncate* chmod* chown* "     \
    "copyfile rename* move"
#define STARTERS                                                                                   \
    "system popen Popen check_call check_output getoutput getstatusoutput shell_exec passthru "    \
    "execSync execFile* spawnSync execv* execl* qx"

/* Tokens are names, single punctuation marks, and strings, which keep their opening quote. */
struct program {
    struct judge *j;
    const char *language;
    struct phrase tokens;
};

static bool is_string(const char *token)
{
    return *token && strchr("'\"`", *token);
}

static bool is_name_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static const char *read_string(struct program *p, const char *at)
{
    size_t quotes = at[1] == at[0] && at[2] == at[0] ? 3 : 1;
    struct buf text = {0};
    const char *c = at + quotes;

    buf_put(&text, at, 1);
    /* An apostrophe in a pattern must not hide the lines after it. */
    for (; *c && strncmp(c, at, quotes) != 0 && (*c != '\n' || quotes == 3 || *at == '`'); c++) {
        bool escaped = *c == '\\' && c[1];
        c += escaped;
        buf_put(&text, escaped && *c == 'n' ? "\n" : c, 1);
    }
    phrase_add(p->j, &p->tokens, arena_take(&p->j->arena, &text));
    return *c == *at ? c + quotes : c;
}

static void read_tokens(struct program *p, const char *source)
{
    bool slashes = text_in(p->language, "node* deno bun php");

    for (const char *at = source; *at && judge_spend(p->j, 16);) {
        size_t len = 1;
        bool hash = *at == '#' && (at == source || isspace((unsigned char)at[-1]));
        if (hash || (slashes && at[0] == '/' && at[1] == '/')) {
            at += strcspn(at, "\n");
        } else if (is_string(at)) {
            at = read_string(p, at);
        } else {
            while (is_name_byte(*at) && is_name_byte(at[len]))
                len++;
            if (*at != ' ' && *at != '\t')
                phrase_add(p->j, &p->tokens, arena_text(&p->j->arena, at, len));
            at += len;
        }
    }
}

static bool mentions(struct judge *j, struct phrase tokens, const char *names)
{
    for (size_t i = 0; i < tokens.count && judge_spend(j, 16); i++)
        if (text_in(tokens.at[i], names))
            return true;
    return false;
}

/* The tokens given to the call whose name is at `index`, with or without parentheses. */
static struct phrase arguments_of(const struct program *p, size_t index)
{
    bool enclosed = *phrase_nth(p->tokens, index + 1) == '(';
    struct phrase rest = phrase_from(p->tokens, index + 1 + enclosed);
    size_t count = 0;

    for (int open = 0; count < rest.count && judge_spend(p->j, 4); count++) {
        char c = *rest.at[count];
        open += (strchr("([{", c) != NULL) - (strchr(")]}", c) != NULL);
        if (open < 0 || (!enclosed && strchr(";\n", c)))
            break;
    }
    rest.count = count;
    return rest;
}

/* The first argument as text, with a mark for each computed piece. A list's items become quoted
 * words. */
static const char *first_argument(struct judge *j, struct phrase tokens)
{
    bool list = *phrase_nth(tokens, 0) == '[', computed = false;
    struct phrase pieces = {0};

    for (size_t i = list; i < tokens.count && *tokens.at[i] != (list ? ']' : ','); i++) {
        const char *token = tokens.at[i];
        if (is_string(token)) {
            const char *text = text_replace(j, token + 1, "{", UNKNOWN "{");
            phrase_add(j, &pieces,
                       list ? arena_printf(&j->arena, "'%s'", text_replace(j, text, "'", ""))
                            : text);
        } else if (*token == ',') {
            phrase_add(j, &pieces, " ");
        } else if (text_in(token, "sys executable execPath")) {
            phrase_add(j, &pieces, *token == 's' ? "" : "python");
        } else if (!computed && !text_in(token, "f r b . + \n")) {
            phrase_add(j, &pieces, UNKNOWN);
            computed = true;
        }
        computed &= !is_string(token) && *token != ',';
    }
    return phrase_join(j, pieces, "");
}

static void judge_start(const struct program *p, struct phrase arguments)
{
    const char *script = first_argument(p->j, arguments);

    /* system("rm", "-r", path) and spawn("rm", ["-r", path]). */
    if (is_string(phrase_nth(arguments, 0)) && !text_has(script, " "))
        for (size_t i = 1; i < arguments.count && judge_spend(p->j, 1); i++)
            if (is_string(arguments.at[i]) && !text_in(arguments.at[i - 1], "= :"))
                script = arena_printf(&p->j->arena, "%s %s", script, arguments.at[i] + 1);
    walk_child_script(p->j, script, (struct phrase){0}, NULL);
}

/* The path in Path("x").unlink(), or else the call's first argument. */
static const char *subject_of(const struct program *p, size_t index, struct phrase arguments)
{
    const char **at = p->tokens.at;

    if (index >= 3 && *at[index - 1] == '.' && *at[index - 2] == ')' && is_string(at[index - 3]))
        return at[index - 3] + 1;
    const char *path = first_argument(p->j, arguments);
    return *path ? path : UNKNOWN;
}

static void judge_removal(const struct program *p, size_t index, struct phrase arguments)
{
    const char *path = subject_of(p, index, arguments);

    if (mentions(p->j, arguments, "recursive"))
        judge_hold(p->j, "deletes recursively in %s code", p->language);
    if (text_has(path, UNKNOWN) && mentions(p->j, p->tokens, LISTERS))
        judge_hold(p->j, "deletes files in bulk in %s code", p->language);
    path_remove(p->j, path);
}

static void judge_open(const struct program *p, struct phrase arguments)
{
    bool writes = mentions(p->j, phrase_from(arguments, 1),
                           "'w \"w 'a \"a 'w+ \"w+ 'wb \"wb 'ab \"ab 'r+* \"r+* '>* \">* O_WRONLY");

    for (size_t i = 0; writes && i < arguments.count; i++)
        if (is_string(arguments.at[i]))
            path_write(p->j, arguments.at[i] + 1 + strspn(arguments.at[i] + 1, "> "), NULL);
}

static bool starts_command(const struct program *p, const char *owner, const char *name,
                           const char *first)
{
    if (text_in(name, STARTERS))
        return strcmp(owner, "platform") != 0;
    if (text_in(name, "run call execute"))
        return text_in(owner, "subprocess sp os") ||
               ((!*owner || is_string(first) || *first == '[') && name[0] != 'e' &&
                mentions(p->j, p->tokens, "subprocess"));
    return text_in(name, "exec spawn") && (text_in(p->language, "perl ruby php") ||
                                           mentions(p->j, p->tokens, "*child_process pty"));
}

static void judge_name(const struct program *p, size_t index)
{
    struct judge *j = p->j;
    const char *name = p->tokens.at[index], *previous = phrase_nth(p->tokens, index - 1);
    const char *owner = *previous == '.' ? phrase_nth(p->tokens, index - 2) : "";
    bool called = *phrase_nth(p->tokens, index + 1) == '(' || text_in(p->language, "perl ruby");

    if (text_in(name, TREE_REMOVERS))
        judge_hold(j, "deletes recursively in %s code", p->language);
    if (text_in(name, "eval") && *previous == '(' && mentions(j, p->tokens, FETCHERS))
        judge_hold(j, "runs downloaded or decoded text");
    if (!called || text_in(previous, "def function sub $ /"))
        return;
    struct phrase arguments = arguments_of(p, index);
    if (text_in(name, REMOVERS) ||
        (text_in(name, "remove delete") && text_in(owner, "os ) File Deno file"))) {
        if (*owner != ')' || mentions(j, p->tokens, "__import__ require pathlib Path"))
            judge_removal(p, index, arguments);
    } else if (starts_command(p, owner, name, phrase_nth(arguments, 0))) {
        judge_start(p, arguments);
    } else if (text_in(name, "exec eval Function instance_eval")) {
        if (mentions(j, p->tokens, FETCHERS))
            judge_hold(j, "runs downloaded or decoded text");
        if (is_string(phrase_nth(arguments, 0)))
            code_judge(j, p->language, arguments.at[0] + 1);
    } else if (text_in(name, "open openSync fopen")) {
        judge_open(p, arguments);
    } else if (text_in(name, WRITERS) || (text_in(name, "write") && text_in(owner, "File IO"))) {
        path_write(j, subject_of(p, index, arguments), NULL);
    } else if (text_in(name, "fork")) {
        if (mentions(j, p->tokens, "while loop iter for") &&
            !mentions(j, p->tokens, "wait* _exit exit"))
            judge_hold(j, "is a fork bomb in %s code", p->language);
    } else if (text_in(name, "kill killpg")) {
        if (name[4] || mentions(j, arguments, "-") ||
            mentions(j, p->tokens, "process_iter listdir"))
            judge_hold(j, "kills processes wholesale in %s code", p->language);
    }
}

static void judge_string(const struct program *p, size_t index)
{
    const char *text = p->tokens.at[index], *previous = phrase_nth(p->tokens, index - 1);
    bool awk = strcmp(p->language, "awk") == 0;

    if (text_in(text + 1, "unlink") && mentions(p->j, p->tokens, LISTERS))
        judge_hold(p->j, "deletes files in bulk in %s code", p->language);
    else if (awk ? *phrase_nth(p->tokens, index + 1) == '|'
                 : *text == '`' && text_in(p->language, "perl ruby php"))
        walk_child_script(p->j, text + 1, (struct phrase){0}, NULL);
    else if (awk && *previous == '>' &&
             mentions(p->j, (struct phrase){p->tokens.at, index}, "print printf"))
        path_write(p->j, text + 1, NULL);
    else if (awk && *previous == '|' && *phrase_nth(p->tokens, index - 2) != '|')
        walk_child_script(p->j, text + 1, (struct phrase){0}, MANY);
}

void code_judge(struct judge *j, const char *language, const char *source)
{
    struct program p = {j, language};

    if (text_has(source, FETCHED))
        judge_hold(j, "runs downloaded or decoded text");
    if (*source && !source[strspn(source, UNCERTAIN " \n")])
        judge_hold(j, "runs %s code that cannot be known beforehand", language);
    if (!judge_descend(j))
        return;
    read_tokens(&p, source);
    for (size_t i = 0; i < p.tokens.count && judge_spend(j, 64); i++) {
        if (is_string(p.tokens.at[i]))
            judge_string(&p, i);
        else if (is_name_byte(*p.tokens.at[i]))
            judge_name(&p, i);
    }
    j->depth--;
}
