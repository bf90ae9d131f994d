/* think.h: keeps <think>…</think> out of a streamed answer, wherever the tags are split. Tags
 * between backticks are the answer's own. No I/O. */
#pragma once
#include "base/buf.h"

/* Start from {0}. */
struct think {
    struct buf answer;  /* only grows; it starts with no blank */
    size_t answer_from; /* past reasoning whose opening tag was in the prompt, not in the stream */
    struct buf held;    /* what may yet be a tag; or, in reasoning, all of it so far */
    const char *closer; /* set while in reasoning */
    bool in_code, saw_tag;
};

void think_clear(struct think *think);
void think_feed(struct think *think, const char *text);
/* At the end of the stream, gives up what was held back but proved not to be reasoning. */
void think_finish(struct think *think, bool truncated);
