/* Opening a route by running a program, and reading what it prints. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/process/process.h"
#include "base/process/split.h"
#include "base/process/words.h"
#include "base/text.h"
#include "route/banner.h"
#include "route/opener.h"

#define PORT_MARK "{port}"
#define SAME_PORT_TRIES 3
#define KNOWN_HOSTS "route_known_hosts"

/* We write nothing to the program, so its input ends only when we do, however that comes. A second
 * shell waits for that, and kills the program, removes its folder, and kills the process
 * group: whatever the program has started. */
static const char tied_to_input[] =
    "folder=$1; shift; exec 3<&0\n"
    "(read -r _; kill -s KILL $$; [ -z \"$folder\" ] || rm -rf -- \"$folder\"; kill -s KILL 0)"
    " <&3 >/dev/null 2>&1 & exec \"$@\" 3<&-";

struct program {
    const struct opener_setup *setup;
    struct process *process;
    struct buf partial;
    struct url server;   /* of ssh; the name is the real one once it has logged in */
    uint16_t asked_port; /* of the user's own ssh host; 0 for any */
    enum banner_cause cause;
    struct why said; /* the line that gave the cause, or else the last */
};

void opener_add_command(const struct opener_setup *setup, struct words *argv)
{
    const char *rest = setup->row->command;

    for (char *word; (word = text_next_word(&rest)); free(word)) {
        const char *mark = strstr(word, PORT_MARK);

        if (mark)
            words_printf(argv, "%.*s%u%s", (int)(mark - word), word, setup->relay_port,
                         mark + strlen(PORT_MARK));
        else
            words_add(argv, word);
    }
}

enum err opener_run(const struct opener_setup *setup, const struct words *argv, const char *folder,
                    const char *const *more_env, const struct process_events *events, void *context,
                    struct process **out, struct why *why)
{
    struct words tied = {0}, env = {0};

    if (!argv->items)
        return fail_with(why, ERR_MALFORMED, "its command is empty");
    if (!spawn_is_found(argv->items[0]))
        return fail_with(why, ERR_MISSING,
                         "%s is not installed; install it, or choose another route",
                         argv->items[0]);
    words_add(&tied, "/bin/sh", "-c", tied_to_input, "route", folder ? folder : "");
    words_extend(&tied, words_list(argv));
    words_extend(&env, (const char *const *)environ);
    for (; more_env && *more_env; more_env++)
        words_set(&env, *more_env);
    const struct spawn spec = {.argv = words_list(&tied), .env = words_list(&env)};
    enum err err = process_start(setup->base, &spec, events, context, out, why);

    words_free(&tied);
    words_free(&env);
    return err;
}

/* The user's settings could name keys, forward an agent or send variables, so none is read. */
static enum err add_service_options(const struct opener_setup *setup, struct words *argv,
                                    struct why *why)
{
    char *folder = file_state_path(""), *known_hosts = file_state_path(KNOWN_HOSTS);
    enum err err = file_make_folders(folder, 0700, why);

    words_add(argv, "-F", "/dev/null", "-oPubkeyAuthentication=no", "-oIdentityAgent=none",
              "-oNumberOfPasswordPrompts=1", "-oStrictHostKeyChecking=accept-new",
              "-oExitOnForwardFailure=yes");
    words_printf(argv, "-oUserKnownHostsFile=\"%s\"", known_hosts);
    words_printf(argv, "-R%d:127.0.0.1:%u", setup->row->port, setup->relay_port);
    free(known_hosts);
    free(folder);
    return err;
}

static void add_own_options(struct program *program, struct words *argv)
{
    const struct opener_setup *setup = program->setup;

    program->asked_port = setup->row->port ? (uint16_t)setup->row->port : setup->memory->port;
    /* A shared connection would keep the port open after the room has ended. The user's settings
     * may name other forwards, which another ssh of theirs holds already. */
    words_add(argv, "-N", "-oBatchMode=yes", "-oControlPath=none", "-oLogLevel=VERBOSE",
              "-oExitOnForwardFailure=no");
    words_printf(argv, "-R*:%u:127.0.0.1:%u", program->asked_port, setup->relay_port);
}

static enum err add_ssh(struct program *program, struct words *argv, struct why *why)
{
    const struct route_row *row = program->setup->row;
    char *user;
    enum err err = route_parse_login(row->server, &user, &program->server, why);

    words_add(argv, "ssh", "-Tax", "-oServerAliveInterval=30", "-oConnectTimeout=20");
    if (row->kind == ROUTE_SSH_OWN)
        add_own_options(program, argv);
    else if (!err)
        err = add_service_options(program->setup, argv, why);
    if (program->server.port)
        words_printf(argv, "-p%u", program->server.port);
    /* Left to itself, ssh would tell a service the user's login name. */
    if (user || row->kind != ROUTE_SSH_OWN)
        words_add(argv, "-l", user ? user : "hackhouse");
    words_add(argv, "--", program->server.host);
    free(user);
    return err;
}

/* The word after `start`, if the line begins so; for the caller to free. */
static char *word_after(const char *line, const char *start)
{
    const char *rest = span_starts(span_text(line), start) ? line + strlen(start) : "";

    return text_next_word(&rest);
}

static bool ends_with_port(const char *line, const char *before, uint16_t port)
{
    char *end = xasprintf("%s%u", before, port);
    const char *at = strstr(line, end);
    bool found = at && !at[strlen(end)];

    free(end);
    return found;
}

static enum banner_cause cause_of(const struct program *program, const char *line)
{
    enum banner_cause cause = banner_cause(line);
    bool is_another_forward = program->setup->row->kind == ROUTE_SSH_OWN &&
                              cause == CAUSE_NO_FORWARDING &&
                              !ends_with_port(line, "listen port ", program->asked_port);

    return is_another_forward ? CAUSE_NONE : cause;
}

/* The name that the user gave may be an alias that only their ssh knows. */
static void read_own_ssh(struct program *program, const char *line)
{
    char *host = word_after(line, "Authenticated to "),
         *given = word_after(line, "Allocated port ");
    uint64_t port = 0;

    if (host && !url_parse_authority(span_text(host), &program->server, NULL))
        port = program->asked_port;
    if (given && !program->asked_port && ends_with_port(line, ":", program->setup->relay_port))
        text_to_number(given, 1, UINT16_MAX, &port);
    /* ssh would go on, with no forward. */
    if (program->cause == CAUSE_NO_FORWARDING || program->cause == CAUSE_CHANGED_KEY) {
        process_signal(program->process, SIGKILL);
    } else if (port) {
        struct url url = program->server;

        url.port = program->setup->memory->port = (uint16_t)port;
        program->setup->found(program->setup->context, &url, NULL);
    }
    free(host);
    free(given);
}

static void take_addresses(struct program *program, const char *line)
{
    const struct opener_setup *setup = program->setup;
    struct url url;

    while (banner_next_address(&line, setup->row->ends_tls ? "https://" : "tcp://", &url)) {
        /* What it said before, such as its terms on rate limits, did not stop it. */
        program->cause = CAUSE_NONE;
        setup->found(setup->context, &url, NULL);
    }
}

static enum err explain(const struct program *program, const char *otherwise, struct why *why);

/* Tailscale names a page at which to allow Funnel, and would then wait for ever. */
static void give_up_on_approval(struct program *program, const char *line)
{
    struct why why;

    why_write(&program->said, "%.240s", strstr(line, "https://"));
    program->setup->ended(program->setup->context, explain(program, "", &why), &why);
}

static void on_line(void *context, const char *raw)
{
    struct program *program = context;
    const struct opener_setup *setup = program->setup;
    char *line = banner_plain(raw);
    enum banner_cause cause = cause_of(program, line);

    /* ssh's parting figures say nothing of why it left. */
    if (cause >= program->cause && !span_starts(span_text(line), "Transferred: ") &&
        !span_starts(span_text(line), "Bytes per second: ")) {
        program->cause = cause;
        why_write(&program->said, "%.240s", line);
    }
    if (setup->row->kind == ROUTE_SSH_OWN)
        read_own_ssh(program, line);
    else if (program->cause == CAUSE_NOT_APPROVED && strstr(line, "https://"))
        give_up_on_approval(program, line);
    else
        take_addresses(program, line);
    free(line);
}

static void on_output(void *context, struct span bytes)
{
    struct program *program = context;

    split_lines(&program->partial, bytes, on_line, program);
}

static enum err explain_changed_key(const struct route_row *row, struct why *why)
{
    char *file = row->kind == ROUTE_SSH_SERVICE ? file_state_path(KNOWN_HOSTS)
                                                : xstrdup("ssh's known_hosts");

    why_write(why,
              "its host key has changed, so someone may be posing as it; if you know that the "
              "change is real, remove its line from %s",
              file);
    free(file);
    return ERR_FORGED;
}

/* `otherwise` is what happened, for when no line names a cause. */
static enum err explain(const struct program *program, const char *otherwise, struct why *why)
{
    const struct route_row *row = program->setup->row;
    const char *said = program->said.text;
    bool is_own = row->kind == ROUTE_SSH_OWN;

    switch (program->cause) {
    case CAUSE_RATE_LIMIT:
        return fail_with(why, ERR_LIMIT,
                         "its rate limit has been reached; try later, or choose another route");
    case CAUSE_CHANGED_KEY:
        return explain_changed_key(row, why);
    case CAUSE_UNKNOWN_KEY:
        return fail_with(why, ERR_DENIED,
                         "its host key is not known; log in once with ssh, and check the key");
    case CAUSE_LOGIN:
        return fail_with(why, ERR_DENIED, "it refused the login (%s); %s", said,
                         is_own ? "no password can be typed here, so load a key with ssh-add"
                                : "choose another route");
    case CAUSE_NO_FORWARDING:
        return fail_with(why, ERR_DENIED,
                         "it would not open a port; that port may be taken, or its sshd_config may "
                         "lack 'AllowTcpForwarding yes'");
    case CAUSE_NOT_APPROVED:
        return fail_with(why, ERR_DENIED, "your account does not allow it yet (%s)", said);
    case CAUSE_UNREACHABLE:
        return fail_with(why, ERR_OFFLINE, "it cannot be reached (%s)", said);
    case CAUSE_NONE:
        break;
    }
    return fail_with(why, ERR_OFFLINE, "%s%s%s", otherwise, *said ? "; it last said: " : "", said);
}

static void on_exited(void *context, int status)
{
    struct program *program = context;
    struct opener_memory *memory = program->setup->memory;
    char *ended = xasprintf("its program ended with status %d", status);
    struct why why;

    on_output(program, span_text("\n"));
    /* sshd holds the port until it finds out that our last connection is dead. */
    if (program->cause != CAUSE_NO_FORWARDING)
        memory->port_refusals = 0;
    else if (memory->is_port_a_wish || ++memory->port_refusals >= SAME_PORT_TRIES)
        memory->port = 0;
    enum err err = explain(program, ended, &why);
    free(ended);
    program->setup->ended(program->setup->context, err, &why);
}

static enum err explain_wait(const void *program, const char *failure, struct why *why)
{
    return explain(program, failure ? failure : "it gave no address in time", why);
}

static void program_free(void *opener)
{
    struct program *program = opener;

    process_free(program->process);
    buf_free(&program->partial);
    free(program);
}

static enum err start(const struct opener_setup *setup, void **out, struct why *why)
{
    static const struct process_events events = {.output = on_output, .exited = on_exited};
    /* A service may ask a caller with no key for a password, and takes an empty one. */
    const char *const *no_password = WORDS("SSH_ASKPASS=true", "SSH_ASKPASS_REQUIRE=force");
    struct program *program = *out = xcalloc(1, sizeof *program);
    struct words argv = {0};
    enum err err = ERR_OK;

    program->setup = setup;
    if (setup->row->kind == ROUTE_COMMAND)
        opener_add_command(setup, &argv);
    else
        err = add_ssh(program, &argv, why);
    if (!err)
        err = opener_run(setup, &argv, NULL,
                         setup->row->kind == ROUTE_SSH_SERVICE ? no_password : NULL, &events,
                         program, &program->process, why);
    words_free(&argv);
    return err;
}

const struct opener_ops program_opener = {
    .start = start, .explain_wait = explain_wait, .free = program_free};
