/* format.h: a report as a line mode prints it. Each appends whole lines, or nothing. */
#pragma once
#include "client/client.h"

void format_json(const struct client *client, const struct report *report, struct buf *out);
void format_plain(const struct client *client, const struct report *report, struct buf *out);
