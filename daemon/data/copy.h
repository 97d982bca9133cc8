/* Copies files from one folder to the same places in another, with their modes and times. One thread. */
#ifndef DAEMON_DATA_COPY_H
#define DAEMON_DATA_COPY_H

#include "base/error.h"

struct copying {
	const char *from, *to;
	uint64_t bytes; /* so far */
};

/*
 * name is a file or a folder below `from`. One that is not there is no error. Links within a folder stay links. Those
 * on the way to it may lead out of `from` only to files of the same owner.
 */
MUST_CHECK bool copy_entry(struct copying *copying, const char *name, struct error *err);

#endif
