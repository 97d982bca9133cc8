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

enum sandbox_mode {
	SANDBOX_NAMESPACE, /* root of a user namespace */
	SANDBOX_USER,	   /* no capabilities */
	SANDBOX_ROOT,	   /* most of root's capabilities, outside any user namespace */
};

/*
 * The fences that a kernel may lack. Every kernel has mount namespaces and resource limits. Only the
 * root sandbox needs the last two, and it needs a user namespace just to lock its mounts.
 */
enum fence {
	FENCE_USER,
	FENCE_PID,
	FENCE_NET,
	FENCE_IPC,
	FENCE_UTS,
	FENCE_MEMORY,
	FENCE_TASKS,
	FENCE_FILTER,
	FENCE_COUNT
};

#define SANDBOX_FIRST_UID 61000
#define SANDBOX_MAX_TASKS 48
#define SANDBOX_WORK_DIR "/tmp"
#define SANDBOX_PACK_DIR "/harness"
#define SANDBOX_QUEUE_DIR "/dev/mqueue"
/* The first of the loop devices that no other sandbox has, where the kernel has them. */
#define SANDBOX_LOOPS 2
#define SANDBOX_LOOP_PATH "/dev/loop0"

struct sandbox {
	/* Set by the caller. */
	enum sandbox_mode mode;
	unsigned index; /* sandboxes that run side by side differ in this */
	/* What programs may open under /dev and write under /sys: patterns, then NULL. Either may be NULL. */
	const char *const *devices, *const *writable_sysfs;
	const char *pack; /* a harness's folder, which appears as SANDBOX_PACK_DIR, or NULL */
	/* Filled in along the way. */
	int lacks[FENCE_COUNT]; /* the errno that kept each fence from being built, or 0 */
	char cgroup_procs[128];
	int tasks_error; /* why that cgroup has no limit on tasks, or 0 */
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

/* Whether programs can make namespaces for mounts and networks without making one for users first. */
static inline bool sandbox_has_admin(const struct sandbox *box)
{
	return box->mode == SANDBOX_ROOT || (box->mode == SANDBOX_NAMESPACE && !box->lacks[FENCE_USER]);
}

/* Of the sandbox that this process has entered. */
extern unsigned sandbox_index;
extern bool sandbox_is_root;

/* Once, as root: makes the cgroup that all sandboxes share, and opens the listed sysfs files to them. */
void sandbox_prepare(struct sandbox *box);
/* Like fork(). The child is the first process of a PID namespace, where the kernel has them. */
pid_t sandbox_fork(struct sandbox *box);
/* In that child: builds every other fence and gives up root. Descriptors stay open. */
bool sandbox_enter(struct sandbox *box);
/* Readies a network namespace that the caller has just made. On failure errno says why. */
bool sandbox_start_network(void);
/* Inside a sandbox: frees its loop devices of their files. */
void sandbox_detach_loops(void);

/* For runtime/ itself. */
bool sandbox_build_root(struct sandbox *box);
bool sandbox_lock_mounts(void);
bool sandbox_make_devices(struct sandbox *box);
void sandbox_share_sysfs(const struct sandbox *box);
bool sandbox_bind_sysfs(struct sandbox *box);
/* Puts the text and that of errno in box->error, and returns false. */
bool sandbox_fail(struct sandbox *box, const char *what, const char *path);
bool sandbox_write_file(const char *path, const char *text);

#endif
