#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#include "base/platform.h"
#include "base/text.h"
#include "cli/subcommands.h"
#include "net/libcurl_loader.h"

static void print_help(void)
{
    puts("hackhouse: an end-to-end-encrypted terminal room with a shared sandbox\n\n"
         "usage: hackhouse COMMAND [FLAGS]\n");
    for (size_t i = 0; subcommands[i]; i++)
        printf("  %-9s%s\n", subcommands[i]->name, subcommands[i]->summary);
    puts("\nStart with 'hackhouse host'. 'hackhouse COMMAND --help' lists a command's flags.");
}

static enum err find_subcommand(const char *name, const struct subcommand **out, struct why *why)
{
    const char *near = NULL;

    for (size_t i = 0; subcommands[i]; i++) {
        *out = subcommands[i];
        if (strcmp(name, (*out)->name) == 0)
            return ERR_OK;
        if (text_distance(name, (*out)->name) <= 1)
            near = (*out)->name;
    }
    if (strstr(name, "://"))
        return fail_with(why, ERR_USAGE, "to enter a room, run 'hackhouse join INVITE'");
    if (near)
        return fail_with(why, ERR_USAGE, "unknown command '%s'; did you mean '%s'?", name, near);
    return fail_with(why, ERR_USAGE, "unknown command '%s'; see 'hackhouse --help'", name);
}

static int run(int argc, char **argv)
{
    const struct subcommand *command;
    struct args *args = NULL;
    struct why why;
    int status = EXIT_DONE;
    enum err err = find_subcommand(argv[0], &command, &why);

    if (!err)
        err = args_parse(command, argc - 1, argv + 1, &args, &why);
    if (err)
        return subcommand_fail(err, &why);
    if (args_has(args, "help"))
        subcommand_print_help(command, stdout);
    else if (!command->calls_nobody && (err = libcurl_load(&why)))
        status = subcommand_fail(err, &why);
    else
        status = command->run(args);
    args_free(args);
    return status;
}

/* Its warnings would tear a full screen, and every failure that matters is reported by us. */
static void ignore_libevent_log(int severity UNUSED, const char *message UNUSED)
{
}

/* Otherwise a socket could become standard output. */
static void open_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    }
}

int main(int argc, char **argv)
{
    if (sodium_init() < 0) {
        fputs("hackhouse: libsodium cannot start; check that /dev/urandom is readable\n", stderr);
        return EXIT_FAILED;
    }
    open_standard_descriptors();
    signal(SIGPIPE, SIG_IGN);
    if (argc < 2) {
        fputs("hackhouse: no command given; 'hackhouse host' opens a room, and "
              "'hackhouse --help' lists the rest\n",
              stderr);
        subcommands_mention_rooms();
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help();
        return EXIT_DONE;
    }
    if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
        puts("hackhouse " HACKHOUSE_VERSION);
        return EXIT_DONE;
    }
    platform_hide_process();
    platform_keep_freed_memory();
    event_set_log_callback(ignore_libevent_log);
    signal(SIGXFSZ, SIG_IGN);
    return run(argc - 1, argv + 1);
}
