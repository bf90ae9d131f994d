/* task_programs.h: the coding agents that can carry out a task, by the Agent Client Protocol. The
 * agent names a row, and the owner runs the command from its own copy of the table. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define PROGRAM_DEFAULT "goose"
#define PROGRAM_NAME_MAX 32

/* The owner's lines around a program's output. The first is followed by its folder, and the second
 * by its exit status, a space and the end of its standard error. */
#define PROGRAM_STARTED "hackhouse-started "
#define PROGRAM_EXITED "hackhouse-exited "

struct task_program {
    const char *name;
    const char *command; /* shell, with the variables that docs/agents.md lists */
    const char *install; /* shell that is offered when it is missing, or NULL */
    const char *caution; /* follows "which", if it does not always ask */
    const char *mode;    /* the session mode in which it asks, if it must be told */
    const char *meta;    /* JSON for a session's `_meta` */
    unsigned apis;       /* those of a model that it speaks, as TASK_API_ bits; 0 for any */
    const char *key;     /* the variable of its maker's key, which is used if no model is chosen */
};

enum {
    TASK_API_CHAT = 1,      /* OpenAI's chat completions, or Ollama's own */
    TASK_API_RESPONSES = 2, /* OpenAI's */
    TASK_API_MESSAGES = 4,  /* Anthropic's */
    TASK_API_GEMINI = 8,
};

/* NULL past the end. */
const struct task_program *task_program_at(size_t index);
/* NULL if there is none of that name. */
const struct task_program *task_program_find(const char *name);
