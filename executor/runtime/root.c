/* The sandbox's file system: a read-only root with a few devices, /proc, /sys and one writable folder. */
#include "executor/runtime/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Any folder that every board has will do: it is covered only in the new mount namespace. */
#define ROOT_STAGE "/sys"
#define ROOT_INERT (MS_NOSUID | MS_NODEV | MS_NOEXEC)

/*
 * Paths are relative to the new root, which is the working directory while it is built. A file system
 * that the kernel was built without leaves an empty folder, unless it is needed.
 */
static bool mount_at(struct sandbox *box, const char *path, const char *type, unsigned long flags, const char *options,
		     bool needed)
{
	mkdir(path + 1, 0755);
	return !mount(type, path + 1, type, flags, options) || (errno == ENODEV && !needed) ||
	       sandbox_fail(box, "mount", path);
}

/*
 * Permissions keep programs from writing to most of /proc. This covers what a driver may have left
 * open to all, and everything where programs override permissions.
 * /proc/sys checks for root itself, except for the settings of the caller's own namespaces.
 */
static bool seal_proc(struct sandbox *box)
{
	DIR *dir = opendir("proc");
	bool ok = dir || sandbox_fail(box, "list", "/proc");
	char path[PATH_MAX];
	struct stat file;

	for (struct dirent *entry; dir && ok && (entry = readdir(dir));) {
		if (strchr(".0123456789", entry->d_name[0]) || entry->d_type == DT_LNK || !strcmp(entry->d_name, "sys"))
			continue;
		snprintf(path, sizeof(path), "proc/%s", entry->d_name);
		if (box->mode != SANDBOX_ROOT &&
		    (stat(path, &file) || !(S_ISDIR(file.st_mode) || file.st_mode & S_IWOTH)))
			continue;
		if (mount(path, path, NULL, MS_BIND, NULL) ||
		    mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | ROOT_INERT, NULL))
			ok = sandbox_fail(box, "seal", path);
	}
	if (dir)
		closedir(dir);
	return ok;
}

/* Loaders and interpreters are asked for by their usual paths. */
static bool bind_pack(struct sandbox *box)
{
	const char *place = &SANDBOX_PACK_DIR[1];

	return (!mkdir(place, 0755) && !mount(box->pack, place, NULL, MS_BIND, NULL) &&
		!mount(NULL, place, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL) &&
		!symlink(SANDBOX_PACK_DIR, "usr") && !symlink("usr/bin", "bin") && !symlink("usr/lib", "lib") &&
		!symlink("usr/lib", "lib64")) ||
	       sandbox_fail(box, "mount", box->pack);
}

static bool switch_to_root(struct sandbox *box)
{
	if (mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID, NULL))
		return sandbox_fail(box, "seal", "the root");
	if (!syscall(SYS_pivot_root, ".", "."))
		return !umount2(".", MNT_DETACH) || sandbox_fail(box, "detach", "the board's root");
	/* An initramfs cannot be pivoted away, only covered. */
	return (!mount(".", "/", NULL, MS_MOVE, NULL) && !chroot(".")) || sandbox_fail(box, "enter", "the root");
}

/* After the switch, so that the board's paths name the same files. Binds keep the flags that they were made with. */
static bool seal_sysfs(struct sandbox *box)
{
	return access("/sys/kernel", F_OK) ||
	       (sandbox_bind_sysfs(box) &&
		(!mount(NULL, "/sys", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | ROOT_INERT, NULL) ||
		 sandbox_fail(box, "seal", "/sys")));
}

bool sandbox_build_root(struct sandbox *box)
{
	unsigned id = SANDBOX_FIRST_UID + box->index;
	char work[96];

	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		return sandbox_fail(box, "make", "a mount namespace");
	if (mount("tmpfs", ROOT_STAGE, "tmpfs", MS_NOSUID, "size=1m,mode=755") || chdir(ROOT_STAGE))
		return sandbox_fail(box, "mount a tmpfs on", ROOT_STAGE);

	snprintf(work, sizeof(work), "size=16m,nr_inodes=1024,mode=777,uid=%u,gid=%u", id, id);
	return mount_at(box, "/sys", "sysfs", ROOT_INERT, NULL, false) && sandbox_make_devices(box) &&
	       (!box->pack || bind_pack(box)) &&
	       mount_at(box, SANDBOX_WORK_DIR, "tmpfs", MS_NOSUID | MS_NODEV, work, true) &&
	       mount_at(box, "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=666,max=64", false) &&
	       (box->lacks[FENCE_IPC] || mount_at(box, SANDBOX_QUEUE_DIR, "mqueue", ROOT_INERT, NULL, false)) &&
	       mount_at(box, "/proc", "proc", ROOT_INERT, NULL, true) && seal_proc(box) && switch_to_root(box) &&
	       seal_sysfs(box);
}

/* Mounts that were copied for another user namespace can be neither removed nor made writable, even by root. */
bool sandbox_lock_mounts(void)
{
	pid_t holder = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNS | SIGCHLD, 0, 0, 0, 0);
	char path[32];

	if (holder < 0)
		return false;
	if (!holder)
		for (;;)
			pause();
	snprintf(path, sizeof(path), "/proc/%d/ns/mnt", holder);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool locked = fd >= 0 && !setns(fd, CLONE_NEWNS);
	int error = errno;

	if (fd >= 0)
		close(fd);
	kill(holder, SIGKILL);
	waitpid(holder, NULL, 0);
	errno = error;
	return locked;
}
