/* metrics.h: Prometheus's text format. A name that ends in _total is a counter; others are
 * gauges. Every name gets the prefix hackhouse_. */
#pragma once
#include "base/buf.h"

/* The HELP and TYPE lines alone, for a metric with labels. */
void metrics_describe(struct buf *out, const char *name, const char *help);
void metrics_put(struct buf *out, const char *name, const char *help, uint64_t value);
