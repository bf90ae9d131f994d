/* git_defaults.h: lets every account commit in any folder, whoever owns it. */
#pragma once

/* Writes git's system settings, which those of a user or a repository override. It is done at each
 * start, since git may be installed later. If it cannot be, git itself says what it lacks. */
void git_defaults_write(void);
