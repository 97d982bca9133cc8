/* A lab that has been busy for a long time, made up for tests and benchmarks of the dashboard. */
#ifndef TESTS_SUPPORT_CROWD_H
#define TESTS_SUPPORT_CROWD_H

#include "daemon/store/store.h"

struct crowd {
	unsigned boards, bugs, crashes, runs;
};

/*
 * For mock_lab_write(): the boards b1, b2 and so on, and the campaign "night" of them all on kernel "k". The caller
 * frees it.
 */
char *crowd_sections(const struct crowd *crowd);
/*
 * Fills an empty store. The lower a bug's number, the more crashes it has. By that number, every 4th has a
 * reproducer and a bisection, every 10th is fixed, every 25th a regression and every 33rd a duplicate of the one
 * before it. Each run has a build, and the last build has failed.
 */
void crowd_fill(struct store *store, const struct crowd *crowd);

#endif
