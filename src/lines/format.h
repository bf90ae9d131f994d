/* format.h: a report as a line mode prints it. Each appends whole lines, or nothing. */
#pragma once
#include "client/client.h"

typedef void format_function(const struct client *client, const struct report *report,
                             struct buf *out);

format_function format_json, format_plain;
