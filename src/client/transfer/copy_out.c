/* /sbx get. All that comes is the sandbox's word, and is treated as a stranger's. */
#include <event2/event.h>
#include <libgen.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "client/shells.h"
#include "client/transfer/copy.h"
#include "transfer/name.h"
#include "transfer/sink.h"
#include "transfer/source.h"

#define REMARKS_MAX ((size_t)256 << 10)
#define TAR_SKIPPED_SOME 2 /* any higher status means that it stopped */

struct get {
    struct copy copy;
    /* The other reading of the line, for when there is no such path as the whole of it. */
    char *shorter_path, *destination;
    char *whose; /* the other person from whose own shell the owner takes it, or NULL */
    int64_t moment;

    struct sink *sink;
    char *real_path;
    bool is_folder;
    uint64_t size, received;

    /* What has come since the last NUL. At the end of a folder, that is what tar had to say. */
    struct buf remarks;
    size_t more_remarks;
};

static void end_get(struct get *get, const char *path, const char *failure)
{
    char *own_path = path ? xstrdup(path) : NULL;

    sink_free(get->sink);
    copy_end(&get->copy, own_path, failure);
    buf_free(&get->remarks);
    free(own_path);
    free(get->shorter_path);
    free(get->destination);
    free(get->whose);
    free(get->real_path);
    free(get);
}

static void fail(void *context, const char *reason)
{
    struct get *get = context;

    end_get(get, get->copy.path, reason);
}

/* The header */

/* Whether its last part is more than ".", ".." or the home folder. */
static bool has_own_name(const char *path)
{
    char *copy = xstrdup(path);
    const char *last = basename(copy);
    bool has = strcmp(last, ".") != 0 && strcmp(last, "..") != 0 && strcmp(last, "/") != 0 &&
               (strcmp(last, "~") != 0 || *path != '~');

    free(copy);
    return has;
}

static char *choose_name(const struct get *get)
{
    if (has_own_name(get->copy.path))
        return name_make_safe(get->copy.path);
    if (!get->is_folder || !has_own_name(get->real_path))
        return xstrdup("sandbox");
    char *name = name_make_safe(get->real_path);
    /* The sandbox does not get to make a .ssh in a folder of the user's. */
    if (get->destination && *name == '.')
        *name = '_';
    return name;
}

/* As with cp, a destination is a folder to go into, or else the copy's own path. */
static enum err open_sink(struct get *get, struct sink_target target, struct why *why)
{
    char *name = choose_name(get);
    char *folder = xstrdup(get->destination ? get->destination : get->copy.copier->downloads);
    size_t len = strlen(folder);
    struct stat info;

    /* A class hands in files of one name. */
    if (get->whose && !get->destination) {
        char *marked = xasprintf("%s-%s", get->whose, name);

        free(name);
        name = name_make_safe(marked);
        free(marked);
    }
    target.folder = folder;
    if (get->destination && len && folder[len - 1] != '/' &&
        (stat(folder, &info) != 0 || !S_ISDIR(info.st_mode))) {
        free(name);
        name = name_make_safe(folder);
        target.folder = dirname(folder);
    } else {
        while (len > 1 && folder[len - 1] == '/')
            folder[--len] = '\0';
    }
    target.name = name;
    target.is_chosen = get->destination;
    /* Inside, the group is the other members. Here it is someone else. */
    target.withheld = get->copy.is_shared ? S_IWGRP : 0;
    target.remover = get->copy.copier->jobs->remover;
    enum err err = sink_open(&target, &get->sink, why);
    free(folder);
    free(get->copy.name);
    get->copy.job.name = get->copy.name = name;
    return err;
}

/* SECONDS.NANOSECONDS. Anything else leaves the copy with the present time. */
static struct timespec parse_time(const char *text)
{
    char *end;
    long long seconds = strtoll(text, &end, 10);
    uint64_t nanoseconds = 0;

    if (end == text ||
        (*end && (*end != '.' || !text_to_number(end + 1, 0, 999999999, &nanoseconds))))
        return (struct timespec){.tv_nsec = UTIME_OMIT};
    return (struct timespec){.tv_sec = (time_t)seconds, .tv_nsec = (long)nanoseconds};
}

static void choose_reading(struct get *get, bool is_shorter)
{
    if (is_shorter && get->shorter_path) {
        free(get->copy.path);
        get->copy.path = get->shorter_path;
        get->shorter_path = NULL;
    } else {
        free(get->destination);
        get->destination = NULL;
    }
}

static enum err take_header(struct get *get, struct why *why)
{
    enum {
        CHOICE,
        KIND,
        SIZE,
        MODE,
        TIME,
        WORD_COUNT
    };
    const char *rest = buf_text(&get->copy.header);
    char *words[WORD_COUNT];
    enum err err;

    for (size_t i = 0; i < WORD_COUNT; i++)
        words[i] = text_next_word(&rest);
    if (words[TIME] && text_to_number(words[SIZE], 0, INT64_MAX, &get->size)) {
        struct sink_target target = {
            .is_folder = !strcmp(words[KIND], "folder"),
            .mode = (mode_t)strtoul(words[MODE], NULL, 8),
            .modified = parse_time(words[TIME]),
            .size = get->size,
        };
        get->is_folder = target.is_folder;
        get->real_path = xstrdup(rest);
        get->copy.job.total = get->size;
        choose_reading(get, !strcmp(words[CHOICE], "1"));
        err = open_sink(get, target, why);
        if (!err && target.mode & (S_ISUID | S_ISGID))
            notes_add(sink_notes(get->sink), FATE_CHANGED, get->copy.name, NOTE_NO_SETUID);
    } else {
        err = fail_with(why, ERR_MALFORMED, "the sandbox did not describe it: %.200s",
                        buf_text(&get->copy.header));
    }
    for (size_t i = 0; i < WORD_COUNT; i++)
        free(words[i]);
    return err;
}

/* What tar said */

static void keep_remarks(struct get *get, struct span bytes)
{
    size_t start = bytes.len;

    while (start && bytes.data[start - 1])
        start--;
    if (start)
        get->remarks.len = get->more_remarks = 0;
    struct span kept = span_head(span_skip(bytes, start), REMARKS_MAX - get->remarks.len);
    buf_put_span(&get->remarks, kept);
    for (size_t i = start + kept.len; i < bytes.len; i++)
        get->more_remarks += bytes.data[i] == '\n';
}

/* Such as "tar: ./PATH: Cannot open: CAUSE". */
static void note_remark(struct notes *notes, char *line)
{
    if (strstr(line, "previous errors") && !strstr(line, "./"))
        return;
    char *path = strstr(line, "./") ? strstr(line, "./") + 2 : line;
    char *cause = strstr(path, ": Cannot ") ? strstr(path, ": Cannot ") : strstr(path, ": ");
    bool is_there = cause && (strstr(cause, "changed as we read") || strstr(cause, "padding with"));

    if (cause)
        *cause = '\0';
    notes_add(notes, is_there ? FATE_CHANGED : FATE_LEFT_OUT, strcmp(path, "tar") ? path : ".",
              cause ? cause + 2 : NULL);
}

static enum err take_remarks(struct get *get, struct why *why)
{
    char *text = buf_take_text(&get->remarks), *rest = text;
    struct notes *notes = sink_notes(get->sink);
    uint64_t status;
    enum err err = ERR_OK;

    if (!text_to_number(strsep(&rest, "\n"), 0, TAR_SKIPPED_SOME, &status) || !rest ||
        strstr(rest, "not recoverable"))
        err = fail_with(why, ERR_SYSTEM, "tar stopped inside the sandbox; copy it again. %.300s",
                        rest ? rest : "");
    for (char *line; !err && (line = strsep(&rest, "\n")) && rest;) {
        if (*line)
            note_remark(notes, line);
    }
    notes->counts[FATE_LEFT_OUT] += get->more_remarks;
    free(text);
    return err;
}

/* The content */

static enum err take(struct get *get, struct span bytes, struct why *why)
{
    if (!copy_read_header(&get->copy, &bytes))
        return fail_with(why, ERR_LIMIT, "its path is too long");
    if (!get->copy.has_header)
        return ERR_OK;
    enum err err = get->sink ? ERR_OK : take_header(get, why);
    if (err)
        return err;
    get->received += bytes.len;
    if (get->is_folder)
        keep_remarks(get, bytes);
    else if (get->received > get->size)
        return fail_with(why, ERR_MALFORMED, SOURCE_CHANGED);
    get->copy.job.total = MAX(get->size, get->received);
    job_advance(&get->copy.job, get->received);
    return sink_write(get->sink, bytes, why);
}

static void on_data(void *context, struct span bytes)
{
    struct get *get = context;
    struct why why;

    stream_consumed(get->copy.stream, bytes.len);
    if (take(get, bytes, &why))
        fail(get, why.text);
}

static void place_some(struct get *get)
{
    struct copy *copy = &get->copy;
    const struct notes *notes = sink_notes(get->sink);
    struct why why;
    enum err err = sink_finish(get->sink, &why);

    if (err == ERR_INCOMPLETE) {
        timer_start(copy->work, 0);
    } else if (err) {
        fail(get, why.text);
    } else {
        if (copy->is_own && *get->real_path == '/' && !notes->counts[FATE_LEFT_OUT])
            client_note_safe(copy->copier->client, get->real_path, get->moment, NULL);
        notes_tell(notes, copy->copier->jobs->room, copy->name);
        end_get(get, sink_path(get->sink), NULL);
    }
}

static void on_work(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    place_some(context);
}

static void on_end(void *context)
{
    struct get *get = context;
    struct why why = {SOURCE_CHANGED};

    if (!get->sink || (get->is_folder ? take_remarks(get, &why) : get->received != get->size)) {
        fail(get, why.text);
        return;
    }
    stream_release(get->copy.stream);
    get->copy.stream = NULL;
    get->copy.job.total = get->received;
    job_wait(&get->copy.job, "unpacking", CLOCK_NEVER);
    place_some(get);
}

static void on_closed(void *context, enum err err, const char *reason)
{
    struct get *get = context;
    struct why why;

    get->copy.stream = NULL;
    copy_explain(&get->copy, err, reason, &why);
    fail(get, why.text);
}

static void read_line(struct get *get, const char *typed)
{
    size_t last = name_find_last_word(typed);

    get->copy.path = name_unquote(typed);
    if (!last)
        return;
    char *start = xstrndup(typed, last), *end = name_unquote(typed + last);
    get->shorter_path = name_unquote(start);
    get->destination = file_expand_home(*end ? end : ".");
    free(start);
    free(end);
}

static void note_whose(struct get *get)
{
    const struct copier *copier = get->copy.copier;
    const struct room *room = copier->jobs->room;
    const struct shell_entry *shell = custody_shell(room, client_front_shell(copier->client));

    if (custody_is_ours(room) && shell && shell->is_own && *get->copy.path != '/' &&
        !room_is_self(room, shell->of))
        get->whose = xstrdup(shell->name);
}

static enum err start(struct get *get, struct why *why)
{
    static const struct stream_hooks hooks = {.data = on_data, .end = on_end, .closed = on_closed};
    struct copy *copy = &get->copy;
    const char *likeliest = get->shorter_path ? get->shorter_path : copy->path;
    struct copy_params params = {.op = COPY_GET, .paths = {copy->path, get->shorter_path}};

    copy->name = has_own_name(likeliest) ? name_make_safe(likeliest) : xstrdup("a folder");
    copy->job = (struct job){.context = get, .cancel = fail};
    get->moment = client_moment();
    return copy_start(copy, params, &hooks, on_work, why);
}

enum err copier_get(const struct copier *copier, const char *typed, struct why *why)
{
    struct get *get = xcalloc(1, sizeof *get);
    enum err err = copy_prepare(&get->copy, copier, false, why);

    if (!err) {
        read_line(get, typed);
        note_whose(get);
        err = start(get, why);
    }
    if (err)
        end_get(get, NULL, NULL);
    return err;
}
