/* Searching, filtering and sorting the bugs. The rules of store.h hold. */
#ifndef DAEMON_STORE_BUG_LIST_H
#define DAEMON_STORE_BUG_LIST_H

#include "daemon/page.h"
#include "daemon/store/store.h"

/* What is NULL or 0 lets every bug pass. */
struct bug_filter {
	int64_t id;
	const char *states; /* states and substates, with commas between them */
	const char *words;  /* each must be in a title, a frame or the guilty file, or be the bug's number */
	const char *kernel, *board;
	const char *reproducer; /* c, program, any or none */
	int64_t found_since;	/* a date */
	const char *sort;	/* id, title, crashes, first_seen or last_seen; a '-' in front turns it round */
};

/* Under `bugs`, each without its details. */
json_t *store_find_bugs(struct store *store, const struct bug_filter *filter, struct page page, struct error *err);

#endif
