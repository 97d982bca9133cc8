/* Runs the reproducers that a build has not had yet on a campaign's boards, before they fuzz it. */
#ifndef DAEMON_LIFE_RETEST_H
#define DAEMON_LIFE_RETEST_H

#include "base/interrupt.h"
#include "daemon/board.h"
#include "daemon/repro/triage.h"

struct retest_plan {
	int64_t campaign;
	struct store *store;
	const struct triage *triage;
	const struct kernel_build *build; /* nothing is due on a trial */
	struct origin *origin;
	const struct sys *sys;
	enum wire_sandbox sandbox; /* the campaign's, or 0 for the boards' own */
	/* Enlisted in the campaign, able to run the build, and not seated. One that is held or wanted back is left. */
	struct board *const *boards;
	size_t nboards;
	uint64_t budget_ms;
	struct interrupt interrupt; /* asked on the caller's thread only */
	/* Optional. As a seat's, for each crash: on the agents' threads. */
	void (*on_bug)(void *ctx, const struct filing *filing);
	/* Optional. After each retest, on the thread that made it. */
	void (*on_time)(void *ctx, struct board *board, uint64_t spent_ms, unsigned boots);
	void *ctx;
};

struct retest_figures {
	unsigned done;
	unsigned left; /* without an answer; the next campaign takes them up */
};

/* Whether retest_run() would boot a board. */
bool retest_is_due(const struct retest_plan *plan);
/* Waits until all are done, the budget is spent or it is interrupted. With none due it touches no board. */
struct retest_figures retest_run(const struct retest_plan *plan);

#endif
