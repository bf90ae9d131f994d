#include "gate/gate.h"

#include "gate/judge.h"

/* The text as a string, or NULL after holding it. */
static const char *admit(struct judge *j, struct span text)
{
    *j->verdict = (struct gate_verdict){0};
    if (text.len > GATE_SCRIPT_MAX)
        judge_hold(j, "is longer than the %d bytes that can be judged", GATE_SCRIPT_MAX);
    else if (syntax_has_controls(text))
        judge_hold(j, "holds control characters, which a terminal takes for keys");
    else
        return arena_text(&j->arena, text.data, text.len);
    return NULL;
}

void gate_judge(struct span script, struct gate_verdict *verdict)
{
    struct judge j = {.verdict = verdict};
    const char *text = admit(&j, script);

    if (text) {
        judge_set(&j, "PWD", WORKDIR);
        walk_script(&j, text, NULL);
        walk_uncalled_functions(&j);
    }
    arena_free(&j.arena);
}

void gate_judge_write(const char *path, struct gate_verdict *verdict)
{
    struct judge j = {.verdict = verdict};
    const char *text = admit(&j, span_text(path));

    if (text && *text == '~')
        text = arena_printf(&j.arena, HOMEDIR "%s", text + strcspn(text, "/"));
    if (text)
        path_write(&j, text, NULL);
    arena_free(&j.arena);
}
