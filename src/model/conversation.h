/* conversation.h: what is said to a model and what it answers, the same for every provider.
 * No I/O. Text is copied in, with bytes that are not UTF-8 replaced. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct model_tool {
    const char *name;
    const char *description;
    const char *schema; /* JSON Schema of its arguments, as text */
};

struct model_call {
    char *id; /* never NULL: one is made up if the server gave none */
    char *name;
    char *arguments; /* as the model wrote them: usually a JSON object, but may be broken */
};

enum model_finish {
    MODEL_FINISHED,
    MODEL_WANTS_TOOLS,
    MODEL_TRUNCATED, /* it ran into the reply's limit or the context's; there are no calls */
    MODEL_REFUSED,   /* the provider's filter stopped it; there are no calls */
};

struct model_reply {
    char *text; /* never NULL; valid UTF-8 with no reasoning, but not yet safe for a terminal */
    struct model_call *calls;
    size_t call_count;
    enum model_finish finish;
    long prompt_tokens, reply_tokens; /* 0 if the server did not say */
    struct json_t *carried; /* reasoning that the provider wants back with the calls; not to show */
};

enum turn_role {
    TURN_USER,
    TURN_ASSISTANT,
    TURN_RESULT,
};

struct turn {
    enum turn_role role;
    char *text;
    bool is_task;
    struct model_call *calls; /* an assistant's calls, or the one call that a result answers */
    size_t call_count;
    bool failed; /* of a result */
    struct json_t *carried;
    bool follows_edit; /* the conversation has been trimmed since this was said */
};

/* Start from {0}, and change it only through the functions below. */
struct conversation {
    char *system;
    struct turn *turns;
    size_t count;
};

void conversation_clear(struct conversation *conversation);
void conversation_copy(struct conversation *to, const struct conversation *from);

void conversation_set_system(struct conversation *conversation, const char *text);
void conversation_add_user(struct conversation *conversation, const char *text);
/* A user's turn that is the present task or question: fitting keeps the latest one. */
void conversation_add_task(struct conversation *conversation, const char *text);
void conversation_add_assistant(struct conversation *conversation, const char *text);
/* A reply with its calls. Add a result for every call next, refused ones too. */
void conversation_add_reply(struct conversation *conversation, const struct model_reply *reply);
void conversation_add_result(struct conversation *conversation, const struct model_call *call,
                             const char *text, bool failed);

/* Sets `follows_edit` on every turn. False if none that carries reasoning lacked it. */
bool conversation_mark_edited(struct conversation *conversation);

/* An estimate that leans high, since each model has its own tokenizer. */
size_t conversation_text_tokens(const char *text);
size_t conversation_tool_tokens(const struct model_tool *tools, size_t count);
size_t conversation_tokens(const struct conversation *conversation);

/* Drops the oldest turns until the estimate is within `budget`. A call and its results go
 * together. The system prompt, the task and the last turn stay; if they are still too long, the
 * middle of the longest is cut out, with a mark. False if the system prompt leaves no room. */
bool conversation_fit(struct conversation *conversation, size_t budget);
