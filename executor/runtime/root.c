/* The sandbox's file system: a read-only root with a few devices, /proc, /sys and one writable folder. */
#include "executor/runtime/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Any folder that every board has will do: it is covered only in the new mount namespace. */
#define ROOT_STAGE "/sys"
#define ROOT_INERT (MS_NOSUID | MS_NODEV | MS_NOEXEC)

/* Paths are relative to the new root, which is the working directory while it is built. */
static void make_parents(const char *path)
{
	char parent[PATH_MAX];

	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		mkdir(parent, 0755);
	}
}

static bool make_device(struct sandbox *box, const char *path, mode_t type, dev_t device)
{
	char alias[64];

	make_parents(path + 1);
	if (mknod(path + 1, type | 0666, device) && errno != EEXIST)
		return sandbox_fail(box, "make", path);
	snprintf(alias, sizeof(alias), "dev/%s/%u:%u", S_ISBLK(type) ? "block" : "char", major(device), minor(device));
	make_parents(alias);
	return !symlink(path, alias) || errno == EEXIST || sandbox_fail(box, "make", alias);
}

static bool make_devices(struct sandbox *box)
{
	static const struct {
		const char *path;
		unsigned major, minor;
	} harmless[] = {
		{ "/dev/null", 1, 3 },	  { "/dev/zero", 1, 5 }, { "/dev/full", 1, 7 },	      { "/dev/random", 1, 8 },
		{ "/dev/urandom", 1, 9 }, { "/dev/ptmx", 5, 2 }, { "/dev/net/tun", 10, 200 },
	};
	struct stat node;

	for (size_t i = 0; i < sizeof(harmless) / sizeof(harmless[0]); i++)
		if (!make_device(box, harmless[i].path, S_IFCHR, makedev(harmless[i].major, harmless[i].minor)))
			return false;
	for (const char *const *path = box->devices; path && *path; path++)
		if (!stat(*path, &node) && (S_ISCHR(node.st_mode) || S_ISBLK(node.st_mode)) &&
		    !make_device(box, *path, node.st_mode & S_IFMT, node.st_rdev))
			return false;
	return true;
}

/* A file system that the kernel was built without leaves an empty folder, unless it is needed. */
static bool mount_at(struct sandbox *box, const char *path, const char *type, unsigned long flags, const char *options,
		     bool needed)
{
	mkdir(path + 1, 0755);
	return !mount(type, path + 1, type, flags, options) || (errno == ENODEV && !needed) ||
	       sandbox_fail(box, "mount", path);
}

/*
 * Permissions keep programs from writing to most of /proc. This covers what a driver may have left
 * open to all. /proc/sys checks for root itself, except for the settings of the caller's own namespaces.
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
		if (stat(path, &file) || !(S_ISDIR(file.st_mode) || file.st_mode & S_IWOTH))
			continue;
		if (mount(path, path, NULL, MS_BIND, NULL) ||
		    mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | ROOT_INERT, NULL))
			ok = sandbox_fail(box, "seal", path);
	}
	if (dir)
		closedir(dir);
	return ok;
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

bool sandbox_build_root(struct sandbox *box)
{
	unsigned id = SANDBOX_FIRST_UID + box->index;
	char work[96];

	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		return sandbox_fail(box, "make", "a mount namespace");
	if (mount("tmpfs", ROOT_STAGE, "tmpfs", MS_NOSUID, "size=1m,mode=755") || chdir(ROOT_STAGE))
		return sandbox_fail(box, "mount a tmpfs on", ROOT_STAGE);

	snprintf(work, sizeof(work), "size=16m,nr_inodes=1024,mode=777,uid=%u,gid=%u", id, id);
	return make_devices(box) && mount_at(box, SANDBOX_WORK_DIR, "tmpfs", MS_NOSUID | MS_NODEV, work, true) &&
	       mount_at(box, "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=666,max=64", false) &&
	       (box->lacks[FENCE_IPC] || mount_at(box, SANDBOX_QUEUE_DIR, "mqueue", ROOT_INERT, NULL, false)) &&
	       mount_at(box, "/proc", "proc", ROOT_INERT, NULL, true) && seal_proc(box) &&
	       mount_at(box, "/sys", "sysfs", MS_RDONLY | ROOT_INERT, NULL, false) && switch_to_root(box) &&
	       (!chdir(SANDBOX_WORK_DIR) || sandbox_fail(box, "enter", SANDBOX_WORK_DIR));
}
