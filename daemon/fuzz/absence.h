/* What shows that a board lacks the thing that a call opens or makes. Any thread may call these. */
#ifndef DAEMON_FUZZ_ABSENCE_H
#define DAEMON_FUZZ_ABSENCE_H

#include "board-agents/run.h"
#include "sys/sys.h"

enum absence {
	ABSENCE_NOT,	  /* it is there, or the answer says nothing against it */
	ABSENCE_POSSIBLE, /* other arguments might work */
	ABSENCE_CERTAIN,
};

/* The type of the string argument that names what the call opens, from a list or a glob, or NULL. */
const struct type *absence_name_of(const struct syscall *call);
/* Whether running the call can show more than devices, the sandbox's /dev, already does. */
bool absence_needs_probe(const struct syscall *call, const struct glob_matches *devices);
/* error is what the call failed with, or 0, after its inputs were made. */
enum absence absence_judge(const struct syscall *call, int error, const struct glob_matches *devices);

#endif
