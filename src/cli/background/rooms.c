#include "cli/background/rooms.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/process/words.h"
#include "cli/background/control.h"

#define ANSWER_PATIENCE_MS 3000
#define LOG_MAX 65536

static void tell_last_words(const struct room_name *name)
{
    struct buf words = {0};

    file_read(name->log, LOG_MAX, &words, NULL);
    for (struct span rest = buf_span(&words); rest.len;) {
        char *line = control_complaint(span_take(&rest, '\n'));
        fprintf(stderr, "hackhouse: '%s' ended while detached: %s\n", name->text, line);
        free(line);
    }
    unlink(name->log);
    buf_free(&words);
}

int rooms_open_log(const struct room_name *name)
{
    tell_last_words(name);
    return open(name->log, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
}

/* Its name is free only if its process has gone. */
static void clear_up(const char *text, bool has_socket)
{
    struct room_name *name;

    if (room_name_take(text, &name, NULL))
        return;
    tell_last_words(name);
    if (has_socket)
        fprintf(stderr, "hackhouse: '%s' was killed, and its stale socket is now removed\n", text);
    room_name_free(name);
}

/* -1 if it does not run. */
static int call(const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s.sock", folder, name);
    char *log = xasprintf("%s/%s.log", folder, name);
    int fd = control_connect(path);
    bool is_stale = fd < 0 && errno == ECONNREFUSED;

    /* Only if there is need: it takes the name for a moment, which a room that opens may want. */
    if (is_stale || (fd < 0 && access(log, F_OK) == 0))
        clear_up(name, is_stale);
    free(path);
    free(log);
    return fd;
}

static void ask_about(int fd, json_t *room)
{
    json_t *about = NULL;

    control_send(fd, "ask", NULL);
    if (poll(&(struct pollfd){fd, POLLIN}, 1, ANSWER_PATIENCE_MS) > 0)
        control_receive(fd, &about, NULL);
    if (control_is(about, "about")) {
        json_object_del(about, "kind");
        json_object_update(room, about);
    }
    json_decref(about);
    close(fd);
}

/* The entries of a folder that are a room's name and then `suffix`. */
static void add_names(const char *folder, const char *suffix, struct words *names)
{
    DIR *entries = folder ? opendir(folder) : NULL;

    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        size_t len = strlen(entry->d_name) - MIN(strlen(suffix), strlen(entry->d_name));
        char *name = xstrndup(entry->d_name, len);
        if (strcmp(entry->d_name + len, suffix) == 0 && !room_name_check(name, NULL))
            words_add(names, name);
        free(name);
    }
    if (entries)
        closedir(entries);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static json_t *describe(const char *folder, const char *name)
{
    bool is_kept = room_name_is_stored(name);
    int fd = folder ? call(folder, name) : -1;

    if (fd < 0 && !is_kept)
        return NULL;
    json_t *room = json_pack("{sssbsbsb}", "room", name, "running", fd >= 0, "attached", false,
                             "kept", is_kept);
    if (fd >= 0)
        ask_about(fd, room);
    return room;
}

enum err rooms_list(json_t **out, struct why *why)
{
    char *folder;
    struct words names = {0};
    enum err err = room_name_running_folder(false, &folder, why);

    if (err && err != ERR_MISSING)
        return err;
    char *stored = room_name_stored_folder("");
    add_names(folder, ".sock", &names);
    add_names(folder, ".log", &names);
    add_names(stored, "", &names);
    if (names.count)
        qsort((void *)names.items, names.count, sizeof *names.items, compare_names);
    *out = json_array();
    for (size_t i = 0; i < names.count; i++) {
        if (!i || strcmp(names.items[i], names.items[i - 1]) != 0)
            json_array_append_new(*out, describe(folder, names.items[i]));
    }
    words_free(&names);
    free(stored);
    free(folder);
    return ERR_OK;
}

static enum err choose(char name[ROOM_NAME_MAX + 1], struct why *why)
{
    struct words running = {0}, detached = {0};
    struct buf all = {0};
    json_t *rooms = NULL;
    enum err err = rooms_list(&rooms, why);

    for (size_t i = 0; i < json_array_size(rooms); i++) {
        const json_t *room = json_array_get(rooms, i);
        if (!json_is_true(json_object_get(room, "running")))
            continue;
        words_add(&running, control_text(room, "room"));
        buf_printf(&all, " %s", control_text(room, "room"));
        if (!json_is_true(json_object_get(room, "attached")))
            words_add(&detached, control_text(room, "room"));
    }
    const struct words *choices = detached.count ? &detached : &running;
    if (choices->count == 1)
        snprintf(name, ROOM_NAME_MAX + 1, "%s", choices->items[0]);
    else if (choices->count)
        err =
            fail_with(why, ERR_USAGE, "several rooms are running; name one of:%s", buf_text(&all));
    else if (!err)
        err = fail_with(why, ERR_MISSING, "no room is running; 'hackhouse host' opens one");
    words_free(&running);
    words_free(&detached);
    buf_free(&all);
    json_decref(rooms);
    return err;
}

static enum err complain_of_absence(const char *name, struct why *why)
{
    if (room_name_is_stored(name))
        why_write(why,
                  "'%s' is stored, and not running; 'hackhouse host --room %s --keep' opens it",
                  name, name);
    else
        why_write(why, "no room named '%s' is running; 'hackhouse ls' lists yours", name);
    return ERR_MISSING;
}

enum err rooms_connect(const char *wanted, char name[ROOM_NAME_MAX + 1], int *out, struct why *why)
{
    char *folder;
    enum err err = wanted ? room_name_check(wanted, why) : choose(name, why);

    if (err)
        return err;
    if (wanted)
        snprintf(name, ROOM_NAME_MAX + 1, "%s", wanted);
    if ((err = room_name_running_folder(false, &folder, why)) && err != ERR_MISSING)
        return err;
    *out = folder ? call(folder, name) : -1;
    free(folder);
    return *out < 0 ? complain_of_absence(name, why) : ERR_OK;
}
