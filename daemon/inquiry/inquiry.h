/* One bisection or test while it runs, and its record. It belongs to one thread; others read the stored record. */
#ifndef DAEMON_INQUIRY_INQUIRY_H
#define DAEMON_INQUIRY_INQUIRY_H

#include "daemon/kernels/workshop.h"
#include "daemon/lab.h"
#include "daemon/repro/triage.h"

struct inquiry {
	/* From the lab. */
	struct lab *lab;
	struct store *store;
	struct workshop *workshop;
	struct triage triage;
	struct interrupt interrupt;
	json_t *record;

	/* The rest is inquiry_run()'s. */
	const struct kernel_config *kernel;
	const char *component;
	json_t *bug;
	const json_t *reproducer;
	struct sys *sys;
	struct tool_site site;
	struct git git;	    /* the component's repository, after inquiry_fetch() */
	double ran_seconds; /* before this run */
	uint64_t start_ms;
};

/* Does the work and sets the record's result. False where there is none; the caller sets the state either way. */
MUST_CHECK bool inquiry_run(struct inquiry *inquiry, struct error *err);

/* In the state directory. */
#define INQUIRIES_DIR "inquiries"
/* Where an inquiry keeps what came with its request. The caller frees it. */
char *inquiry_dir(const char *state_dir, int64_t id);
/* In that folder: the other repository's URL, which the record has without its password. */
#define INQUIRY_URL_FILE "repository"

/* Stores the record. A failure is logged, and the row stays queued. */
void inquiry_save(struct inquiry *inquiry);
/* Says what it is doing. */
void inquiry_note(struct inquiry *inquiry, const char *format, ...) PRINTF_LIKE(2, 3);
/* Takes over the step, and returns it. */
const json_t *inquiry_add_step(struct inquiry *inquiry, json_t *step);
/* Returns the result, which the record owns. */
json_t *inquiry_conclude(struct inquiry *inquiry, const char *verdict, const char *format, ...) PRINTF_LIKE(3, 4);
/* A text of the request, or NULL. */
const char *inquiry_asked(const struct inquiry *inquiry, const char *key);

/* Brings the lab's copy of the component's repository up to date, or with update unset only finds it. */
MUST_CHECK bool inquiry_fetch(struct inquiry *inquiry, bool update, struct error *err);
/* The newest commit of what lab.conf names. */
MUST_CHECK bool inquiry_tip(struct inquiry *inquiry, struct git_hash *commit, struct error *err);
/* As git_resolve(), with that commit for HEAD. */
MUST_CHECK bool inquiry_resolve(struct inquiry *inquiry, const char *revision, struct git_hash *commit,
				struct error *err);
/* The crash that the bug is judged by on the inquiry's kernel, or NULL. */
const json_t *inquiry_sample(const struct inquiry *inquiry);
/* The component's commit in a sample or in a build's record, or NULL. */
const char *inquiry_commit_in(const struct inquiry *inquiry, const json_t *build);

#endif
