/* What a kernel's stored corpus covers of its source. Any thread may call these, and they take turns. */
#ifndef DAEMON_COVERAGE_SOURCE_H
#define DAEMON_COVERAGE_SOURCE_H

#include "daemon/lab.h"

/* Each text may be NULL. */
struct source_query {
	const char *kernel, *path;
	const char *by; /* a unit's name */
	unsigned line;	/* 0, or one of the file at path, whose programs are wanted */
};

/* docs/coverage.md gives the keys. */
json_t *source_coverage(struct lab *lab, const struct source_query *query, struct error *err);
/* Appends an lcov tracefile. It takes only the query's kernel and path. */
MUST_CHECK bool source_lcov(struct lab *lab, const struct source_query *query, struct buf *out, struct error *err);
/* Likewise, for the text of a file that has instrumented code. */
json_t *source_file(struct lab *lab, const struct source_query *query, struct error *err);

#endif
