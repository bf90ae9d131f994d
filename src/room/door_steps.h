/* door_steps.h: the steps of tests/vectors/door_scenarios.json, on a testbed. For tests. */
#pragma once
#include <jansson.h>

#include "room/testbed.h"

struct step {
    struct testbed *bed;
    json_t *invites; /* by the scenario's labels */
    const char *scenario, *line;
    const char *name;
    struct bed_member *who, *whom; /* NULL for a word that is no member's name */
    const char *rest;
};

/* Takes `line`, and lets the room settle. */
void step_take(struct step *step);
/* NULL if nobody is called that. */
struct bed_member *step_member(const struct step *step, const char *name);
/* The program that takes steps defines this. */
_Noreturn void step_failed(const struct step *step, const char *condition);
