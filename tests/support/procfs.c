#include "tests/support/procfs.h"

#include "base/clock.h"
#include "base/file.h"
#include "tests/support/test.h"

#include <glob.h>
#include <time.h>

#define MAX_FILE_BYTES (1 << 20)
#define PATIENCE_MS 60000
#define POLL_MS 20

/* False if the process has gone. */
static bool read_file_of(pid_t pid, const char *name, struct buf *text)
{
	SCOPED(freep) char *path = xasprintf("/proc/%d/%s", pid, name);
	struct error ignored;

	return file_read(path, MAX_FILE_BYTES, text, &ignored);
}

static double read_status(pid_t pid, const char *key)
{
	SCOPED(buf_free) struct buf text = { 0 };
	const char *line = read_file_of(pid, "status", &text) ? strstr(buf_str(&text), key) : NULL;

	return line ? strtod(line + strlen(key), NULL) : -1;
}

double procfs_status(pid_t pid, const char *key)
{
	double value = read_status(pid, key);

	if (value < 0)
		test_fail("/proc/%d/status has no %s", pid, key);
	return value;
}

size_t procfs_descriptors(pid_t pid)
{
	SCOPED(freep) char *pattern = xasprintf("/proc/%d/fd/*", pid);
	SCOPED(globfree) glob_t found = { 0 };

	if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
		test_fail("cannot list %s", pattern);
	return found.gl_pathc;
}

double procfs_cpu_seconds(pid_t pid)
{
	struct timespec spent;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &spent) != 0)
		test_fail("cannot read the CPU time of process %d", pid);
	return (double)spent.tv_sec + (double)spent.tv_nsec / 1e9;
}

/* A parent of 0 stands for any. */
static size_t search(pid_t parent, const char *text, pid_t *last)
{
	SCOPED(globfree) glob_t found = { 0 };
	size_t count = 0;

	assert_int_equal(glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		pid_t pid = (pid_t)strtol(found.gl_pathv[i] + strlen("/proc/"), NULL, 10);
		SCOPED(buf_free) struct buf line = { 0 };

		if (!read_file_of(pid, "cmdline", &line) || !memmem(buf_str(&line), line.len, text, strlen(text)) ||
		    (parent && read_status(pid, "PPid:") != parent))
			continue;
		*last = pid;
		count++;
	}
	return count;
}

pid_t procfs_find_child(pid_t parent, const char *text)
{
	pid_t child = 0;

	search(parent, text, &child);
	return child;
}

size_t procfs_count_naming(const char *text)
{
	return search(0, text, &(pid_t){ 0 });
}

void procfs_await_none_naming(const char *text)
{
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;

	for (pid_t left; search(0, text, &left); clock_sleep_ms(POLL_MS))
		if (clock_ms() > deadline_ms)
			test_fail("process %d still has %s in its command line", left, text);
}
