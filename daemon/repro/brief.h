/* What a search or a replay starts from, read back from the store. */
#ifndef DAEMON_REPRO_BRIEF_H
#define DAEMON_REPRO_BRIEF_H

#include "daemon/harness.h"
#include "daemon/repro/search.h"
#include "daemon/repro/settings.h"
#include "daemon/repro/triage.h"

/* Where reproduction happens. All that it points to outlives its users. */
struct site {
	struct store *store;
	struct triage triage;
	const struct board_config *board;
	const struct kernel_build *build;
	const struct sys *sys;
	enum wire_sandbox sandbox;     /* the campaign's, or 0 for the board's own */
	const struct harness *harness; /* or NULL */
};

/* Makes it the site of the harness with that name, if the name is not empty. The shelf must outlive that. */
MUST_CHECK bool site_use_harness(struct site *site, struct harness_shelf *shelf, const char *name, struct error *err);

/* The one with the most rights that anything may have there. */
enum wire_sandbox site_sandbox(const struct site *site);

struct brief {
	char *title;
	struct suspects suspects;
	struct prog_pool pool;
	struct recipe draft;
	struct search_plan plan; /* points into the rest */
};

/* Where the bug needs a harness, the site gets that. Free the brief whether or not this works. */
MUST_CHECK bool brief_read(struct brief *brief, struct site *site, struct harness_shelf *shelf, const struct task *task,
			   struct error *err);
void brief_free(struct brief *brief);

#endif
