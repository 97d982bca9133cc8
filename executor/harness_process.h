/* The process of a harness, as its keeper starts, follows and ends it. The keeper traces it to see its faults. */
#ifndef EXECUTOR_HARNESS_PROCESS_H
#define EXECUTOR_HARNESS_PROCESS_H

#include "executor/worker.h"
#include "include/labfuzz.h"

#define HARNESS_INPUT_PATH SANDBOX_WORK_DIR "/.input"

struct process {
	struct worker *worker;
	struct labfuzz_area *area;
	int area_fd, output_fd, go[2], done[2];

	pid_t pid; /* or 0 */
	bool loaded;
	int status; /* once it has ended */
	struct fault {
		int signal;
		uint64_t address, offset;
	} fault; /* the last, if any */
};

enum process_event { PROCESS_IDLE, PROCESS_ENDED, PROCESS_BUSY };

/* False, with errno, on failure. */
bool process_prepare(struct process *process, struct worker *worker);
/* The task's name and the marker are for a process that takes one input; the latter may be 0. */
bool process_start(struct process *process, const char *task, uint64_t marker, bool comparisons);
/* Has an idle one run the area's inputs. */
void process_resume(struct process *process);
/* Waits a moment at most. */
enum process_event process_await(struct process *process);
/* Ends it and all that it has started. Takes one that has ended. */
void process_stop(struct process *process);
/* Fills in the end of what it has written to stdout and stderr, and returns the length. */
size_t process_read_output(const struct process *process, char *text, size_t room);

#endif
