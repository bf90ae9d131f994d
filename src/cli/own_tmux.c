#include "cli/own_tmux.h"

#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/process/collect.h"
#include "base/process/words.h"
#include "sandbox/engine/settings.h"

#define PATIENCE_MS 5000
/* The flags that take a value: tmux's own, and those of attach-session and new-session. */
#define SERVER_VALUE_FLAGS "cfLST"
#define SESSION_VALUE_FLAGS "cefFnstxy"

/* By letter: its value, "" for a switch, or NULL if it was not given. */
struct letters {
    const char *of[128];
};

/* Returns the first word that is not a flag. */
static const char *const *read_flags(const char *const *words, const char *with_value,
                                     struct letters *out)
{
    for (; *words && **words == '-'; words++) {
        for (const char *letter = *words + 1; *letter > 0; letter++) {
            out->of[(int)*letter] = "";
            if (!strchr(with_value, *letter))
                continue;
            out->of[(int)*letter] = letter[1] || !words[1] ? letter + 1 : *++words;
            break;
        }
    }
    return words;
}

static void on_done(void *context, const struct collected *result)
{
    *(char **)context = xstrdup(result->status == 0 ? result->output : "");
}

/* As the shared command would ask, with no $TMUX, unless `is_ours`. Empty if tmux fails. */
static char *ask(const char *program, const struct letters *server, bool is_ours,
                 const char *const *question)
{
    struct event_base *base = event_base_new();
    struct words argv = {0}, env = {0};
    char *answer = NULL;

    words_add(&argv, program);
    if (is_ours) {
        words_extend(&env, (const char *const *)environ);
    } else {
        environment_without_secrets(NULL, &env);
        if (server->of['L'])
            words_add(&argv, "-L", server->of['L']);
        if (server->of['S'])
            words_add(&argv, "-S", server->of['S']);
    }
    words_extend(&argv, question);
    collect_start(base, &(struct spawn){words_list(&argv), words_list(&env)}, PATIENCE_MS,
                  &(struct collect_events){.done = on_done}, (void *)&answer);
    while (!answer)
        event_base_loop(base, EVLOOP_ONCE);
    words_free(&argv);
    words_free(&env);
    event_base_free(base);
    return answer;
}

/* With no target, tmux may choose any session of that server, ours among them. */
static bool leads_here(const char *program, const struct letters *server, const char *target)
{
    const char *format = target ? "#{pid} #{session_id}" : "#{pid}";
    char *session =
        xasprintf("%s%s", target ? target : "", target && !strchr(target, ':') ? ":" : "");
    char *here = ask(program, server, true, WORDS("display-message", "-p", format));
    char *there =
        ask(program, server, false, WORDS("display-message", "-p", "-t", session, format));
    bool is_same = *here && strcmp(here, there) == 0;

    free(session);
    free(here);
    free(there);
    return is_same;
}

static bool abbreviates(const char *word, const char *command)
{
    return *word && span_starts(span_text(command), word);
}

enum err own_tmux_check(const char *const *command, struct why *why)
{
    const char *slash = strrchr(command[0], '/');
    struct letters server = {0}, session = {0};

    if (!getenv("TMUX") || strcmp(slash ? slash + 1 : command[0], "tmux") != 0)
        return ERR_OK;
    const char *const *verb = read_flags(command + 1, SERVER_VALUE_FLAGS, &server);
    if (!*verb)
        return ERR_OK;
    read_flags(verb + 1, SESSION_VALUE_FLAGS, &session);
    const char *target = session.of['t'] ? session.of['t'] : session.of['s'];
    bool attaches = abbreviates(*verb, "attach-session") ||
                    (abbreviates(*verb, "new-session") && (session.of['A'] || session.of['t']));
    if (!attaches || !leads_here(command[0], &server, target))
        return ERR_OK;
    return fail_with(
        why, ERR_USAGE,
        "that %s mirror the tmux session that you are in; run it in a terminal outside "
        "tmux, add --detach to share this session from the background, or name "
        "another with -t",
        target ? "would" : "could");
}
