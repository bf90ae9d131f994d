/* task.h: what the files of this folder share. */
#pragma once
#include "base/process/words.h"
#include "sandbox/task/capture.h"
#include "sandbox/task/task_queue.h"

#define FINISHED_MAX 64
#define HARNESS_NAME_MAX 32
#define TASK_LINE_MAX 2000 /* bytes of one line to the room */

struct task_queue {
    struct event_base *base;
    struct room *room;
    struct owner *owner;
    struct task_queue_options options;
    const char *exec_engine, *exec_name;
    struct task *tasks;    /* in the order they were asked for */
    struct task *ended;    /* whose changes are being recorded */
    struct typist *typist; /* the one whose plan the shared shell is running */
    struct id goose_seen;  /* the last sandbox known to have it */
    struct id goose_lost;  /* the last one that turned out not to */
    struct id last_typed;  /* the self-kept task that a Ctrl-C would reach */
    int killers;           /* programs that are killing self-kept tasks */
    json_t *unposted;      /* what the room missed while we were disconnected */

    /* Tasks that ended well, whose background jobs may live on. The oldest comes first. */
    struct finished {
        struct id id, agent, sandbox;
    } finished[FINISHED_MAX];
    size_t finished_count;
};

enum task_phase {
    TASK_WAITING,
    TASK_PREPARING, /* a checkpoint, then a look for Goose */
    TASK_ORDERED,
    TASK_BEGUN,
    TASK_ENDED,
};

struct task {
    struct task *next;
    struct task_queue *queue;
    struct id id, agent, asker, sandbox;
    struct machine *machine;            /* NULL if the task is self-kept */
    char account[MACHINE_ACCOUNT_SIZE]; /* the asker's, as which its programs run */
    char *text;
    char *harness;
    enum task_phase phase;
    struct program *probe;
    struct running_step *step;
    bool ran_goose, has_checkpoint, last_step_failed;
    const char *end_state;
    char *end_text;

    int seconds;
    int64_t deadline; /* while a step is held, what is left until then */
    struct event *timer;
};

/* task.c */

bool task_is_allowed(const struct room *room, struct id asker, struct id agent);
/* The agent's running task; NULL if it has none. */
struct task *task_first_of(const struct task_queue *queue, struct id agent);
enum err task_add(struct task_queue *queue, struct id asker, struct id agent, struct span text,
                  struct why *why);
/* Call it once done with adding and ending. */
void task_start_next(struct task_queue *queue);
void task_begin(struct task *task, const struct frame *frame);
/* Tells the room and the agent, and frees the task. `text` may be NULL. */
void task_end(struct task *task, const char *state, const char *text);
void task_free(struct task *task);
void task_forget_finished(struct task_queue *queue, size_t index);

/* These two take over `fields`, and add the task's ids. */
void task_order(struct task *task, const char *op, json_t *fields, struct span bytes);
void task_post(struct task *task, const char *op, json_t *fields, struct span bytes);
/* A line that the room sees after the agent's name. */
PRINTF(2, 3) void task_note(struct task *task, const char *format, ...);
/* The same for a failure, with the end of the step's `output`. */
void task_note_failure(struct task *task, const char *text, struct span output);
/* Swaps the task's time limit for that of a confirmation, or back. */
void task_wait_for_people(struct task *task, bool waiting);

/* step.c */

void step_take(struct task *task, const struct frame *frame);
bool step_is_held(const struct task *task);
/* Runs the held step if `hash` names it. */
enum err step_confirm(struct task *task, const char *hash, struct why *why);
void step_drop(struct task *task);

/* The rest carry steps out. Their callbacks come from the loop, `done` once and last; `failure` is
 * NULL if there is a status. Close one after `done`, or to give it up; closing accepts NULL. */

struct work_events {
    void (*output)(void *context, struct span bytes); /* may be NULL */
    void (*done)(void *context, int status, const char *failure);
};

/* program.c: a program inside the sandbox. Closing kills one that still runs. */

struct program_spec {
    const char *const *argv, *const *env;
    struct span input;
};

enum err program_start(struct task *task, const struct program_spec *spec,
                       const struct work_events *events, void *context, struct program **out,
                       struct why *why);
void program_close(struct program *program);
/* The number that names a task's processes to the machine. */
uint64_t program_group(struct id task);
/* Kills all that the task started. `machine` is NULL if it was self-kept. */
void program_kill_all(struct task_queue *queue, struct machine *machine, struct id task);

/* typist.c: a plan typed into the shared shell. `script` must outlive it. */

struct typist *typist_start(struct task *task, struct span script, const struct work_events *events,
                            void *context);
void typist_close(struct typist *typist);
/* Sends keys as any driver would, for a self-kept task. */
enum err typist_send(struct room *room, struct span keys, struct why *why);

/* goose.c */

/* Calls `done` with status 0 if the sandbox has Goose. */
enum err goose_probe(struct task *task, const struct work_events *events, struct program **out);
struct goose;
/* `step` must outlive it. */
enum err goose_start(struct task *task, const struct step *step, const struct work_events *events,
                     void *context, struct goose **out, struct why *why);
void goose_close(struct goose *goose);
/* Removes the files that Goose kept for the task, once it is dead. */
void goose_clean_up(struct task *task);
