#include "agent/ledger.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

#define ACCOUNTS_MAX 100 /* later askers share one more */
#define TASKS_KEPT 5
#define TASK_TEXT_SHOWN 200

struct account {
    struct id member;
    char name[MEMBER_NAME_SIZE];
    struct spend spent;
};

struct ledger {
    struct room *room;
    struct spend in_all, per_task, spent;
    struct account accounts[ACCOUNTS_MAX + 1];
    size_t account_count;

    struct {
        struct id asker;
        char *text, *outcome; /* the second from its closing until it is logged */
        struct spend spent;
    } task;
    char *log[TASKS_KEPT];
    size_t task_count, logged;
};

struct ledger *ledger_new(struct room *room, struct spend in_all, struct spend per_task)
{
    struct ledger *ledger = xcalloc(1, sizeof *ledger);

    ledger->room = room;
    ledger->in_all = in_all;
    ledger->per_task = per_task;
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    for (size_t i = 0; i < TASKS_KEPT; i++)
        free(ledger->log[i]);
    free(ledger->task.text);
    free(ledger->task.outcome);
    free(ledger);
}

static bool has_reached(long spent, long limit)
{
    return limit && spent >= limit;
}

enum err ledger_admit(const struct ledger *ledger, bool for_task, struct why *why)
{
    if (has_reached(ledger->spent.calls, ledger->in_all.calls))
        return fail_with(why, ERR_LIMIT, "it has spent its limit of %ld calls (--max-calls)",
                         ledger->in_all.calls);
    if (has_reached(ledger->spent.tokens, ledger->in_all.tokens))
        return fail_with(why, ERR_LIMIT, "it has spent its limit of %ld tokens (--max-tokens)",
                         ledger->in_all.tokens);
    if (for_task && has_reached(ledger->task.spent.calls, ledger->per_task.calls))
        return fail_with(why, ERR_LIMIT, "it reached the limit of %ld turns",
                         ledger->per_task.calls);
    if (for_task && has_reached(ledger->task.spent.tokens, ledger->per_task.tokens))
        return fail_with(why, ERR_LIMIT, "it reached the limit of %ld tokens for one task",
                         ledger->per_task.tokens);
    return ERR_OK;
}

static struct account *account_of(struct ledger *ledger, struct id member)
{
    struct account *account = ledger->accounts;

    for (; account < ledger->accounts + ledger->account_count; account++) {
        if (id_equal(account->member, member) || account == ledger->accounts + ACCOUNTS_MAX)
            return account;
    }
    account->member = member;
    snprintf(account->name, sizeof account->name, "%s",
             ledger->account_count++ < ACCOUNTS_MAX ? room_name(ledger->room, member) : "others");
    return account;
}

static void add(struct spend *to, struct spend spend)
{
    to->calls += spend.calls;
    to->tokens += spend.tokens;
}

void ledger_charge(struct ledger *ledger, struct id asker, struct spend spend)
{
    add(&ledger->spent, spend);
    add(&account_of(ledger, asker)->spent, spend);
}

void ledger_open_task(struct ledger *ledger, struct id asker, const char *text)
{
    ledger_log_task(ledger);
    free(ledger->task.text);
    ledger->task.asker = asker;
    ledger->task.text = text_clean_line(utf8_prefix(span_text(text), TASK_TEXT_SHOWN));
    ledger->task.spent = (struct spend){0};
    room_notice(ledger->room, "task %zu, from %s: %s", ++ledger->task_count,
                room_name(ledger->room, asker), ledger->task.text);
}

void ledger_charge_task(struct ledger *ledger, struct spend spend)
{
    add(&ledger->task.spent, spend);
    ledger_charge(ledger, ledger->task.asker, spend);
}

void ledger_close_task(struct ledger *ledger, const char *outcome)
{
    free(ledger->task.outcome);
    ledger->task.outcome = text_clean_line(utf8_prefix(span_text(outcome), TASK_TEXT_SHOWN));
}

static void put_spend(struct buf *out, struct spend spend)
{
    buf_printf(out, "%ld call%s, %ld tokens", spend.calls, spend.calls == 1 ? "" : "s",
               spend.tokens);
}

void ledger_log_task(struct ledger *ledger)
{
    struct buf line = {0};

    if (!ledger->task.outcome)
        return;
    buf_printf(&line, "task %zu, from %s (", ledger->task_count,
               room_name(ledger->room, ledger->task.asker));
    put_spend(&line, ledger->task.spent);
    buf_printf(&line, "): %s: %s", ledger->task.text, ledger->task.outcome);
    free(ledger->task.outcome);
    ledger->task.outcome = NULL;
    char **slot = &ledger->log[ledger->logged++ % TASKS_KEPT];
    free(*slot);
    *slot = buf_take_text(&line);
    room_notice(ledger->room, "%s", *slot);
}

void ledger_describe(const struct ledger *ledger, struct buf *out)
{
    buf_put_text(out, "Spent so far: ");
    put_spend(out, ledger->spent);
    if (ledger->in_all.calls)
        buf_printf(out, "; the limit is %ld calls", ledger->in_all.calls);
    if (ledger->in_all.tokens)
        buf_printf(out, "; the limit is %ld tokens", ledger->in_all.tokens);
    for (size_t i = 0; i < ledger->account_count; i++) {
        buf_printf(out, "\n  %s: ", ledger->accounts[i].name);
        put_spend(out, ledger->accounts[i].spent);
    }
    for (size_t i = 0; i < TASKS_KEPT; i++) {
        const char *line = ledger->log[(ledger->logged + i) % TASKS_KEPT];
        if (line)
            buf_printf(out, "\n  %s", line);
    }
}
