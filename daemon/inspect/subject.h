/* The one input that a person wants looked into, and what it does that a change of it may lose. */
#ifndef DAEMON_INSPECT_SUBJECT_H
#define DAEMON_INSPECT_SUBJECT_H

#include "daemon/coverage/atlas.h"
#include "daemon/inspect/probe.h"

enum keep { KEEP_EITHER, KEEP_CRASH, KEEP_COVERAGE };

struct subject {
	struct probe *probe;
	const struct kernel_build *build;
	struct recipe recipe;
	struct prog_pool pool;
	enum keep keep;
	const char *function;	      /* with KEEP_COVERAGE: NULL, or the only one whose coverage counts */
	const struct source_map *map; /* NULL unless functions were asked about */
	/* subject_study() sets these. */
	struct crash *crash;
	struct signal signal; /* what every run reached */
	unsigned tries;	      /* that a change gets to show the same */
};

enum effect {
	EFFECT_NONE,
	EFFECT_COVERAGE, /* some is lost */
	EFFECT_CRASH,	 /* it is lost, or is another, or there is one where there was none */
};

/* Leaves the probe and the map alone. */
void subject_free(struct subject *subject);
/* Runs it a few times, the first on a fresh boot. Fails where it does not show what is to be kept. */
MUST_CHECK bool subject_study(struct subject *subject, struct error *err);
MUST_CHECK bool subject_try(struct subject *subject, const struct recipe *changed, bool fresh, enum effect *effect,
			    struct error *err);
/* The same with one step's program replaced. */
MUST_CHECK bool subject_try_step(struct subject *subject, size_t step, const struct prog *prog, enum effect *effect,
				 struct error *err);
/* The same without that step, which is not the only one. *fewer gets that recipe. */
MUST_CHECK bool subject_try_without(struct subject *subject, size_t step, struct recipe *fewer, enum effect *effect,
				    struct error *err);
/* An object with `keep`, `crash`, `coverage` and `runs`. */
json_t *subject_describe(const struct subject *subject);

/* The three tools, each in a file of its own. The OpenAPI document gives their results. */
json_t *subject_run(struct subject *subject, struct error *err);
json_t *subject_minimize(struct subject *subject, struct error *err);
json_t *subject_analyze(struct subject *subject, struct error *err);

#endif
