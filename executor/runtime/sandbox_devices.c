/* The device nodes and sysfs files that a sandbox's programs may use. */
#include "executor/runtime/paths.h"
#include "executor/runtime/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/loop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Far above the loop devices that a board uses itself. */
#define DEVICES_FIRST_LOOP 6100

/* Paths are relative to the new root, which is the working directory while it is built. */
static void make_parents(const char *path)
{
	char parent[PATH_MAX];

	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		mkdir(parent, 0755);
	}
}

/* The first device of a name keeps it. */
static bool make_device(struct sandbox *box, const char *path, mode_t type, dev_t device)
{
	char alias[64];

	make_parents(path + 1);
	if (mknod(path + 1, type | 0666, device))
		return errno == EEXIST || sandbox_fail(box, "make", path);
	snprintf(alias, sizeof(alias), "dev/%s/%u:%u", S_ISBLK(type) ? "block" : "char", major(device), minor(device));
	make_parents(alias);
	return !symlink(path, alias) || errno == EEXIST || sandbox_fail(box, "make", alias);
}

static bool copy_device(const char *path, __attribute__((unused)) bool is_folder, void *box)
{
	struct stat node;

	return stat(path, &node) || !(S_ISCHR(node.st_mode) || S_ISBLK(node.st_mode)) ||
	       make_device(box, path, node.st_mode & S_IFMT, node.st_rdev);
}

/* Each line of /proc/consoles ends with a device's number. */
static bool is_console_port(const char *number)
{
	FILE *file = fopen("/proc/consoles", "re");
	bool found = false;
	char line[160];

	while (file && !found && fgets(line, sizeof(line), file)) {
		const char *last = strrchr(line, ' ');

		line[strcspn(line, "\n")] = '\0';
		found = last && !strcmp(last + 1, number);
	}
	if (file)
		fclose(file);
	return found;
}

/* The console, the kernel's log, raw memory and watchdogs, whatever their nodes are called. */
static bool is_vital(dev_t device)
{
	static const char *const fixed[] = { "1:1", "1:2", "1:4", "1:11", "4:0", "5:1", "5:3", "10:130" };
	char number[24], path[64], kind[128] = "";

	snprintf(number, sizeof(number), "%u:%u", major(device), minor(device));
	for (size_t i = 0; i < sizeof(fixed) / sizeof(fixed[0]); i++)
		if (!strcmp(fixed[i], number))
			return true;
	snprintf(path, sizeof(path), "sys/dev/char/%s/subsystem", number);
	return (readlink(path, kind, sizeof(kind) - 1) > 0 && strstr(kind, "/watchdog")) || is_console_port(number);
}

struct devices_listing {
	struct sandbox *box;
	const char *pattern;
};

/* A board that wants a vital device fuzzed has to spell out its name. */
static bool copy_listed_device(const char *path, bool is_folder, void *arg)
{
	const struct devices_listing *listing = arg;
	struct stat node;

	if (strcmp(path, listing->pattern) != 0 && !stat(path, &node) && S_ISCHR(node.st_mode) &&
	    is_vital(node.st_rdev))
		return true;
	return copy_device(path, is_folder, listing->box);
}

/* Returns the number of the sandbox's own loop device, or 0. */
static dev_t add_loop_device(const struct sandbox *box, unsigned which)
{
	unsigned number = DEVICES_FIRST_LOOP + box->index * SANDBOX_LOOPS + which;
	int fd = open("/dev/loop-control", O_RDWR | O_CLOEXEC);
	char path[64], text[32] = "", *colon;

	if (fd < 0)
		return 0;
	ioctl(fd, LOOP_CTL_ADD, number);
	close(fd);
	/* With partitions, the minor number is a multiple of the device's. */
	snprintf(path, sizeof(path), "sys/block/loop%u/dev", number);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	bool known = read(fd, text, sizeof(text) - 1) > 0;
	close(fd);
	unsigned major_number = strtoul(text, &colon, 10);
	return known ? makedev(major_number, strtoul(colon + 1, NULL, 10)) : 0;
}

void sandbox_detach_loops(void)
{
	char path[] = SANDBOX_LOOP_PATH;

	for (unsigned i = 0; i < SANDBOX_LOOPS; i++, path[sizeof(path) - 2]++) {
		int fd = open(path, O_RDWR | O_CLOEXEC);

		if (fd < 0)
			continue;
		ioctl(fd, LOOP_CLR_FD);
		close(fd);
	}
}

static bool is_dummy_controller(const char *path, __attribute__((unused)) bool is_folder, void *found)
{
	*(bool *)found = true;
	return strstr(path, "/dummy_udc.");
}

/* Through a real controller, a gadget would reach whatever the board is plugged into. */
static bool gadgets_stay_on_board(void)
{
	bool found = false;

	/* The new root covers /sys while it is built. */
	return paths_match("/sys/sys/class/udc/*", is_dummy_controller, &found) && found;
}

bool sandbox_make_devices(struct sandbox *box)
{
	static const struct {
		const char *path;
		unsigned major, minor;
	} harmless[] = {
		{ "/dev/null", 1, 3 },	  { "/dev/zero", 1, 5 }, { "/dev/full", 1, 7 },	      { "/dev/random", 1, 8 },
		{ "/dev/urandom", 1, 9 }, { "/dev/ptmx", 5, 2 }, { "/dev/net/tun", 10, 200 },
	};
	dev_t loop = 0;
	char path[32];

	for (size_t i = 0; i < sizeof(harmless) / sizeof(harmless[0]); i++)
		if (!make_device(box, harmless[i].path, S_IFCHR, makedev(harmless[i].major, harmless[i].minor)))
			return false;
	for (unsigned i = SANDBOX_LOOPS; i--;) {
		loop = add_loop_device(box, i);
		snprintf(path, sizeof(path), "/dev/loop%u", i);
		if (loop && !make_device(box, path, S_IFBLK, loop))
			return false;
	}
	if (!copy_device("/dev/fuse", false, box) ||
	    (gadgets_stay_on_board() && !copy_device("/dev/raw-gadget", false, box)))
		return false;
	for (const char *const *pattern = box->devices; pattern && *pattern; pattern++)
		if (!paths_match_listed(*pattern, copy_listed_device, &(struct devices_listing){ box, *pattern }))
			return false;
	/* Descriptions often number a loop device by the worker. */
	snprintf(path, sizeof(path), "/dev/loop%u", box->index);
	return !loop || make_device(box, path, S_IFBLK, loop);
}

static bool open_to_all(const char *path, __attribute__((unused)) bool is_folder, __attribute__((unused)) void *arg)
{
	struct stat file;

	if (!stat(path, &file) && file.st_mode & S_IWUSR)
		chmod(path, (file.st_mode & 0777) | S_IWOTH | (file.st_mode & S_IRUSR ? S_IROTH : 0));
	return true;
}

void sandbox_share_sysfs(const struct sandbox *box)
{
	for (const char *const *pattern = box->writable_sysfs; pattern && *pattern; pattern++)
		paths_match_listed(*pattern, open_to_all, NULL);
}

static bool bind_to_itself(const char *path, __attribute__((unused)) bool is_folder, void *box)
{
	return !mount(path, path, NULL, MS_BIND, NULL) || sandbox_fail(box, "let programs write", path);
}

bool sandbox_bind_sysfs(struct sandbox *box)
{
	for (const char *const *pattern = box->writable_sysfs; pattern && *pattern; pattern++)
		if (!paths_match(*pattern, bind_to_itself, box))
			return false;
	return true;
}
