/*
 * The kernel builds being fuzzed. Boards that run one build share its target, whichever campaign
 * they are in. Any thread may call these.
 */
#ifndef DAEMON_TARGETS_H
#define DAEMON_TARGETS_H

#include "daemon/fuzz/backoff.h"
#include "daemon/fuzz/corpus.h"
#include "daemon/fuzz/tally.h"
#include "daemon/kernels/prebuilt.h"

struct target {
	const struct sys *sys;
	struct corpus *corpus;
	struct backoff *backoff;
	struct tally *tally;
};

struct targets;

/* config names the descriptions. Both arguments must outlive it. */
struct targets *targets_new(struct store *store, const struct config *config);
/* Every target must have been released. */
void targets_free(struct targets *targets);

/* The first to acquire a build's target loads its corpus, and the last to release it drops it from memory. */
const struct target *targets_acquire(struct targets *targets, const struct kernel_build *build, struct error *err);
void targets_release(struct targets *targets, const struct target *target);
/* As backoff_list(), if the build with that identity is being fuzzed. */
void targets_list_backoffs(struct targets *targets, const char *identity, json_t *array);

/* Keeps the build's stored corpus from being loaded, so that it can be changed. Fails while it is loaded. */
MUST_CHECK bool targets_reserve(struct targets *targets, const struct kernel_build *build, struct error *err);
void targets_unreserve(struct targets *targets, const struct kernel_build *build);

#endif
