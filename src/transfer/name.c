#include "transfer/name.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "net/url.h"

#define EXTENSION_MAX 16

/* Where ".txt" or ".tar.gz" starts, or the length if there is no such ending. */
static size_t find_extension(const char *name)
{
    const char *dot = strrchr(name, '.');

    if (!dot || dot == name || strlen(dot) > EXTENSION_MAX)
        return strlen(name);
    if (dot - name > 4 && strncmp(dot - 4, ".tar", 4) == 0)
        dot -= 4;
    return (size_t)(dot - name);
}

/* Puts `insert` at `at`, and shortens what precedes it until the whole fits. */
static char *fit(const char *name, size_t at, const char *insert)
{
    size_t room = FILE_NAME_MAX - strlen(insert) - strlen(name + at);

    return xasprintf("%.*s%s%s", (int)utf8_prefix(span_of(name, at), room).len, name, insert,
                     name + at);
}

char *name_make_safe(const char *raw)
{
    size_t end = strlen(raw), start;

    while (end && raw[end - 1] == '/')
        end--;
    for (start = end; start && raw[start - 1] != '/';)
        start--;
    char *clean = text_clean_line(span_of(raw + start, end - start));
    bool is_no_name = !*clean || !strcmp(clean, ".") || !strcmp(clean, "..");
    char *name = is_no_name ? xstrdup("unnamed") : fit(clean, find_extension(clean), "");

    free(clean);
    return name;
}

char *name_with_number(const char *name, unsigned number, bool is_folder)
{
    char *mark = xasprintf(" (%u)", number);
    char *numbered = fit(name, is_folder ? strlen(name) : find_extension(name), mark);

    free(mark);
    return numbered;
}

static bool stays_inside(const char *target, size_t depth, bool must_descend)
{
    bool has_descended = false;

    if (*target == '/')
        return false;
    for (size_t len; *target; target += len + strspn(target + len, "/")) {
        len = strcspn(target, "/");
        if (len == 2 && strncmp(target, "..", 2) == 0) {
            /* After a name, which may be a link, ".." could lead anywhere. */
            if (has_descended || !depth--)
                return false;
        } else if (len != 1 || *target != '.') {
            has_descended = true;
        }
    }
    return has_descended || !must_descend;
}

bool name_link_stays_inside(const char *target, size_t depth)
{
    return stays_inside(target, depth, true);
}

bool name_path_stays_inside(const char *path, size_t depth)
{
    return stays_inside(path, depth, false);
}

static void put_unquoted(struct span text, struct buf *out)
{
    uint8_t quote = 0;

    for (size_t i = 0; i < text.len; i++) {
        uint8_t c = text.data[i], next = i + 1 < text.len ? text.data[i + 1] : 0;
        if (c == '\\' && next && (!quote || (quote == '"' && strchr("\"\\$`", next))))
            buf_put_u8(out, text.data[++i]);
        else if (c == quote)
            quote = 0;
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else
            buf_put_u8(out, c);
    }
    /* A quote that is never closed was an apostrophe. */
    if (quote) {
        out->len = 0;
        buf_put_span(out, text);
    }
}

char *name_unquote(const char *typed)
{
    struct buf path = {0};

    put_unquoted(text_trim(span_text(typed)), &path);
    char *text = buf_take_text(&path);
    const char *slash = strncmp(text, "file://", 7) == 0 ? strchr(text + 7, '/') : NULL;
    if (!slash)
        return text;
    url_unescape(span_text(slash), &path);
    free(text);
    return buf_take_text(&path);
}

size_t name_find_last_word(const char *typed)
{
    size_t first = strspn(typed, " "), last = 0;
    char quote = 0;

    for (size_t i = first; typed[i]; i++) {
        if (typed[i] == '\\' && typed[i + 1] && quote != '\'')
            i++;
        else if (typed[i] == quote)
            quote = 0;
        else if (!quote && strchr("\"'", typed[i]) && strchr(typed + i + 1, typed[i]))
            quote = typed[i];
        else if (!quote && typed[i] == ' ' && typed[i + 1] && typed[i + 1] != ' ')
            last = i + 1;
    }
    return last;
}

char *name_find_typed(const char *typed)
{
    struct span trimmed = text_trim(span_text(typed));
    char *forms[] = {xstrdup(typed), xstrndup((const char *)trimmed.data, trimmed.len),
                     name_unquote(typed)};
    char *path = NULL;
    struct stat info;

    for (size_t i = 0; i < COUNT(forms); i++) {
        if (!path || lstat(path, &info) != 0) {
            free(path);
            path = file_expand_home(forms[i]);
        }
        free(forms[i]);
    }
    return path;
}
