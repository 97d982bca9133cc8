/* What the executor knows of each call: where it may run, what it leaves behind, and which fence it needs. */
#ifndef EXECUTOR_CALLS_H
#define EXECUTOR_CALLS_H

#include "base/util.h"

/* From the cheapest to the dearest. A program runs under the dearest of its calls. */
enum isolation {
	IN_PLACE,
	OWN_TASK,   /* a disposable process in the worker's address space */
	OWN_MEMORY, /* a forked one */
};

/* What a successful call may have changed. Descriptors are closed after every program. */
enum effect {
	EFFECT_STDIO = 1 << 0,	    /* descriptors 0 to 2, if one of the first two arguments is among them */
	EFFECT_FILES = 1 << 1,	    /* entries of the working directory */
	EFFECT_ATTRIBUTES = 1 << 2, /* its mode and extended attributes */
	EFFECT_PLACE = 1 << 3,	    /* the current directory and the umask */
	EFFECT_MEMORY = 1 << 4,	    /* mappings: the first two arguments are a range */
	EFFECT_HANDLERS = 1 << 5,
	EFFECT_MASK = 1 << 6, /* the thread's blocked signals and signal stack */
	EFFECT_ALARMS = 1 << 7,
	EFFECT_OBJECT = 1 << 8, /* made a mapping, timer or System V object that is removed by its id */
	EFFECT_QUEUES = 1 << 9, /* POSIX message queues */
	EFFECT_KEYS = 1 << 10,
	EFFECT_NETWORK = 1 << 11,  /* interfaces, addresses or routes, which the kernel announces */
	EFFECT_SETTINGS = 1 << 12, /* settings of the network that it does not announce */
	EFFECT_TASKS = 1 << 13,	   /* made processes */
	EFFECT_PRIORITY = 1 << 14,
	EFFECT_HOSTNAME = 1 << 15,
	EFFECT_WORKER = 1 << 16, /* limits or scheduling of another process; only arguments show it, never a rule */
};

#define EFFECTS_UNKNOWN \
	(EFFECT_FILES | EFFECT_ATTRIBUTES | EFFECT_QUEUES | EFFECT_NETWORK | EFFECT_TASKS | EFFECT_PRIORITY)

enum call_trait {
	CALL_LISTED = 1 << 0,
	CALL_SLEEPS = 1 << 1,	/* may wait for another call, so a spare thread stands by */
	CALL_OPTIONAL = 1 << 2, /* some kernels lack it; it is harmless with every argument -1 */
	CALL_SPAWNS = 1 << 3,	/* returns twice */
};

struct call_rule {
	uint8_t isolation, traits;
	uint16_t effects;
};

/* Never NULL: a call that is not listed gets a forked process and every clean-up. */
const struct call_rule *calls_rule(uint64_t number);
/* The fences, as bits of enum fence, without which the call is refused. */
unsigned calls_fences(uint64_t number);
/* Inside a sandbox: marks the optional calls that this kernel does not have. */
void calls_find_missing(bool *missing, size_t count);

#endif
