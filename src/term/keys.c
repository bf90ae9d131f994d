/* The decoder. What each sequence means is in key_codes.c. */
#include "term/keys.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "term/key_codes.h"
#include "term/scan.h"

#define ESC 0x1B
#define CSI "\033["
#define PASTE_START "\033[200~"
#define PASTE_END "\033[201~"
#define PASTE_END_LEN (sizeof PASTE_END - 1)
/* Anything longer is no sequence, and is taken as keys. */
#define CSI_MAX 64
#define STRING_MAX 4096

struct keys {
    struct buf bytes;
    size_t taken;
    size_t expired;  /* nothing more will come to finish what starts before here */
    size_t searched; /* of a paste, for its end */
    size_t cut;      /* bytes of ESC [ that were last given up on */
    bool pasting;
};

/* The readers below return the bytes that an event took, or one of these. */
enum {
    UNFINISHED = -1,
    NO_MATCH = 0,
};

struct keys *keys_new(void)
{
    return xcalloc(1, sizeof(struct keys));
}

void keys_free(struct keys *keys)
{
    if (keys)
        buf_free_wiped(&keys->bytes);
    free(keys);
}

static bool is_rest_of_report(size_t cut, struct span bytes);

void keys_feed(struct keys *keys, struct span bytes)
{
    if (keys->taken)
        buf_consume(&keys->bytes, keys->taken);
    keys->expired -= MIN(keys->expired, keys->taken);
    keys->taken = 0;
    if (keys->cut && !keys->bytes.len && is_rest_of_report(keys->cut, bytes))
        buf_put(&keys->bytes, CSI, keys->cut);
    keys->cut = 0;
    buf_put_span(&keys->bytes, bytes);
}

int keys_wait(const struct keys *keys)
{
    struct span left = span_skip(buf_span(&keys->bytes), keys->taken);
    size_t escapes = 0;

    if (keys->pasting)
        return KEYS_PASTE_WAIT;
    if (!left.len)
        return -1;
    while (escapes < left.len && left.data[escapes] == ESC)
        escapes++;
    if (escapes == left.len)
        return KEYS_ESCAPE_WAIT;
    return escapes && escapes + 1 == left.len ? KEYS_SEQUENCE_WAIT : KEYS_REST_WAIT;
}

void keys_expire(struct keys *keys)
{
    struct span left = span_skip(buf_span(&keys->bytes), keys->taken);

    keys->cut = span_equal(left, span_head(span_text(CSI), left.len)) ? left.len : 0;
    keys->expired = keys->bytes.len;
    if (keys->taken == keys->bytes.len)
        keys->pasting = false;
}

static int read_char(struct span in, bool expired, struct key *out)
{
    int length = scan_char_length(in.data[0]);
    int len = 1;

    while (len < length && (size_t)len < in.len && scan_continues(in.data[0], len, in.data[len]))
        len++;
    if (len < length && (size_t)len == in.len && !expired)
        return UNFINISHED;
    *out = key_from_char(len == length ? utf8_next(&in) : UTF8_REPLACEMENT);
    return len;
}

static int report(struct span in, size_t len, struct input *out)
{
    *out = (struct input){.kind = INPUT_REPORT, .text = span_head(in, len)};
    return (int)len;
}

static void read_mouse(int code, int col, int row, bool released, struct input *out)
{
    struct mouse *mouse = &out->mouse;

    out->kind = INPUT_MOUSE;
    mouse->button = (enum mouse_button)(code & MOUSE_BUTTON_BITS);
    mouse->mods = (unsigned)code >> MOUSE_MODS_SHIFT & (MOD_SHIFT | MOD_ALT | MOD_CTRL);
    mouse->col = MAX(col - 1, 0);
    mouse->row = MAX(row - 1, 0);
    if (code & MOUSE_MOTION_BIT)
        mouse->action = MOUSE_MOVE;
    else if (released || mouse->button == MOUSE_NO_BUTTON)
        mouse->action = MOUSE_RELEASE;
}

/* The old encoding: three bytes, of which 0 stands for a place too far to tell. */
static int read_byte_mouse(struct span in, struct input *out)
{
    if (in.len < 6)
        return UNFINISHED;
    read_mouse((uint8_t)(in.data[3] - ' '), in.data[4] ? in.data[4] - ' ' : 224,
               in.data[5] ? in.data[5] - ' ' : 224, false, out);
    return 6;
}

/* Reads up to the final byte, and returns the length with it. */
static int read_params(struct span in, struct key_sequence *sequence)
{
    size_t part = 0;

    sequence->intro = in.data[1];
    for (size_t at = 2; at < CSI_MAX; at++) {
        if (at == in.len)
            return UNFINISHED;

        uint8_t byte = in.data[at];
        /* rxvt ends shifted keys with $, which is otherwise an intermediate byte. */
        bool ends_rxvt = byte == '$' && !sequence->marker && sequence->count == 1;
        if ((byte >= '@' && byte <= '~') || ends_rxvt) {
            sequence->final = byte;
            return (int)at + 1;
        }
        if (byte < ' ' || byte > '~')
            return NO_MATCH;
        if (byte < '0' || byte > ';') {
            sequence->marker = byte;
            continue;
        }
        sequence->count = MAX(sequence->count, 1) + (byte == ';');
        part = byte == ';' ? 0 : part + (byte == ':');
        if (byte <= '9' && part < COUNT(*sequence->params) &&
            sequence->count <= (int)COUNT(sequence->params)) {
            int *param = &sequence->params[sequence->count - 1][part];
            *param = MIN(*param * 10 + (byte - '0'), KEY_UP);
        }
    }
    return NO_MATCH;
}

static int read_sequence(struct span in, struct input *out)
{
    struct key_sequence sequence = {0};
    int len = read_params(in, &sequence);

    if (len <= 0)
        return len;

    const int params[] = {sequence.params[0][0], sequence.params[1][0], sequence.params[2][0]};
    uint8_t final = sequence.final;
    bool csi = sequence.intro == '[';
    if (csi && len == 3 && final == 'M')
        return read_byte_mouse(in, out);
    if (csi && len == 3 && final == '[') { /* the Linux console's F1 to F5 */
        if (in.len == 3)
            return UNFINISHED;
        out->key.code = KEY_F1 + in.data[3] - 'A';
        return in.data[3] >= 'A' && in.data[3] <= 'E' ? 4 : NO_MATCH;
    }
    if (csi && len == 3 && (final == 'I' || final == 'O'))
        *out = (struct input){.kind = INPUT_FOCUS, .focused = final == 'I'};
    else if (csi && sequence.count == 3 && sequence.marker == '<' && (final | ' ') == 'm')
        read_mouse(params[0], params[1], params[2], final == 'm', out);
    else if (csi && sequence.count == 3 && !sequence.marker && final == 'M')
        read_mouse(MAX(params[0] - ' ', 0), params[1], params[2], false, out);
    else if (!key_from_sequence(&sequence, out))
        /* With no parameter, it is more likely Alt and a key typed quickly after it. */
        return csi && len > 3 ? report(in, (size_t)len, out) : NO_MATCH;
    return len;
}

/* Esc cannot be held back for long, so a mouse report, an answer or a paste that was cut just after
 * it is known by its rest, which nobody types in one read. */
static bool is_rest_of_report(size_t cut, struct span bytes)
{
    struct key_sequence sequence = {0};
    struct buf whole = {0};

    buf_put(&whole, CSI, cut);
    buf_put_span(&whole, span_head(bytes, CSI_MAX));

    struct span in = buf_span(&whole);
    bool is_report =
        span_starts(in, PASTE_START) || ((span_starts(in, CSI "<") || span_starts(in, CSI "?")) &&
                                         read_params(in, &sequence) > 0 && sequence.count > 1);
    buf_free_wiped(&whole);
    return is_report;
}

/* An OSC or DCS answer. They start with a digit or a mark, unlike most typing after Alt-]. */
static int read_string(struct span in, struct input *out)
{
    if (in.len > 2 && (!in.data[2] || !strchr("0123456789>!", in.data[2])))
        return NO_MATCH;
    for (size_t at = 3; at < MIN(in.len, STRING_MAX); at++) {
        if (in.data[at] == '\a' || (in.data[at - 1] == ESC && in.data[at] == '\\'))
            return report(in, at + 1, out);
        if (in.data[at - 1] == ESC || (in.data[at] < ' ' && in.data[at] != ESC))
            return NO_MATCH;
    }
    return in.len < STRING_MAX ? UNFINISHED : NO_MATCH;
}

/* `in` starts with ESC. */
static int read_escaped(struct span in, bool expired, struct input *out)
{
    int len = NO_MATCH;

    if (in.len == 1)
        len = UNFINISHED;
    else if (in.data[1] == '[' || in.data[1] == 'O')
        len = read_sequence(in, out);
    else if (in.data[1] == ']' || in.data[1] == 'P')
        len = read_string(in, out);
    if (len <= 0)
        *out = (struct input){0};
    if (len != UNFINISHED || !expired)
        return len;
    /* No key starts so. */
    return span_starts(in, CSI "<") || span_starts(in, CSI "?") ? report(in, in.len, out)
                                                                : NO_MATCH;
}

static int read_event(struct span in, bool expired, struct input *out)
{
    if (in.data[0] != ESC)
        return read_char(in, expired, &out->key);

    int len = read_escaped(in, expired, out);
    if (len != NO_MATCH)
        return len;

    /* ESC before a key adds Alt; before anything else it is the Esc key. */
    struct span rest = span_skip(in, 1);
    if (rest.len)
        len = rest.data[0] == ESC ? read_escaped(rest, expired, out)
                                  : read_char(rest, expired, &out->key);
    if (len == UNFINISHED)
        return len;
    if (len == NO_MATCH || out->kind != INPUT_KEY) {
        *out = (struct input){.key.code = KEY_ESCAPE};
        return 1;
    }
    out->key.mods |= MOD_ALT;
    return len + 1;
}

static bool read_paste(struct keys *keys, struct span in, bool expired, struct input *out)
{
    struct span fresh = span_skip(in, keys->searched);
    const uint8_t *end = fresh.len ? memmem(fresh.data, fresh.len, PASTE_END, PASTE_END_LEN) : NULL;
    size_t len = end ? (size_t)(end - in.data) : in.len;

    keys->searched = end ? len : len - MIN(len, PASTE_END_LEN - 1);
    out->continues = keys->searched > KEYS_PASTE_MAX;
    if (!end && !expired && !out->continues)
        return false;

    out->kind = INPUT_PASTE;
    out->text = out->continues ? utf8_prefix(in, KEYS_PASTE_MAX) : span_head(in, len);
    keys->taken += out->text.len + (end && !out->continues ? PASTE_END_LEN : 0);
    keys->pasting = out->continues;
    keys->searched = 0;
    return true;
}

bool keys_next(struct keys *keys, struct input *out)
{
    for (;;) {
        struct span in = span_skip(buf_span(&keys->bytes), keys->taken);
        bool expired = keys->taken < keys->expired;

        *out = (struct input){0};
        if (!in.len)
            return false;
        if (expired)
            in = span_head(in, keys->expired - keys->taken);
        if (keys->pasting)
            return read_paste(keys, in, expired, out);

        int len = read_event(in, expired, out);
        if (len == UNFINISHED)
            return false;
        keys->taken += (size_t)len;
        if (out->kind != INPUT_REPORT || !span_equal(out->text, span_text(PASTE_START)))
            return true;
        keys->pasting = true;
        keys->searched = 0;
    }
}
