/* A bug's stored reproducer, made ready to run at one site. One thread uses it at a time. */
#ifndef DAEMON_REPRO_SPECIMEN_H
#define DAEMON_REPRO_SPECIMEN_H

#include "daemon/repro/brief.h"

/* It points into itself, so it must not be copied. */
struct specimen {
	struct trial trial; /* one try */
	struct buf binary;  /* where the trial has a form */
	bool is_leak;
	enum wire_sandbox sandbox; /* for the executor: the campaign's or the board's, whichever allows more */
	unsigned hits, tries;	   /* as the search measured them */

	struct c_form form;
	struct prog_pool pool;
	struct recipe recipe;
};

/*
 * Takes the C file, which is what was measured, where it suits the board, and otherwise the programs.
 * bug is as lab_bug() gives it. Free the specimen whether or not this works.
 */
MUST_CHECK bool specimen_prepare(struct specimen *specimen, const struct site *site, const json_t *bug,
				 struct error *err);
/* Changes from the C file to the programs. False if there is no such change to make. */
bool specimen_use_programs(struct specimen *specimen);
void specimen_free(struct specimen *specimen);

#endif
