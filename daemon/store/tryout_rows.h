/* The reproducers of other labs, and what came of trying them here. The rules of store.h hold. */
#ifndef DAEMON_STORE_TRYOUT_ROWS_H
#define DAEMON_STORE_TRYOUT_ROWS_H

#include "daemon/store/store.h"

enum tryout_result {
	TRYOUT_RUNNING,
	TRYOUT_CRASHED,
	TRYOUT_QUIET,
	TRYOUT_UNFIT,	    /* the board cannot or may not make its calls */
	TRYOUT_INTERRUPTED, /* by something other than the reproducer; it is tried again a few times */
};

struct tryout_site {
	const char *key; /* stands for the build, the board's model and the calls that it runs */
	const char *arch, *kernel, *board;
};

/*
 * The due reproducer that the site's kernel has gone longest without, as an id and a text that the caller frees, or 0
 * and NULL. One that has crashed a kernel is not due on any later build of it, and none is unless the lab receives
 * them.
 */
MUST_CHECK bool store_get_due_tryout(struct store *store, const struct tryout_site *site, int64_t *id, char **program,
				     struct error *err);
/* bug is 0 and note NULL where there is none. */
void store_put_tryout(struct store *store, const struct tryout_site *site, int64_t id, enum tryout_result result,
		      int64_t bug, const char *note);
/* The newest reproducers, each with its most telling try, as docs/hub.md gives them. */
json_t *store_get_tryouts(struct store *store, unsigned limit, struct error *err);

#endif
