#include "agent/request.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "room/authority.h"
#include "room/task.h"

#define BLANKS " \t\n"

bool request_travels_as_chat(const struct room *room)
{
    return room_need(room, CAN_KEEP_PRIVATE, "", NULL) != ERR_OK;
}

/* Takes a name off the front, written as "oracle", "@oracle" or "oracle:". */
static const struct member *take_name(const struct room *room, const char **args)
{
    const char *rest = *args;
    char *word = text_next_word(&rest);
    const struct member *member = NULL;

    if (word && room_find_member(room, word, &member, NULL)) {
        word[strcspn(word, ":,")] = '\0';
        if (room_find_member(room, word + (*word == '@'), &member, NULL))
            member = NULL;
    }
    free(word);
    /* Where requests are chat, any member may be an agent that has not said so. */
    if (!member || (!member->agent && !request_travels_as_chat(room)))
        return NULL;
    *args = rest;
    return member;
}

/* One that answers every bare /ai anyway comes first, then one that can act on the task. */
static int rank(const struct room *room, struct id asker, const struct member *agent, bool is_task)
{
    return 2 * task_agent_is_unsupervised(agent) +
           (is_task && authority_may_task(room, asker, agent->id));
}

static const struct member *pick_agent(const struct room *room, struct id asker, bool is_task)
{
    const struct member *member, *best = NULL;

    for (size_t cursor = 0; (member = room_next_member(room, &cursor));) {
        if (!member->agent || id_equal(member->id, asker))
            continue;
        int lead = best ? rank(room, asker, member, is_task) - rank(room, asker, best, is_task) : 1;
        if (lead > 0 || (lead == 0 && strcmp(member->name, best->name) < 0))
            best = member;
    }
    return best;
}

struct request request_parse(const struct room *room, struct id asker, const char *args)
{
    struct request request = {.text = args + strspn(args, BLANKS)};

    request.agent = take_name(room, &request.text);
    request.is_named = request.agent;
    if (*request.text == '!') {
        request.kind = REQUEST_TASK;
        request.text += 1 + strspn(request.text + 1, BLANKS);
    }
    size_t len = text_trim(span_text(request.text)).len;
    for (enum request_kind kind = REQUEST_LIST; !request.kind && kind < REQUEST_UNKNOWN; kind++) {
        if (len == strlen(request_op(kind)) &&
            strncasecmp(request.text, request_op(kind), len) == 0)
            request.kind = kind;
    }
    if (!request.agent)
        request.agent = pick_agent(room, asker, request.kind == REQUEST_TASK);
    return request;
}

bool request_from_chat(const struct room *room, struct id asker, const char *line, bool history,
                       struct request *out)
{
    const struct member *from = room_member(room, asker);

    /* An agent's reply is a model's words, whatever it starts with. */
    if (history || !request_travels_as_chat(room) || !from || from->agent ||
        strncasecmp(line, "/ai", 3) != 0 || !strspn(line + 3, BLANKS))
        return false;
    *out = request_parse(room, asker, line + 3);
    return *out->text;
}
