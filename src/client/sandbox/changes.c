#include "client/sandbox/changes.h"

#include <event2/event.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/split.h"
#include "base/process/words.h"
#include "base/text.h"
#include "sandbox/engine/steward/protocol.h"
#include "sandbox/owner.h"

#define SEARCH_PATIENCE_MS 10000
/* Past these three limits files count as unsaved, so the worst outcome is a needless question. */
#define PLACES_MAX 256
#define IGNORED_BYTES_MAX ((size_t)4 << 20)
#define RECORD_MAX PATH_MAX
#define SECOND 1000000000LL

/* These two take pairs of a checkout and its tree that is safe. */

/* "TIME PATH" for each file of the tree that is gone, with the time of the nearest folder. */
static const char deleted_script[] =
    "tell='for file; do\n"
    "    [ -e \"$file\" ] || [ -L \"$file\" ] && continue\n"
    "    folder=./$file; while [ ! -d \"$folder\" ]; do folder=${folder%/*}; done\n"
    "    [ \"$folder\" = \"$last\" ] || time=$(find \"$folder\" -maxdepth 0 -printf %C@)\n"
    "    last=$folder; printf \"%s %s\\0\" \"$time\" \"$PWD/$file\"\n"
    "done'\n"
    "while [ $# -gt 0 ]; do\n"
    "    cd \"$1\" && git diff-index -z --name-only --diff-filter=D \"$2\" -- |\n"
    "        last= xargs -0 sh -c \"$tell\" sh\n"
    "    shift 2\n"
    "done 2>/dev/null\n";

/* For each checkout and its submodules: its absolute path, then what git ignores there. */
static const char ignored_script[] =
    "list='printf \"%s\\0\" \"$PWD\"; git ls-files -zoi --exclude-standard --directory'\n"
    "while [ $# -gt 0 ]; do\n"
    "    cd \"$1\" && eval \"$list\" && git submodule -q foreach --recursive \"$list\"\n"
    "    shift 2\n"
    "done 2>/dev/null\n";

/* "TIME PATH" for each file under the arguments whose status has changed since $0: tar and mv keep
 * the time of modification. It skips what the system and the shell write unasked, and of a .git
 * folder all but the branches, tags and stash, since merely reading a checkout rewrites the rest.
 */
static const char changed_script[] =
    "PATH=/usr/bin:/bin:/usr/sbin:/sbin\n"
    "find / -maxdepth 0 -newerct @0 -printf '' 2>/dev/null || exit\n"
    "find \"$@\" \\( -path /proc -o -path /sys -o -path /dev -o -path /run -o -path /.steward \\\n"
    "    -o -path /var/log -o -path /var/cache -o -path /var/lib/sudo -o -path '/etc/passwd*' \\\n"
    "    -o -path '/etc/group*' -o -path '/etc/*shadow*' -o -path '/etc/sudoers*' \\\n"
    "    -o -path '/home/*/.cache' -o -path '/home/*/.local/state' \\\n"
    "    -o -path '/home/*/.local/share/goose' -o -path '/home/*/.config/goose' \\\n"
    "    -o -name '.*_history' -o -name .lesshst -o -name .viminfo -o -name '.hackhouse*' \\\n"
    "    -o -path '*/.git/*' ! -path '*/.git/refs' ! -path '*/.git/refs/heads*' \\\n"
    "        ! -path '*/.git/refs/tags*' ! -path '*/.git/refs/stash' \\) -prune \\\n"
    "    -o \\( -type f -o -type l \\) -newerct \"@$0\" -printf '%C@ %p\\0' 2>/dev/null\n"
    "[ $? -le 1 ]\n";

/* A file or folder that was copied. */
struct place {
    char *path;
    int64_t moment;
    char *tree; /* of a checkout */
};

struct changes {
    struct client *client;
    const struct machine *machine; /* the one that all this is about, once it is ready */
    int64_t started, saved;
    struct words left_out; /* of the last save */
    struct place places[PLACES_MAX];
    size_t place_count;

    /* The search under way */
    void (*found)(void *context, const struct unsaved *);
    void *context;
    struct event *deadline;
    struct channel *channel;
    void (*take_record)(struct changes *changes, const char *record);
    struct buf record, checkout, names;
    struct words ignored;
    size_t ignored_bytes, count;
};

int64_t client_moment(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static bool is_within(const char *path, const char *folder)
{
    size_t len = strlen(folder);

    while (len && folder[len - 1] == '/')
        len--;
    return strncmp(path, folder, len) == 0 && (!path[len] || path[len] == '/');
}

void changes_note_safe(struct changes *changes, const char *path, int64_t moment, const char *tree)
{
    struct place *place = changes->places, *oldest = NULL;

    for (; place < changes->places + changes->place_count; place++) {
        if (strcmp(place->path, path) == 0)
            break;
        if (!place->tree && (!oldest || place->moment < oldest->moment))
            oldest = place;
    }
    if (place == changes->places + PLACES_MAX) {
        if (!(place = oldest))
            return;
        free(place->path);
        *place = (struct place){xstrdup(path)};
    } else if (place == changes->places + changes->place_count) {
        *place = (struct place){xstrdup(path)};
        changes->place_count++;
    }
    place->moment = MAX(place->moment, moment);
    if (tree) {
        free(place->tree);
        place->tree = xstrdup(tree);
    }
}

void changes_note_saved(struct changes *changes, int64_t moment, const char *const *left_out)
{
    changes->saved = moment;
    words_free(&changes->left_out);
    words_extend(&changes->left_out, left_out);
}

static int64_t last_safe(const struct changes *changes, const char *path)
{
    int64_t moment = MAX(changes->started, changes->saved);

    for (size_t i = 0; i < changes->left_out.count; i++) {
        if (is_within(path, changes->left_out.items[i]))
            moment = changes->started;
    }
    for (size_t i = 0; i < changes->place_count; i++) {
        if (is_within(path, changes->places[i].path))
            moment = MAX(moment, changes->places[i].moment);
    }
    return moment;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool is_ignored(const struct changes *changes, const char *path)
{
    const struct words *ignored = &changes->ignored;
    char *part = xstrdup(path), *slash;
    bool found = false;

    while (ignored->count && !found && (slash = strrchr(part, '/'))) {
        found = bsearch(&part, ignored->items, ignored->count, sizeof part, compare_paths);
        *slash = '\0';
    }
    free(part);
    return found;
}

static void take_ignored(struct changes *changes, const char *record)
{
    size_t len = strlen(record);

    if (*record == '/') {
        changes->checkout.len = 0;
        buf_printf(&changes->checkout, "%s", record);
    } else if (len && changes->ignored_bytes < IGNORED_BYTES_MAX) {
        changes->ignored_bytes += changes->checkout.len + len + sizeof record;
        words_printf(&changes->ignored, "%s/%.*s", buf_text(&changes->checkout),
                     (int)(len - (record[len - 1] == '/')), record);
    }
}

static void take_file(struct changes *changes, const char *record, const char *mark)
{
    const char *space = strchr(record, ' ');

    if (!space)
        return;
    const char *path = space + 1;
    if (strtold(record, NULL) * SECOND <= (long double)last_safe(changes, path) ||
        is_ignored(changes, path) || changes->count++ >= UNSAVED_NAMED_MAX)
        return;
    char *name = text_clean_line(span_text(path));
    bool is_at_home = span_starts(span_text(name), SHELL_HOME "/");
    buf_printf(&changes->names, "%s%s%s%.80s", changes->names.len ? ", " : "", mark,
               is_at_home ? "~" : "", name + (is_at_home ? strlen(SHELL_HOME) : 0));
    free(name);
}

static void take_changed(struct changes *changes, const char *record)
{
    take_file(changes, record, "");
}

static void take_deleted(struct changes *changes, const char *record)
{
    take_file(changes, record, "deleted ");
}

static void on_data(void *context, struct span bytes)
{
    struct changes *changes = context;
    struct buf *record = &changes->record;

    for (; split_record(record, &bytes, '\0', RECORD_MAX); record->len = 0)
        changes->take_record(changes, buf_text(record));
}

void changes_cancel(struct changes *changes)
{
    channel_close(changes->channel);
    event_del(changes->deadline);
    words_free(&changes->ignored);
    changes->channel = NULL;
    changes->found = NULL;
    changes->ignored_bytes = changes->count = changes->names.len = 0;
}

static void answer(struct changes *changes, bool is_whole)
{
    void (*found)(void *, const struct unsaved *) = changes->found;
    char *names = text_clean_line(buf_span(&changes->names));
    struct unsaved unsaved = {is_whole || changes->count, changes->count, names};

    changes_cancel(changes);
    found(changes->context, &unsaved);
    free(names);
}

static void on_deadline(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    answer(context, false);
}

/* Frees `argv`. */
static void run(struct changes *changes, const char *account, struct words *argv,
                void (*closed)(void *, int, const char *))
{
    struct machine *machine = owner_machine(client_owner(changes->client));
    struct machine_exec exec = {.account = account, .argv = words_list(argv)};
    struct channel_events events = {.data = on_data, .closed = closed};

    changes->record.len = 0;
    if (!machine || machine_exec(machine, &exec, &events, changes, &changes->channel, NULL))
        timer_start(changes->deadline, 0);
    words_free(argv);
}

static void on_changed_listed(void *context, int status, const char *why UNUSED)
{
    struct changes *changes = context;

    changes->channel = NULL;
    answer(changes, status == 0);
}

static void list_changed(struct changes *changes)
{
    bool has_own_system = machine_engine(changes->machine)->abilities & ENGINE_IMAGES;
    int64_t since =
        changes->left_out.count ? changes->started : MAX(changes->started, changes->saved);
    struct words argv = {0};

    words_add(&argv, "/bin/sh", "-c", changed_script);
    words_printf(&argv, "%lld.%09lld", since / SECOND, since % SECOND);
    words_extend(&argv, has_own_system ? WORDS("/") : WORDS(SHELL_HOME, "/tmp"));
    changes->take_record = take_changed;
    /* As root, to see into members' homes. Git never is: a checkout can make it run programs. */
    run(changes, has_own_system ? "root" : NULL, &argv, on_changed_listed);
}

static void on_ignored_listed(void *context, int status UNUSED, const char *why UNUSED)
{
    struct changes *changes = context;
    struct words *ignored = &changes->ignored;

    changes->channel = NULL;
    if (ignored->count)
        qsort(ignored->items, ignored->count, sizeof *ignored->items, compare_paths);
    list_changed(changes);
}

static void run_in_checkouts(struct changes *changes, const char *script,
                             void (*closed)(void *, int, const char *))
{
    struct words argv = {0};

    words_add(&argv, "/bin/sh", "-c", script, "sh");
    for (size_t i = 0; i < changes->place_count; i++) {
        if (changes->places[i].tree)
            words_add(&argv, changes->places[i].path, changes->places[i].tree);
    }
    run(changes, NULL, &argv, closed);
}

static void on_deleted_listed(void *context, int status UNUSED, const char *why UNUSED)
{
    struct changes *changes = context;

    changes->channel = NULL;
    changes->take_record = take_ignored;
    run_in_checkouts(changes, ignored_script, on_ignored_listed);
}

void changes_find(struct changes *changes, void (*found)(void *context, const struct unsaved *),
                  void *context)
{
    changes_cancel(changes);
    changes->found = found;
    changes->context = context;
    timer_start(changes->deadline, SEARCH_PATIENCE_MS);
    /* First, since git calls a folder ignored once only ignored files are left in it. */
    changes->take_record = take_deleted;
    run_in_checkouts(changes, deleted_script, on_deleted_listed);
}

bool changes_can_be_lost(const struct changes *changes)
{
    return changes->machine && machine_engine(changes->machine)->isolates &&
           !machine_kept_home(changes->machine);
}

static void forget_sandbox(struct changes *changes)
{
    while (changes->place_count) {
        free(changes->places[--changes->place_count].path);
        free(changes->places[changes->place_count].tree);
    }
    words_free(&changes->left_out);
    changes->machine = NULL;
    changes->saved = 0;
}

static void on_sandbox_changed(void *context)
{
    struct changes *changes = context;
    const struct machine *machine = owner_machine(client_owner(changes->client));

    if (machine && !changes->machine && machine_is_ready(machine)) {
        changes->machine = machine;
        changes->started = client_moment();
    } else if (!machine && changes->machine) {
        forget_sandbox(changes);
        channel_close(changes->channel);
        changes->channel = NULL;
        if (changes->found)
            timer_start(changes->deadline, 0);
    }
}

static const struct room_hooks hooks = {.sandbox_changed = on_sandbox_changed};

struct changes *changes_new(struct client *client)
{
    struct changes *changes = xcalloc(1, sizeof *changes);

    changes->client = client;
    changes->deadline = evtimer_new(client_base(client), on_deadline, changes);
    room_attach(client_room(client), &hooks, changes);
    return changes;
}

void changes_free(struct changes *changes)
{
    room_detach(client_room(changes->client), &hooks, changes);
    changes_cancel(changes);
    forget_sandbox(changes);
    event_free(changes->deadline);
    buf_free(&changes->record);
    buf_free(&changes->checkout);
    buf_free(&changes->names);
    free(changes);
}
