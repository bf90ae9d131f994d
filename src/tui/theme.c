#include "tui/theme.h"

#include <dirent.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/config/toml.h"
#include "base/file.h"
#include "base/text.h"

#define EXTENSION ".toml"

enum role {
    BACKGROUND,
    TEXT,
    MUTED,
    BORDER,
    ACCENT,
    GOOD,
    WARNING,
    ERROR,
    CODE,
    BAR,
    BAR_TEXT,
    NAMES,
    ROLES
};

/* In the order of the roles. */
static const struct config_section theme_file = {
    "", (const struct config_key[]){
            {"background"},
            {"text"},
            {"muted"},
            {"border"},
            {"accent"},
            {"good"},
            {"warning"},
            {"error"},
            {"code"},
            {"bar"},
            {"bar_text"},
            {"names"},
            {"base", .fallback.text = "default"},
            /* hack-house's, so that its files load. */
            {"bg"},
            {"dim"},
            {"other"},
            {"name"},
            {"title"},
            {"me"},
            {"system"},
            {"input"},
            {"roster_me"},
            {"sigil"},
            {"roster_width", CONFIG_NUMBER, .max = UINT16_MAX},
            {0},
        }};

static const char *const classic_keys[ROLES] = {
    [BACKGROUND] = "bg", [MUTED] = "dim", [NAMES] = "other"};

struct built_in {
    const char *name;
    const char *colors[ROLES];
};

static const struct built_in built_ins[] = {
    {"default",
     {"default", "default", "244", "242", "cyan", "green", "172", "red", "cyan", "237", "253",
      "cyan green magenta 33 172 168"}},
    {"dark",
     {"#161a22", "#d5dae5", "#838ca1", "#394153", "#6cb2f7", "#8ccf7e", "#e8bf6a", "#f27d86",
      "#8fd6cd", "#272e3c", "#d5dae5", "#6cb2f7 #8ccf7e #cf9cf2 #f0a070 #67cfd6 #f291bb"}},
    {"light",
     {"#fbfaf6", "#24272e", "#686d78", "#c4c4bd", "#0a5cb8", "#1c7030", "#8f5a00", "#bd1f2d",
      "#0b6670", "#e4e3dc", "#24272e", "#0a5cb8 #1c7030 #7d37b0 #a8490b #0b6670 #ad1f6b"}},
    {"high-contrast",
     {"#000000", "#ffffff", "#dadada", "#ffffff", "#ffff00", "#5fff5f", "#ffd700", "#ff8787",
      "#5fffff", "#ffffff", "#000000", "#ffff00 #5fffff #5fff5f #ffafff"}},
    {"high-contrast-light",
     {"#ffffff", "#000000", "#303030", "#000000", "#0000af", "#005f00", "#5f3700", "#af0000",
      "#00005f", "#000000", "#ffffff", "#0000af #005f00 #870087 #870000"}},
    {"ember",
     {"#1f1815", "#ecdccb", "#9c8877", "#4d3d33", "#f59a4a", "#b3c46a", "#f2c94c", "#f7705f",
      "#e6bd8f", "#372a23", "#ecdccb", "#f59a4a #b3c46a #e895a8 #8fbfb2 #f2c94c #c7a3e0"}},
    {"forest",
     {"#131c18", "#d3e0d2", "#7f9684", "#33473b", "#7fd19b", "#a6d96f", "#e0c070", "#ec8378",
      "#a9d3c7", "#22322a", "#d3e0d2", "#7fd19b #e0c070 #84bfe0 #d9a1c4 #c2d97a #e8a27c"}},
    {"neon",
     {"#120c22", "#e9e2ff", "#9184bd", "#42346e", "#ff66c7", "#52f0a8", "#ffd85e", "#ff6b81",
      "#5fe3ff", "#281c4a", "#e9e2ff", "#ff66c7 #5fe3ff #52f0a8 #ffd85e #b893ff #ff9e66"}},
    {"mono",
     {"default", "default", "default", "default", "default", "default", "default", "default",
      "default", "default", "default", "default"}},
};

static bool parse_color(const char *word, uint32_t *out)
{
    static const char *const names[] = {"black", "red",     "green", "yellow",
                                        "blue",  "magenta", "cyan",  "white"};
    static const char *const synonyms[][2] = {
        {"gray", "7"}, {"grey", "7"}, {"darkgray", "8"}, {"darkgrey", "8"}, {"reset", "default"}};
    size_t bright = !strncasecmp(word, "bright", 6) ? 6 : !strncasecmp(word, "light", 5) ? 5 : 0;
    uint64_t index;

    bright += bright && (word[bright] == '-' || word[bright] == '_');
    for (size_t i = 0; i < COUNT(synonyms); i++) {
        if (strcasecmp(word, synonyms[i][0]) == 0)
            word = synonyms[i][1];
    }
    for (size_t i = 0; i < COUNT(names); i++) {
        if (strcasecmp(word + bright, names[i]) == 0) {
            *out = COLOR_INDEX(i + (bright ? 8 : 0));
            return true;
        }
    }
    size_t digits = word[0] == '#' ? strspn(word + 1, "0123456789abcdefABCDEF") : 0;
    uint32_t hex = digits ? (uint32_t)strtoul(word + 1, NULL, 16) : 0;
    if (digits == 6 && !word[7])
        *out = COLOR_RGB(hex);
    else if (digits == 3 && !word[4])
        *out = COLOR_RGB(0x11 * ((hex & 0xF00) << 8 | (hex & 0xF0) << 4 | (hex & 0xF)));
    else if (text_to_number(word, 0, 255, &index))
        *out = COLOR_INDEX(index);
    else if (strcasecmp(word, "default") == 0)
        *out = COLOR_DEFAULT;
    else
        return false;
    return true;
}

/* How many there were; 0 if one is wrong, or there are too many. */
static size_t parse_colors(const char *text, uint32_t *out, size_t max)
{
    static const char *const between = " \t\n,\u00a0";
    size_t count = 0;

    for (; *(text += strspn(text, between)); text += strcspn(text, between), count++) {
        char *word = xstrndup(text, strcspn(text, between));
        bool good = count < max && parse_color(word, &out[count]);
        free(word);
        if (!good)
            return 0;
    }
    return count;
}

/* `file` may be NULL. */
static enum err build(const struct built_in *base, const struct config *file, struct theme *out,
                      struct why *why)
{
    struct theme theme = {0};
    uint32_t colors[NAMES];

    for (enum role role = 0; role < ROLES; role++) {
        const char *key = theme_file.keys[role].name;
        if (classic_keys[role] && !config_text(file, &theme_file, key))
            key = classic_keys[role];
        const char *own = config_text(file, &theme_file, key);
        const char *text = own ? own : base->colors[role];
        if (role == NAMES)
            theme.name_count = parse_colors(text, theme.names, THEME_NAME_COLORS_MAX);
        if (role == NAMES ? theme.name_count : parse_colors(text, &colors[role], 1))
            continue;
        config_complain(file, &theme_file, key, why,
                        "'%s' is not %s; write \"#rrggbb\", \"0\" to \"255\", a name such as "
                        "\"bright-red\", or \"default\"",
                        text, role == NAMES ? "1 to 12 colours with spaces between" : "a colour");
        return ERR_MALFORMED;
    }

    struct style *styles[] = {
        [TEXT] = &theme.text,     [MUTED] = &theme.muted, [BORDER] = &theme.border,
        [ACCENT] = &theme.accent, [GOOD] = &theme.good,   [WARNING] = &theme.warning,
        [ERROR] = &theme.error,   [CODE] = &theme.code,
    };
    for (enum role role = TEXT; role <= CODE; role++)
        *styles[role] = (struct style){colors[role], colors[BACKGROUND]};
    theme.bar = (struct style){colors[BAR_TEXT], colors[BAR], colors[BAR] ? 0 : ATTR_REVERSE};
    *out = theme;
    return ERR_OK;
}

static const struct built_in *find_built_in(const char *name)
{
    for (size_t i = 0; i < COUNT(built_ins); i++) {
        if (toml_same_word(name, built_ins[i].name))
            return &built_ins[i];
    }
    return NULL;
}

static enum err load_file(const char *path, struct theme *out, struct why *why)
{
    struct toml *table = NULL;
    struct config *file = NULL;
    enum err err = toml_load(path, &table, why);

    if (err || (err = config_from_table(path, table, &theme_file, &file, why)))
        goto out;
    const char *name = config_text(file, &theme_file, "base");
    const struct built_in *base = find_built_in(name);
    err = base ? build(base, file, out, why)
               : config_complain(file, &theme_file, "base", why,
                                 "'%s' is not a built-in theme, such as dark or light", name);
out:
    config_free(file);
    toml_free(table);
    return err;
}

static bool has_extension(const char *name)
{
    const char *dot = strrchr(name, '.');

    return dot && dot > name && strcasecmp(dot, EXTENSION) == 0;
}

static void add_to_list(void *context, const char *name)
{
    struct buf *list = context;

    buf_printf(list, "%s%s", list->len ? ", " : "", name);
}

enum err theme_load(const char *name, struct theme *out, struct why *why)
{
    bool is_path = strchr(name, '/') || has_extension(name);
    char *folder = file_config_path("themes");
    char *path = is_path ? file_expand_home(name) : xasprintf("%s/%s" EXTENSION, folder, name);
    struct buf known = {0};
    enum err err;

    if (is_path || access(path, F_OK) == 0) {
        err = load_file(path, out, why);
    } else if (find_built_in(name)) {
        err = build(find_built_in(name), NULL, out, why);
    } else {
        theme_list(add_to_list, &known);
        err = fail_with(why, ERR_USAGE, "there is no theme '%s'; choose from %s", name,
                        buf_text(&known));
    }
    buf_free(&known);
    free(path);
    free(folder);
    return err;
}

void theme_list(void (*each)(void *context, const char *name), void *context)
{
    char *path = file_config_path("themes");
    DIR *folder = opendir(path);

    for (size_t i = 0; i < COUNT(built_ins); i++)
        each(context, built_ins[i].name);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!has_extension(entry->d_name))
            continue;
        char *name = xstrndup(entry->d_name, strlen(entry->d_name) - strlen(EXTENSION));
        if (!find_built_in(name))
            each(context, name);
        free(name);
    }
    if (folder)
        closedir(folder);
    free(path);
}

struct style theme_for_name(const struct theme *theme, const char *name)
{
    uint32_t hash = 0;

    for (; *name; name++)
        hash = hash * 37 + (uint8_t)*name;
    return (struct style){theme->names[hash % theme->name_count], theme->text.bg, ATTR_BOLD};
}
