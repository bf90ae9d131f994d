#include "sandbox/engine/steward/shell.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "sandbox/engine/steward/keeper.h"
#include "sandbox/engine/steward/procs.h"

#define MARKS_MAX 256
#define SWEEP_PAUSE_MS 20
#define QUIET_SWEEPS 2
#define TERMINAL_NEARLY_FULL 2048

static struct mark {
    uint64_t group; /* 0 for a free slot */
    bool stands;
    uint32_t shell;
    struct procs older;   /* while it stands: what was there when it was made */
    struct procs members; /* what was found each time it stopped standing */
} marks[MARKS_MAX];

static int open_far_side(const struct shell_view *shell)
{
    return ioctl(shell->terminal, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
}

static bool has_unread_input(const struct shell_view *shell)
{
    struct pollfd side = {open_far_side(shell), POLLIN};

    if (side.fd < 0)
        return false;
    bool unread = poll(&side, 1, 0) > 0;
    close(side.fd);
    return unread;
}

size_t shell_unread_input(const struct shell_view *shell)
{
    struct pollfd side = {open_far_side(shell), POLLIN};
    int unread = 0;

    if (side.fd < 0)
        return 0;
    /* Polling first lets the kernel take in what was written a moment ago. */
    poll(&side, 1, 0);
    ioctl(side.fd, FIONREAD, &unread);
    close(side.fd);
    return unread >= TERMINAL_NEARLY_FULL ? SIZE_MAX : (size_t)unread;
}

bool shell_is_interrupt(const struct shell_view *shell, uint8_t key)
{
    struct termios modes;

    return key && key < ' ' && tcgetattr(shell->terminal, &modes) == 0 &&
           (modes.c_lflag & (ISIG | NOFLSH)) == ISIG &&
           (key == modes.c_cc[VINTR] || key == modes.c_cc[VQUIT] || key == modes.c_cc[VSUSP]);
}

bool shell_is_at_prompt(const struct shell_view *shell)
{
    struct termios modes;
    struct proc front;

    /* In this order, a shell that has just read a line is caught by one test or a later one. */
    return shell->terminal >= 0 && !has_unread_input(shell) &&
           proc_read(tcgetpgrp(shell->terminal), &front) && front.state == 'S' &&
           proc_is_interactive_shell(&front) && tcgetattr(shell->terminal, &modes) == 0 &&
           !(proc_edits_lines(&front) && modes.c_lflag & ICANON) &&
           tcgetpgrp(shell->terminal) == front.pid;
}

static struct mark *find_mark(uint64_t group)
{
    for (size_t i = 0; i < MARKS_MAX; i++) {
        if (marks[i].group == group)
            return &marks[i];
    }
    return NULL;
}

static void forget(struct mark *mark)
{
    procs_free(&mark->older);
    procs_free(&mark->members);
    *mark = (struct mark){0};
}

static bool is_typed_at(const struct shell_view *shell, const struct proc *proc)
{
    return proc->pid == shell->pid || proc_is_interactive_shell(proc);
}

/* Its line of parents decides: an older job's child is that job's, a shell's child is new. */
static bool started_since(const struct shell_view *shell, const struct mark *mark,
                          const struct procs *all, const struct proc *proc)
{
    if (proc->pid == shell->pid || procs_hold(&mark->older, proc))
        return false;
    for (;;) {
        const struct proc *parent = procs_find(all, proc->parent);

        /* An orphan: only its process group is left to go by. */
        if (proc->parent == shell->keeper || keepers_have_lost(proc))
            return proc->group == shell->pid || !procs_hold_group(&mark->older, proc->group);
        if (!parent)
            return false;
        if (parent->pid == shell->pid || procs_hold(&mark->older, parent))
            return is_typed_at(shell, parent);
        proc = parent;
    }
}

static bool descends_from_member(const struct mark *mark, const struct procs *all,
                                 const struct proc *proc)
{
    for (; proc; proc = procs_find(all, proc->parent)) {
        const struct proc *leader = procs_find(all, proc->group);

        /* A process group's number may be used again, but not while its old members live. */
        if (procs_hold(&mark->members, proc) ||
            (!leader && procs_hold_group(&mark->members, proc->group)))
            return true;
    }
    return false;
}

static void find_members(const struct shell_view *shell, const struct mark *mark, struct procs *out)
{
    struct procs all = {0};

    procs_below(getpid(), &all);
    out->count = 0;
    for (size_t i = 0; i < all.count; i++) {
        const struct proc *proc = &all.items[i];

        if ((mark->stands && started_since(shell, mark, &all, proc)) ||
            descends_from_member(mark, &all, proc))
            procs_add(out, proc);
    }
    procs_free(&all);
}

static void settle(const struct shell_view *shell, struct mark *mark)
{
    struct procs members = {0};

    find_members(shell, mark, &members);
    procs_free(&mark->members);
    mark->members = members;
}

void shell_mark(const struct shell_view *shell, uint64_t group)
{
    static size_t next_to_drop;
    struct mark *mark = find_mark(group);

    if (!group || (mark && mark->stands))
        return;
    if (!mark && !(mark = find_mark(0))) {
        mark = &marks[next_to_drop++ % MARKS_MAX];
        forget(mark);
    }
    mark->group = group;
    mark->stands = true;
    mark->shell = shell->channel;
    keepers_list_with_strays(shell->keeper, &mark->older);
}

void shell_unmark(const struct shell_view *shell, uint64_t group)
{
    struct mark *mark = find_mark(group);

    if (!mark)
        return;
    settle(shell, mark);
    mark->stands = false;
    if (!mark->members.count)
        forget(mark);
}

uint32_t shell_marked_by(uint64_t group)
{
    const struct mark *mark = find_mark(group);

    return mark && mark->stands ? mark->shell : 0;
}

void shell_leaving(const struct shell_view *shell)
{
    for (size_t i = 0; i < MARKS_MAX; i++) {
        if (marks[i].stands && marks[i].shell == shell->channel)
            settle(shell, &marks[i]);
    }
}

/* As Ctrl-C would, so that a loop or a half-typed line goes no further, but sparing older jobs. */
static void interrupt_shells(const struct shell_view *shell, const struct mark *mark)
{
    struct proc now;

    for (size_t i = 0; i < mark->older.count; i++) {
        const struct proc *then = &mark->older.items[i];

        if (then->pid != shell->pid && proc_read(then->pid, &now) && now.born == then->born &&
            proc_is_interactive_shell(&now))
            kill(now.pid, SIGINT);
    }
    if (shell->pid && proc_read(shell->pid, &now) && proc_is_interactive_shell(&now))
        kill(now.pid, SIGINT);
}

void shell_drop_unread_input(const struct shell_view *shell)
{
    int side = open_far_side(shell);

    if (side >= 0) {
        tcflush(side, TCIFLUSH);
        close(side);
    }
}

void shell_kill_group(const struct shell_view *shell, uint64_t group)
{
    struct mark *mark = find_mark(group);
    struct procs members = {0};
    int quiet = 0;

    if (!mark || !group)
        return;
    if (mark->stands)
        shell_drop_unread_input(shell);
    for (int waited = 0; quiet < QUIET_SWEEPS && waited < KILL_PATIENCE_MS;
         waited += SWEEP_PAUSE_MS) {
        find_members(shell, mark, &members);
        /* A shell gives up its command line only if its job dies of SIGINT. */
        if (mark->stands && (!waited || members.count)) {
            interrupt_shells(shell, mark);
            procs_signal(&members, SIGINT);
        }
        quiet = procs_signal(&members, SIGKILL) ? 0 : quiet + 1;
        poll(NULL, 0, SWEEP_PAUSE_MS);
    }
    procs_free(&members);
    forget(mark);
}
