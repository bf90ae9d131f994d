/* custody.h: which sandbox the room has, whose it is, and who holds a grant on it. Every member
 * follows the owner's snapshots; only the owner's own copy decides what runs. */
#pragma once
#include "room/room.h"
#include "wire/shell_frames.h"

#define GRANTS_MAX 512
#define OWNER_AWAY_MS 60000

enum sandbox_phase {
    SANDBOX_STOPPED,
    SANDBOX_STARTING,
    SANDBOX_READY
};

struct grant {
    struct id member;
    bool drive; /* of the shared shells */
    bool open;  /* an agent that takes tasks from members without drive */
    bool sudo;
    bool own; /* drive of the member's own shell */
};

/* What a person gets on entering. */
enum grant_to_all {
    ALL_NOTHING,
    ALL_DRIVE,
    ALL_OWN,
    ALL_CHOSEN /* drive, for some */
};

struct shell_entry {
    unsigned number;
    char name[SHELL_NAME_SIZE];
    bool is_own; /* of one member, and not shared */
    struct id of;
    bool has_exited;
    enum size_rule rule;
};

struct sandbox_status {
    struct id id, owner;
    enum sandbox_phase phase;
    char engine[32];
    char machine[64]; /* of our own alone: the engine's name for it, for hack-house's agent */
    bool isolated;
    struct grant *grants;
    size_t grant_count;
    enum grant_to_all to_all;   /* of our own alone */
    struct shell_entry *shells; /* in the order of opening, from the first shell on */
    size_t shell_count;
    bool has_one_shell_only; /* its owner knows nothing of more */
};

/* The room's sandbox; NULL if it has none. It lasts until the next change. */
const struct sandbox_status *custody_sandbox(const struct room *room);
/* Whether it is this member's. An owner who has been replaced keeps a sandbox that is not. */
bool custody_is_ours(const struct room *room);
bool custody_is_away(const struct room *room);
/* False for a moment after entering, until the room has said whether it has a sandbox. */
bool custody_is_known(const struct room *room);
/* All false for a member without one. The owner has drive. */
struct grant custody_grant(const struct room *room, struct id member);
/* It has while any member has, and then so has everyone who drives. */
bool custody_shell_has_sudo(const struct room *room);
/* NULL if the room's sandbox has no such shell. They last until the next change. */
const struct shell_entry *custody_shell(const struct room *room, unsigned number);
const struct shell_entry *custody_shell_named(const struct room *room, const char *name);
const struct shell_entry *custody_shell_of(const struct room *room, struct id member);
/* Whether the member's grant covers the shell. */
bool custody_drives(const struct room *room, struct id member, unsigned shell);
/* ERR_OK if this member is the owner; otherwise a line on who may do `what`. */
enum err custody_need_owner(const struct room *room, const char *what, struct why *why);

/* For the owner. */

/* ERR_DENIED while the room has a sandbox; ERR_INCOMPLETE until it has said whether it does. */
enum err custody_may_claim(const struct room *room, struct why *why);
/* After that: a new sandbox, starting, with no grants. */
void custody_claim(struct room *room, struct id sandbox, const char *engine, bool isolated);
/* It goes out with the next status. */
void custody_name_machine(struct room *room, const char *name);
void custody_set_phase(struct room *room, enum sandbox_phase phase);
/* Replaces the member's grant; one that allows nothing removes it. */
enum err custody_set_grant(struct room *room, struct grant grant, struct why *why);
void custody_grant_to_all(struct room *room, enum grant_to_all what);
/* Adds the shell to our own sandbox, or replaces the one of its number. */
void custody_put_shell(struct room *room, const struct shell_entry *shell);
/* With it goes the grant that was for it alone. */
void custody_remove_shell(struct room *room, unsigned number);
/* Always runs the `sandbox_changed` hooks. */
void custody_revoke_all(struct room *room);
