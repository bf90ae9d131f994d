/* libcurl_loader.h: libcurl is opened at run time. It brings some thirty libraries with it, and
 * loading those would be most of what `attach` and `ls` do. Code calls it by its usual names. */
#pragma once
#include "base/err.h"

/* Otherwise the first call into libcurl loads it, and ends the process if it cannot. */
enum err libcurl_load(struct why *why);
