/* Child processes that stay, with all that they start, on chosen host cores. */
#ifndef BENCH_SUPPORT_PINNED_H
#define BENCH_SUPPORT_PINNED_H

#include "base/process.h"

/* Positions among the cores that this process may use. */
struct cores {
	unsigned first, count;
};

unsigned pinned_core_count(void);
/* Its stdout and stderr are appended to the two files, which may be the same. */
struct process *pinned_start(struct cores cores, const char *const *argv, const char *out_path, const char *err_path);
/* Gives up on the benchmark, and quotes the end of the log. */
__attribute__((noreturn)) void pinned_fail(const char *log_path, const char *cause);

#endif
