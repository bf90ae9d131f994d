#include "gate/keystrokes.h"

#include <ctype.h>

#include "base/process/words.h"
#include "base/text.h"

#define CLEAR_LINE "\005\025" /* what someone has half typed must not become part of the plan */
#define LITERAL_NEXT '\026'

static bool is_word_byte(uint8_t byte)
{
    return isalnum(byte) || (byte && strchr("_-./", byte));
}

static bool has_word(struct span script, const char *word)
{
    size_t len = strlen(word);

    for (size_t at = 0; at + len <= script.len; at++) {
        if (span_starts(span_skip(script, at), word) &&
            (!at || !is_word_byte(script.data[at - 1])) &&
            (at + len == script.len || !is_word_byte(script.data[at + len])))
            return true;
    }
    return false;
}

/* Whether it could end the shared shell, now or at someone's next mistake. */
static bool needs_subshell(struct span script)
{
    for (const char *const *word = WORDS("exit", "exec", "logout", "set", "trap"); *word; word++) {
        if (has_word(script, *word))
            return true;
    }
    return false;
}

/* At a prompt, `!word` and a leading `^` stand for earlier commands, which the gate has not seen.
 */
static bool calls_on_history(struct span script)
{
    for (size_t at = 0; at + 1 < script.len; at++) {
        if ((script.data[at] == '!' && !strchr(" \t\n=", script.data[at + 1])) ||
            (script.data[at] == '^' && (!at || script.data[at - 1] == '\n')))
            return true;
    }
    return false;
}

/* A quoted here-document is the one place where a prompt changes nothing, and it stays readable. */
static void put_sourced(struct buf *out, struct span script, bool apart)
{
    struct buf mark = {0};

    buf_put_text(&mark, "PLAN");
    while (has_word(script, buf_text(&mark)))
        buf_put_u8(&mark, '_');
    buf_printf(out, "%s 9<<'%s'\n", apart ? "(. /dev/fd/9)" : ". /dev/fd/9", buf_text(&mark));
    buf_put_span(out, script);
    buf_printf(out, "\n%s", buf_text(&mark));
    buf_free(&mark);
}

static void put_command(struct buf *out, struct span script)
{
    bool apart = needs_subshell(script);

    if (calls_on_history(script)) {
        put_sourced(out, script, apart);
    } else if (apart || (script.len && memchr(script.data, '\n', script.len))) {
        /* Grouped, all of it is read before any runs, so no program takes the rest as its input. */
        buf_put_text(out, apart ? "( " : "{ ");
        buf_put_span(out, script);
        buf_put_text(out, apart ? "\n)" : "\n}");
    } else {
        buf_put_span(out, script);
    }
}

void keystrokes_for(struct span script, bool can_paste, struct buf *keys)
{
    struct buf command = {0};

    put_command(&command, text_trim(script));
    buf_put_text(keys, can_paste ? CLEAR_LINE "\033[200~" : CLEAR_LINE);
    for (size_t i = 0; i < command.len; i++) {
        uint8_t byte = command.data[i];
        if (byte == '\t' && !can_paste)
            buf_put_u8(keys, LITERAL_NEXT);
        if (byte == '\t' || byte == '\n' || !iscntrl(byte))
            buf_put_u8(keys, byte);
    }
    buf_put_text(keys, can_paste ? "\033[201~\r" : "\r");
    buf_free(&command);
}
