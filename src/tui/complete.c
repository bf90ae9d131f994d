#include "tui/complete.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "client/commands.h"
#include "room/custody.h"
#include "sandbox/engine/engine.h"
#include "tui/theme.h"
#include "tui/wrap.h"

/* A larger folder would hold the loop up. */
#define FOLDER_ENTRIES_MAX 20000

struct search {
    struct completions *out;
    const struct room *room;
    const char *line;
};

static const char *typed(const struct search *search)
{
    return search->line + search->out->start;
}

/* Takes over the word. */
static void add(struct completions *out, char *word)
{
    bool is_wanted = out->count < COMPLETIONS_MAX;

    for (size_t i = 0; is_wanted && i < out->count; i++)
        is_wanted = strcmp(out->words[i], word) != 0;
    if (!is_wanted) {
        free(word);
        return;
    }
    out->words = xreallocarray(out->words, out->count + 1, sizeof *out->words);
    out->words[out->count++] = word;
}

static void offer(const struct search *search, const char *before, struct span word,
                  const char *after)
{
    char *whole = xasprintf("%s%.*s%s", before, (int)word.len, (const char *)word.data, after);

    if (!*typed(search) ||
        wrap_find(span_text(whole), span_text(typed(search))).data == (uint8_t *)whole)
        add(search->out, whole);
    else
        free(whole);
}

static void offer_word(void *search, const char *word)
{
    offer(search, "", span_text(word), " ");
}

static struct span first_word(const char *text)
{
    return span_of(text, strcspn(text, " "));
}

static void offer_commands(const struct search *search, const char *slash)
{
    const struct command *command;

    for (size_t i = 0; (command = command_at(i, NULL)); i++)
        offer(search, slash, first_word(command->name), " ");
}

static void offer_members(const struct search *search, bool agents_only, const char *before,
                          const char *after)
{
    const struct member *member;

    for (size_t cursor = 0; (member = room_next_member(search->room, &cursor));) {
        if (!room_is_self(search->room, member->id) && (member->agent || !agents_only))
            offer(search, before, span_text(member->name), after);
    }
}

static void offer_shells(struct search *search)
{
    const struct sandbox_status *status = custody_sandbox(search->room);

    for (size_t i = 0; status && i < status->shell_count; i++)
        offer_word(search, status->shells[i].name);
}

static void offer_paths(const struct search *search)
{
    const char *path = typed(search), *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char *as_typed = xstrndup(path, (size_t)(name - path));
    char *place = file_expand_home(slash ? as_typed : ".");
    DIR *folder = opendir(place);
    const struct dirent *entry;

    for (size_t i = 0; folder && i < FOLDER_ENTRIES_MAX && (entry = readdir(folder)); i++) {
        const char *found = entry->d_name;
        if (!span_starts(span_text(found), name) || (found[0] == '.' && name[0] != '.') ||
            strcmp(found, ".") == 0)
            continue;
        struct stat status;
        bool is_folder = fstatat(dirfd(folder), found, &status, 0) == 0 && S_ISDIR(status.st_mode);
        char *clean = text_clean_line(span_text(found));
        if (strcmp(clean, found) == 0)
            add(search->out, xasprintf("%s%s%s", as_typed, found, is_folder ? "/" : ""));
        free(clean);
    }
    if (folder)
        closedir(folder);
    free(place);
    free(as_typed);
}

/* The small-letter words that a usage such as "[NAME] confirm|cancel" allows at a position. */
static void offer_usage(const struct search *search, const char *usage, size_t position)
{
    size_t optional = 0;

    for (size_t index = 0; *usage; index++) {
        struct span part = first_word(usage);
        bool is_reachable = position <= index && index <= position + optional;
        for (size_t at = 0; is_reachable && at < part.len; at++) {
            size_t len = strcspn(usage + at, "[]| ");
            if (islower(part.data[at]))
                offer(search, "", span_of(usage + at, len), " ");
            at += len;
        }
        optional += usage[0] == '[' && isupper((unsigned char)usage[1]);
        usage += part.len + strspn(usage + part.len, " ");
    }
}

/* The other rows that start with the same name: their second words, and their usages. */
static void offer_forms(const struct search *search, const struct command *found, size_t position)
{
    size_t len = strlen(found->name);
    const struct command *command;

    for (size_t i = 0; (command = command_at(i, NULL)); i++) {
        if (strcmp(command->name, found->name) == 0)
            offer_usage(search, command->usage, position);
        else if (position == 0 && !strncmp(command->name, found->name, len) &&
                 command->name[len] == ' ')
            offer(search, "", first_word(command->name + len + 1), " ");
    }
}

static void offer_operand(struct search *search, enum operand operand)
{
    const struct engine *engine;

    if (operand == OPERAND_MEMBER || operand == OPERAND_KNOWN || operand == OPERAND_NAME ||
        operand == OPERAND_TRANSFER)
        offer_members(search, false, "", " ");
    else if (operand == OPERAND_AGENT || operand == OPERAND_REQUEST)
        offer_members(search, true, "", " ");
    else if (operand == OPERAND_COMMAND)
        offer_commands(search, typed(search)[0] == '/' ? "/" : "");
    else if (operand == OPERAND_SHELL)
        offer_shells(search);
    else if (operand == OPERAND_THEME)
        theme_list(offer_word, search);
    else if (operand == OPERAND_PATH)
        offer_paths(search);
    for (size_t i = 0; operand == OPERAND_ENGINE && (engine = engine_at(i)); i++)
        offer_word(search, engine->name);
}

static void offer_for_command(struct search *search)
{
    char *head = xstrndup(search->line, search->out->start);
    const struct command *command;
    const char *args;
    size_t position = 0;

    if (command_find(head + 1, &command, &args, NULL)) {
        free(head);
        return;
    }
    /* A path is the rest of the line, blanks and all. */
    for (args += strspn(args, " "); *args; position++) {
        if (position < COUNT(command->operands) && command->operands[position] == OPERAND_PATH) {
            search->out->start = (size_t)(args - head);
            break;
        }
        free(text_next_word(&args));
    }
    if (position < COUNT(command->operands))
        offer_operand(search, command->operands[position]);
    /* Two Tabs from habit must not choose everybody. */
    if (position || command->operands[0] != OPERAND_NAME || *typed(search))
        offer_forms(search, command, position);
    free(head);
}

static int by_spelling(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

void completions_find(struct completions *out, const struct room *room, const char *line)
{
    struct search search = {out, room, line};

    completions_clear(out);
    out->start = strlen(line);
    while (out->start > 0 && !isspace((unsigned char)line[out->start - 1]))
        out->start--;
    if (line[0] == '/' && out->start == 0)
        offer_commands(&search, "/");
    else if (line[0] == '/' && line[1] != '/')
        offer_for_command(&search);
    else if (typed(&search)[0] == '@')
        offer_members(&search, false, "@", " ");
    else
        offer_members(&search, false, "", out->start ? " " : ": ");
    if (out->count)
        qsort(out->words, out->count, sizeof *out->words, by_spelling);
}

void completions_clear(struct completions *completions)
{
    while (completions->count)
        free(completions->words[--completions->count]);
    free(completions->words);
    memset(completions, 0, sizeof *completions);
}

struct span completions_shared(const struct completions *completions)
{
    struct span first = span_text(completions->words[0]);
    size_t len = first.len;

    for (size_t i = 1; i < completions->count; i++) {
        while (strncmp(completions->words[0], completions->words[i], len) != 0)
            len--;
    }
    return utf8_prefix(first, len);
}
