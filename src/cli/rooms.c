/* hackhouse ls, attach and stop: this user's rooms, from outside them. */
#include "cli/background/rooms.h"

#include <unistd.h>

#include "cli/background/attach.h"
#include "cli/subcommands.h"
#include "cli/visit.h"

static bool is_set(const json_t *room, const char *key)
{
    return json_is_true(json_object_get(room, key));
}

static void print_room(const json_t *room)
{
    json_int_t members = json_integer_value(json_object_get(room, "members"));
    const char *sandbox = control_text(room, "sandbox");

    printf("%s: ", control_text(room, "room"));
    if (!is_set(room, "running"))
        printf("not running");
    else if (!json_object_get(room, "pid"))
        printf("running, but it does not answer");
    else
        printf("%s, %jd member%s%s%s", is_set(room, "attached") ? "attached" : "detached",
               (intmax_t)members, members == 1 ? "" : "s", *sandbox ? ", a sandbox on " : "",
               sandbox);
    puts(is_set(room, "kept") ? " (kept)" : "");
}

static int list(const struct args *args)
{
    json_t *rooms;
    struct why why;
    enum err err = rooms_list(&rooms, &why);

    if (err)
        return subcommand_fail(err, &why);
    for (size_t i = 0; i < json_array_size(rooms); i++) {
        if (args_has(args, "json")) {
            json_dumpf(json_array_get(rooms, i), stdout, JSON_COMPACT);
            putchar('\n');
        } else {
            print_room(json_array_get(rooms, i));
        }
    }
    if (!json_array_size(rooms) && !args_has(args, "json"))
        fputs("hackhouse: you have no rooms; 'hackhouse host' opens one\n", stderr);
    json_decref(rooms);
    return EXIT_DONE;
}

void subcommands_mention_rooms(void)
{
    json_t *rooms = NULL;

    rooms_list(&rooms, NULL);
    for (size_t i = 0; i < json_array_size(rooms); i++) {
        const json_t *room = json_array_get(rooms, i);
        const char *name = control_text(room, "room");
        if (is_set(room, "running") && !is_set(room, "attached"))
            fprintf(stderr,
                    "hackhouse: the room '%s' is waiting; 'hackhouse attach %s' takes it up\n",
                    name, name);
    }
    json_decref(rooms);
}

static int attach(const struct args *args)
{
    char name[ROOM_NAME_MAX + 1];
    struct why why;
    int connection;
    enum err err;

    attach_wait_for_foreground();
    if (args_has(args, "plain") && args_has(args, "json"))
        err = fail_with(&why, ERR_USAGE, "choose one of --plain and --json");
    else
        err = rooms_connect(args_operand(args, 0), name, &connection, &why);
    return err ? subcommand_fail(err, &why) : attach_run(connection, name, visit_mode(args));
}

static int stop(const struct args *args)
{
    char name[ROOM_NAME_MAX + 1];
    struct why why;
    int connection;
    const char *how = args_has(args, "now")                           ? "now"
                      : args_has(args, "save")                        ? "save"
                      : isatty(STDIN_FILENO) && isatty(STDERR_FILENO) ? "ask"
                                                                      : "unattended";
    enum err err = args_has(args, "now") && args_has(args, "save")
                       ? fail_with(&why, ERR_USAGE, "choose one of --save and --now")
                       : rooms_connect(args_operand(args, 0), name, &connection, &why);

    return err ? subcommand_fail(err, &why) : attach_stop(connection, name, how);
}

const struct subcommand ls_subcommand = {
    .name = "ls",
    .operands = "",
    .summary = "list your rooms on this machine",
    .flags = {(const struct flag[]){{"json", NULL, "print one JSON object a line"}, {0}}},
    .run = list,
    .calls_nobody = true,
};

const struct subcommand attach_subcommand = {
    .name = "attach",
    .operands = "[NAME]",
    .summary = "take up a room that is running",
    .max_operands = 1,
    .flags = {(const struct flag[]){
        {"plain", NULL, "print readable lines in place of the full screen"},
        {"json", NULL, "print one JSON event a line"},
        {0},
    }},
    .run = attach,
    .calls_nobody = true,
};

const struct subcommand stop_subcommand = {
    .name = "stop",
    .operands = "NAME",
    .summary = "leave a room that is running, and stop its sandbox",
    .min_operands = 1,
    .max_operands = 1,
    .flags = {(const struct flag[]){
        {"save", NULL, "make a snapshot of the sandbox first"},
        {"now", NULL, "neither wait for copies nor look for unsaved changes"},
        {0},
    }},
    .run = stop,
    .calls_nobody = true,
};
