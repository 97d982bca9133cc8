/* The lab's status in Prometheus's text format. */
#ifndef WEB_METRICS_H
#define WEB_METRICS_H

#include "base/buf.h"

#include <jansson.h>

/* status is what lab_status() returns. */
void metrics_format(const json_t *status, struct buf *out);
/* Appends what only overview_make() gives. */
void metrics_format_attention(const json_t *overview, struct buf *out);

#endif
