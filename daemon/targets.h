/*
 * The kernel builds being fuzzed. Boards that run one build share its target, whichever campaign
 * they are in. Any thread may call these.
 */
#ifndef DAEMON_TARGETS_H
#define DAEMON_TARGETS_H

#include "daemon/fuzz/backoff.h"
#include "daemon/fuzz/corpus.h"
#include "daemon/fuzz/tally.h"
#include "daemon/harness.h"

struct target {
	const struct sys *sys;		/* of the corpus's programs */
	const struct sys *descriptions; /* the lab's: the same, unless it is a harness's */
	struct corpus *corpus;
	struct backoff *backoff;
	struct tally *tally; /* or NULL */
};

struct targets;

/* config names the descriptions. Both arguments must outlive it. */
struct targets *targets_new(struct store *store, const struct config *config);
/* Every target must have been released. */
void targets_free(struct targets *targets);

/* The first to acquire a build's target loads its corpus, and the last to release it drops it from memory. */
const struct target *targets_acquire(struct targets *targets, const struct kernel_build *build, struct error *err);
/* The same for a harness's corpus on a build. */
const struct target *targets_acquire_for(struct targets *targets, const struct harness *harness, struct error *err);
void targets_release(struct targets *targets, const struct target *target);
/* As backoff_list(), if the build with that identity is being fuzzed. */
void targets_list_backoffs(struct targets *targets, const char *identity, json_t *array);

/* Keeps the build's stored corpus from being loaded, so that it can be changed. Fails while it is loaded. */
MUST_CHECK bool targets_reserve(struct targets *targets, const struct kernel_build *build, struct error *err);
void targets_unreserve(struct targets *targets, const struct kernel_build *build);

#endif
