/* Each program in a process of its own. */
#ifndef EXECUTOR_RUNTIME_STANDALONE_PROCESS_H
#define EXECUTOR_RUNTIME_STANDALONE_PROCESS_H

#include "executor/runtime/standalone/call.h"
#include "executor/runtime/standalone/data.h"
#include "executor/runtime/standalone/progress.h"
#ifdef WITH_FOLDER
#include "executor/runtime/standalone/folder.h"
#endif
#ifdef WITH_TUN
#include "executor/runtime/pseudo.h"
#endif
#ifdef WITH_MOUNTS
#include <sched.h>
#include <sys/mount.h>
#endif
#ifdef WITH_SANDBOX
#include "executor/runtime/sandbox.h"
#endif
#ifdef WITH_THREADS
#include "executor/runtime/standalone/threads.h"
#endif
#ifdef WITH_TRACE
#include "executor/runtime/standalone/trace.h"
#endif

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

struct step {
#ifdef WITH_THREADS
	void (*program)(int index);
	int ncalls;
	unsigned long solitary;
#else
	void (*program)(void);
#endif
	size_t data_bytes;
	long timeout_ms;
#ifdef WITH_TRACE
	int number;
#endif
};

static void be_program(const struct step *step)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 1);
	setpgid(0, 0);
	map_data(step->data_bytes);
#ifdef WITH_FOLDER
#ifndef WITH_SANDBOX
	cover_folder();
#endif
#endif
#ifdef WITH_MOUNTS
	/* Its mounts end with it. */
	if (!unshare(CLONE_NEWNS))
		mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
#endif
#ifdef WITH_TUN
	pseudo_tun_drain();
#endif
	close_descriptors();
	for (int null = open("/dev/null", O_RDWR), fd = 0; fd < 3; fd++)
		dup2(null, fd);
	close(3);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 112, 128 });
#ifdef WITH_SIGNALS
	catch_signals();
#endif
#ifdef WITH_THREADS
	crew.program = step->program;
	crew.ncalls = step->ncalls;
	crew.solitary = step->solitary;
	make_calls();
	await_turns(NULL);
#else
	step->program();
	close_descriptors();
	_exit(0);
#endif
}

/* Kills the program when its time is up, and leaves it behind if that takes long too. */
static void run(struct step step)
{
#ifdef WITH_PROGRESS
	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (progress == MAP_FAILED)
		err(1, "mmap");
#endif
	long deadline_ms = now_ms() + step.timeout_ms;
	int pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid == 0)
		be_program(&step);
	while (!waitpid(pid, NULL, WNOHANG | __WALL) && now_ms() < deadline_ms + 4000) {
		if (now_ms() > deadline_ms)
			kill(pid, SIGKILL);
		pause_ms(1);
#ifdef WITH_THREADS
		watch_caller(pid);
#endif
#ifdef WITH_TRACE
		print_results(step.number);
#endif
	}
	while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
		;
#ifdef WITH_TRACE
	print_results(step.number);
#endif
#ifdef WITH_PROGRESS
	munmap(progress, sizeof(*progress));
#endif
#ifdef WITH_FOLDER
#ifdef WITH_SANDBOX
	empty_folder(SANDBOX_WORK_DIR);
#endif
#endif
}

#endif
