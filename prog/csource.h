/* The C form: programs as one standalone file that holds only the runtime they need. Any thread may call this. */
#ifndef PROG_CSOURCE_H
#define PROG_CSOURCE_H

#include "prog/prog.h"

#define CSOURCE_MAX_STEPS 256
#define CSOURCE_MAX_PROCS 32
#define CSOURCE_FOREVER UINT32_MAX

/* One program of a sequence. All are for one architecture. */
struct csource_step {
	const struct prog *prog;
	unsigned pause_ms; /* before it starts */
};

/*
 * Zeroed options give the plainest file: main() makes the calls one after another, once.
 * With several steps or rounds, each program runs in a process of its own that is killed if it hangs.
 */
struct csource_options {
	const char *heading;		   /* any text, for the first comment; or NULL */
	const char *sandbox;		   /* a mode as lab.conf spells it, or NULL to run as whoever starts the file */
	const char *const *devices;	   /* for the sandbox: device nodes to let in, then NULL; or NULL */
	const char *const *writable_sysfs; /* likewise. Both are as in lab.conf. */
	bool threads;	 /* go on past calls that sleep or are (async); without it they are waited for */
	uint32_t rounds; /* how often the sequence runs: 0 or 1 for once, or CSOURCE_FOREVER */
	unsigned procs;	 /* copies of the sequence side by side: 0 or 1 for one */
	unsigned worker; /* the worker whose proc values the first copy takes */
	/* Prints "call STEP INDEX ERRNO" on standard output as each call returns; ERRNO is 0 for success. */
	bool trace;
};

/* Appends the file. Fails, appending nothing, for options out of range or a call that has no implementation. */
MUST_CHECK bool csource_write(const struct csource_step *steps, size_t nsteps, const struct csource_options *options,
			      struct buf *out, struct error *err);

#endif
