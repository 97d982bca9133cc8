/*
 * A lab's bisections and tests of patches. Each kind has a queue and a thread, so that a test does not wait for a
 * bisection. Any thread may call these. Results are as docs/bisect.md gives an inquiry, and belong to the caller.
 */
#ifndef DAEMON_INQUIRY_INQUIRIES_H
#define DAEMON_INQUIRY_INQUIRIES_H

#include "daemon/lab.h"

/* Each text may be NULL, and is valid UTF-8. */
struct inquiry_request {
	int64_t bug;
	enum inquiry_kind { INQUIRY_CAUSE, INQUIRY_FIX, INQUIRY_TEST } kind;
	const char *kernel, *component, *board;

	const char *good, *bad;
	bool fresh; /* use no step of an earlier bisection */

	const char *branch, *repository;
	struct saved_patch {
		const char *name;
		struct buf text; /* as it was saved; it is used up */
	} * patches;
	size_t npatches;
};

/* Queues it and does not wait. Asking again for a bisection that has not ended joins or resumes that one. */
json_t *lab_inquire(struct lab *lab, const struct inquiry_request *request, struct error *err);
/* These return NULL with ERROR_INPUT for an id that does not exist. */
json_t *lab_inquiry(struct lab *lab, int64_t id, struct error *err);
/* Asks it to end, and does not wait. One that has ended is no error. */
json_t *lab_inquiry_stop(struct lab *lab, int64_t id, struct error *err);

#endif
