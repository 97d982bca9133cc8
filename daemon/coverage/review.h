/* Starts an audit or a minimization of a kernel's corpus, as an operation on one board. Any thread may call these. */
#ifndef DAEMON_COVERAGE_REVIEW_H
#define DAEMON_COVERAGE_REVIEW_H

#include "daemon/lab.h"

struct review_request {
	const char *kernel, *board; /* NULL for the only kernel, and for any free board */
	const char *harness;	    /* whose corpus it is, or NULL for the kernel's own */
	bool minimize;
	bool dry_run;  /* of a minimization */
	unsigned runs; /* of an audit */
};

/* An object whose `kernels` gives each one's `name`, and the `entries` of its present build. */
json_t *review_list(struct lab *lab, struct error *err);
/* Returns the operation's id, or 0. */
int64_t review_start(struct lab *lab, const struct review_request *request, struct error *err);

#endif
