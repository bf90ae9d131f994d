/* idle_end.h: ends a room that has been forgotten: nothing is attached, and no other person is in
 * it. It leaves as after a signal, so unsaved changes are saved. */
#pragma once
#include "base/config/config.h"
#include "client/client.h"

extern const struct config_section background_config;

struct idle_end;

struct idle_end *idle_end_new(struct client *client);
void idle_end_free(struct idle_end *idle);

void idle_end_set(struct idle_end *idle, bool is_attached);
/* Whether another person is present. Agents do not count. */
bool idle_end_has_company(const struct room *room);
