/* The emulator and the key codec as filters, for tests/term. Input is chunks, each a 32-bit length
 * and its bytes; each chunk gives one line of JSON.
 *
 *   screen COLS ROWS   the screen after the chunk
 *   keys               the names of the chunk's keys, and what a full-screen program is sent
 */
#include <jansson.h>
#include <stdio.h>

#include "base/text.h"
#include "term/keys.h"

static bool read_chunk(struct buf *chunk)
{
    uint8_t head[4];

    chunk->len = 0;
    if (fread(head, sizeof head, 1, stdin) != 1)
        return false;

    size_t len = (size_t)head[0] << 24 | (size_t)head[1] << 16 | (size_t)head[2] << 8 | head[3];
    return fread(buf_extend(chunk, len), 1, len, stdin) == len;
}

static json_t *describe_screen(struct term *term, struct span output)
{
    json_t *rows = json_array();

    term_feed(term, output);
    for (int y = 0; y < term_size(term).rows; y++) {
        json_t *row = json_array();
        for (int x = 0; x < term_size(term).cols; x++) {
            struct cell cell = term_cell(term, y, x);
            json_array_append_new(row, json_pack("[siii]", cell.text, cell.style.fg, cell.style.bg,
                                                 cell.style.attrs));
        }
        json_array_append_new(rows, row);
    }

    struct cursor cursor = term_cursor(term);
    struct term_modes modes = term_modes(term);
    return json_pack("{s:o, s:[ii], s:[iiiii]}", "rows", rows, "cursor", cursor.row, cursor.col,
                     "modes", cursor.visible, modes.alt_screen, modes.app_cursor, modes.app_keypad,
                     modes.mouse != MOUSE_MODE_OFF);
}

static json_t *describe_keys(struct span typed)
{
    struct keys *keys = keys_new();
    json_t *names = json_array();
    struct buf sent = {0};
    char name[KEY_NAME_MAX];

    keys_feed(keys, typed);
    keys_expire(keys);
    for (struct input input; keys_next(keys, &input);) {
        json_array_append_new(names, json_string(key_name(input.key, name)));
        keys_encode(&input, (struct term_modes){.app_cursor = true, .app_keypad = true}, &sent);
    }

    json_t *answer = json_pack("{s:o, s:s}", "names", names, "sent", buf_text(&sent));
    buf_free(&sent);
    keys_free(keys);
    return answer;
}

int main(int argc, char **argv)
{
    struct term *term = NULL;
    struct buf chunk = {0};
    uint64_t cols, rows;

    if (argc == 4 && strcmp(argv[1], "screen") == 0 &&
        text_to_number(argv[2], 1, TERM_COLS_MAX, &cols) &&
        text_to_number(argv[3], 1, TERM_ROWS_MAX, &rows)) {
        term = term_new((int)cols, (int)rows, 0);
    } else if (argc != 2 || strcmp(argv[1], "keys") != 0) {
        fprintf(stderr, "usage: %s screen COLS ROWS | keys\n", argv[0]);
        return 2;
    }
    while (read_chunk(&chunk)) {
        struct span bytes = buf_span(&chunk);
        json_t *answer = term ? describe_screen(term, bytes) : describe_keys(bytes);
        json_dumpf(answer, stdout, JSON_COMPACT);
        putchar('\n');
        json_decref(answer);
    }
    buf_free(&chunk);
    term_free(term);
    return 0;
}
