/* draft.h: a reply in the making, which a dialect fills in event by event. No I/O. */
#pragma once
#include "model/conversation.h"
#include "model/json_text.h"
#include "model/think.h"

#define DRAFT_SIZE_MAX (4 << 20) /* text, reasoning and arguments together */
#define DRAFT_CALLS_MAX 64

struct draft_call {
    long index; /* the server's number for it */
    struct buf id, name, arguments;
    size_t last_piece, piece_before; /* where they start in the arguments */
};

struct draft {
    struct think text;
    struct draft_call calls[DRAFT_CALLS_MAX];
    size_t call_count;
    struct buf reasoning, signature;
    struct buf block_text; /* of the block that is coming, for a dialect that has blocks */
    size_t block_from;     /* where that starts in the answer */
    json_t *carried;       /* an object; each dialect reads back only its own keys */
    enum model_finish finish;
    long prompt_tokens, reply_tokens;
    bool has_finish; /* the server said why it stopped */
    bool ended;      /* and that nothing more comes */
    size_t size;
    bool too_large;
    struct model_reply reply;
};

void draft_clear(struct draft *draft);

void draft_add_text(struct draft *draft, const char *text);
/* Appends to one of the draft's buffers, counting towards the limit. */
void draft_append(struct draft *draft, struct buf *to, const char *text);
/* Past the limit, it sets too_large and gives the last call again. */
struct draft_call *draft_add_call(struct draft *draft, long index);
/* The latest call with that index, or NULL. */
struct draft_call *draft_find_call(struct draft *draft, long index);
bool draft_call_is_whole(const struct draft_call *call);
/* Arguments come as pieces of text or as a whole value. */
void draft_add_arguments(struct draft *draft, struct draft_call *call, const json_t *arguments);
/* Appends `value`, which it takes over, to the array that is carried under `key`. */
void draft_carry(struct draft *draft, const char *key, json_t *value);
/* Moves the reasoning so far there, if there are calls that it led to. */
void draft_carry_reasoning(struct draft *draft, const char *key);

/* Calls that came with no id get one made from `id_seed`. It lasts until draft_clear. */
const struct model_reply *draft_finish(struct draft *draft, uint32_t id_seed);
