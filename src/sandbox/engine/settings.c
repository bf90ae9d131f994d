#include "sandbox/engine/settings.h"

#include <fnmatch.h>
#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

const struct config_section sandbox_config = {
    "sandbox",
    (const struct config_key[]){
        {"podman_image", CONFIG_TEXT, .help = "the image for /sbx podman"},
        {"docker_image", CONFIG_TEXT, .help = "the image for /sbx docker"},
        {"multipass_image", CONFIG_TEXT, .help = "the image for /sbx multipass"},
        {"memory_mb", CONFIG_NUMBER, .fallback.number = 4096, .min = 128, .max = 1 << 22,
         .help = "memory for a container or virtual machine, and for each of bwrap's folders"},
        {"processes", CONFIG_NUMBER, .fallback.number = 2048, .min = 32, .max = 1 << 22,
         .help = "the most processes and threads in a container"},
        {"capabilities", CONFIG_TEXT, .fallback.text = "",
         .help = "more capabilities for a container, such as SYS_PTRACE; -NAME drops one"},
        {"cpus", CONFIG_NUMBER, .fallback.number = 2, .min = 1, .max = 1024,
         .help = "processors of a virtual machine"},
        {"disk_gb", CONFIG_NUMBER, .fallback.number = 20, .min = 4, .max = 1 << 16,
         .help = "disk of a virtual machine"},
        {"network", CONFIG_BOOL, .fallback.on = true, .help = "false makes every sandbox offline"},
        {"bwrap_network", CONFIG_BOOL,
         .help = "let bwrap share this machine's network, its loopback included"},
        {"provision", CONFIG_TEXT, .help = "a script to run in place of the built-in one, or none"},
        {"goose", CONFIG_BOOL, .fallback.on = true,
         .help = "put Goose in the sandbox: this machine's copy, or else a download"},
        {"shell", CONFIG_TEXT, .fallback.text = "bash", .help = "the shared shell, if it is there"},
        {"hide_env", CONFIG_TEXT, .fallback.text = "",
         .help = "more variables to keep from a sandbox, as patterns with spaces between"},
        {0},
    }};

const char *settings_image(const struct config *config, const struct engine *engine)
{
    char key[64];

    snprintf(key, sizeof key, "%s_image", engine->name);
    const char *image = config_text(config, &sandbox_config, key);
    return image ? image : engine->default_image;
}

static bool matches_any(const char *patterns, const char *name)
{
    bool matched = false;

    for (char *pattern; !matched && (pattern = text_next_word(&patterns)); free(pattern))
        matched = fnmatch(pattern, name, 0) == 0;
    return matched;
}

void environment_without_secrets(const struct config *config, struct words *out)
{
    static const char secrets[] = "HACKHOUSE_* CMD_CHAT_PASSWORD *API_KEY* ANTHROPIC_AUTH_TOKEN";
    /* These describe the owner's terminal, which is not the sandbox's. */
    static const char terminal[] = "TMUX TMUX_PANE STY COLUMNS LINES TERM_PROGRAM* TERMINFO "
                                   "VTE_VERSION KITTY_* LC_ALL LC_CTYPE";

    for (char **entry = environ; *entry; entry++) {
        char *name = xstrndup(*entry, strcspn(*entry, "="));

        if (!matches_any(secrets, name) && !matches_any(terminal, name) &&
            !matches_any(config_text(config, &sandbox_config, "hide_env"), name))
            words_add(out, *entry);
        free(name);
    }
}

bool locale_is_utf8(const char *name)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, name, NULL);
    bool is_utf8 = locale && strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;

    if (locale)
        freelocale(locale);
    return is_utf8;
}

const char *environment_locale(void)
{
    const char *name = getenv("LANG");

    return name && *name && locale_is_utf8(name) ? name : "C.UTF-8";
}
