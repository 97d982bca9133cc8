/*
 * Shares one board's time between fuzzing and reproduction. Each boot belongs to one of them, and the change
 * comes where a crash has cost a boot anyway, if it can. On the agent's thread, or while the agent is idle.
 */
#ifndef DAEMON_REPRO_SHIFT_H
#define DAEMON_REPRO_SHIFT_H

#include "daemon/repro/session.h"

#include <stdatomic.h>

/* Start with a zeroed struct, and set the first three fields. */
struct shift {
	struct site site;
	unsigned share; /* percent; requests do not count against it */
	bool fuzzes;	/* false for a board that is only here for requests */

	struct agent *agent;
	struct session *session;
	struct harness_shelf shelf;
	const struct harness *harness; /* of the last session, or NULL */
	bool owns_boot;
	unsigned boot_attempts; /* since an executor last started */
	uint64_t counted_ms, total_ms, repro_ms;
	uint64_t fuzzing_since_ms; /* 0 until the board has fuzzed */
	uint64_t polled_ms;

	/* Any thread may read these. */
	_Atomic int64_t bug;   /* that the board is working on, or 0 */
	atomic_bool has_idled; /* it does not fuzz, and has found nothing more to do */
};

void shift_start(struct shift *shift, struct agent *agent);
void shift_stop(struct shift *shift);

/* These follow struct agent_client. Where shift->owns_boot is not set, the callback is the fuzzer's. */
bool shift_booting(struct shift *shift);
void shift_ready(struct shift *shift);
/* Call it on every boot. Its jobs have the shift as their tag. */
bool shift_next(struct shift *shift, struct job *job);
void shift_result(struct shift *shift);
void shift_launched(struct shift *shift, const char *complaint);
const struct harness *shift_harness(const struct shift *shift);
bool shift_refused(struct shift *shift, const char *cause);
/* Returns whether the incident is to be filed. */
bool shift_incident(struct shift *shift, const struct incident *incident);

#endif
