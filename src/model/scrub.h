/* scrub.h: takes an endpoint's secrets out of what its server says. No I/O. */
#pragma once
#include "base/buf.h"
#include "model/endpoint.h"

#define SCRUB_MARK "[hidden]"

/* For an error: hides the key and the URL's password and query, any long piece of them, and keys
 * that the server has half masked itself. The caller frees the result. */
char *scrub_error(const struct model_endpoint *endpoint, struct span text);

/* For a good answer, in which only the whole key is hidden: moves bytes from `held` to `out`. Until
 * `last`, an ending that may be the start of the key stays behind. */
void scrub_stream(const struct model_endpoint *endpoint, struct buf *held, bool last,
                  struct buf *out);
