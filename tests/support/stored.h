/* A lab's store, for a test that reads or fills it while no daemon runs. A failure fails the test. */
#ifndef TESTS_SUPPORT_STORED_H
#define TESTS_SUPPORT_STORED_H

#include "daemon/store/store.h"

struct store *stored_open(const char *state_dir);
void stored_close(struct store *store);

/* The set of a query's answers, as the keys of an object. */
json_t *stored_rows(const char *state_dir, const char *sql);
/* Each row that the query once gave must still be there. */
void stored_assert_kept(const char *state_dir, const char *sql, json_t *before);

#endif
