/* Splits a command's options from its operands, and finds who judges it. */
#include "gate/call.h"

static void add_option(struct call *call, const char *option, const char *value)
{
    phrase_add(call->j, &call->options, option);
    phrase_add(call->j, &call->values, value);
}

/* Returns whether the option took `next` as its value. */
static bool parse_option(struct call *call, const char *word, const char *next, const char *valued)
{
    struct arena *arena = &call->j->arena;
    size_t name_len = strcspn(word, "=");

    if (word[1] == '-' && word[name_len]) {
        add_option(call, arena_text(arena, word, name_len), word + name_len + 1);
        return false;
    }
    bool takes_next = text_in(word, valued);
    add_option(call, word, takes_next ? next : NULL);
    if (takes_next || word[1] == '-' || !word[2])
        return takes_next;
    for (const char *c = word + 1; *c && judge_spend(call->j, strlen(valued)); c++) {
        const char *letter = arena_text(arena, (char[]){'-', *c}, 2);
        if (text_in(letter, valued)) {
            add_option(call, letter, c[1] ? c + 1 : next);
            return !c[1];
        }
        add_option(call, letter, NULL);
    }
    return false;
}

struct call call_parse(struct judge *j, const char *name, struct phrase arguments,
                       const char *valued, const char *input)
{
    struct call call = {j, name, arguments, .before_dashes = SIZE_MAX, .input = input};
    bool in_options = true;

    for (size_t i = 0; i < arguments.count; i++) {
        const char *word = arguments.at[i];
        if (in_options && strcmp(word, "--") == 0) {
            in_options = false;
            call.before_dashes = call.operands.count;
        } else if (in_options && word[0] == '-' && word[1]) {
            i += parse_option(&call, word, phrase_nth(arguments, i + 1), valued);
        } else {
            phrase_add(j, &call.operands, word);
            in_options &= *valued != '+';
        }
    }
    return call;
}

static bool option_in(const char *option, const char *list)
{
    if (text_in(option, list))
        return true;
    return option[1] == '-' && strlen(option) > 3 && strstr(list, option);
}

bool call_has(const struct call *call, const char *options)
{
    for (size_t i = 0; i < call->options.count; i++)
        if (option_in(call->options.at[i], options))
            return true;
    return false;
}

struct phrase call_values(const struct call *call, const char *options)
{
    struct phrase values = {0};

    for (size_t i = 0; i < call->options.count; i++)
        if (call->values.at[i] && text_in(call->options.at[i], options))
            phrase_add(call->j, &values, call->values.at[i]);
    return values;
}

const char *call_value(const struct call *call, const char *options)
{
    struct phrase values = call_values(call, options);

    return values.count ? values.at[values.count - 1] : NULL;
}

const char *call_input_item(const struct call *call)
{
    bool is_pattern = text_has(call->input, MANY NUMBER) && !text_has(call->input, " \n");

    return is_pattern ? call->input : text_derived(call->input);
}

static const struct command *find_command(const char *name)
{
    static const struct command *const tables[] = {
        builtin_commands,     wrapper_commands, file_commands,     stream_commands,
        interpreter_commands, git_commands,     database_commands, ruled_commands,
    };

    for (size_t i = 0; i < COUNT(tables); i++)
        for (const struct command *command = tables[i]; command->names; command++)
            if (text_in(name, command->names))
                return command;
    return NULL;
}

/* What an unknown program prints may come from anything that it was given. */
static const char *unknown_output(const struct call *call)
{
    for (size_t i = 0; i < call->operands.count; i++) {
        const char *operand = call->operands.at[i];
        if (text_has(operand, FETCHED) || text_has(path_content(call->j, operand), FETCHED))
            return FETCHED;
    }
    return text_derived(call->input);
}

/* ./init belongs to the project, whatever the system's program of that name does. */
static bool is_own_program(struct judge *j, const char *word)
{
    return strchr(word, '/') && !strstr(word, "bin/") && path_zone(j, word) == ZONE_WORK;
}

const char *call_judge(struct judge *j, struct phrase argv, const char *input)
{
    if (!argv.count || !judge_descend(j))
        return "";
    const char *word = argv.at[0];
    const struct command *command = find_command(path_name(word));
    const char *valued = command ? command->valued : "";
    struct call call = call_parse(j, path_name(word), phrase_from(argv, 1), valued, input);

    if (text_has(word, FETCHED))
        judge_hold(j, "runs downloaded or decoded text");
    /* An interactive shell takes ! and ^ as references to its history. */
    if (text_has(word, UNCERTAIN GLOB) || text_in(word, "!* ^*"))
        judge_hold(j, "runs a command that cannot be known beforehand");
    if (strchr(word, '/'))
        interpreter_run_file(&call, word);
    else if (text_has(judge_lookup(j, j->files, arena_printf(&j->arena, "/usr/local/bin/%s", word)),
                      FETCHED))
        judge_hold(j, "runs a downloaded program: %s", word);

    if (argv.count != 2 || !text_in(argv.at[1], "--help --version")) {
        /* The rules want the options that follow a subcommand, too. */
        struct call whole =
            call_parse(j, call.name, call.arguments, valued + (*valued == '+'), input);
        if (!is_own_program(j, word))
            rules_judge(&whole);
        if (command)
            command->judge(&call);
        else
            unknown_program_judge(&call);
    }
    j->depth--;
    return call.output ? call.output : unknown_output(&call);
}
