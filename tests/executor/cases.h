/* Pieces of programs that the executor's guest tests share. Their numbers are the same on both architectures. */
#ifndef TESTS_EXECUTOR_CASES_H
#define TESTS_EXECUTOR_CASES_H

#include "tests/support/script.h"

#define CWD "0xffffffffffffff9c"
#define PATH(path) "&AUTO='" path "\\x00'"
#define OPEN(path, flags) "openat(" CWD ", " PATH(path) ", " flags ", 0x1ff)"
#define MOUNT(target, type, flags) "mount(" PATH("none") ", " PATH(target) ", " PATH(type) ", " flags ", 0x0)"
#define READING "0x0"
#define WRITING "0x2"
#define CREATING "0x42"
#define PIPE "pipe2(&AUTO={<r0=>0xffffffffffffffff, <r1=>0xffffffffffffffff}, 0x0)\n"
#define READ_PIPE "read(r0, &AUTO=\"\"/1, 0x1)"
#define WRITE_PIPE "write(r1, &AUTO='x', 0x1)"
#define TCP_SOCKET "socket(0x2, 0x1, 0x0)"
/* Port 7777, then the length. */
#define ADDRESS(hex) "&AUTO=\"02001e61" hex "0000000000000000\", 0x10"
#define LOOPBACK ADDRESS("7f000001")

/* It needs descriptors, memory, files, a spare thread and room on the file system. */
#define ORDINARY_PROGRAM \
	PIPE READ_PIPE "\n" WRITE_PIPE "\nr2 = " OPEN("file", "0xc2") "\nwrite(r2, &AUTO='text', 0x4)\n" \
								      "write(0x1, &AUTO='text', 0x4)\n"

/* With one worker, each program follows the last in the same sandbox. */
#define ONE_WORKER "workers-per-cpu", "1", "qemu.cpus", "1"

/* Has the worker run machine code as the handler of SIGUSR1. */
#define HANDLER(code) \
	"mprotect(&(0x7f0000000000/0x1000)=nil, 0x1000, 0x7)\n" \
	"write(0x1, &(0x7f0000000000)=\"" code "\", 0x1)\n" \
	"rt_sigaction(0xa, &(0x7f0000000100)=[0x2000000000, 0x4000000, 0x0, 0x0], 0x0, 0x8)\n" \
	"r0 = gettid()\ntkill(r0, 0xa)"

static inline bool reports(const struct run_result *result, uint64_t element)
{
	for (size_t i = 0; i < result->ncalls; i++)
		for (size_t j = 0; j < result->calls[i].nsignal; j++)
			if (result->calls[i].signal[j] == element)
				return true;
	return false;
}

/* Empty for a call that is enabled. */
static inline const char *disabled_reason(const struct executor_info *info, const char *name)
{
	for (size_t i = 0; i < info->ndisabled_calls; i++)
		if (info->disabled_calls[i] == script_call_number(ARCH_X86_64, name))
			return info->disabled_reasons[i];
	return "";
}

#endif
