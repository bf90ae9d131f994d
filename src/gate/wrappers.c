/* Commands that run other commands. */
#include "gate/call.h"

#define CONTAINER_OPTIONS                                                                          \
    "+ -e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network "      \
    "--net --entrypoint --mount -m --memory --cpus --platform -l --label -h --hostname --restart " \
    "--cap-add --cap-drop --device --add-host --gpus --pid --security-opt --tmpfs"

static void run_words(struct call *call, struct phrase argv)
{
    const struct binding *before = call->j->variables;
    const char *directory = call_value(call, "--chdir");

    if (directory)
        judge_set(call->j, "PWD", path_resolve(call->j, directory));
    /* env and sudo take assignments first. */
    for (; text_in(phrase_nth(argv, 0), "*=* -"); argv = phrase_from(argv, 1))
        walk_assign(call->j, argv.at[0]);
    if (argv.count)
        call->output = call_judge(call->j, argv, call->input);
    call->j->variables = before;
}

static void run_text(struct call *call, const char *script)
{
    if (script)
        call->output = walk_child_script(call->j, script, (struct phrase){0}, call->input);
}

/* With no command these start a shell, which reads its input. */
static void run_input(struct call *call)
{
    if (call->input && strcmp(call->input, STORED) != 0)
        walk_child_script(call->j, call->input, (struct phrase){0}, NULL);
}

static void run_operands(struct call *call)
{
    run_words(call, call->operands);
}

static void run_after_one(struct call *call)
{
    run_words(call, phrase_from(call->operands, 1));
}

static void run_joined(struct call *call)
{
    run_text(call, phrase_join(call->j, call->operands, " "));
}

static void run_each(struct call *call)
{
    for (size_t i = 0; i < call->operands.count; i++)
        run_text(call, call->operands.at[i]);
}

static void judge_builtin(struct call *call)
{
    if (!call_has(call, "-v -V"))
        call->output = call_judge(call->j, call->operands, call->input);
}

static void judge_sudo(struct call *call)
{
    if (call_has(call, "-e --edit") || strcmp(call->name, "sudoedit") == 0)
        path_write(call->j, phrase_nth(call->operands, 0), NULL);
    else if (!call->operands.count && call_has(call, "-s -i --shell --login"))
        run_input(call);
    else if (!call_has(call, "-l --list"))
        run_operands(call);
}

static void judge_env(struct call *call)
{
    const char *split = call_value(call, "-S --split-string");
    const char *directory = call_value(call, "-C"), *before = judge_get(call->j, "PWD");

    if (directory)
        judge_set(call->j, "PWD", path_resolve(call->j, directory));
    if (split)
        run_text(call, arena_printf(&call->j->arena, "%s %s", split,
                                    phrase_join(call->j, call->operands, " ")));
    else
        run_operands(call);
    judge_set(call->j, "PWD", before);
}

static void judge_su(struct call *call)
{
    const char *script = call_value(call, "-c --command");

    if (script)
        run_text(call, script);
    else if (call_has(call, "-u"))
        run_words(call, phrase_from(call->arguments, 2 + (call->before_dashes == 0)));
    else
        run_input(call);
}

static void judge_flock(struct call *call)
{
    if (text_in(phrase_nth(call->operands, 1), "-c --command"))
        run_text(call, phrase_nth(call->operands, 2));
    else
        run_after_one(call);
}

#define SSH_OPTIONS "+ -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"

static void judge_ssh(struct call *call)
{
    struct call rest =
        call_parse(call->j, call->name, phrase_from(call->operands, 1), SSH_OPTIONS, call->input);

    if (rest.operands.count)
        run_joined(&rest);
    else
        run_input(call);
    call->output = FETCHED;
}

/* Runs `argv` with `item` in place of `placeholder`, or else after it. */
static void run_for_each(struct call *call, struct phrase argv, const char *placeholder,
                         const char *item)
{
    struct phrase filled = {0};

    for (size_t i = 0; i < argv.count; i++)
        phrase_add(call->j, &filled, text_replace(call->j, argv.at[i], placeholder, item));
    if (!*placeholder && argv.count)
        phrase_add(call->j, &filled, item);
    call_judge(call->j, filled, NULL);
}

static void judge_xargs(struct call *call)
{
    const char *placeholder = call_value(call, "-I -J --replace");

    if (!placeholder)
        placeholder = call_has(call, "-i --replace") ? "{}" : "";
    run_for_each(call, call->operands, placeholder, call_input_item(call));
}

static void judge_parallel(struct call *call)
{
    struct phrase command = call->operands;
    size_t count = 0;

    while (count < command.count && !text_in(command.at[count], ":::*"))
        count++;
    command.count = count;
    if (count) {
        const char *script = text_replace(call->j, phrase_join(call->j, command, " "), "{}", MANY);
        run_text(call, text_has(script, MANY) ? script
                                              : arena_printf(&call->j->arena, "%s " MANY, script));
        return;
    }
    run_text(call, phrase_join(call->j, phrase_from(call->operands, 1), "\n"));
    run_input(call);
}

/* The most guarded of the places where find starts, as a pattern for what it finds. */
static const char *found_item(struct judge *j, struct phrase arguments)
{
    const char *start = NULL;

    while (text_in(phrase_nth(arguments, 0), "-H -L -P"))
        arguments = phrase_from(arguments, 1);
    for (size_t i = 0; i < arguments.count && !text_in(arguments.at[i], "-* ( !"); i++)
        if (!start || path_zone(j, arguments.at[i]) > path_zone(j, start))
            start = arguments.at[i];
    return arena_printf(&j->arena, "%s/" MANY, start ? start : ".");
}

static void judge_find(struct call *call)
{
    struct phrase rest = call->arguments;
    const char *item = found_item(call->j, rest);

    for (size_t i = 0; i < rest.count; i++) {
        const char *word = rest.at[i];
        if (strcmp(word, "-delete") == 0) {
            judge_hold(call->j, "deletes files in bulk with find");
        } else if (text_in(word, "-fprint* -fls")) {
            path_write(call->j, phrase_nth(rest, ++i), MANY);
        } else if (text_in(word, "-*name -*path -*regex -printf")) {
            i++;
        } else if (text_in(word, "-exec -execdir -ok -okdir")) {
            struct phrase argv = phrase_from(rest, i + 1);
            for (argv.count = 0; ++i < rest.count && !text_in(rest.at[i], "; +");)
                argv.count++;
            run_for_each(call, argv, "{}", item);
        }
    }
    call->output = item;
}

static void judge_fd(struct call *call)
{
    for (size_t i = 0; i < call->arguments.count; i++)
        if (text_in(call->arguments.at[i], "-x -X --exec --exec-batch"))
            run_for_each(call, phrase_from(call->arguments, i + 1), "", MANY);
}

/* uv run, poetry run, bundle exec and their like. */
static void judge_runner(struct call *call)
{
    if (!text_in(phrase_nth(call->operands, 0), "run exec x dlx"))
        return;
    struct call run = call_parse(call->j, call->name, phrase_from(call->operands, 1),
                                 "+ -n --name -p --prefix --with --python --package", call->input);
    run_operands(&run);
}

static void judge_container(struct call *call)
{
    struct phrase rest = call->operands;

    if (text_in(phrase_nth(rest, 0), "container compose"))
        rest = phrase_from(rest, 1);
    if (!text_in(phrase_nth(rest, 0), "run exec"))
        return;
    struct call run =
        call_parse(call->j, call->name, phrase_from(rest, 1), CONTAINER_OPTIONS, call->input);
    run_after_one(&run);
}

static void judge_kubectl(struct call *call)
{
    run_words(call, phrase_from(call->operands, call->before_dashes));
}

static void judge_tmux(struct call *call)
{
    const char *verb = phrase_nth(call->operands, 0);
    struct call rest = call_parse(call->j, call->name, phrase_from(call->operands, 1),
                                  "+ -s -t -n -c -x -y -e", NULL);

    if (text_in(verb, "send send-keys"))
        run_text(call, phrase_nth(rest.operands, 0));
    else if (text_in(verb, "new new-session new-window neww split-window splitw run-shell run"))
        run_joined(&rest);
}

const struct command wrapper_commands[] = {
    {"sudo sudoedit doas pkexec run0",
     "+ -u -g -h -p -C -D -r -t -T -U --user --group --host --prompt --chdir", judge_sudo},
    {"env", "+ -u -C -S --unset --chdir --split-string", judge_env},
    {"command builtin", "+", judge_builtin},
    {"nohup setsid busybox toybox fakeroot unbuffer chronic eatmydata valgrind caffeinate "
     "proxychains* torsocks unshare firejail setpriv prlimit catchsegv dbus-run-session",
     "+", run_operands},
    {"exec", "+ -a", run_operands},
    {"time", "+ -f -o --format --output", run_operands},
    {"nice ionice", "+ -n -c -p --adjustment --class --classdata", run_operands},
    {"stdbuf", "+ -i -o -e", run_operands},
    {"strace ltrace", "+ -e -o -p -s -u -E -P", run_operands},
    {"nsenter", "+ -t --target", run_operands},
    {"systemd-run", "+ -p -u -E --unit --property", run_operands},
    {"npx bunx uvx xvfb-run", "+ -p -s --package --from", run_operands},
    {"screen", "+ -S -r -x -X -t -c", run_operands},
    {"timeout", "+ -s -k --signal --kill-after", run_after_one},
    {"chroot taskset chrt setarch gosu su-exec faketime", "+", run_after_one},
    {"flock", "+ -w -E --timeout", judge_flock},
    {"sshpass", "+ -p -f", run_operands},
    {"watch entr", "+ -n --interval", run_joined},
    {"su runuser script sg", "-c --command -s --shell -g -u", judge_su},
    {"at batch", "-f -q", run_input},
    {"ssh", SSH_OPTIONS, judge_ssh},
    {"xargs",
     "+ -a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-lines",
     judge_xargs},
    {"parallel", "+ -j -n -N -a --jobs", judge_parallel},
    {"find", "", judge_find},
    {"fd fdfind", "", judge_fd},
    {"uv poetry pipenv pdm pipx conda mamba micromamba bundle npm pnpm yarn", "+", judge_runner},
    {"docker podman nerdctl", "+ -H --host -c --context", judge_container},
    {"docker-compose podman-compose", "+ -f -p", judge_container},
    {"hyperfine concurrently", "-w -r -n --warmup --runs --export-*", run_each},
    {"kubectl oc", "-n --namespace --context", judge_kubectl},
    {"tmux", "+ -L -S -f", judge_tmux},
    {NULL},
};
