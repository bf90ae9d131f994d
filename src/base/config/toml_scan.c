#include "base/config/toml_scan.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

#define NO_BREAK_SPACE "\u00a0"
#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdefABCDEF"

static void utf16_decode(struct span bytes, bool big_endian, struct buf *out)
{
    iconv_t converter = iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE");
    size_t room = 2 * bytes.len;
    char *from = (char *)bytes.data, *to = (char *)buf_reserve(out, room);

    if ((intptr_t)converter != -1) {
        iconv(converter, &from, &bytes.len, &to, &room);
        iconv_close(converter);
    }
    out->len = (size_t)(to - (char *)out->data);
    /* What could not be read becomes invalid UTF-8, and so is reported with its line. */
    if (bytes.len >= 2)
        buf_put_u8(out, 0xFF);
}

void toml_scan_normalise(struct span bytes, struct buf *out)
{
    struct buf decoded = {0};

    if (bytes.len >= 2) {
        bool big_endian = span_starts(bytes, "\xFE\xFF") || (!bytes.data[0] && bytes.data[1]);
        if (big_endian || span_starts(bytes, "\xFF\xFE") || (bytes.data[0] && !bytes.data[1])) {
            utf16_decode(bytes, big_endian, &decoded);
            bytes = buf_span(&decoded);
        }
    }
    for (bytes = text_skip_bom(bytes); bytes.len; bytes = span_skip(bytes, 1)) {
        if (!span_starts(bytes, "\r\n"))
            buf_put_u8(out, bytes.data[0] == '\r' ? '\n' : bytes.data[0]);
    }
    buf_free(&decoded);
}

void toml_scan_check_text(struct toml_scan *scan)
{
    struct span rest = scan->left;

    while (rest.len && !scan->failed) {
        bool is_replacement = span_starts(rest, "\xEF\xBF\xBD");
        uint32_t c = utf8_next(&rest);
        if (c == '\n')
            scan->line++;
        else if (c == UTF8_REPLACEMENT && !is_replacement)
            toml_scan_fail(scan, "this is not UTF-8 text; save the file as UTF-8");
        else if ((c < ' ' && c != '\t') || c == 0x7F)
            toml_scan_fail(scan, "a control character; remove it, or write \\u%04X in quotes", c);
    }
    scan->line = 1;
}

void toml_scan_fail(struct toml_scan *scan, const char *format, ...)
{
    if (scan->failed)
        return;
    char *cause = FORMAT_ARGUMENTS(format);
    why_write(scan->why, "%s:%d: %s", scan->name, scan->line, cause);
    free(cause);
    scan->failed = true;
    scan->left = SPAN_EMPTY;
}

/* 0 at the end; the text itself has none. */
static uint8_t peek(const struct toml_scan *scan)
{
    return scan->left.len ? scan->left.data[0] : 0;
}

static uint8_t advance(struct toml_scan *scan)
{
    uint8_t c = peek(scan);

    scan->line += c == '\n';
    scan->left = span_skip(scan->left, 1);
    return c;
}

bool toml_scan_take(struct toml_scan *scan, const char *word)
{
    if (!span_starts(scan->left, word))
        return false;
    while (*word++)
        advance(scan);
    return true;
}

/* Text copied from a web page has no-break spaces. */
void toml_scan_blanks(struct toml_scan *scan)
{
    while (toml_scan_take(scan, " ") || toml_scan_take(scan, "\t") ||
           toml_scan_take(scan, NO_BREAK_SPACE))
        continue;
}

void toml_scan_comment(struct toml_scan *scan)
{
    toml_scan_blanks(scan);
    if (peek(scan) == '#') {
        while (peek(scan) && peek(scan) != '\n')
            advance(scan);
    }
}

void toml_scan_gap(struct toml_scan *scan)
{
    do
        toml_scan_comment(scan);
    while (toml_scan_take(scan, "\n"));
}

static void scan_codepoint(struct toml_scan *scan, size_t digits, struct buf *out)
{
    char hex[9] = {0};

    for (size_t i = 0; i < digits && isxdigit(peek(scan)); i++)
        hex[i] = (char)advance(scan);
    unsigned long c = strtoul(hex, NULL, 16);
    if (strlen(hex) < digits)
        toml_scan_fail(scan,
                       "the escape needs %zu hexadecimal digits; for a plain backslash write "
                       "\\\\, or use 'single quotes'",
                       digits);
    else if (c == 0 || c > 0x10FFFF || (c >= 0xD800 && c <= 0xDFFF))
        toml_scan_fail(scan, "%s is not a character that text can hold", hex);
    else
        utf8_put(out, (uint32_t)c);
}

static void scan_escape(struct toml_scan *scan, bool many_lines, struct buf *out)
{
    static const char letters[] = "btnfr\"\\", meanings[] = "\b\t\n\f\r\"\\";
    const char *letter = peek(scan) ? strchr(letters, peek(scan)) : NULL;

    if (letter) {
        advance(scan);
        buf_put_u8(out, (uint8_t)meanings[letter - letters]);
    } else if (toml_scan_take(scan, "u")) {
        scan_codepoint(scan, 4, out);
    } else if (toml_scan_take(scan, "U")) {
        scan_codepoint(scan, 8, out);
    } else {
        toml_scan_blanks(scan);
        if (!many_lines || peek(scan) != '\n')
            toml_scan_fail(scan, "unknown escape; for a plain backslash write \\\\, or use "
                                 "'single quotes'");
        while (isspace(peek(scan)))
            advance(scan);
    }
}

static char *scan_string(struct toml_scan *scan, bool allow_many_lines)
{
    const char *triple = peek(scan) == '"' ? "\"\"\"" : "'''";
    const char *single = triple + 2;
    int first_line = scan->line;
    bool many_lines = allow_many_lines && toml_scan_take(scan, triple);
    const char *closer = many_lines ? triple : single;
    struct buf text = {0};

    toml_scan_take(scan, many_lines ? "\n" : single);
    while (!scan->failed && !toml_scan_take(scan, closer)) {
        uint8_t c = advance(scan);
        if (!c || (c == '\n' && !many_lines)) {
            scan->line = first_line;
            toml_scan_fail(scan, "the text that starts here is not closed; end it with %s", closer);
        } else if (c == '\\' && *single == '"') {
            scan_escape(scan, many_lines, &text);
        } else {
            buf_put_u8(&text, c);
        }
    }
    /* Up to two quotes next to the closing three belong to the text. */
    for (int i = 0; many_lines && i < 2 && toml_scan_take(scan, single); i++)
        buf_put_text(&text, single);
    return buf_take_text(&text);
}

static bool at_quote(const struct toml_scan *scan)
{
    return peek(scan) == '"' || peek(scan) == '\'';
}

char *toml_scan_key(struct toml_scan *scan)
{
    struct buf key = {0};

    if (at_quote(scan))
        return scan_string(scan, false);
    while (peek(scan) < 0x80 && (isalnum(peek(scan)) || peek(scan) == '_' || peek(scan) == '-'))
        buf_put_u8(&key, advance(scan));
    if (!key.len)
        toml_scan_fail(scan, "expected a name of letters, digits, - and _, or one in quotes");
    return buf_take_text(&key);
}

/* Copies a run of digits without the underscores between them. False if there is none. */
static bool take_digits(const char **at, const char *digits, struct buf *out)
{
    for (;; ++*at) {
        size_t len = strspn(*at, digits);
        if (!len)
            return false;
        buf_put(out, *at, len);
        *at += len;
        if (**at != '_')
            return true;
    }
}

static void take_one_of(const char **at, const char *set, struct buf *out)
{
    if (**at && strchr(set, **at))
        buf_put_u8(out, (uint8_t) * (*at)++);
}

/* Rewrites a number the way C reads it, and gives its base: 0 for a float, -1 for no number. */
static int spell_number(const char *at, struct buf *out)
{
    static const struct {
        const char *prefix, *digits;
        int base;
    } bases[] = {{"0x", HEX_DIGITS, 16}, {"0o", "01234567", 8}, {"0b", "01", 2}};
    int base = 10;

    for (size_t i = 0; i < COUNT(bases); i++) {
        if (strncmp(at, bases[i].prefix, 2) == 0) {
            at += 2;
            return take_digits(&at, bases[i].digits, out) && !*at ? bases[i].base : -1;
        }
    }
    take_one_of(&at, "+-", out);
    if (strcmp(at, "inf") == 0 || strcmp(at, "nan") == 0) {
        buf_put_text(out, at);
        return 0;
    }
    if ((at[0] == '0' && (isdigit((uint8_t)at[1]) || at[1] == '_')) ||
        !take_digits(&at, DIGITS, out))
        return -1;

    /* The point becomes a power of ten, since strtod would want the locale's own point. */
    size_t whole_len = out->len;
    long long exponent = 0;
    if (*at == '.') {
        at++;
        base = take_digits(&at, DIGITS, out) ? 0 : -1;
    }
    if (base >= 0 && (*at == 'e' || *at == 'E')) {
        struct buf power = {0};
        at++;
        take_one_of(&at, "+-", &power);
        base = take_digits(&at, DIGITS, &power) ? 0 : -1;
        exponent = strtoll(buf_text(&power), NULL, 10);
        exponent = MAX(exponent, (long long)INT32_MIN);
        buf_free(&power);
    }
    if (base == 0)
        buf_printf(out, "e%lld", exponent - (long long)(out->len - whole_len));
    return *at ? -1 : base;
}

/* The word is never quoted back: it could be a key that someone pasted without quotes. */
static void read_number(struct toml_scan *scan, const char *word, struct toml *value)
{
    struct buf spelt = {0};
    int base = spell_number(word, &spelt);

    errno = 0;
    if (base > 0) {
        value->type = TOML_INTEGER;
        value->integer = strtoll(buf_text(&spelt), NULL, base);
        if (errno == ERANGE)
            toml_scan_fail(scan, "the number is too large");
    } else if (base == 0) {
        value->type = TOML_FLOAT;
        value->real = strtod(buf_text(&spelt), NULL);
    } else if (!*word) {
        toml_scan_fail(scan, "a value is missing; text, a #colour too, goes in \"quotes\"");
    } else if (span_starts(span_text(word), "“") || span_starts(span_text(word), "‘")) {
        toml_scan_fail(scan, "these are curly quotes; use straight \"quotes\"");
    } else {
        toml_scan_fail(scan, "this is not a number, true or false; put text in \"quotes\"");
    }
    buf_free(&spelt);
}

void toml_scan_scalar(struct toml_scan *scan, struct toml *value)
{
    struct buf word = {0};

    if (at_quote(scan)) {
        value->type = TOML_TEXT;
        value->text = scan_string(scan, true);
        return;
    }
    while (peek(scan) && !strchr(" \t\n#,]}", peek(scan)) &&
           !span_starts(scan->left, NO_BREAK_SPACE))
        buf_put_u8(&word, advance(scan));
    value->type = TOML_BOOL;
    value->on = toml_same_word(buf_text(&word), "true");
    if (!value->on && !toml_same_word(buf_text(&word), "false"))
        read_number(scan, buf_text(&word), value);
    buf_free(&word);
}
