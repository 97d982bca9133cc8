/* A lab's store, for a test that reads or fills it while no daemon runs. A failure fails the test. */
#ifndef TESTS_SUPPORT_STORED_H
#define TESTS_SUPPORT_STORED_H

#include "daemon/store/store.h"

struct store *stored_open(const char *state_dir);
void stored_close(struct store *store);

#endif
