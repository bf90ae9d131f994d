/* Git's own syntax is wider than what is understood here. That is safe because every other line
 * becomes a comment, so git is left with only the plain forms, which it reads as we do. */
#include "transfer/git_config.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "transfer/name.h"

#define BLANKS " \t"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_BYTES LETTERS "0123456789-"
#define NAMES_MAX 400

enum value_rule {
    ANY_VALUE,
    ADDRESS,     /* not TRANSPORT::, of which ext:: is a command */
    PATH_INSIDE, /* of the copy */
    NO_COMMAND,  /* not !COMMAND */
};

/* `section` is a pattern, and `keys` has a blank on either side of each; NULL is for all. */
static const struct {
    const char *section, *keys;
    enum value_rule rule;
} harmless[] = {
    {.section = "core",
     .keys = " repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode"
             " symlinks autocrlf safecrlf eol sparsecheckout sparsecheckoutcone untrackedcache"
             " splitindex commitgraph multipackindex compression abbrev quotepath whitespace"
             " commentchar longpaths preloadindex trustctime checkstat "},
    {.section = "core", .keys = " worktree ", .rule = PATH_INSIDE},
    {.section = "extensions",
     .keys = " objectformat compatobjectformat worktreeconfig preciousobjects relativeworktrees "},
    {.section = "extensions", .keys = " partialclone refstorage ", .rule = ADDRESS},
    {.section = "remote.*",
     .keys = " fetch push mirror promisor partialclonefilter tagopt prune prunetags gh-resolved "},
    {.section = "remote.*", .keys = " url pushurl ", .rule = ADDRESS},
    {.section = "remote", .keys = " pushdefault ", .rule = ADDRESS},
    {.section = "branch.*", .keys = " merge rebase description vscode-merge-base "},
    {.section = "branch.*", .keys = " remote pushremote ", .rule = ADDRESS},
    {.section = "branch", .keys = " autosetupmerge autosetuprebase sort "},
    {.section = "submodule*", .keys = " active branch ignore recurse fetchrecursesubmodules "},
    {.section = "submodule.*", .keys = " url ", .rule = ADDRESS},
    {.section = "submodule.*", .keys = " update ", .rule = NO_COMMAND},
    {.section = "user", .keys = " name email signingkey useconfigonly "},
    {.section = "commit", .keys = " gpgsign verbose cleanup "},
    {.section = "tag", .keys = " gpgsign sort "},
    {.section = "pull", .keys = " rebase ff "},
    {.section = "push", .keys = " default autosetupremote followtags "},
    {.section = "fetch", .keys = " prune prunetags recursesubmodules "},
    {.section = "merge", .keys = " ff conflictstyle "},
    {.section = "diff", .keys = " algorithm renames colormoved "},
    {.section = "rebase", .keys = " autosquash autostash updaterefs "},
    {.section = "receive", .keys = " denynonfastforwards denydeletes "},
    {.section = "gc", .keys = " auto autodetach pruneexpire "},
    {.section = "init", .keys = " defaultbranch "},
    {.section = "lfs", .keys = " repositoryformatversion "},
    {.section = "lfs.*", .keys = " access locksverify "},
    {.section = "advice"},
    {.section = "color*"},
    {.section = "feature"},
    {.section = "index"},
    {.section = "rerere"},
    {.section = "status"},
};

static bool follows(enum value_rule rule, const char *value, size_t depth)
{
    const char *after_scheme = value + strspn(value, NAME_BYTES "+.");

    /* Quotes, escapes and comments could hide what the value is. */
    if (rule != ANY_VALUE && strpbrk(value, "\"\\#;\r"))
        return false;
    switch (rule) {
    case ANY_VALUE:
        return true;
    case ADDRESS:
        return strncmp(after_scheme, "::", 2) != 0 && strncmp(value, "ext:", 4) != 0;
    case PATH_INSIDE:
        return name_path_stays_inside(value, depth);
    case NO_COMMAND:
        return *value != '!';
    }
    return false;
}

static void put_lower(struct buf *out, const char *text, size_t len)
{
    for (size_t i = 0; i < len; i++)
        buf_put_u8(out, (uint8_t)tolower((unsigned char)text[i]));
}

static bool is_comment(const char *text)
{
    text += strspn(text, BLANKS);
    return !*text || *text == '#' || *text == ';';
}

/* [name] or [name "subsection"], alone on its line. If it is neither, `section` is left empty. */
static bool read_header(const char *line, struct buf *section)
{
    size_t len = strspn(line + 1, NAME_BYTES);
    const char *at = line + 1 + len, *quote = at + strspn(at, BLANKS);
    size_t inner = quote > at && *quote == '"' ? strcspn(quote + 1, "\"\\") : 0;

    section->len = 0;
    if (inner && quote[1 + inner] == '"')
        at = quote + inner + 2;
    if (!len || *at != ']' || !is_comment(at + 1))
        return false;
    put_lower(section, line + 1, len);
    if (inner)
        buf_printf(section, ".%.*s", (int)inner, quote + 1);
    return true;
}

static bool is_harmless(const char *section, const char *line, size_t depth)
{
    size_t len = strspn(line, NAME_BYTES);
    const char *value = line + len + strspn(line + len, BLANKS);
    struct buf key = {0};
    bool found = false;

    if (!isalpha((unsigned char)*line) || (*value && *value != '='))
        return false;
    value += strspn(value, "=") > 0;
    value += strspn(value, BLANKS);
    buf_put_u8(&key, ' ');
    put_lower(&key, line, len);
    buf_put_u8(&key, ' ');
    for (size_t i = 0; !found && i < COUNT(harmless); i++)
        found = !fnmatch(harmless[i].section, section, 0) &&
                (!harmless[i].keys || strstr(harmless[i].keys, buf_text(&key))) &&
                follows(harmless[i].rule, value, depth);
    buf_free(&key);
    return found;
}

/* Takes a line, with its newline, off `text`. Returns it without the blanks at its ends; or NULL,
 * if it holds a byte that would make git read it otherwise than we do. */
static char *next_line(struct span *text, struct span *whole)
{
    const uint8_t *end = memchr(text->data, '\n', text->len);

    *whole = span_head(*text, end ? (size_t)(end - text->data) + 1 : text->len);
    *text = span_skip(*text, whole->len);
    if (memchr(whole->data, '\0', whole->len) || memchr(whole->data, '\f', whole->len) ||
        memchr(whole->data, '\v', whole->len))
        return NULL;
    struct span trimmed = text_trim(*whole);
    return xstrndup(trimmed.len ? (const char *)trimmed.data : "", trimmed.len);
}

static void put_line(struct buf *out, struct span whole, bool is_kept)
{
    if (!is_kept)
        buf_put_text(out, GIT_OFF_MARK);
    buf_put_span(out, whole);
}

static void add_name(struct buf *names, const char *section, const char *line)
{
    size_t len = line ? strspn(line, NAME_BYTES) : 0;

    if (names->len > NAMES_MAX)
        return;
    buf_put_text(names, names->len ? ", " : "");
    if (len)
        buf_printf(names, "%.80s%s%.*s", section, *section ? "." : "", (int)MIN(len, 80), line);
    else
        buf_printf(names, "%.80s", line ? line : "a line that is not text");
    if (names->len > NAMES_MAX)
        buf_put_text(names, " and any others that are marked there");
}

void git_config_filter(struct span text, size_t depth, struct buf *out, struct buf *names)
{
    struct buf section = {0};
    struct span whole;
    bool goes_on = false; /* the last line ended with a backslash */

    for (text = text_skip_bom(text); text.len;) {
        char *line = next_line(&text, &whole);
        bool is_continuation = goes_on, is_kept = line && is_comment(line);

        goes_on = line && !is_kept && line[strlen(line) - 1] == '\\';
        if (line && !is_kept && !is_continuation)
            is_kept = *line == '[' ? read_header(line, &section)
                                   : !goes_on && is_harmless(buf_text(&section), line, depth);
        goes_on = goes_on && !is_kept;
        if (!is_kept && !is_continuation)
            add_name(names, buf_text(&section), line);
        put_line(out, whole, is_kept);
        free(line);
    }
    buf_free(&section);
}

void git_todo_filter(struct span text, size_t depth UNUSED, struct buf *out, struct buf *names)
{
    for (struct span whole; text.len;) {
        char *line = next_line(&text, &whole);
        bool is_kept = line && *line != 'x' && strncmp(line, "exec", 4) != 0;

        if (!is_kept && !names->len)
            buf_put_text(names, "its exec lines");
        put_line(out, whole, is_kept);
        free(line);
    }
}
