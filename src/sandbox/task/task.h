/* task.h: what the files of this folder share. */
#pragma once
#include "base/process/words.h"
#include "sandbox/task/capture.h"
#include "sandbox/task/runner.h"
#include "sandbox/task/task_queue.h"

#define FINISHED_MAX 64
#define HARNESS_NAME_MAX 32
#define TASK_LINE_MAX 2000 /* bytes of one line to the room */
#define SHELL_IS_BUSY "a program is running in the shared shell; quit it, and ask again"

struct splice;

struct task_queue {
    struct event_base *base;
    struct room *room;
    struct owner *owner;
    struct task_queue_options options;
    struct task *tasks;   /* in the order they were asked for */
    struct task *ended;   /* whose changes are being recorded */
    struct id goose_seen; /* the last sandbox known to have it */
    struct id goose_lost; /* the last one that turned out not to */

    /* The machine runner's. */
    struct work *typists[SHELLS_MAX]; /* by slot: the one whose plan that shell is running */
    struct buf unposted;              /* sized frames of news that wait for the room */

    /* The keys runner's. */
    const char *exec_engine, *exec_name;
    struct id last_typed; /* the task that a Ctrl-C would reach */
    int killers;          /* programs that are killing tasks */

    /* Tasks that ended well, whose background jobs may live on. The oldest comes first. */
    struct finished {
        const struct runner *runner;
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
    const struct runner *runner;
    struct machine *machine; /* the machine runner's */
    unsigned shell;
    char account[MACHINE_ACCOUNT_SIZE]; /* the asker's, as which its programs run */
    char *text;
    char *harness;
    enum task_phase phase;
    struct work probe;
    struct running_step *step;
    struct running_program *program;
    bool ran_goose, has_checkpoint, last_step_failed;
    enum task_state end_state;
    char *end_text;

    int seconds;
    int64_t deadline; /* while a step is held, what is left until then */
    struct event *timer;
};

/* task_queue.c */

/* Posts what is unposted, unless someone who is still following a move would miss it. */
void task_queue_post_news(struct task_queue *queue);

/* task.c */

bool task_is_allowed(const struct room *room, struct id asker, struct id agent);
/* The agent's running task; NULL if it has none. */
struct task *task_first_of(const struct task_queue *queue, struct id agent);
enum err task_add(struct task_queue *queue, struct id asker, struct id agent, struct span text,
                  struct why *why);
/* Call it once done with adding and ending. */
void task_start_next(struct task_queue *queue);
/* `ships_goose` is whether the sandbox's image is meant to have it. */
void task_prepared(struct task *task, bool ships_goose);
void task_begin(struct task *task, const struct task_action *action);
/* Tells the room and the agent, and frees the task. `text` may be NULL. */
void task_end(struct task *task, enum task_state state, const char *text);
/* `changes` is NULL if they are not known. */
void task_concluded(struct task *task, const struct task_changes *changes);
void task_free(struct task *task);
void task_forget_finished(struct task_queue *queue, size_t index);

/* These two add the task's ids. */
void task_order(struct task *task, struct task_order order);
void task_post(struct task *task, struct task_news news);
/* A line that the room sees after the agent's name. */
PRINTF(2, 3) void task_note(struct task *task, const char *format, ...);
/* The same for a failure, with the end of the step's `output`. */
void task_note_failure(struct task *task, const char *text, struct span output);
/* Swaps the task's time limit for that of a confirmation, or back. */
void task_wait_for_people(struct task *task, bool waiting);
struct term_modes task_shell_modes(const struct task *task);

/* step.c */

void step_take(struct task *task, const struct step *step);
bool step_is_held(const struct task *task);
/* If `hash` names the held step, runs it; or, with `refuser`, fails it, and the task goes on. */
enum err step_answer(struct task *task, const char *hash, const char *refuser, struct why *why);
void step_drop(struct task *task);
/* Fails in a room where everyone would see what passes between owner and agent. */
enum err step_need_privacy(const struct task *task, struct why *why);
/* Passes output on; `context` is the work. */
void work_output(void *context, struct span bytes);

/* runner_machine.c */

/* As the asker, and marked with the task. */
enum err machine_runner_exec(struct task *task, const char *const *argv, const char *const *env,
                             const struct channel_events *events, void *context,
                             struct channel **out, struct why *why);

/* gateway.c */

/* This machine's list of CAs. Some programs will not start without one, even for plain HTTP. */
void gateway_read_cas(struct buf *out);
/* Takes over `channel`, and joins it to a new stream. */
enum err gateway_lead_to_agent(const struct task *task, const char *service,
                               struct channel *channel, struct splice **splices, struct why *why);

/* program.c */

enum err program_start(struct work *work, const struct step *step, struct why *why);
/* Closes its gateway, and kills it if it still runs. */
void program_stop(struct task *task);

/* goose.c: `goose run`, for a Goose or a member that has no ACP. */

/* Its status is 0 if the sandbox has Goose. */
enum err goose_probe(struct work *work);
/* The first reaches the agent's model, and the second whichever the sandbox's settings name. */
enum err goose_start_with_gateway(struct work *work, const struct step *step, struct why *why);
enum err goose_start_as_set_up(struct work *work, const struct step *step, struct why *why);
/* Removes the files that the first kept for the task, once it is dead. */
void goose_clean_up(struct task *task);
