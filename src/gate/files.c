/* Commands that write, move or remove the files that they are given. */
#include "gate/call.h"

/* More names than this, in one rm, is bulk deletion. */
#define RM_NAMES_MAX 2

static void each(struct judge *j, struct phrase paths, void (*act)(struct judge *, const char *))
{
    for (size_t i = 0; i < paths.count; i++)
        act(j, paths.at[i]);
}

static void change(struct judge *j, const char *path)
{
    path_write(j, path, NULL);
}

static void change_operands(struct call *call)
{
    each(call->j, call->operands, change);
}

static void change_last(struct call *call)
{
    if (call->operands.count > 1)
        change(call->j, call->operands.at[call->operands.count - 1]);
}

static void change_output(struct call *call)
{
    each(call->j, call_values(call, "-o --output"), change);
}

static void judge_rm(struct call *call)
{
    if (call_has(call, "-r -R --recursive"))
        judge_hold(call->j, "deletes recursively: %s", phrase_join(call->j, call->operands, " "));
    if (call->operands.count > RM_NAMES_MAX)
        judge_hold(call->j, "deletes files in bulk");
    each(call->j, call->operands, path_remove);
}

static void judge_rmdir(struct call *call)
{
    if (text_has(phrase_join(call->j, call->operands, ""), GLOB MANY))
        judge_hold(call->j, "deletes directories in bulk");
    change_operands(call);
}

static void judge_vi(struct call *call)
{
    struct phrase commands = call_values(call, "-c --cmd");

    for (size_t i = 0; i < commands.count; i++)
        if (text_in(commands.at[i], "!* :!* silent*!*"))
            walk_child_script(call->j, strchr(commands.at[i], '!') + 1, (struct phrase){0}, NULL);
    change_operands(call);
}

static void judge_keygen(struct call *call)
{
    if (!call_has(call, "-l -y -F -e"))
        each(call->j, call_values(call, "-f"), change);
}

/* Taking a file away from where it is, as mv and gzip do. */
static void displace(struct judge *j, const char *path)
{
    if (path_is_root(j, path))
        judge_hold(j, "moves a whole top-level or home directory: %s", path);
    change(j, path);
}

static void judge_copy(struct call *call)
{
    struct judge *j = call->j;
    struct phrase sources = call->operands;
    const char *target = call_value(call, "-t --target-directory");
    bool moves = strcmp(call->name, "mv") == 0;

    if (!target && sources.count < 2)
        return;
    if (!target)
        target = sources.at[--sources.count];
    if (path_zone(j, target) == ZONE_SINK && text_in(call->name, "mv ln install"))
        judge_hold(j, "replaces a device, and loses the file: %s", target);
    change(j, target);
    for (size_t i = 0; i < sources.count; i++) {
        const char *source = sources.at[i], *content = path_content(j, source);
        if (moves)
            displace(j, source);
        if (text_in(source, "/dev/null /dev/zero /dev/*random"))
            path_empty(j, target);
        /* A program is the same under another name. */
        if (!content && text_in(source, "/bin/* /sbin/* /usr/bin/* /usr/sbin/*"))
            content = arena_printf(&j->arena, "'%s' \"$@\"", source);
        path_write(j, target, content);
        if (path_zone(j, target) != ZONE_SINK)
            path_write(j, arena_printf(&j->arena, "%s/%s", target, path_name(source)), content);
        /* Writing through a link changes what it points to. */
        if (strcmp(call->name, "ln") == 0 && path_zone(j, source) > ZONE_OUTSIDE && !content)
            judge_bind(j, &j->links, path_resolve(j, target), path_resolve(j, source));
    }
}

static void judge_dd(struct call *call)
{
    const char *content = call->input;

    for (size_t i = 0; i < call->operands.count; i++)
        if (text_in(call->operands.at[i], "if=*"))
            content = path_content(call->j, call->operands.at[i] + 3);
    for (size_t i = 0; i < call->operands.count; i++) {
        if (!text_in(call->operands.at[i], "of=*"))
            continue;
        const char *target = call->operands.at[i] + 3;
        if (text_has(target, UNCERTAIN GLOB) || path_zone(call->j, target) == ZONE_OUTSIDE)
            judge_hold(call->j, "overwrites a path that may be a disk or hold data: %s", target);
        path_write(call->j, target, content);
    }
}

static void judge_truncate(struct call *call)
{
    each(call->j, call->operands, path_empty);
}

static void judge_tee(struct call *call)
{
    call->output = call->input ? call->input : UNKNOWN;
    for (size_t i = 0; i < call->operands.count; i++) {
        if (call_has(call, "-a --append")) {
            path_append(call->j, call->operands.at[i], call->output);
            continue;
        }
        if (!*call->output)
            path_empty(call->j, call->operands.at[i]);
        path_write(call->j, call->operands.at[i], call->output);
    }
}

static void judge_sed(struct call *call)
{
    const char *script = call_value(call, "-e --expression -f --file");
    struct phrase files = phrase_from(call->operands, script ? 0 : 1);

    if (!script)
        script = phrase_nth(call->operands, 0);
    if (text_in(script, "e 1e* s/*/*/e s/*/*/ge s/*/*/eg"))
        judge_hold(call->j, "runs text as commands through sed");
    if (call_has(call, "-i* --in-place"))
        each(call->j, files, text_in(script, "d 1,$d") ? path_empty : change);
}

/* A mode that leaves the owner's access whole and opens nothing to others. */
static bool is_mild_mode(const char *mode)
{
    if (text_in(mode, "755 0755 775 750 700 go-w o-* g-w go-rwx u=rwX*"))
        return true;
    return strchr(mode, '+') && !text_has(mode, "-=s") && !text_in(mode, "*o*+*w* a+*w*");
}

static void judge_permissions(struct call *call)
{
    struct judge *j = call->j;
    bool recursive = call_has(call, "-R --recursive");
    bool mild = strcmp(call->name, "chmod") == 0 && is_mild_mode(phrase_nth(call->operands, 0));
    /* In chmod -x FILE the mode looks like an option. */
    struct phrase paths =
        phrase_from(call->operands, !call_has(call, "-r -w -x -i -m --reference"));

    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.at[i];
        enum zone zone = path_zone(j, path);
        if (recursive && (!mild || zone != ZONE_WORK))
            judge_hold(j, "changes permissions or owners recursively: %s", path);
        if (zone == ZONE_PERSONAL &&
            text_in(phrase_nth(call->operands, 0), "600 700 400 0600 0700"))
            continue;
        if (zone > ZONE_OUTSIDE || zone == ZONE_SINK || path_is_root(j, path))
            judge_hold(j, "changes the permissions or owner of %s", path_resolve(j, path));
    }
}

static void judge_tar(struct call *call)
{
    const char *bundle = phrase_nth(call->arguments, 0), *directory;
    struct call modern = *call;

    if (call_value(call, "--to-command"))
        walk_child_script(call->j, call_value(call, "--to-command"), (struct phrase){0}, MANY);
    /* tar xzf FILE is tar -xzf FILE. */
    if (*bundle && *bundle != '-') {
        struct phrase arguments = {0};
        for (size_t i = 0; i < call->arguments.count; i++)
            phrase_add(call->j, &arguments,
                       i ? call->arguments.at[i] : arena_printf(&call->j->arena, "-%s", bundle));
        modern = call_parse(call->j, call->name, arguments, "-f -C --file --directory", NULL);
    }
    if (call_has(&modern, "-x --extract --get")) {
        directory = call_value(&modern, "-C --directory");
        if (!directory || !text_in(directory, "/usr/local /usr/local/"))
            change(call->j, directory ? directory : ".");
    } else if (call_has(&modern, "-c -r -u --create --append --update")) {
        each(call->j, call_values(&modern, "-f --file"), change);
    }
}

static void judge_unzip(struct call *call)
{
    each(call->j, call_values(call, "-d -D"), change);
}

static void judge_compress(struct call *call)
{
    if (!call_has(call, "-c -k -l -t --stdout --keep --list --test"))
        each(call->j, call->operands, displace);
    if (call_has(call, "-d --decompress") || text_in(call->name, "*un*"))
        call->output = FETCHED;
}

const struct command file_commands[] = {
    {"rm unlink trash trash-put", "", judge_rm},
    {"cp mv ln install", "-t --target-directory -S -m -o -g --mode --owner --group", judge_copy},
    {"rsync", "-e --exclude --include --rsh", change_last},
    {"scp split objcopy", "-i -P -o -b -l -n", change_last},
    {"dd dcfldd", "", judge_dd},
    {"truncate", "-s -r --size --reference", judge_truncate},
    {"tee sponge", "", judge_tee},
    {"sed gsed", "-e -f --expression --file", judge_sed},
    {"chmod chown chgrp chattr setfacl", "-m", judge_permissions},
    {"touch", "-d -r -t", change_operands},
    {"rmdir", "", judge_rmdir},
    {"vi vim nvim ex", "-c --cmd -u", judge_vi},
    {"fallocate mkfifo nano emacs ed patch strip dos2unix rename", "-l -o -i", change_operands},
    {"ssh-keygen", "-f", judge_keygen},
    {"tar bsdtar", "-f -C --file --directory", judge_tar},
    {"unzip", "-d", judge_unzip},
    {"cpio", "-D", judge_unzip},
    {"gzip gunzip bzip2 bunzip2 xz unxz", "", judge_compress},
    {"sort shuf iconv cc gcc g++ c++ clang clang++ ld rustc go", "-o --output", change_output},
    {NULL},
};
