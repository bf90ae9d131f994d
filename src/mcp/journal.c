#include "mcp/journal.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

static void drop_oldest(struct journal *journal)
{
    struct entry *entry = journal->oldest;

    journal->oldest = entry->next;
    journal->count--;
    journal->bytes -= strlen(entry->text);
    journal->missed += entry->mention != NULL;
    free((char *)entry->from);
    free((char *)entry->text);
    free((char *)entry->to);
    free(entry);
}

void journal_add(struct journal *journal, struct entry entry)
{
    struct entry **end = journal->newest ? &journal->newest->next : &journal->oldest;

    entry.next = NULL;
    entry.number = journal->newest ? journal->newest->number + 1 : 1;
    entry.from = xstrdup(entry.from);
    entry.text = xstrdup(entry.text);
    entry.to = entry.to ? xstrdup(entry.to) : NULL;
    journal->newest = *end = xmemdup(&entry, sizeof entry);
    journal->count++;
    journal->bytes += strlen(entry.text);
    while (journal->oldest->next &&
           (journal->count > JOURNAL_ENTRIES_MAX || journal->bytes > JOURNAL_BYTES_MAX))
        drop_oldest(journal);
}

void journal_clear(struct journal *journal)
{
    while (journal->oldest)
        drop_oldest(journal);
    *journal = (struct journal){0};
}

static bool continues_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '-';
}

bool journal_line_mentions(const char *line, const char *name)
{
    char *text = text_fold(line), *wanted = text_fold(name);
    const char *at = text && wanted && *wanted ? strstr(text, wanted) : NULL;

    for (; at; at = strstr(at + 1, wanted)) {
        char after = at[strlen(wanted)];
        if (at == text ? after == ':' || after == ','
                       : at[-1] == '@' && !continues_word(after) &&
                             (at == text + 1 || !continues_word(at[-2])))
            break;
    }

    bool found = at != NULL;
    free(text);
    free(wanted);
    return found;
}
