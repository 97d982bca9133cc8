/* What people look up in a corpus: its programs, and how each call fares. The rules of store.h hold. */
#ifndef DAEMON_STORE_CATALOG_ROWS_H
#define DAEMON_STORE_CATALOG_ROWS_H

#include "daemon/page.h"
#include "daemon/store/store.h"

/* counts is an object with [runs, successes] for each call's name. They are added to the build's. */
void store_put_tally(struct store *store, const char *identity, const json_t *counts);
/* Visits the build's sums. */
MUST_CHECK bool store_each_tally(struct store *store, const char *identity,
				 void (*visit)(void *ctx, const char *call, int64_t runs, int64_t successes), void *ctx,
				 struct error *err);

/* Sets *identity, which the caller frees, to that of the kernel's build that was fuzzed last, if any was. */
MUST_CHECK bool store_last_fuzzed(struct store *store, const char *kernel, char **identity, struct error *err);
/* Likewise the name of the board that last probed the kernel's calls. */
MUST_CHECK bool store_last_prober(struct store *store, const char *kernel, char **board, struct error *err);

struct program_filter {
	const char *identity;
	const char *call, *text; /* or NULL: a call that the program makes, and any part of it */
};

/* Under `programs`, oldest first, so that a campaign shifts no page: id, program, coverage, run_us and added. */
json_t *store_find_programs(struct store *store, const struct program_filter *filter, struct page page,
			    size_t (*count_signal)(const void *data, size_t len), struct error *err);

#endif
