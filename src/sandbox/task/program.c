/* Programs inside the sandbox: through our own machine, or for a self-kept task through the engine
 * and container that this member's own flags name. */
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/process/collect.h"
#include "base/reader.h"
#include "sandbox/task/task.h"

#define KILL_PATIENCE_MS 10000
/* Ending the engine's client leaves its program running, so each carries a mark to be found by. */
#define TASK_VARIABLE "HACKHOUSE_TASK"
#define KILL_MARKED                                                                                \
    "for round in 1 2; do for p in /proc/[0-9]*; do "                                              \
    "grep -qs \"" TASK_VARIABLE "=$1\" \"$p/environ\" && kill -9 \"${p#/proc/}\"; done; done"

struct program {
    struct channel *channel;
    struct process *process;
    const struct work_events *events;
    void *context;
};

uint64_t program_group(struct id task)
{
    struct reader r = reader_over(id_span(&task));

    return reader_u64(&r) | 1;
}

static void on_output(void *context, struct span bytes)
{
    struct program *program = context;

    if (program->events->output)
        program->events->output(program->context, bytes);
}

static void on_closed(void *context, int status, const char *why)
{
    struct program *program = context;

    program->channel = NULL;
    program->events->done(program->context, status, status == CHANNEL_FAILED ? why : NULL);
}

static void on_exited(void *context, int status)
{
    on_closed(context, status, NULL);
}

static void add_engine_exec(struct words *argv, const struct task_queue *queue)
{
    words_add(argv, queue->exec_engine, "exec", queue->exec_name);
    if (strcmp(queue->exec_engine, "multipass") == 0)
        words_add(argv, "--");
}

static enum err start_by_engine(struct task *task, const struct program_spec *spec,
                                struct program *program, struct why *why)
{
    static const struct process_events events = {.output = on_output, .exited = on_exited};
    struct words argv = {0};

    if (!task->queue->exec_engine)
        return fail_with(why, ERR_DENIED, "the agent was started without --exec-engine");
    add_engine_exec(&argv, task->queue);
    words_add(&argv, "env");
    words_printf(&argv, TASK_VARIABLE "=%s", id_hex(task->id).text);
    words_extend(&argv, spec->env);
    words_extend(&argv, spec->argv);

    struct spawn spawn = {words_list(&argv), (const char *const *)environ};
    enum err err =
        process_start(task->queue->base, &spawn, &events, program, &program->process, why);
    if (!err)
        process_close_input(program->process);
    words_free(&argv);
    return err;
}

static enum err start_in_machine(struct task *task, const struct program_spec *spec,
                                 struct program *program, struct why *why)
{
    static const struct channel_events events = {.data = on_output, .closed = on_closed};
    struct machine_exec exec = {task->account, spec->argv, spec->env, program_group(task->id)};
    enum err err = machine_exec(task->machine, &exec, &events, program, &program->channel, why);

    if (err)
        return err;
    if (spec->input.len)
        channel_write(program->channel, spec->input);
    channel_end(program->channel);
    return ERR_OK;
}

enum err program_start(struct task *task, const struct program_spec *spec,
                       const struct work_events *events, void *context, struct program **out,
                       struct why *why)
{
    struct program *program = xmalloc(sizeof *program);

    *program = (struct program){.events = events, .context = context};
    enum err err = (task->machine ? start_in_machine : start_by_engine)(task, spec, program, why);
    if (err)
        free(program);
    *out = err ? NULL : program;
    return err;
}

void program_close(struct program *program)
{
    if (!program)
        return;
    channel_close(program->channel);
    process_free(program->process);
    free(program);
}

static void on_killed(void *context, const struct collected *result UNUSED)
{
    struct task_queue *queue = context;

    queue->killers--;
}

void program_kill_all(struct task_queue *queue, struct machine *machine, struct id task)
{
    struct words argv = {0};

    if (machine) {
        machine_kill_group(machine, program_group(task));
        return;
    }
    if (id_equal(queue->last_typed, task))
        typist_send(queue->room, span_text("\003"), NULL);
    if (!queue->exec_engine)
        return;
    add_engine_exec(&argv, queue);
    words_add(&argv, "sh", "-c", (KILL_MARKED), "sh");
    words_printf(&argv, "%s", id_hex(task).text);
    queue->killers++;
    collect_start(queue->base, &(struct spawn){words_list(&argv), (const char *const *)environ},
                  KILL_PATIENCE_MS, &(struct collect_events){.done = on_killed}, queue);
    words_free(&argv);
}
