/* Agents. hack-house's is known only by what it says. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "wire/ask.h"
#include "wire/classic/private.h"

/* JSON may spell each byte of clean text as two. */
#define PREVIEW_MAX 90000

void agents_say_hello(struct classic *c)
{
    if (c->self.agent)
        classic_control(c, json_pack("{sssb}", "_sbx", "hello", "agent", true), NULL);
}

void agents_take_hello(struct classic *c, struct participant *from, const json_t *control)
{
    people_learn(c, from, json_is_true(json_object_get(control, "agent")), false);
}

void agents_announce(struct classic *c)
{
    if (!c->model)
        return;
    char *line = xasprintf("%s (ai) online — %s. Ask with /ai QUESTION, or give a task with "
                           "/ai %s !TASK.",
                           c->self.name, c->model, c->self.name);

    talk_give(c, span_text(line), NULL, NULL);
    free(line);
}

static void mark_as_agent(struct classic *c, struct participant *who)
{
    people_learn(c, who, true, who->person.keys_only);
}

static void deliver_typing(struct classic *c, struct participant *from, bool on)
{
    mark_as_agent(c, from);
    classic_deliver(c, &from->person, typing_frame((struct typing){on}));
}

/* These frames have a `name`, but it is their sender that counts. */
void agents_take_typing(struct classic *c, struct participant *from, const json_t *control)
{
    deliver_typing(c, from, json_is_true(json_object_get(control, "on")));
}

void agents_take_stream(struct classic *c, struct participant *from, const json_t *control)
{
    if (json_is_true(json_object_get(control, "done"))) {
        deliver_typing(c, from, false);
        return;
    }
    mark_as_agent(c, from);
    classic_deliver(c, &from->person,
                    (struct frame){FRAME_PREVIEW, .bytes = fields_span(control, "text")});
}

static void say_stream(struct classic *c, const char *text, bool done)
{
    c->previewing = !done;
    classic_control(
        c,
        json_pack("{sssssssb}", "_ai", "stream", "name", c->self.name, "text", text, "done", done),
        NULL);
}

enum err agents_give_typing(struct classic *c, struct participant *to UNUSED,
                            const struct frame *frame, struct why *why UNUSED)
{
    bool on = typing_parse(frame).on;

    if (!on && c->previewing)
        say_stream(c, "", true);
    classic_control(c, json_pack("{sssssb}", "_ai", "typing", "name", c->self.name, "on", on),
                    NULL);
    return ERR_OK;
}

enum err agents_give_preview(struct classic *c, struct participant *to UNUSED,
                             const struct frame *frame, struct why *why UNUSED)
{
    char *text = text_clean(frame->bytes);

    text[utf8_prefix(span_text(text), PREVIEW_MAX).len] = '\0';
    say_stream(c, text, false);
    free(text);
    return ERR_OK;
}

void agents_take_chat(struct classic *c, struct participant *from, struct span text)
{
    static const char *const signs[] = {" (ai) online", " (ai) back online", " (ai) here"};
    struct span after_name = span_skip(text, strlen(from->username));

    for (size_t i = 0; i < COUNT(signs) && span_starts(text, from->username); i++) {
        if (span_starts(after_name, signs[i]))
            mark_as_agent(c, from);
    }
}
