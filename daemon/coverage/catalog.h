/* A kernel's corpus as lists of programs and of calls. Any thread may call these; docs/corpus.md gives the keys. */
#ifndef DAEMON_COVERAGE_CATALOG_H
#define DAEMON_COVERAGE_CATALOG_H

#include "daemon/lab.h"

/* Each text may be NULL. */
struct catalog_query {
	const char *kernel;
	const char *text; /* a part of the program, or of the call's name */
	struct page page;
	const char *call;		 /* for programs: one that they make */
	const char *board, *show, *sort; /* for calls */
};

json_t *catalog_programs(struct lab *lab, const struct catalog_query *query, struct error *err);
json_t *catalog_calls(struct lab *lab, const struct catalog_query *query, struct error *err);

#endif
