#include "base/process.h"

#include "base/clock.h"
#include "base/lock.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OUTPUT_BYTES (64 << 20)
#define QUOTED_BYTES 240
#define POLL_MS 50

struct process {
	pid_t pid;
	pthread_t keeper;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool started, ended;
	int start_errno, status;
	const char *const *argv;
	int fds[PROCESS_EXTRA_FD + 1];
};

/* Runs between fork and exec, so it calls only what is safe in a signal handler. */
static void become(const struct process *process, pid_t parent, int failure_fd)
{
	int count = PROCESS_EXTRA_FD + (process->fds[PROCESS_EXTRA_FD] >= 0), moved[PROCESS_EXTRA_FD + 1];
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(127);
	setpgid(0, 0);
	signal(SIGPIPE, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	failure_fd = fcntl(failure_fd, F_DUPFD, count);
	for (int i = 0; i < count; i++)
		moved[i] = fcntl(process->fds[i] >= 0 ? process->fds[i] : open("/dev/null", O_RDWR), F_DUPFD, count);
	for (int i = 0; i < count; i++)
		dup2(moved[i], i);
	if (close_range(count, ~0U, CLOSE_RANGE_CLOEXEC) != 0)
		for (int fd = count; fd < 4096; fd++)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
	execvp(process->argv[0], (char *const *)process->argv);

	int cause = errno;

	_exit(write(failure_fd, &cause, sizeof(cause)) < 0 ? 126 : 127);
}

/* Returns errno, or 0 once the child has reached exec. */
static int spawn(struct process *process)
{
	pid_t parent = getpid();
	int failure[2], cause = 0;

	if (pipe2(failure, O_CLOEXEC) != 0)
		return errno;
	process->pid = fork();
	if (process->pid == 0)
		become(process, parent, failure[1]);
	if (process->pid < 0)
		cause = errno;
	close(failure[1]);
	while (read(failure[0], &cause, sizeof(cause)) < 0 && errno == EINTR)
		;
	close(failure[0]);
	return cause;
}

/*
 * PR_SET_PDEATHSIG fires when the forking thread ends, so each child has a thread that lasts as
 * long as it does. The child is left unreaped, so that its id cannot be reused before we kill its group.
 */
static void *keep(void *arg)
{
	struct process *process = arg;
	int cause = spawn(process);
	siginfo_t info = { 0 };

	pthread_mutex_lock(&process->lock);
	process->start_errno = cause;
	process->started = true;
	pthread_cond_broadcast(&process->changed);
	pthread_mutex_unlock(&process->lock);

	while (process->pid > 0 && waitid(P_PID, process->pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR)
		;

	LOCKED(&process->lock);
	process->status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
	process->ended = true;
	pthread_cond_broadcast(&process->changed);
	return NULL;
}

struct process *process_start(const char *const *argv, int in_fd, int out_fd, int err_fd, struct error *err)
{
	return process_start_with(argv, in_fd, out_fd, err_fd, -1, err);
}

struct process *process_start_with(const char *const *argv, int in_fd, int out_fd, int err_fd, int extra_fd,
				   struct error *err)
{
	struct process *process = xmalloc(sizeof(*process));

	*process = (struct process){ .lock = PTHREAD_MUTEX_INITIALIZER,
				     .argv = argv,
				     .fds = { in_fd, out_fd, err_fd, extra_fd } };
	clock_cond_init(&process->changed);
	/* Whoever started labfuzz may have left it ignored, and the kernel then keeps no exit status. */
	signal(SIGCHLD, SIG_DFL);
	int cause = pthread_create(&process->keeper, NULL, keep, process);

	if (cause) {
		free(process);
	} else {
		pthread_mutex_lock(&process->lock);
		while (!process->started)
			pthread_cond_wait(&process->changed, &process->lock);
		cause = process->start_errno;
		pthread_mutex_unlock(&process->lock);
		if (!cause)
			return process;
		process_close(process);
	}
	errno = cause;
	error_format_errno(err, ERROR_LAB, "cannot run %s", argv[0]);
	return NULL;
}

pid_t process_id(const struct process *process)
{
	return process->pid;
}

bool process_wait(struct process *process, unsigned timeout_ms, int *status)
{
	uint64_t deadline = clock_ms() + timeout_ms;

	LOCKED(&process->lock);
	while (!process->ended && timeout_ms && clock_cond_wait(&process->changed, &process->lock, deadline))
		;
	if (process->ended && status)
		*status = process->status;
	return process->ended;
}

void process_close(struct process *process)
{
	if (!process)
		return;
	if (process->pid > 0) {
		kill(-process->pid, SIGKILL);
		kill(process->pid, SIGKILL);
	}
	pthread_join(process->keeper, NULL);
	if (process->pid > 0)
		waitpid(process->pid, NULL, 0);
	pthread_cond_destroy(&process->changed);
	free(process);
}

/* Reads both pipes until the command has ended and they are drained. False if it was told to stop. */
static bool collect(struct process *process, struct pollfd polls[3], struct buf *const sinks[2], uint64_t deadline)
{
	while (clock_ms() < deadline) {
		bool open_pipes = polls[0].fd >= 0 || polls[1].fd >= 0;
		bool ended = process_wait(process, open_pipes ? 0 : POLL_MS, NULL);

		if (poll(polls, 3, ended || !open_pipes ? 0 : POLL_MS) <= 0) {
			if (ended)
				break;
			continue;
		}
		if (polls[2].revents)
			return false;
		for (int i = 0; i < 2; i++) {
			char piece[16384];

			if (!polls[i].revents)
				continue;
			ssize_t got = read(polls[i].fd, piece, sizeof(piece));

			if (got <= 0)
				polls[i].fd = -1;
			else if (sinks[i] && sinks[i]->len < MAX_OUTPUT_BYTES)
				buf_add(sinks[i], piece, got);
		}
	}
	return true;
}

static bool describe_failure(const char *program, int status, const struct buf *errors, struct error *err)
{
	size_t end = errors->len;

	while (end && isspace((unsigned char)errors->data[end - 1]))
		end--;
	size_t len = MIN(end, QUOTED_BYTES);

	return error_set(err, ERROR_LAB, "%s exited with status %d%s%.*s", program, status, len ? ": " : "", (int)len,
			 len ? errors->data + end - len : "");
}

bool process_run(const char *const *argv, unsigned timeout_ms, struct buf *out, struct buf *errors, struct error *err)
{
	return process_run_until(argv, timeout_ms, -1, out, errors, err);
}

bool process_run_until(const char *const *argv, unsigned timeout_ms, int stop_fd, struct buf *out, struct buf *errors,
		       struct error *err)
{
	SCOPED(buf_free) struct buf own_errors = { 0 };
	uint64_t deadline = clock_ms() + timeout_ms;
	int out_pipe[2] = { -1, -1 }, err_pipe[2] = { -1, -1 }, status;
	bool piped = pipe2(out_pipe, O_CLOEXEC) == 0 && pipe2(err_pipe, O_CLOEXEC) == 0;
	SCOPED(closep) int out_fd = out_pipe[0];
	SCOPED(closep) int err_fd = err_pipe[0];
	SCOPED(process_closep) struct process *process = NULL;

	if (piped)
		process = process_start(argv, -1, out_pipe[1], err_pipe[1], err);
	else
		error_format_errno(err, ERROR_LAB, "cannot run %s", argv[0]);
	closep(&out_pipe[1]);
	closep(&err_pipe[1]);
	if (!process)
		return false;
	if (!errors)
		errors = &own_errors;

	struct pollfd polls[] = { { out_fd, POLLIN, 0 }, { err_fd, POLLIN, 0 }, { stop_fd, POLLIN, 0 } };

	if (!collect(process, polls, (struct buf *const[]){ out, errors }, deadline))
		return error_set(err, ERROR_LAB, "%s was interrupted", argv[0]);
	if (!process_wait(process, 0, &status))
		return error_set(err, ERROR_LAB, "%s did not finish in %u ms", argv[0], timeout_ms);
	return status == 0 || describe_failure(argv[0], status, errors, err);
}
