/*
 * Tries the reproducers of other labs on a fuzzing board, between its other programs and under the same fences.
 * It files nothing: a crash takes the way of any other. It reads no clock. On the agent's thread, or while it is idle.
 */
#ifndef DAEMON_HUB_TRYOUT_H
#define DAEMON_HUB_TRYOUT_H

#include "board-agents/agent.h"
#include "daemon/store/store.h"
#include "sys/sys.h"

struct tryout;

/* What it points to must outlive the tryout. */
struct tryout_plan {
	struct store *store;
	const struct sys *sys;
	const char *board, *model, *kernel, *identity;
};

struct tryout *tryout_new(const struct tryout_plan *plan);
/* Takes NULL. */
void tryout_free(struct tryout *tryout);

/* why_off is NULL for each call that the board runs. Nothing is tried before this has been called. */
void tryout_allow(struct tryout *tryout, const char *const *why_off);
/* Fills in a job, with the tryout as its tag, if one is due. */
bool tryout_next(struct tryout *tryout, struct job *job, uint64_t now_ms);
/* While it is, the board is to run nothing else. */
bool tryout_is_running(const struct tryout *tryout);
void tryout_result(struct tryout *tryout, uint64_t now_ms);
/* Call for each incident. title is NULL where the kernel is not accused, and bug is 0 where nothing was filed. */
void tryout_incident(struct tryout *tryout, const struct incident *incident, const char *title, int64_t bug);
/* Call when an executor has started: what the last one was running is void. */
void tryout_ready(struct tryout *tryout);

#endif
