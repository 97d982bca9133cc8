#include "bench/support/pinned.h"

#include "base/file.h"
#include "base/text.h"
#include "bench/support/bench.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>

#define MAX_LOG_BYTES (1U << 30)
#define QUOTED_BYTES 2000

static cpu_set_t allowed_cores(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		bench_fail("sched_getaffinity: %s", strerror(errno));
	return allowed;
}

unsigned pinned_core_count(void)
{
	cpu_set_t allowed = allowed_cores();

	return CPU_COUNT(&allowed);
}

static int open_log(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

	if (fd < 0)
		bench_fail("%s: %s", path, strerror(errno));
	return fd;
}

/* A child inherits the cores of the thread that starts it. */
struct process *pinned_start(struct cores cores, const char *const *argv, const char *out_path, const char *err_path)
{
	cpu_set_t allowed = allowed_cores(), chosen;
	SCOPED(closep) int out_fd = open_log(out_path);
	SCOPED(closep) int err_fd = open_log(err_path);
	struct error err;

	CPU_ZERO(&chosen);
	for (unsigned cpu = 0, position = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		if (position >= cores.first && position < cores.first + cores.count)
			CPU_SET(cpu, &chosen);
		position++;
	}
	if ((unsigned)CPU_COUNT(&chosen) < cores.count)
		bench_fail("this needs %u host cores, and may use %d", cores.first + cores.count, CPU_COUNT(&allowed));
	if (sched_setaffinity(0, sizeof(chosen), &chosen) != 0)
		bench_fail("sched_setaffinity: %s", strerror(errno));

	struct process *process = process_start(argv, -1, out_fd, err_fd, &err);

	if (sched_setaffinity(0, sizeof(allowed), &allowed) != 0)
		bench_fail("sched_setaffinity: %s", strerror(errno));
	bench_check(process, &err);
	return process;
}

void pinned_fail(const char *log_path, const char *cause)
{
	struct buf log = { 0 }, quoted = { 0 };
	struct error err;

	if (!file_read(log_path, MAX_LOG_BYTES, &log, &err))
		bench_fail("%s, and %s", cause, err.text);
	size_t len = MIN(log.len, QUOTED_BYTES);

	text_add_printable(&quoted, buf_str(&log) + log.len - len, len, true);
	bench_fail("%s. %s ends:\n%s", cause, log_path, buf_str(&quoted));
}
