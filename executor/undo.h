/* What a program changed, and how to change it back so that the next one starts as this one did. */
#ifndef EXECUTOR_UNDO_H
#define EXECUTOR_UNDO_H

#include "executor/program.h"

#include <stdatomic.h>

/* Programs get the descriptors below this. The worker keeps its own from here up, out of reach of dup2(). */
#define PROGRAM_FDS 112

/* It lies in shared memory, since the process that made the calls may be gone when they are undone. */
struct ledger {
	_Atomic uint32_t effects;
	_Atomic uint64_t handlers; /* a bit for each signal */
	_Atomic uint32_t nentries;
	struct ledger_entry {
		uint32_t number; /* of the call that made it */
		uint64_t id, len;
	} entries[2 * (WIRE_MAX_CALLS + WIRE_MAX_RERUNS)];
};

/* After a call, from any thread. It may fault. Returns the call's effects. */
unsigned undo_note(struct ledger *ledger, const struct call *call, const long *args, long result);

/* Each returns false if something could not be put back. They use errno, so no call may be running. */
/* State of the worker's process, after a program ran in place. */
bool undo_process(const struct ledger *ledger);
/* The address space, after a program that shared it. */
bool undo_memory(const struct ledger *ledger);
/* What outlives a process, the network aside. */
bool undo_sandbox(const struct ledger *ledger);
void undo_clear(struct ledger *ledger);

/* The state that they restore, for a process that is starting. */
bool undo_open_stdio(void);
bool undo_map_data(uint64_t start, uint64_t end);

#endif
