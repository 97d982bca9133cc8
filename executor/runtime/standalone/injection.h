/* Calls with fail_nth. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_INJECTION_H
#define EXECUTOR_RUNTIME_STANDALONE_INJECTION_H

#include "executor/runtime/fault.h"
#include "executor/runtime/standalone/call.h"

#include <err.h>
#include <sys/mount.h>
#include <sys/syscall.h>

static void prepare_faults(void)
{
	mount("debugfs", "/sys/kernel/debug", "debugfs", 0, NULL);
	if (!fault_prepare())
		warnx("this kernel cannot inject faults (CONFIG_FAULT_INJECTION_DEBUG_FS)");
}

static int fail_nth(unsigned nth)
{
	/* A page fault on the way to the call would take one of its chances to fail. */
	call_kernel(SYS_getppid, (long[9]){ 0 });
	return fault_arm(nth);
}

#endif
