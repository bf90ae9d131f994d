/* The commands that only a full screen can run. */
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "client/commands.h"
#include "tui/internal.h"

#define KEY_COLUMNS 3
#define KEY_COLS_WIDEST 11

static enum err clear(struct tui *tui, const char *args UNUSED, struct why *why UNUSED)
{
    transcript_clear(&tui->chat);
    transcript_clear(&tui->banner);
    return ERR_OK;
}

static enum err drive(struct tui *tui, const char *args UNUSED, struct why *why UNUSED)
{
    keyboard_focus(tui, FOCUS_SHELL);
    return ERR_OK;
}

static enum err all_shells(struct tui *tui, const char *args UNUSED, struct why *why UNUSED)
{
    glance_open(tui);
    return ERR_OK;
}

static enum err beside(struct tui *tui, const char *name, struct why *why)
{
    const struct shell_entry *shell = custody_shell_named(tui->room, name);

    return tabs_put_beside(tui, shell ? shell->number : SHELL_NONE, why);
}

static enum err search(struct tui *tui, const char *args, struct why *why UNUSED)
{
    keyboard_focus(tui, FOCUS_SEARCH);
    tui_arrange(tui);
    keyboard_take(tui, &(struct input){INPUT_PASTE, .text = text_trim(span_text(args))});
    return ERR_OK;
}

static void put_key(const struct tui *tui, struct buf *out, enum action action, int key_cols,
                    int cols)
{
    struct key_label key = tui_key(tui, action);
    char *text = xasprintf("%-*s  %s", key_cols, key.text, keys_config.keys[action].help);

    buf_printf(out, "%-*s", cols, *key.text ? text : "");
    free(text);
}

static void put_main_keys(const struct tui *tui, struct buf *out)
{
    static const enum action table[][KEY_COLUMNS] = {
        {ACTION_DRIVE, ACTION_NEXT_SHELL, ACTION_CHAT_UP},
        {ACTION_ZOOM, ACTION_PREVIOUS_SHELL, ACTION_SHELL_UP},
        {ACTION_PANIC, ACTION_ALL_SHELLS, ACTION_QUIT},
    };
    static const int key_cols[KEY_COLUMNS] = {3, 6, 8}, cols[KEY_COLUMNS] = {29, 25, 0};

    for (size_t row = 0; row < COUNT(table); row++) {
        buf_put_u8(out, '\n');
        for (size_t i = 0; i < KEY_COLUMNS; i++)
            put_key(tui, out, table[row][i], key_cols[i], cols[i]);
    }
    buf_put_text(out, "\nTab completes, and Alt-Enter starts a line. /help keys lists every key.");
}

static void put_all_keys(const struct tui *tui, struct buf *out)
{
    for (enum action action = 0; action < ACTION_NONE; action++) {
        if (!*tui_key(tui, action).text)
            continue;
        put_key(tui, out, action, KEY_COLS_WIDEST, 0);
        buf_put_u8(out, '\n');
    }
    buf_put_text(out, "\nTo change one, set it under [keys] in config.toml.");
}

/* `topic` is "keys", or empty. */
static enum err help(struct tui *tui, const char *topic, struct why *why)
{
    struct buf keys = {0};
    char *commands = NULL;
    enum err err = *topic ? ERR_OK : command_help("", &commands, why);

    if (err)
        return err;
    sheet_open(tui, commands ? "help" : "keys");
    if (commands) {
        sheet_add(tui, ENTRY_PAGE, commands);
        put_main_keys(tui, &keys);
    } else {
        put_all_keys(tui, &keys);
    }
    sheet_add(tui, ENTRY_PAGE, buf_text(&keys));
    buf_free(&keys);
    free(commands);
    return ERR_OK;
}

static void add_name(void *list, const char *name)
{
    buf_printf(list, " %s", name);
}

static enum err theme(struct tui *tui, const char *args, struct why *why)
{
    char *name = text_clean_line(span_text(args));
    struct buf list = {0};
    enum err err = ERR_OK;

    if (!*name) {
        theme_list(add_name, &list);
        room_notice(tui->room, "the theme is %s; /theme NAME takes one of:%s",
                    tui->preferences.theme_name, buf_text(&list));
    } else if (!(err = preferences_set_theme(&tui->preferences, name, why))) {
        tui_toast(tui, "The theme is %s; to keep it, set theme under [look] in config.toml", name);
    }
    buf_free(&list);
    free(name);
    return err;
}

static bool read_layout_word(char *word, enum arrangement *arrangement, int *share)
{
    uint64_t number;

    for (enum arrangement each = 0; each < ARRANGEMENTS; each++) {
        if (strcasecmp(word, arrangement_names[each]) == 0) {
            *arrangement = each;
            *share = each == ARRANGE_AUTO ? 0 : *share;
            return true;
        }
    }
    word[strcspn(word, "%")] = '\0';
    if (!text_to_number(word, LAYOUT_SHARE_MIN, LAYOUT_SHARE_MAX, &number))
        return false;
    *share = (int)number;
    return true;
}

/* From auto, the first step is to whichever split is not on the screen already. */
static enum arrangement next_arrangement(const struct tui *tui)
{
    if (tui->preferences.arrangement != ARRANGE_AUTO)
        return tui->preferences.arrangement == ARRANGE_SHELL  ? ARRANGE_AUTO
               : tui->preferences.arrangement == ARRANGE_CHAT ? ARRANGE_SHELL
                                                              : ARRANGE_CHAT;
    return tui->layout.is_side_by_side ? ARRANGE_STACK : ARRANGE_SIDE;
}

static enum err layout(struct tui *tui, const char *args, struct why *why)
{
    enum arrangement arrangement =
        command_is_bare(args) ? next_arrangement(tui) : tui->preferences.arrangement;
    int share = tui->preferences.share;
    bool good = true;

    for (char *word; good && (word = text_next_word(&args)); free(word))
        good = read_layout_word(word, &arrangement, &share);
    if (!good)
        return fail_with(why, ERR_USAGE,
                         "/layout takes auto, stack, side, chat or shell, and the shell's share "
                         "from %d to %d",
                         LAYOUT_SHARE_MIN, LAYOUT_SHARE_MAX);
    tui->preferences.arrangement = arrangement;
    tui->preferences.share = share;
    tui->zoomed = false;
    tui_toast(tui, "Layout: %s. /layout auto, stack, side, chat or shell; /layout 60 resizes",
              arrangement_names[arrangement]);
    return ERR_OK;
}

enum err screen_command(struct tui *tui, const char *name, const char *args, struct why *why)
{
    static const struct {
        const char *name;
        enum err (*run)(struct tui *tui, const char *args, struct why *why);
    } commands[] = {
        {"clear", clear},          {"drive", drive},         {"help", help},
        {"layout", layout},        {"search", search},       {"theme", theme},
        {"shell all", all_shells}, {"shell beside", beside},
    };

    tui_touch(tui, STALE_ALL);
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (strcmp(commands[i].name, name) == 0)
            return commands[i].run(tui, args, why);
    }
    return fail_with(why, ERR_UNSUPPORTED, "the full screen has no /%s", name);
}
