/* names.h: the names that people give to images and snapshots, and the reasons that engines give.
 */
#pragma once
#include "base/err.h"

#define APPARMOR_PROFILE "bwrap-userns-restrict" /* a reason names it when it is the remedy */
#define IMAGE_NAME_MAX 255
#define SNAPSHOT_LABEL_MAX 64

/* Neither lets through anything that a program could take for a flag. */
enum err image_name_check(const char *image, struct why *why);
/* PREFIX-DATE-TIME, for the caller to free. */
char *snapshot_label_of_now(const char *prefix);
enum err snapshot_label_check(const char *label, struct why *why);
/* The full name, as Docker reads a short one, so that Podman need not ask. The caller frees it. */
char *image_name_qualify(const char *image);

/* The one line that matters of all that an engine printed, and the next step if we know it. */
void engine_reason(const char *complaints, struct why *out);
