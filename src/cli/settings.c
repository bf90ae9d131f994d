#include "cli/settings.h"

#include "agent/program_choice.h"
#include "cli/background/idle_end.h"
#include "client/feature.h"
#include "tui/tui.h"

#define SECTIONS_MAX (2 * FEATURES_MAX)

const struct config_section general_config = {
    "", (const struct config_key[]){
            {"name", CONFIG_TEXT, .help = "what others call you, in place of your login name"},
            {"identity", CONFIG_TEXT, .help = "a file that keeps your identity, as --identity"},
            {"relay", CONFIG_TEXT, .help = "the relay that host uses, as --relay"},
            {"via", CONFIG_TEXT, .help = "the routes that host opens, as --via"},
            {0},
        }};

const struct config_section *const *settings_sections(void)
{
    static const struct config_section *sections[SECTIONS_MAX + 1];
    const struct feature *feature;
    size_t count = 0;

    sections[count++] = &general_config;
    sections[count++] = &background_config;
    for (size_t i = 0; (feature = feature_at(i)); i++) {
        if (feature->config)
            sections[count++] = feature->config;
    }
    sections[count++] = &program_config;
    for (size_t i = 0; tui_config[i] && count < SECTIONS_MAX; i++)
        sections[count++] = tui_config[i];
    return sections;
}
