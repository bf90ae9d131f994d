/* The tools that listen and speak, and the hooks that fill the journal for them. */
#include <stdlib.h>

#include "agent/request.h"
#include "base/text.h"
#include "mcp/toolbox.h"
#include "model/json_text.h"
#include "room/authority.h"
#include "room/custody.h"

#define CHAT_LINES 50

/* A client that can act hears only those who may task it, or anyone could talk it into a task. */
static bool hears(const struct room *room, struct id author)
{
    struct id self = room_self(room)->id;

    return id_equal(author, self) || !custody_grant(room, self).drive ||
           authority_may_task(room, author, self);
}

/* Reading */

static bool is_shown(const struct mcp *mcp, const struct entry *entry)
{
    return entry->is_chat && hears(mcp->room, entry->author);
}

/* Where the newest `lines` start, as many of them as fit an answer. */
static const struct entry *find_newest(const struct mcp *mcp, size_t lines)
{
    const struct entry *entry = mcp->journal.oldest;
    size_t count = 0, bytes = 0;

    for (const struct entry *end = entry; end; end = end->next) {
        if (!is_shown(mcp, end))
            continue;
        count++;
        bytes += strlen(end->text);
        for (; entry != end && (count > lines || bytes > ANSWER_BYTES); entry = entry->next) {
            count -= is_shown(mcp, entry);
            bytes -= is_shown(mcp, entry) ? strlen(entry->text) : 0;
        }
    }
    return entry;
}

static enum err read_chat(struct mcp *mcp, const struct rpc_call *call, struct buf *out,
                          struct why *why UNUSED)
{
    long after = json_number_at(call->arguments, "after");
    long limit = json_number_at(call->arguments, "limit");
    size_t lines = limit ? (size_t)limit : CHAT_LINES, count = 0, bytes = 0, withheld = 0;
    const struct entry *entry =
        json_object_get(call->arguments, "after") ? mcp->journal.oldest : find_newest(mcp, lines);

    for (; entry; entry = entry->next) {
        if (!entry->is_chat || entry->number <= after)
            continue;
        if (!is_shown(mcp, entry)) {
            withheld++;
            continue;
        }
        bytes += strlen(entry->text);
        if (count++ && (count > lines || bytes > ANSWER_BYTES))
            break;
        mcp_put_json(out, json_pack("{sI ss ss* ss}", "id", (json_int_t)entry->number, "from",
                                    entry->from, "to", entry->to, "text", entry->text));
    }
    if (!count)
        buf_put_text(out, "[no messages]");
    if (withheld)
        buf_printf(out,
                   "\n[%zu withheld: while you have drive, you hear only those who may task you]",
                   withheld);
    if (entry)
        buf_printf(out, "\n[there are more after %ld]", entry->number - 1);
    return ERR_OK;
}

const struct mcp_tool chat_read_tool = {
    .about =
        {"read_chat",
         "Read the room's chat, one JSON object a line: the newest `limit` messages (50), or those "
         "`after` an id. One with `to` is private.",
         "{\"type\":\"object\",\"properties\":{\"after\":{\"type\":\"integer\",\"minimum\":0},"
         "\"limit\":{\"type\":\"integer\",\"minimum\":1,\"maximum\":1000}}}"},
    .run = read_chat,
    .only_reads = true,
};

/* Posting */

static enum err post_chat(struct mcp *mcp, const struct rpc_call *call, struct buf *out,
                          struct why *why)
{
    struct span text = span_text(json_text_at(call->arguments, "text"));
    const char *to = json_text_at(call->arguments, "to");
    const struct member *member = NULL;
    enum err err;

    if (!text_trim(text).len)
        return fail_with(why, ERR_USAGE, "not sent: 'text' is empty");
    if (*to && (err = room_find_member(mcp->room, to, &member, why)))
        return err;
    err = member ? room_whisper(mcp->room, member->id, text, why) : room_chat(mcp->room, text, why);
    if (!err)
        buf_put_text(out,
                     room_is_connected(mcp->room) ? "sent" : "it waits for the relay to return");
    return err;
}

const struct mcp_tool chat_post_tool = {
    .about =
        {"post_chat",
         "Say something to the room, or privately `to` one member. It is plain text, and never a "
         "slash command.",
         "{\"type\":\"object\",\"properties\":{\"text\":{\"type\":\"string\"},"
         "\"to\":{\"type\":\"string\"}},\"required\":[\"text\"]}"},
    .run = post_chat,
};

/* Waiting */

static json_t *take_mention(struct mcp *mcp)
{
    for (struct entry *entry = mcp->journal.oldest; entry; entry = entry->next) {
        const char *kind = entry->mention;
        entry->mention = NULL;
        if (kind && hears(mcp->room, entry->author))
            return json_pack("{ss ss ss}", "kind", kind, "from", entry->from, "text", entry->text);
    }
    return NULL;
}

static bool has_wait_from(const struct rpc_call *call)
{
    while (call && strcmp(mcp_tool_name(call), chat_wait_tool.about.name) != 0)
        call = call->next;
    return call;
}

static enum err wait_for_mention(struct mcp *mcp, const struct rpc_call *call, struct buf *out,
                                 struct why *why)
{
    /* Some clients give up on a call and never say so, so only the newest is known to be heard. */
    if (has_wait_from(call->next))
        return fail_with(why, ERR_MISSING, "a newer wait_for_mention has taken over");

    json_t *mention = task_take_order(mcp);
    if (!mention && !(mention = take_mention(mcp)))
        return fail_with(why, ERR_INCOMPLETE, "nobody has called on you yet");
    if (mcp->journal.missed)
        json_object_set_new(mention, "missed", json_integer(mcp->journal.missed));
    mcp->journal.missed = 0;
    mcp_put_json(out, mention);
    return ERR_OK;
}

const struct mcp_tool chat_wait_tool = {
    .about =
        {"wait_for_mention",
         "Wait up to `seconds` (45) for the next thing addressed to you; call it again to go on "
         "listening. Its `kind` is `mention`, `question`, `private` (answer with `to`), `advice` "
         "(a "
         "task that you may not carry out, so only advise) or `task`, which has now begun: do it "
         "under "
         "its `task` id, then call end_task.",
         "{\"type\":\"object\",\"properties\":{"
         "\"seconds\":{\"type\":\"integer\",\"minimum\":0,\"maximum\":3600}}}"},
    .run = wait_for_mention,
    .waits = WAITS_AS_ASKED,
};

void chat_excuse_delay(struct mcp *mcp)
{
    if (!has_wait_from(rpc_calls(mcp->rpc)))
        room_announce(mcp->room, "will see that when its MCP client next looks");
}

/* Hooks */

static void refuse(struct mcp *mcp, const struct member *asker)
{
    struct why why;

    why_write(&why, "it has drive, so it hears only those who have too, until /grant %s open",
              room_self(mcp->room)->name);
    room_post(mcp->room, typing_frame((struct typing){false, why.text, asker->id}), NULL);
}

/* Agents are left out, so that two cannot keep each other talking. */
static void record(struct mcp *mcp, const struct member *from, struct entry entry)
{
    if (from->agent)
        entry.mention = NULL;
    if (entry.mention && !hears(mcp->room, from->id)) {
        entry.mention = NULL;
        refuse(mcp, from);
    }
    if (entry.mention && !entry.is_chat)
        chat_excuse_delay(mcp);
    entry.author = from->id;
    entry.from = from->name;
    if (entry.is_chat || entry.mention)
        journal_add(&mcp->journal, entry);
    mcp_wake(mcp);
}

static void on_chat(void *context, const struct member *from, const char *text, bool history)
{
    struct mcp *mcp = context;
    /* An /ai line is followed by a frame, which is what counts. */
    bool mentions = !history && !span_starts(span_text(text), "/ai ") &&
                    journal_line_mentions(text, room_self(mcp->room)->name);

    record(mcp, from, (struct entry){.text = text, .mention = mentions ? "mention" : NULL, true});
}

static void on_report(void *context, const struct report *report)
{
    struct mcp *mcp = context;
    const struct member *from;

    if (report->kind == REPORT_CHAT && report->chat.to &&
        !room_find_known(mcp->room, report->who, &from, NULL))
        record(mcp, from,
               (struct entry){.text = report->text, .to = report->chat.to, "private", true});
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct mcp *mcp = context;
    enum request_kind kind;

    if (!ask_parse(frame, &kind))
        return;
    if (kind == REQUEST_LIST || kind == REQUEST_MODELS) {
        room_chat(mcp->room, span_text("I am an MCP client, with a model of its own"), NULL);
    } else if (kind == REQUEST_QUESTION || kind == REQUEST_TASK) {
        char *text = text_clean(utf8_prefix(frame->bytes, TASK_TEXT_MAX));
        record(
            mcp, from,
            (struct entry){.text = text, .mention = kind == REQUEST_TASK ? "advice" : "question"});
        free(text);
    }
}

const struct room_hooks chat_hooks = {.frame = on_frame, .chat = on_chat, .report = on_report};
