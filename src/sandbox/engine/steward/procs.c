#include "sandbox/engine/steward/procs.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

#define SWEEP_PAUSE_MS 5

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT,
    FIELD_GROUP,
    FIELD_BORN = 22,
    FIELD_IGNORED = 33
};

static const struct shell {
    const char *name;
    bool edits_lines;
} shells[] = {{"bash", true},  {"zsh", true},  {"fish", true}, {"sh", false},
              {"dash", false}, {"ash", false}, {"ksh", false}};

bool proc_read(pid_t pid, struct proc *out)
{
    unsigned long long fields[FIELD_IGNORED + 1];
    char text[1024];

    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t len = read(fd, text, sizeof text - 1);
    close(fd);
    text[MAX(len, 0)] = '\0';

    /* The name may hold anything, brackets too. */
    char *name = strchr(text, '('), *after = strrchr(text, ')');
    if (!name || !after || strlen(after) < 4)
        return false;
    char *at = after + 3;
    for (int field = FIELD_STATE + 1; field <= FIELD_IGNORED; field++)
        fields[field] = strtoull(at, &at, 10);
    *out = (struct proc){.pid = pid,
                         .parent = (pid_t)fields[FIELD_PARENT],
                         .group = (pid_t)fields[FIELD_GROUP],
                         .born = fields[FIELD_BORN],
                         .ignored_signals = fields[FIELD_IGNORED],
                         .state = after[2]};
    snprintf(out->name, sizeof out->name, "%.*s", (int)(after - name - 1), name + 1);
    return true;
}

static const struct shell *shell_of(const struct proc *proc)
{
    for (size_t i = 0; i < COUNT(shells); i++) {
        if (strcmp(proc->name, shells[i].name) == 0)
            return &shells[i];
    }
    return NULL;
}

bool proc_is_interactive_shell(const struct proc *proc)
{
    /* Job control needs SIGTTOU ignored. A subshell ignores it too, but leads no group. */
    return shell_of(proc) && proc->ignored_signals & 1UL << (SIGTTOU - 1) &&
           proc->group == proc->pid;
}

bool proc_edits_lines(const struct proc *proc)
{
    const struct shell *shell = shell_of(proc);

    return shell && shell->edits_lines;
}

static int by_pid(const void *a, const void *b)
{
    return ((const struct proc *)a)->pid - ((const struct proc *)b)->pid;
}

static void read_all(struct procs *out)
{
    DIR *folder = opendir("/proc");
    struct proc proc;

    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        long pid = strtol(entry->d_name, NULL, 10);

        if (pid > 0 && proc_read((pid_t)pid, &proc))
            procs_add(out, &proc);
    }
    closedir(folder);
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, by_pid);
}

void procs_below(pid_t root, struct procs *out)
{
    struct procs all = {0};

    read_all(&all);
    out->count = 0;
    for (size_t i = 0; i < all.count; i++) {
        const struct proc *above = &all.items[i];

        /* Bounded, since pids reused during the reading can make a loop. */
        for (size_t steps = 0; above && above->parent != root; steps++)
            above = steps < all.count ? procs_find(&all, above->parent) : NULL;
        if (above)
            procs_add(out, &all.items[i]);
    }
    procs_free(&all);
}

void procs_add(struct procs *procs, const struct proc *proc)
{
    procs->items = xreallocarray(procs->items, procs->count + 1, sizeof *proc);
    procs->items[procs->count++] = *proc;
}

void procs_free(struct procs *procs)
{
    free(procs->items);
    *procs = (struct procs){0};
}

const struct proc *procs_find(const struct procs *procs, pid_t pid)
{
    const struct proc key = {.pid = pid};

    return procs->count ? bsearch(&key, procs->items, procs->count, sizeof key, by_pid) : NULL;
}

bool procs_hold(const struct procs *procs, const struct proc *proc)
{
    const struct proc *found = procs_find(procs, proc->pid);

    return found && found->born == proc->born;
}

bool procs_hold_group(const struct procs *procs, pid_t group)
{
    for (size_t i = 0; i < procs->count; i++) {
        if (procs->items[i].group == group)
            return true;
    }
    return false;
}

size_t procs_signal(const struct procs *procs, int signal)
{
    size_t alive = 0;

    for (size_t i = 0; i < procs->count; i++)
        alive += kill(procs->items[i].pid, signal) == 0 && procs->items[i].state != 'Z';
    return alive;
}

void procs_end(void (*list)(pid_t root, struct procs *out), pid_t root, int signal, int patience)
{
    struct procs below = {0};

    for (int waited = 0; waited < patience; waited += SWEEP_PAUSE_MS) {
        list(root, &below);
        /* A whole group goes at once, which catches a process that keeps forking to get away. */
        for (size_t i = 0; signal == SIGKILL && i < below.count; i++) {
            if (below.items[i].group > 1 && below.items[i].group != getpgrp())
                kill(-below.items[i].group, SIGKILL);
        }
        if (!procs_signal(&below, signal == SIGKILL || !waited ? signal : 0))
            break;
        poll(NULL, 0, SWEEP_PAUSE_MS);
    }
    procs_free(&below);
}
