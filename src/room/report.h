/* report.h: everything that a member is told. Features make reports and front ends show them.
 * Strings are borrowed for the call, and are already safe to print (base/text.h). */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum report_kind {
    REPORT_READY,      /* in the room; text: the invite, or NULL */
    REPORT_CONNECTION, /* on: it is up; text: why it is not */
    REPORT_CHAT,       /* who, text, chat */
    REPORT_ROSTER,     /* read it from the room */
    REPORT_SANDBOX,    /* who: the owner; state; text: the engine */
    REPORT_SCREEN,     /* the answer to /screen; read it from the client; on: all of it */
    REPORT_CONFIRM,    /* who: the agent; text: the commands; detail: why they are held */
    REPORT_TASK,    /* who: the agent; state; detail: the harness; text: a line, or NULL; changed */
    REPORT_OFFER,   /* who: the sender; text: the name; amount.total; detail: its kind, or NULL */
    REPORT_FILE,    /* state; text: the path; on: outgoing; who: the peer; detail: any fault */
    REPORT_FORWARD, /* text: the URL; detail: the service */
    REPORT_NOTICE,  /* text, which may have several lines; on: it tells of a failure */
    REPORT_ERROR,   /* text */
    REPORT_DIFF,    /* text: a unified diff, with its tabs, of up to 4 MiB; detail: a title */
    REPORT_PROJECT, /* state: ready or pulled; text: the path; detail: the branch, or NULL */

    /* Both with text: the guest's fingerprint; detail: its id. */
    REPORT_WAITING, /* at the door; who: the founder; on: who is there */
    REPORT_KNOCK,   /* those who wait have changed; who: a new one, or NULL; on: worth a line */

    REPORT_INVITE,        /* text: an invite that was asked for; detail: what to know about it */
    REPORT_PREVIEW,       /* who: an agent; on: it is at work; text: its reply so far, or NULL */
    REPORT_PROGRESS,      /* text: a label; amount; on: it goes on */
    REPORT_DRIVE_REQUEST, /* who */
    REPORT_PAINT,         /* shell: its screen has changed */
    REPORT_COPY,          /* text: what a program in the shell offers for our clipboard */
    REPORT_SHELLS,        /* see client/shells.h; on: the list has changed, or the one in front */
};

struct file_change {
    const char *path;
    int64_t added, removed; /* lines; -1 for a binary file */
};

struct report {
    enum report_kind kind;
    const char *who;
    const char *text;
    const char *detail;
    const char *state; /* spelt as in the JSON events */
    const char *key;   /* of a knock: the one that the guest proved, or NULL */
    bool on;
    unsigned shell;
    struct {
        bool history;
        bool own;
        const char *to; /* set for a private message alone */
        int64_t time;   /* of history: milliseconds since 1970, by its author's word; or 0 */
    } chat;
    struct {
        uint64_t key; /* the same for every report on one piece of work */
        uint64_t done, total, per_second;
    } amount;
    struct {
        const struct file_change *files;
        size_t count;
        size_t more; /* files past those listed */
        bool known;  /* false if nobody looked, which is not the same as no change */
    } changed;
};
