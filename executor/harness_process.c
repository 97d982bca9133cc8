#include "executor/harness_process.h"

#include "executor/harness_fault.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define TICK_NS 100000000
#define MAX_OUTPUT_BYTES (256U << 10)
#define CANNOT_START 127

static void on_child(int signal)
{
}

bool process_prepare(struct process *process, struct worker *worker)
{
	*process =
		(struct process){ worker, .area_fd = memfd_create("area", 0), .output_fd = memfd_create("output", 0) };
	if (process->area_fd < 0 || process->output_fd < 0 || ftruncate(process->area_fd, sizeof(*process->area)) ||
	    fcntl(process->output_fd, F_SETFL, O_APPEND) || pipe2(process->go, O_CLOEXEC) ||
	    pipe2(process->done, O_CLOEXEC))
		return false;
	process->area = mmap(NULL, sizeof(*process->area), PROT_READ | PROT_WRITE, MAP_SHARED, process->area_fd, 0);
	/* A harness maps what it needs by itself, and copying the traces' page tables would be most of a fork. */
	for (const struct thread *thread = worker->threads; thread < worker->threads + CALLERS; thread++)
		madvise(thread->kcov.area, thread->kcov.words * sizeof(uint64_t), MADV_DONTFORK);
	return process->area != MAP_FAILED && signal(SIGCHLD, on_child) != SIG_ERR;
}

/*
 * Without this, a user other than 0 would lose the sandbox's capabilities in execve(). And user 0 would seem to gain
 * the rest of the bounding set, which switches address randomization back on.
 */
static void hand_down_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = { 0 };

	raw(SYS_capget, &header, data);
	data[0].inheritable = data[0].permitted;
	data[1].inheritable = data[1].permitted;
	raw(SYS_capset, &header, data);
	for (int cap = 0; cap < 64; cap++)
		if (!(data[cap / 32].permitted >> cap % 32 & 1))
			prctl(PR_CAPBSET_DROP, cap, 0, 0, 0);
		else if (getuid())
			prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, cap, 0, 0);
}

static void arrange_descriptors(const struct process *process, enum wire_input input)
{
	dup2(FD_NOTES, LABFUZZ_FD_NOTES);
	dup2(FD_TRACE, LABFUZZ_FD_TRACE);
	dup2(process->area_fd, LABFUZZ_FD_AREA);
	dup2(process->go[0], LABFUZZ_FD_GO);
	dup2(process->done[1], LABFUZZ_FD_DONE);
	dup2(process->output_fd, STDOUT_FILENO);
	dup2(process->output_fd, STDERR_FILENO);
	if (input == WIRE_INPUT_STDIN)
		os_move_fd(open(HARNESS_INPUT_PATH, O_RDONLY), STDIN_FILENO);
	os_close_fds(STDERR_FILENO + 1, LABFUZZ_FD_NOTES - 1);
	os_close_fds(LABFUZZ_FD_TRACE + 1, FD_END);
}

/* A task is named after the file that it executes, so a link gives it the name by which reports are traced. */
static const char *named_path(const char *program, const char *task)
{
	static char path[sizeof(SANDBOX_WORK_DIR) + 32];

	if (!task)
		return program;
	snprintf(path, sizeof(path), SANDBOX_WORK_DIR "/%s", task);
	return symlink(program, path) ? program : path;
}

__attribute__((noreturn)) static void become_harness(struct process *process, const char *task, uint64_t marker,
						     bool comparisons)
{
	static const char *const environment[] = {
		LABFUZZ_ENV "=1",
		"PATH=" SANDBOX_PACK_DIR "/bin",
		"LD_LIBRARY_PATH=" SANDBOX_PACK_DIR "/lib",
		"HOME=" SANDBOX_WORK_DIR,
		"ASAN_OPTIONS=abort_on_error=1:detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=16",
		"UBSAN_OPTIONS=abort_on_error=1:halt_on_error=1:print_stacktrace=1:print_summary=1",
		"MSAN_OPTIONS=abort_on_error=1",
		NULL,
	};
	const struct setup *setup = process->worker->setup;
	const char *argv[WIRE_MAX_HARNESS_ARGS + 1] = { 0 };
	sigset_t none;

	argv[0] = setup->harness->argv[0];
	for (size_t i = 1; setup->harness->argv[i]; i++)
		argv[i] =
			strcmp(setup->harness->argv[i], WIRE_INPUT_MARK) ? setup->harness->argv[i] : HARNESS_INPUT_PATH;
	prctl(PR_SET_DUMPABLE, 1);
	sandbox_write_file("/proc/self/oom_score_adj", "1000");
	personality(ADDR_NO_RANDOMIZE);
	hand_down_capabilities();
	if (setup->feedback->enlist)
		setup->feedback->enlist(&process->worker->threads[0], comparisons);
	arrange_descriptors(process, setup->harness->input);
	const char *path = named_path(setup->harness->argv[0], task);

	ptrace(PTRACE_TRACEME, 0, NULL, NULL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (marker)
		raw(SYS_write, LABFUZZ_FD_TRACE, &marker, sizeof(marker));
	execve(path, (char *const *)argv, (char *const *)environment);
	perror(setup->harness->argv[0]);
	_exit(CANNOT_START);
}

static void empty_pipe(int fd)
{
	while (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0 && raw(SYS_read, fd, (char[64]){ 0 }, 64) > 0)
		;
}

bool process_start(struct process *process, const char *task, uint64_t marker, bool comparisons)
{
	empty_pipe(process->go[0]);
	empty_pipe(process->done[0]);
	raw(SYS_ftruncate, process->output_fd, 0);
	process->fault = (struct fault){ 0 };
	process->loaded = false;
	process->pid = fork();
	if (process->pid == 0)
		become_harness(process, task, marker, comparisons);
	process->pid = MAX(process->pid, 0);
	return process->pid;
}

void process_resume(struct process *process)
{
	if (lseek(process->output_fd, 0, SEEK_END) > MAX_OUTPUT_BYTES)
		raw(SYS_ftruncate, process->output_fd, 0);
	process->fault = (struct fault){ 0 };
	raw(SYS_write, process->go[1], "", 1);
}

/* A sanitizer answers a fault with an abort, which says less. */
static void pass_signal(struct process *process, int status)
{
	int signal = WSTOPSIG(status);

	if (signal == SIGTRAP && (!process->loaded || status >> 16 == PTRACE_EVENT_EXEC)) {
		raw(SYS_ptrace, PTRACE_SETOPTIONS, process->pid, 0, PTRACE_O_TRACEEXEC);
		kcov_reset(&process->worker->threads[0].kcov);
		signal = 0;
	} else if (fault_is_fatal(signal) && (signal != SIGABRT || !process->fault.signal)) {
		process->fault.signal = signal;
		fault_locate(process->pid, process->worker->setup->harness->argv[0], &process->fault.address,
			     &process->fault.offset);
	}
	process->loaded = true;
	raw(SYS_ptrace, PTRACE_CONT, process->pid, 0, signal);
}

enum process_event process_await(struct process *process)
{
	struct pollfd done = { process->done[0], POLLIN, 0 };
	sigset_t others;
	int status;

	process->worker->mailbox->progress++;
	sigfillset(&others);
	sigdelset(&others, SIGCHLD);
	if (ppoll(&done, 1, &(struct timespec){ .tv_nsec = TICK_NS }, &others) > 0 &&
	    raw(SYS_read, done.fd, &(char){ 0 }, 1) == 1)
		return PROCESS_IDLE;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
		if (pid == process->pid && WIFSTOPPED(status)) {
			pass_signal(process, status);
		} else if (pid == process->pid) {
			process->status = status;
			process->pid = 0;
			return PROCESS_ENDED;
		}
	}
	return PROCESS_BUSY;
}

void process_stop(struct process *process)
{
	/* This reaches the sandbox's user alone, with or without a PID namespace. */
	kill(-1, SIGKILL);
	while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR)
		;
	process->pid = 0;
}

size_t process_read_output(const struct process *process, char *text, size_t room)
{
	off_t end = lseek(process->output_fd, 0, SEEK_END);
	ssize_t len = pread(process->output_fd, text, room, MAX(end - (off_t)room, 0));

	return MAX(len, 0);
}
