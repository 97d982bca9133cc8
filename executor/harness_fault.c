#include "executor/harness_fault.h"

#include "executor/os.h"

#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#define STACK_WORDS 1024

struct code {
	uint64_t start, end, offset;
};

bool fault_is_fatal(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
	       signal == SIGTRAP || signal == SIGSYS;
}

/* A line is "start-end permissions offset device inode path". */
static struct code find_code(pid_t pid, const char *program)
{
	struct code code = { 0 };
	char line[1024], *rest;

	snprintf(line, sizeof(line), "/proc/%d/maps", pid);
	FILE *file = fopen(line, "re");

	while (file && !code.end && fgets(line, sizeof(line), file)) {
		const char *path = strchr(line, '/');

		line[strcspn(line, "\n")] = '\0';
		if (!path || strcmp(path, program) != 0 || !strstr(line, " r-xp "))
			continue;
		code.start = strtoull(line, &rest, 16);
		code.end = strtoull(rest + 1, &rest, 16);
		code.offset = strtoull(rest + strlen(" r-xp "), NULL, 16);
	}
	if (file)
		fclose(file);
	return code;
}

static uint64_t offset_in(const struct code *code, uint64_t pc)
{
	return pc >= code->start && pc < code->end ? pc - code->start + code->offset : 0;
}

void fault_locate(pid_t pid, const char *program, uint64_t *address, uint64_t *offset)
{
	struct code code = find_code(pid, program);
	struct user_regs_struct regs = { 0 };
	siginfo_t info = { 0 };

	ptrace(PTRACE_GETSIGINFO, pid, NULL, &info);
	raw(SYS_ptrace, PTRACE_GETREGSET, pid, NT_PRSTATUS, (&(struct iovec){ &regs, sizeof(regs) }));
#ifdef __x86_64__
	uint64_t pc = regs.rip, stack = regs.rsp, word = 0;
#else
	uint64_t pc = regs.pc, stack = regs.sp, word = regs.regs[30];
#endif
	*address = info.si_code > 0 ? (uint64_t)info.si_addr : 0;
	*offset = offset_in(&code, pc);
	/* A return address lies just past its call. */
	for (unsigned i = 0; !*offset && i < STACK_WORDS; i++) {
		*offset = offset_in(&code, word - 1);
		if (raw(SYS_ptrace, PTRACE_PEEKDATA, pid, stack + i * sizeof(word), &word))
			break;
	}
}
