/* usage: old-kernel COMMAND...    Runs it with every system call newer than Linux 5.4 failing with ENOSYS. */
#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define LAST_OLD_CALL SYS_clone3
#define NO_SUCH_CALL 1000

static void hide_new_call(pid_t pid)
{
#ifdef __x86_64__
	struct user_regs_struct state;
	unsigned long long *number = &state.orig_rax;
	const long set = NT_PRSTATUS;
#else
	int state;
	int *number = &state;
	const long set = NT_ARM_SYSTEM_CALL;
#endif
	struct iovec io = { &state, sizeof(state) };

	if (ptrace(PTRACE_GETREGSET, pid, set, &io) || (int)*number <= LAST_OLD_CALL)
		return;
	*number = NO_SUCH_CALL;
	ptrace(PTRACE_SETREGSET, pid, set, &io);
}

int main(int argc, char **argv)
{
	const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL;
	pid_t command = argc > 1 ? fork() : -1;
	int status;

	if (command == 0) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execv(argv[1], argv + 1);
		_exit(127);
	}
	if (command < 0 || waitpid(command, &status, 0) < 0 || ptrace(PTRACE_SETOPTIONS, command, 0, options)) {
		perror("old-kernel");
		return 1;
	}
	ptrace(PTRACE_SYSCALL, command, 0, 0);
	for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
		long signal = WSTOPSIG(status);

		if (!WIFSTOPPED(status)) {
			if (pid == command)
				return WEXITSTATUS(status);
			continue;
		}
		if (signal == (SIGTRAP | 0x80))
			hide_new_call(pid);
		ptrace(PTRACE_SYSCALL, pid, 0, (signal & 0x7f) == SIGTRAP || signal == SIGSTOP ? 0 : signal);
	}
	return 1;
}
