/* What the executor knows of each call: where it may run, what it leaves behind, and which fence it needs. */
#ifndef EXECUTOR_CALLS_H
#define EXECUTOR_CALLS_H

#include "base/util.h"
#include "executor/runtime/sandbox.h"
#include "executor/wire.h"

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
	EFFECT_LOCKS = 1 << 17,	 /* mlockall() */
	EFFECT_LOOP = 1 << 18,	 /* may have given a loop device a file */
	EFFECT_FUSE = 1 << 19,	 /* opened /dev/fuse */
};

#define EFFECTS_UNKNOWN \
	(EFFECT_FILES | EFFECT_ATTRIBUTES | EFFECT_QUEUES | EFFECT_NETWORK | EFFECT_TASKS | EFFECT_PRIORITY)

enum call_trait {
	CALL_LISTED = 1 << 0,
	CALL_SLEEPS = 1 << 1,	/* may wait for another call, so a spare thread stands by */
	CALL_OPTIONAL = 1 << 2, /* some kernels lack it; it is harmless with every argument -1 */
	CALL_SPAWNS = 1 << 3,	/* returns twice */
	CALL_MOUNTS = 1 << 4,	/* its program gets a child with a mount namespace of its own, which ends with it */
	CALL_NETWORK = 1 << 5,	/* its program needs the network as new */
};

struct call_rule {
	uint8_t isolation, traits;
	uint32_t effects;
};

#define PSEUDO_ENUM(name, nargs) PSEUDO_##name,
enum { WIRE_PSEUDO_CALLS(PSEUDO_ENUM) PSEUDO_COUNT };

/* A descriptor that outlives programs, such as that of a network device. Several pseudo-calls may share one. */
struct kept_fd {
	/*
	 * Called by the runner before the first program that needs it, and again in each new network
	 * namespace. Returns the descriptor or a negative number. What it does to the network counts as new.
	 */
	int (*open)(void);
	int *fd; /* gets the number, which programs cannot close, or -1 */
};

/* All but `rule` may be left out. The functions run inside the sandbox, with no program running. */
struct pseudo_rule {
	struct call_rule rule;	   /* without CALL_LISTED, that of an unknown call */
	enum wire_sandbox weakest; /* in a weaker sandbox it is reported as disabled, and fails with EPERM */
	unsigned fences;	   /* bits of enum fence, without which it is disabled */
	/* Once, in a disposable process: why it cannot work on this kernel, or NULL. */
	const char *(*probe)(void);
	const struct kept_fd *kept;
	void (*undo)(void); /* by the runner, after each program that has the call */
};

extern const struct pseudo_rule pseudo_rules[PSEUDO_COUNT];

/* Never NULL: a call that is not listed gets a forked process and every clean-up. */
const struct call_rule *calls_rule(uint64_t number);
/* The fences, as bits of enum fence, without which the call is refused. */
unsigned calls_fences(uint64_t number, enum sandbox_mode mode);
/* Inside a sandbox: marks the optional calls that this kernel does not have. */
void calls_find_missing(bool *missing, size_t count);

#endif
