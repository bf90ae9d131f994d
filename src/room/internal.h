/* internal.h: what the files of room/ share, and nobody else sees. */
#pragma once
#include "base/clock.h"
#include "room/allowance.h"
#include "room/authority.h"
#include "room/custody.h"
#include "room/door.h"
#include "room/host.h"
#include "room/look.h"

/* Members remembered. Past it, the first who is absent and has no part in the sandbox goes. */
#define ROSTER_MAX 4096
/* How long those who were here still count as present after we re-enter without them. */
#define LINGER_MS 5000
/* Of one member's names: its first, and its latest. */
#define NAMES_KEPT 8

/* The streams and tasks that pass between us and one member; see carry.c. */
struct carry {
    int64_t sent, received; /* the last serial each way */
    struct kept_frame *oldest, *newest;
    int64_t kept_count, keep_until;
    size_t kept_size;
    struct allowance copying;
    char first_link[2 * BINDING_SIZE + 1]; /* by which both ends know that they count alike */
    int64_t paused_until;                  /* 0 unless it waits for the new room */
    bool has_asked;
};

struct seat {
    struct carry carry;
    struct member member;
    struct person person;
    char *folded_name;
    struct look looks[NAMES_KEPT]; /* the present name's first */
    size_t look_count;
    bool reachable;      /* the relay lists them on this connection */
    bool link_lost;      /* and the hooks have yet to hear of it */
    bool excluded;       /* by a kick */
    bool on_relay;       /* as `reachable`, but whatever they have said */
    bool retired;        /* gone, and its name may be used again */
    bool may_return;     /* it lost the connection, and did not leave */
    bool is_told_as_new; /* to a member who took it for an earlier one of its name */
    bool claim_stands;   /* it was made while the owner was silent, who has been so since */
    struct allowance requests, shell_screens, knocks;
    int64_t bye_until; /* if they are still on the relay then, they have not left */
    int64_t last_private;
    struct sandbox_status *claim; /* their last status */
};

struct custody {
    struct seat *owner;
    int64_t silent_since; /* the owner has left and not spoken since; 0 otherwise */
    int64_t unsure_until; /* a ruling counts until then */
    struct id ruled;
    int64_t unknown_until;
    int64_t last_in_touch;
    int64_t may_yield_until;
    bool replaces_one;
    struct id replaced;
    char *reported; /* what the last report said */
};

struct kick {
    bool under_way;
};

enum waiting {
    WAITING_UNTOLD,
    WAITING_FOR_FOUNDER,
    WAITING_FOR_ANSWER
};

/* Between the relay's `ready` and being in the room; see entering.c. */
struct entering {
    bool on_relay, has_begun; /* now, and ever */
    bool is_asking, must_knock;
    bool unconfirmed;     /* it went in without the founder's answer, and with the sandbox */
    bool has_moved;       /* the room has, and we do not know where to */
    bool expects_founder; /* it has met the founder, and heard no bye or /proceed since */
    bool is_refused;
    int64_t deadline;
    enum waiting told;
    struct person self;
    struct buf held; /* frames that count only if this turns out to be the room */
};

struct room {
    struct envelope *envelope;
    struct room_host host;
    int64_t wake_at;
    bool connected;
    bool expects_ready; /* the next entering is the first, or follows a move */
    bool reported_down;
    bool catching_up; /* on chat that the relay kept for us */

    struct attachment {
        const struct room_hooks *hooks;
        void *context;
    } * attachments; /* a hook may attach, which moves them */
    size_t attachment_count;

    struct seat *seats[ROSTER_MAX];
    size_t seat_count;
    struct seat *self;
    int64_t linger_until;
    struct buf reported_roster;
    bool has_lost_links;

    struct buf early;    /* chat that came before `entered` */
    struct buf loopback; /* frames to this member */
    struct outgoing *outbox, *whispers;
    uint64_t last_whisper;
    struct custody custody;
    struct kick kick;
    struct entering entering;
    struct member_list list; /* the founder's latest */
    struct door *door;       /* the founder's alone */
    struct porch *porch;     /* if this room only lends it a connection */
    struct streams *streams;
    int64_t watched_until; /* the shared screen has changed lately, so streams hold back */
};

#define ROOM_CALL(room, hook, ...)                                                                 \
    for (size_t at_ = 0; at_ < (room)->attachment_count; at_++)                                    \
        if ((room)->attachments[at_].hooks && (room)->attachments[at_].hooks->hook)                \
    (room)->attachments[at_].hooks->hook((room)->attachments[at_].context, ##__VA_ARGS__)

/* room.c. Each module's tick asks again for the wake that it still needs. */
/* Whether posts may go out: connected, and not in the middle of a kick. */
bool room_is_open(const struct room *room);
/* Once it is known, or taken on trust, that this is the room. */
void room_enter(struct room *room);
/* Ends the streams with this member, and has the hooks told. */
void room_lose_link(struct room *room, struct seat *seat);

/* carry.c */
/* When a move begins, once those who stay behind are out. */
void carry_pause(struct room *room);
/* Whether this frame would wait for the new room. */
bool carry_holds(const struct seat *seat, const struct frame *frame);
enum err carry_send(struct room *room, struct seat *to, const struct frame *frame, struct why *why);
/* For each frame that comes. False if it is to be ignored. */
bool carry_admits(struct room *room, const struct delivery *delivery);
void carry_take_resume(struct room *room, struct seat *from, const struct delivery *delivery);
void carry_link_lost(struct carry *carry);
void carry_give_up(struct room *room, struct seat *seat);
void carry_tick(struct room *room);
void carry_clear(struct carry *carry);

/* entering.c */
void entering_begin(struct room *room, const struct person *self);
void entering_tick(struct room *room);
void entering_disconnected(struct room *room);
bool entering_is_in_porch(const struct room *room);
void entering_link_lost(struct room *room);
/* It has come, or gone. */
void entering_founder_changed(struct room *room);
void entering_founder_said_bye(struct room *room);
/* As room_send, and also before this member is in the room. */
enum err entering_tell_founder(struct room *room, struct frame frame, struct why *why);
void entering_take_answer(struct room *room, struct seat *from, const struct delivery *delivery);
void entering_take_kicked(struct room *room, struct seat *from, const struct delivery *delivery);
void answer_explain(enum answer answer, const char *founder, struct why *why);

/* members.c */
void door_new(struct room *room);
void door_tick(struct room *room);
/* Nobody is answered any more. */
void door_close(struct room *room);
void door_free(struct room *room);
/* ERR_DENIED if the others would ignore this frame of ours. */
enum err members_need_voice(const struct room *room, const struct frame *frame, struct why *why);
/* False but at the founder. */
bool members_belongs(const struct room *room, const struct person *person);
void members_entered(struct room *room);
void members_arrived(struct room *room, struct seat *seat);
void members_said_bye(struct room *room, const struct seat *seat);
void members_take_list(struct room *room, struct seat *from, const struct delivery *delivery);
void members_take_knock(struct room *room, struct seat *from, const struct delivery *delivery);
void members_take_sponsor(struct room *room, struct seat *from, const struct delivery *delivery);

/* porch.c */
void porches_connect(struct room *room);
bool porches_are_opening(const struct room *room);
void porch_disconnected(struct porch *porch);

/* roster.c */
struct seat *roster_find(const struct room *room, struct id id);
/* NULL when the roster is full. */
struct seat *roster_seat(struct room *room, const struct person *person);
void roster_arrived(struct room *room, const struct person *person);
void roster_left(struct room *room, struct seat *seat, bool for_good);
void roster_said_bye(struct room *room, struct seat *seat);
void roster_entered(struct room *room, const struct person *self);
void roster_disconnected(struct room *room);
void roster_report(struct room *room);
void roster_tick(struct room *room);
void roster_free(struct room *room);

/* chat.c */
void chat_take(struct room *room, struct seat *from, const struct delivery *delivery);
void chat_take_refusal(struct room *room, uint64_t number, const char *reason);
void chat_take_private(struct room *room, struct seat *from, const struct delivery *delivery);
void chat_take_ack(struct room *room, struct seat *from, const struct delivery *delivery);
/* Sends again whatever may not have arrived; after a move, recent chat too. */
void chat_resend(struct room *room, bool moved);
void chat_resend_whispers(struct room *room, const struct seat *to);
void chat_tick(struct room *room);
void chat_free(struct room *room);

/* custody.c */
void custody_take_status(struct room *room, struct seat *from, const struct delivery *delivery);
void custody_take_ruling(struct room *room, struct seat *from, const struct delivery *delivery);
void custody_entered(struct room *room);
void custody_arrived(struct room *room, const struct seat *seat);
void custody_left(struct room *room, struct seat *seat, bool for_good);
void custody_keep_in_touch(struct room *room);
void custody_tick(struct room *room);

/* status.c: a sandbox_status on the wire. */
struct sandbox_status *status_parse(const struct frame *frame, struct id owner);
json_t *status_fields(const struct sandbox_status *status);
const char *status_phase_name(enum sandbox_phase phase);
void status_free(struct sandbox_status *status);

/* kick.c */
bool kick_excludes(const struct room *room, struct id id);
void kick_take_move(struct room *room, struct seat *from, const struct delivery *delivery);
void kick_take_moved(struct room *room, struct seat *from, const struct delivery *delivery);
void kick_tick(struct room *room);

/* stream.c */
struct streams *streams_new(void);
void streams_free(struct streams *streams);
void streams_take(struct room *room, struct seat *from, const struct delivery *delivery);
/* Those with `member`; with NULL, all that leave this machine. Not those being carried. */
void streams_lose(struct room *room, const struct id *member);
void streams_check_rights(struct room *room);
/* A key is on its way to a shell. Bulk stands still for a moment, and leaves the processors and the
 * path to the echo. */
void streams_yield(struct room *room);
void streams_tick(struct room *room);
