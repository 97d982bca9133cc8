/*
 * The search for the commit that brought a bug or took it away. It keeps nothing: given the same answers it asks
 * the same questions, so an oracle that remembers its answers makes it resume. It runs on the caller's thread.
 */
#ifndef DAEMON_INQUIRY_BISECT_H
#define DAEMON_INQUIRY_BISECT_H

#include "daemon/inquiry/ancestry.h"

enum sighting {
	SIGHTING_FIRES,
	SIGHTING_QUIET,
	SIGHTING_NONE, /* it does not build or boot, or crashes differently */
};

struct oracle {
	/*
	 * Tries the commit, unless it has. With `sure`, a quiet answer must hold by all that is known by now of how
	 * rarely the bug fires, and so may turn into another. False, for a fault of the lab, ends the search.
	 */
	bool (*look)(void *ctx, const char *commit, bool sure, enum sighting *sighting, struct error *err);
	/* Optional. How many commits may still be the answer. */
	void (*progress)(void *ctx, size_t suspects);
	void *ctx;
};

struct bisect_plan {
	const struct git *git;
	bool fix;
	const char *bad;	/* should have the bug */
	const char *good;	/* should not; may be NULL unless fix is set */
	struct commits earlier; /* built before, newest first: where to look for a good end */
	struct oracle oracle;
};

enum bisect_verdict {
	BISECT_COMMIT,
	BISECT_RANGE,	     /* one of several, which cannot be told apart */
	BISECT_OLDEST,	     /* the oldest commit that can be tried has the bug */
	BISECT_GOOD_FIRES,   /* the good end has the bug */
	BISECT_BAD_QUIET,    /* the bad end does not */
	BISECT_END_UNUSABLE, /* an end cannot be tried */
	BISECT_UNRELATED,    /* the good end's history never had the bug, so nothing in it is the fix */
};

struct bisect_answer {
	enum bisect_verdict verdict;
	struct commits commits; /* that the verdict is about, newest first; at least one */
};

/* Free answer->commits whether or not this works. */
MUST_CHECK bool bisect_run(const struct bisect_plan *plan, struct bisect_answer *answer, struct error *err);

#endif
