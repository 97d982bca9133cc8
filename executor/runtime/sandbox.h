/*
 * The fences between programs and the board. Like all of runtime/, this uses libc alone and keeps
 * its static names distinct, so that the files can be joined into a C reproducer.
 *
 * Programs run as a user that owns nothing on the board, so most fences hold twice: once by a
 * namespace and once by permissions.
 */
#ifndef EXECUTOR_RUNTIME_SANDBOX_H
#define EXECUTOR_RUNTIME_SANDBOX_H

#include <stdbool.h>
#include <sys/types.h>

/* The fences that a kernel may lack. Every kernel has mount namespaces and resource limits. */
enum fence { FENCE_USER, FENCE_PID, FENCE_NET, FENCE_IPC, FENCE_UTS, FENCE_MEMORY, FENCE_COUNT };

#define SANDBOX_FIRST_UID 61000
#define SANDBOX_MAX_TASKS 48
#define SANDBOX_WORK_DIR "/tmp"
#define SANDBOX_QUEUE_DIR "/dev/mqueue"
/* A loop device that no other sandbox has, where the kernel has them. */
#define SANDBOX_LOOP_PATH "/dev/loop0"

struct sandbox {
	/* Set by the caller. */
	unsigned index;		    /* sandboxes that run side by side differ in this */
	const char *const *devices; /* the board's device nodes that programs may open, then NULL */
	/* Filled in along the way. */
	int lacks[FENCE_COUNT]; /* the errno that kept each fence from being built, or 0 */
	char cgroup_procs[128];
	char error[256]; /* after a failure */
};

/* A bit for each enum fence. */
static inline unsigned sandbox_lacking_fences(const struct sandbox *box)
{
	unsigned fences = 0;

	for (unsigned fence = 0; fence < FENCE_COUNT; fence++)
		fences |= box->lacks[fence] ? 1U << fence : 0;
	return fences;
}

/* Once, as root: makes the memory cgroup that all sandboxes share. */
void sandbox_prepare(struct sandbox *box);
/* Like fork(). The child is the first process of a PID namespace, where the kernel has them. */
pid_t sandbox_fork(struct sandbox *box);
/* In that child: builds every other fence and gives up root. Descriptors stay open. */
bool sandbox_enter(struct sandbox *box);
/* Readies a network namespace that the caller has just made. On failure errno says why. */
bool sandbox_start_network(void);

/* For runtime/ itself. */
bool sandbox_build_root(struct sandbox *box);
/* Puts the text and that of errno in box->error, and returns false. */
bool sandbox_fail(struct sandbox *box, const char *what, const char *path);
bool sandbox_write_file(const char *path, const char *text);

#endif
