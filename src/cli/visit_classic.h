/* visit_classic.h: the envelope and endpoint of a visit to a classic room. Call visit_name first.
 */
#pragma once
#include "cli/visit.h"

extern const struct flag classic_flags[];

/* The first two operands are HOST and PORT. The password comes from --password, from
 * CMD_CHAT_PASSWORD or, if `may_ask`, from standard input. An agent gives its `model`, such as
 * "ollama/qwen2.5:3b", for the line that announces it; a person gives NULL. */
enum err visit_classic(struct visit *visit, const char *model, bool may_ask, struct why *why);
