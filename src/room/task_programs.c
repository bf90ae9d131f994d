#include "room/task_programs.h"

#include <string.h>

#include "base/macros.h"

#define NPM_INSTALL "npm install -g --prefix ~/.local "

/* Each is given a key, as it wants one. The gateway ignores it. Subagents are switched off
 * unless they are known to ask. */

#define GOOSE                                                                                      \
    "export GOOSE_PATH_ROOT=\"$PROGRAM_FOLDER\" GOOSE_MODE=approve GOOSE_DISABLE_KEYRING=1 "       \
    "GOOSE_DISABLE_SESSION_NAMING=true GOOSE_TELEMETRY_ENABLED=false "                             \
    "GOOSE_PROVIDER=\"$PROGRAM_PROVIDER\" GOOSE_MODEL=\"$PROGRAM_MODEL\" "                         \
    "GOOSE_MAX_TURNS=$PROGRAM_TURNS OLLAMA_HOST=$PROGRAM_GATEWAY OPENAI_HOST=$PROGRAM_GATEWAY "    \
    "ANTHROPIC_HOST=$PROGRAM_GATEWAY OPENAI_API_KEY=unused ANTHROPIC_API_KEY=unused "              \
    "${PROGRAM_CONTEXT_TOKENS:+GOOSE_INPUT_LIMIT=$PROGRAM_CONTEXT_TOKENS} "                        \
    "${PROGRAM_CONTEXT_TOKENS:+GOOSE_CONTEXT_LIMIT=$PROGRAM_CONTEXT_TOKENS}; "                     \
    "exec goose acp --with-builtin developer"

/* Its experimental fields go with a header that the gateway does not pass on. */
#define CLAUDE                                                                                     \
    "export CLAUDE_CONFIG_DIR=\"$PROGRAM_FOLDER\" ANTHROPIC_BASE_URL=$PROGRAM_GATEWAY "            \
    "ANTHROPIC_API_KEY=unused ANTHROPIC_MODEL=\"$PROGRAM_MODEL\" "                                 \
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS=1; "        \
    "echo '{\"permissions\":{\"defaultMode\":\"default\","                                         \
    "\"ask\":[\"Bash\",\"Edit\",\"Write\",\"NotebookEdit\"]}}' "                                   \
    ">\"$PROGRAM_FOLDER/settings.json\"; exec claude-agent-acp"

#define CODEX                                                                                      \
    "export CODEX_HOME=\"$PROGRAM_FOLDER\" INITIAL_AGENT_MODE=read-only; "                         \
    "printf 'model = \"%s\"\\nmodel_provider = \"room\"\\n"                                        \
    "web_search = \"disabled\"\\n[analytics]\\nenabled = false\\n"                                 \
    "[features]\\nmulti_agent = false\\n"                                                          \
    "[model_providers.room]\\nname = \"room\"\\nbase_url = \"%s/v1\"\\n"                           \
    "wire_api = \"responses\"\\n' \"$PROGRAM_MODEL\" $PROGRAM_GATEWAY "                            \
    ">\"$CODEX_HOME/config.toml\"; exec codex-acp"

#define GEMINI                                                                                     \
    "export GEMINI_CLI_HOME=\"$PROGRAM_FOLDER\" GOOGLE_GEMINI_BASE_URL=$PROGRAM_GATEWAY "          \
    "GEMINI_API_KEY=unused GEMINI_MODEL=\"$PROGRAM_MODEL\"; "                                      \
    "mkdir -p \"$PROGRAM_FOLDER/.gemini\"; "                                                       \
    "echo '{\"security\":{\"auth\":{\"selectedType\":\"gemini-api-key\"}},"                        \
    "\"tools\":{\"exclude\":[\"invoke_agent\"]},"                                                  \
    "\"privacy\":{\"usageStatisticsEnabled\":false},\"general\":{\"enableAutoUpdate\":false}}' "   \
    ">\"$PROGRAM_FOLDER/.gemini/settings.json\"; exec gemini --acp"

/* The gateway puts the model's real name in. */
#define OPENCODE                                                                                   \
    "sdk=openai-compatible; [ \"$PROGRAM_PROVIDER\" != anthropic ] || sdk=anthropic; "             \
    "export XDG_CONFIG_HOME=\"$PROGRAM_FOLDER/config\" XDG_DATA_HOME=\"$PROGRAM_FOLDER/data\" "    \
    "XDG_STATE_HOME=\"$PROGRAM_FOLDER/state\" XDG_CACHE_HOME=\"$PROGRAM_FOLDER/cache\" "           \
    "OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_AUTOUPDATE=1 "                               \
    "OPENCODE_CONFIG_CONTENT='{\"model\":\"room/model\",\"share\":\"disabled\","                   \
    "\"agent\":{\"title\":{\"disable\":true}},\"permission\":{\"*\":\"ask\",\"task\":\"deny\"},"   \
    "\"experimental\":{\"continue_loop_on_deny\":true},"                                           \
    "\"provider\":{\"room\":{\"npm\":\"@ai-sdk/'$sdk'\",\"models\":{\"model\":{}},"                \
    "\"options\":{\"apiKey\":\"unused\",\"baseURL\":\"'$PROGRAM_GATEWAY'/v1\"}}}}'; "              \
    "exec opencode acp"

static const struct task_program programs[] = {
    {
        .name = "goose",
        .command = GOOSE,
        .mode = "approve",
        /* Among the tools left out is a subagent, which would not ask. */
        .meta = "{\"enabledExtensions\":[{\"type\":\"builtin\",\"name\":\"developer\"}]}",
        .apis = TASK_API_CHAT | TASK_API_RESPONSES | TASK_API_MESSAGES,
    },
    {
        .name = "claude",
        .command = CLAUDE,
        .install = NPM_INSTALL "@agentclientprotocol/claude-agent-acp",
        .caution = "reads and searches without asking",
        .mode = "default",
        .apis = TASK_API_MESSAGES,
        .key = "ANTHROPIC_API_KEY",
    },
    {
        .name = "codex",
        .command = CODEX,
        .install = NPM_INSTALL "@agentclientprotocol/codex-acp",
        .caution = "asks only for what its own read-only sandbox stops",
        .mode = "read-only",
        .apis = TASK_API_RESPONSES,
        .key = "OPENAI_API_KEY",
    },
    {
        .name = "gemini",
        .command = GEMINI,
        .install = NPM_INSTALL "@google/gemini-cli",
        .caution = "does not ask before what it takes for harmless",
        .mode = "default",
        .apis = TASK_API_GEMINI,
        .key = "GEMINI_API_KEY",
    },
    {
        .name = "opencode",
        .command = OPENCODE,
        .install = NPM_INSTALL "opencode-ai",
        .apis = TASK_API_CHAT | TASK_API_MESSAGES,
    },
};

const struct task_program *task_program_at(size_t index)
{
    return index < COUNT(programs) ? &programs[index] : NULL;
}

const struct task_program *task_program_find(const char *name)
{
    for (size_t i = 0; i < COUNT(programs); i++) {
        if (strcmp(programs[i].name, name) == 0)
            return &programs[i];
    }
    return NULL;
}
