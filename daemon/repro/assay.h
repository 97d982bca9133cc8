/*
 * Tries a bug's reproducer on one board with one build, often enough to trust a quiet run. It starts on a fresh
 * boot, files nothing, changes no bug and quarantines no board. Any thread may call it.
 */
#ifndef DAEMON_REPRO_ASSAY_H
#define DAEMON_REPRO_ASSAY_H

#include "base/interrupt.h"
#include "daemon/repro/brief.h"

enum assay_verdict {
	ASSAY_FIRES,	   /* it gave the bug, or a duplicate of it */
	ASSAY_QUIET,	   /* it ran as often as was needed, and did not */
	ASSAY_OTHER,	   /* different crashes kept it from running that often */
	ASSAY_NO_BOOT,	   /* the build does not come up, or a module does not load */
	ASSAY_LAB_FAULT,   /* the board or the lab failed, which says nothing about the build */
	ASSAY_UNABLE,	   /* the bug has no reproducer, or none that can run here */
	ASSAY_INTERRUPTED, /* the plan's interrupt ended it */
};

/* fires, quiet, other, no-boot, lab-fault, unable, interrupted */
const char *assay_verdict_name(enum assay_verdict verdict);

struct assay_plan {
	struct site site; /* sys is for the build's architecture */
	int64_t bug;
	/* Tries without a hit that make it quiet. 0 takes what the reproducer's record and repro.confidence ask. */
	unsigned tries;
	/* To measure the rate: it goes on after a hit until it has this many, or `tries` in all. 0 is 1. */
	unsigned hits;
	struct interrupt interrupt;
	/* Optional. Told of each crash that the kernel is to blame for, on the agent's thread. */
	void (*on_crash)(void *ctx, const struct incident *incident);
	void *ctx;
};

struct assay_result {
	enum assay_verdict verdict;
	unsigned tries, hits; /* tries that ran their course or hit */
	unsigned others;      /* tries that ended in a different crash */
	unsigned boots;
	uint64_t spent_ms;
	double confidence; /* from 0 to 1: that so many tries would have shown the bug, by the reproducer's record */
	/* Printable UTF-8, and never NULL. */
	char *cause;  /* one line: the title of the crash, or what went wrong; empty if quiet */
	char *report; /* of that crash, or empty */
	char *log;    /* the end of the console */
};

/* The caller has taken or borrowed the idle agent, and gets it back idle. Release the result afterwards. */
void assay_run(struct agent *agent, const struct assay_plan *plan, struct assay_result *result);
/* Takes a zeroed one. */
void assay_result_free(struct assay_result *result);
/* An object with result, tries, hits, other_crashes, boots, seconds, confidence, and cause or null. */
json_t *assay_describe(const struct assay_result *result);

#endif
