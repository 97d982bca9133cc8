/* Stand-ins for open dashboards: each keeps a live stream, and asks what its page asks. A refusal ends the benchmark.
 */
#ifndef BENCH_SUPPORT_VIEWERS_H
#define BENCH_SUPPORT_VIEWERS_H

#include "base/util.h"

struct viewed_page {
	const char *console;   /* a board, or NULL */
	const char *routes[4]; /* they follow "/api/v1/", and end with NULL */
	unsigned every_ms;     /* 0 for a page that lives on its stream alone */
};

struct viewers;

/* They watch the daemon of api_meet(), take the pages in turn, and start closed. The last never reads its stream. */
struct viewers *viewers_start(const struct viewed_page *pages, size_t npages, unsigned count);
/* A viewer's time to its next request runs only while it is open. */
void viewers_set_open(struct viewers *viewers, bool is_open);
void viewers_stop(struct viewers *viewers);

/* From connecting to the reply's last byte, in ms. Any thread, after viewers_start(). */
double viewers_time_request(const char *route);

#endif
