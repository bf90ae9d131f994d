/* feature.h: what is attached to a client. A feature is one record beside its code, with its slash
 * commands; features.c lists them. Together the commands are the one table that drives dispatch,
 * /help, completion and "did you mean". */
#pragma once
#include "client/client.h"

struct config_section;

struct engine;

/* How one part of a command's usage is read, and what Tab offers for it. */
enum operand {
    OPERAND_NONE,
    /* One word. */
    OPERAND_WORD,
    OPERAND_CHOICE, /* one of the usage's small-letter words, for operands_have */
    OPERAND_MEMBER, /* someone present */
    OPERAND_KNOWN,  /* a member who may be away, or have just left */
    OPERAND_NAME,   /* a member's, which the handler looks up */
    OPERAND_AGENT,  /* the same for an agent */
    OPERAND_SHELL,  /* and for a shell */
    OPERAND_ENGINE,
    OPERAND_PORT,
    /* The rest of the line. */
    OPERAND_TEXT,    /* even blanks count */
    OPERAND_CHOICES, /* any number */
    OPERAND_PATH,
    OPERAND_SANDBOX_PATH,
    OPERAND_TRANSFER, /* a file's name, or a member's */
    OPERAND_REQUEST,  /* may start with an agent's name */
    OPERAND_COMMAND,
    OPERAND_THEME,
    OPERAND_IGNORED, /* for released commands that never looked; the usage leaves it out */
};

#define OPERANDS_MAX 3

/* Checked in this order. */
enum needs {
    NEEDS_PRIVACY = 1 << 0,   /* a room that can keep a message to one member */
    NEEDS_MOVING = 1 << 1,    /* a room that can change its invite */
    NEEDS_OWNER = 1 << 2,     /* to own the sandbox, ready or not */
    NEEDS_SANDBOX = 1 << 3,   /* as client_need_sandbox */
    NEEDS_MACHINE = 1 << 4,   /* as client_need_machine */
    NEEDS_OWN_FILES = 1 << 5, /* as client_need_own_files */
    NEEDS_SERVICE = 1 << 6,   /* a sandbox, and a private way to ask its owner */
    NEEDS_DRIVE = 1 << 7,     /* a sandbox, and drive in it */
    NEEDS_FOUNDER = 1 << 8,
};

/* When a script's line runs at once, though others would wait for a copy, a stop or a /quit. */
enum overtakes {
    OVERTAKES_NEVER,
    OVERTAKES_ALONE,
    OVERTAKES_WITH_NOW,
    OVERTAKES_ALWAYS,
};

/* A line, read as its command declares. It lasts until the handler returns. */
struct operands {
    const struct command *command;
    char *words[OPERANDS_MAX];    /* by position; NULL if left out */
    unsigned ports[OPERANDS_MAX]; /* by position; 0 if left out */
    const struct member *member;
    const struct engine *engine;
    const char *choices;
    const char *rest; /* as typed; may be empty */
};

/* With ERR_INCOMPLETE the line is tried again as the room changes, later lines wait, and `why` is
 * shown if it takes too long. */
typedef enum err command_handler(struct client *client, const struct operands *args,
                                 struct why *why);

/* A row starts with its line of /help, and names its other fields. */
struct command {
    /* Without the slash. It may be two words, "sbx stop"; the longest match runs. */
    const char *name;
    /* What follows the name: a part for each operand, in [brackets] if it may be left out. */
    const char *usage;
    const char *summary; /* at most 48 characters, so that help fits 80 columns */
    /* Gets only lines that fit. NULL for a row that only documents another's form. */
    command_handler *run;
    command_handler *run_alone; /* if set, takes the bare name, whatever `needs` says */
    enum operand operands[OPERANDS_MAX];
    unsigned needs;
    enum overtakes overtakes;
    const char *details; /* more for /help COMMAND; may be NULL */
};

/* What a piece of work cannot go on without. */
enum work_needs {
    WORK_NEEDS_SANDBOX = 1 << 0, /* this member's own: /sbx stop waits for the work too */
    WORK_NEEDS_ROOM = 1 << 1,    /* it is not waited for once the room is gone for good */
};

struct work_list;

/* For `list_work`. The text follows "waiting for ", as in "the save of 'day1'". */
PRINTF(3, 4) void work_list_add(struct work_list *list, unsigned needs, const char *format, ...);

/* Anything but `area` and `commands` may be NULL. */
struct feature {
    const char *area;               /* its heading in /help */
    const struct command *commands; /* ends with a row whose name is NULL */
    const struct config_section *config;
    /* Returns its state, which client_feature gives back. */
    void *(*attach)(struct client *client);
    /* Adds each save or copy that is under way. Every way of leaving waits until there is none,
     * and says for what; `leave` comes sooner only if the member gives up waiting. Asked often. */
    void (*list_work)(void *context, struct work_list *list);
    /* Other work, which only a member at the end of its input stays for. */
    bool (*is_busy)(void *context);
    /* The member is leaving; the room can still be told. */
    void (*leave)(void *context);
    /* After `leave`: whether it has still to clean up. */
    bool (*is_leaving)(void *context);
    /* In the reverse order of attaching, while the room still exists. */
    void (*free)(void *context);
};

extern const struct feature shell_feature, sandbox_feature, project_feature, tunnel_feature,
    agent_feature, transfer_feature, invite_feature, room_feature, look_feature;

#define FEATURES_MAX 16

/* In the order of /help. NULL past the end. */
const struct feature *feature_at(size_t index);
void *client_feature(const struct client *client, const struct feature *feature);
const struct front_end *client_front_end(const struct client *client);

/* While held, a script's later lines wait, since they count on what is under way. Each hold
 * needs a release of its own. */
void client_hold_lines(struct client *client, bool held);

/* From the files feature: what /transfers lists and /cancel stops. */
struct jobs *client_jobs(const struct client *client);

/* From the shell feature, which is attached before any other. */
struct owner *client_owner(const struct client *client);
/* ERR_OK if the room has a sandbox that is ready, and ERR_INCOMPLETE if it soon may. */
enum err client_need_sandbox(const struct client *client, const char *what, struct why *why);
/* The same, for its screen: client_screen then gives it. */
enum err client_need_screen(const struct client *client, const char *what, struct why *why);
/* The same, for a sandbox that is this member's: owner_machine then gives it. */
enum err client_need_machine(const struct client *client, const char *what, struct why *why);
/* The same, and ERR_OK too for one that the room has replaced: its files can still be got out. */
enum err client_need_own_files(const struct client *client, const char *what, struct why *why);

struct last_snapshot {
    const char *label;
    const struct engine *engine;
    bool is_offline;
};

/* The last that this member saved; `label` is NULL if there is none. */
struct last_snapshot client_last_snapshot(const struct client *client);

/* Unsaved changes: the full screen asks before it discards a file of this member's sandbox that has
 * changed since it was last safe. */

/* The present, for client_note_safe. Take it as a copy out begins, or once a copy in has ended. */
int64_t client_moment(void);
/* All that was at or under `path` at that moment is now somewhere else too. The path is the
 * sandbox's: absolute, and through no link, as from `pwd -P`. For a checkout, `tree` is git's name
 * for its files: from now on, what git ignores there is never asked about, and the deletion of any
 * of those files is. Otherwise it is NULL. */
void client_note_safe(struct client *client, const char *path, int64_t moment, const char *tree);
