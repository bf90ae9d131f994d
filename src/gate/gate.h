/* gate.h: says whether shell text may run unasked. It prevents accidents; the sandbox is the
 * boundary. No I/O. */
#pragma once
#include "base/span.h"

#define GATE_SCRIPT_MAX 262144

struct gate_verdict {
    bool confirm;
    char reason[200]; /* one line, safe to print; empty unless `confirm` */
};

/* Judges the bytes exactly as given. What is too long, does not parse or holds a control character
 * other than newline and tab needs a confirmation. */
void gate_judge(struct span script, struct gate_verdict *verdict);

/* For a tool that creates or edits the file at `path`, which no shell will expand further than a
 * leading ~. A relative path starts in the working directory. */
void gate_judge_write(const char *path, struct gate_verdict *verdict);
