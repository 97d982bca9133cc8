/* How a program's calls are made. Arguments that are left out are 0. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_CALL_H
#define EXECUTOR_RUNTIME_STANDALONE_CALL_H

#include "executor/runtime/standalone/signals.h"
#ifdef WITH_SANDBOX
#include "executor/runtime/guard.h"
#endif
#ifdef WITH_FUSE
#include "executor/runtime/pseudo.h"
#endif

#include <errno.h>
#include <unistd.h>

/* Returns the result, or minus the error number. */
#ifdef WITH_SIGNALS
static long call_directly(long number, long *a)
#else
static long call_kernel(long number, long *a)
#endif
{
#ifdef WITH_SANDBOX
	long refusal = guard_call(number, a);

	if (refusal)
		return refusal;
#endif
	long result = syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);

	return result == -1 ? -errno : result;
}
#ifdef WITH_SIGNALS

static __attribute__((noinline)) long call_kernel(long number, long *args)
{
	volatile long result = -EFAULT;

	SURVIVE(result = call_directly(number, args));
	return result;
}
#endif
#define SYSCALL(name, ...) call_kernel(NR_##name, (long[9]){ __VA_ARGS__ })

#ifdef WITH_SIGNALS
static __attribute__((noinline)) long call_pseudo(long (*function)(const long *args), const long *args)
{
	volatile long result = -EFAULT;

	SURVIVE(result = function(args));
	return result;
}
#define PSEUDO(name, ...) call_pseudo(name, (long[9]){ __VA_ARGS__ })
#else
#define PSEUDO(name, ...) name((long[9]){ __VA_ARGS__ })
#endif

/* Unlike an exit, this releases the files while the task can still be traced and named in a report. */
static void close_descriptors(void)
{
#ifdef WITH_FUSE
	pseudo_fuse_hang_up();
#endif
	for (int fd = 3; fd < 112; fd++)
		close(fd);
}

#endif
