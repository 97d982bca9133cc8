#include "base/serial_lock.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define MAX_PROC_BYTES (16 << 20)

/* Empty where the file cannot be read: processes come and go. */
static char *read_if_there(const char *path)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct error ignored;

	return file_read(path, MAX_PROC_BYTES, &text, &ignored) ? buf_take(&text) : xstrdup("");
}

static bool in_use_by(pid_t pid, struct error *err)
{
	if (pid <= 0)
		return error_set(err, ERROR_LAB, "in use by another program");
	if (pid == getpid())
		return error_set(err, ERROR_LAB, "in use by this labfuzz: lab.conf names the port twice");
	SCOPED(freep) char *path = xasprintf("/proc/%d/comm", pid);
	SCOPED(freep) char *name = read_if_there(path);
	SCOPED(buf_free) struct buf shown = { 0 };

	text_add_printable(&shown, name, strcspn(name, "\n"), false);
	return error_set(err, ERROR_LAB, "in use by %s (process %d)", shown.len ? buf_str(&shown) : "a program", pid);
}

/* minicom and ser2net write their process ID there. The file of one that was killed stays behind. */
static pid_t uucp_owner(const char *device)
{
	SCOPED(freep) char *path = xasprintf("/run/lock/LCK..%s", basename(device));
	SCOPED(freep) char *text = read_if_there(path);
	pid_t pid = (pid_t)strtol(text, NULL, 10);

	return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM) ? pid : 0;
}

/* Only root sees the descriptors of other users. Links are read and not followed, which could hang on NFS. */
static pid_t opener(const char *device)
{
	char target[PATH_MAX];
	glob_t processes = { 0 };
	pid_t pid = 0;

	glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc && !pid; i++) {
		ssize_t len = readlink(processes.gl_pathv[i], target, sizeof(target));

		if (len == (ssize_t)strlen(device) && memcmp(target, device, len) == 0)
			pid = (pid_t)strtol(processes.gl_pathv[i] + strlen("/proc/"), NULL, 10);
	}
	globfree(&processes);
	return pid;
}

/* /proc/PID/stat, which anyone may read, goes "PID (NAME) STATE PARENT GROUP SESSION TERMINAL". */
static pid_t session_on(dev_t device)
{
	glob_t processes = { 0 };
	pid_t session = 0;

	glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc && !session; i++) {
		SCOPED(freep) char *text = read_if_there(processes.gl_pathv[i]);
		char *at = strrchr(text, ')');
		long fields[4];

		if (!at || strlen(at) < strlen(") S "))
			continue;
		at += strlen(") S ");
		for (size_t j = 0; j < ARRAY_LEN(fields); j++)
			fields[j] = strtol(at, &at, 10);
		if ((uint32_t)fields[3] == device)
			session = (pid_t)fields[2];
	}
	globfree(&processes);
	return session;
}

/* A row of /proc/locks: "1: FLOCK  ADVISORY  WRITE 4242 00:05:97 0 EOF". Anyone may read it. */
static pid_t flock_owner(const struct stat *info)
{
	SCOPED(freep) char *locks = read_if_there("/proc/locks");
	SCOPED(freep)
	char *file = xasprintf(" %02x:%02x:%ju ", major(info->st_dev), minor(info->st_dev), (uintmax_t)info->st_ino);
	char *found = strstr(locks, file);

	if (!found)
		return 0;
	*found = '\0';
	found = strrchr(locks, ' ');
	return found ? (pid_t)strtol(found, NULL, 10) : 0;
}

bool serial_check_unused(const char *device, struct error *err)
{
	pid_t pid = uucp_owner(device);

	if (!pid)
		pid = opener(device);
	return !pid || in_use_by(pid, err);
}

static bool explain_refusal(const struct stat *info, struct error *err)
{
	struct group entry, *group = NULL;
	char strings[4096];

	if (errno == EBUSY)
		return in_use_by(flock_owner(info), err);
	if (errno != EACCES)
		return error_errno(err, ERROR_LAB, "cannot open");
	getgrgid_r(info->st_gid, &entry, strings, sizeof(strings), &group);
	return error_set(err, ERROR_LAB, "permission denied: labfuzz's user must be in the device's group, %s",
			 group ? group->gr_name : "which has no name");
}

static bool take(int fd, const struct stat *info, struct error *err)
{
	if (fd < 0)
		return explain_refusal(info, err);
	if (!isatty(fd))
		return error_set(err, ERROR_LAB, "not a terminal, or no hardware is behind it");
	if (flock(fd, LOCK_EX | LOCK_NB) == 0)
		return true;
	return errno == EWOULDBLOCK ? in_use_by(flock_owner(info), err) : error_errno(err, ERROR_LAB, "cannot lock");
}

int serial_open_locked(const char *device, struct error *err)
{
	struct stat info;

	if (stat(device, &info) != 0) {
		error_format_errno(err, ERROR_LAB, "cannot open");
		return -1;
	}
	if (!S_ISCHR(info.st_mode)) {
		error_format(err, ERROR_LAB, "not a character device");
		return -1;
	}
	/* A stale link to a pseudo-terminal leads to whoever got its number next, perhaps a person's shell. */
	pid_t session = session_on(info.st_rdev);

	if (session) {
		in_use_by(session, err);
		return -1;
	}
	int fd = open(device, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	if (take(fd, &info, err))
		return fd;
	closep(&fd);
	return -1;
}
