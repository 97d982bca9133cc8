/* Opening devices, files in /proc and pseudo-terminals. */
#include "executor/runtime/pseudo.h"

#include "executor/runtime/raw.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#define PSEUDO_PATH_BYTES 256

long syz_open_dev(const long *args)
{
	char path[PSEUDO_PATH_BYTES] = "";
	unsigned long id = args[1];

	if (args[0] == 0xc || args[0] == 0xb) {
		snprintf(path, sizeof(path), "/dev/%s/%u:%u", args[0] == 0xc ? "char" : "block", (unsigned)args[1],
			 (unsigned)args[2]);
		return raw(SYS_openat, AT_FDCWD, path, O_RDWR);
	}
	memcpy(path, (const char *)args[0], strnlen((const char *)args[0], sizeof(path) - 1));
	for (char *mark = strchr(path, '#'); mark; mark = strchr(mark, '#')) {
		*mark = (char)('0' + id % 10);
		id /= 10;
	}
	return raw(SYS_openat, AT_FDCWD, path, args[2] & ~O_CREAT);
}

long syz_open_procfs(const long *args)
{
	char path[PSEUDO_PATH_BYTES];
	const char *file = (const char *)args[1];
	int len = (int)strnlen(file, sizeof(path) / 2);
	int task = (int)args[0];

	if (task == 0 || task == -1)
		snprintf(path, sizeof(path), "/proc/%s/%.*s", task ? "thread-self" : "self", len, file);
	else
		snprintf(path, sizeof(path), "/proc/self/task/%d/%.*s", task, len, file);

	long fd = raw(SYS_openat, AT_FDCWD, path, O_RDWR);
	return raw_failed(fd) ? raw(SYS_openat, AT_FDCWD, path, O_RDONLY) : fd;
}

long syz_open_pts(const long *args)
{
	char path[PSEUDO_PATH_BYTES];
	unsigned number = 0;
	long result = raw(SYS_ioctl, args[0], TIOCGPTN, &number);

	if (raw_failed(result))
		return result;
	snprintf(path, sizeof(path), "/dev/pts/%u", number);
	return raw(SYS_openat, AT_FDCWD, path, args[1]);
}
