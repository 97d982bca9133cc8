/*
 * Runs one recipe after another on a board, and waits to tell what each did. It files nothing. Where the board has a
 * snapshot, every run starts from that. One thread uses a probe.
 */
#ifndef DAEMON_INSPECT_PROBE_H
#define DAEMON_INSPECT_PROBE_H

#include "daemon/fuzz/signal.h"
#include "daemon/operation.h"
#include "daemon/repro/brief.h"

struct observed_call {
	bool started, returned;
	int error;
	size_t coverage;
};

/* A zeroed struct is empty. */
struct observation {
	struct observed_call (*calls)[WIRE_MAX_CALLS]; /* for each step, from its last answer */
	struct signal signal;
	enum wire_feedback feedback;
	struct crash *crash; /* or NULL; it has its titles, frames and text */
	int64_t bug;	     /* on file for that crash, or 0 */
	struct buf console, log;
};

void observation_free(struct observation *observation);

struct probe;

/* Starts the site's idle agent. All that the arguments point to must outlive the probe. */
struct probe *probe_open(const struct operation_site *operation, const struct site *site, bool finds_leaks);
/* Leaves the agent idle. */
void probe_close(struct probe *probe);

/*
 * Replaces *observation. With fresh, nothing has run on the boot before. Fails where the operation is to stop, or the
 * board cannot run the recipe.
 */
MUST_CHECK bool probe_run(struct probe *probe, const struct recipe *recipe, bool fresh, struct observation *observation,
			  struct error *err);
size_t probe_count_runs(const struct probe *probe);

#endif
