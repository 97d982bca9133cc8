#include "executor/runtime/fault.h"

#include "executor/runtime/numeral.h"
#include "executor/runtime/raw.h"
#include "executor/runtime/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define FAULT_COUNTER "/proc/thread-self/fail-nth"

bool fault_prepare(void)
{
	static const char *const kinds[] = { "failslab", "fail_page_alloc", "fail_usercopy", "fail_futex" };
	/* Each kind has some of these. A trace for each fault would keep a serial console busy. */
	static const char *const cleared[] = { "ignore-gfp-wait", "ignore-gfp-highmem", "ignore-private", "min-order",
					       "verbose" };
	bool any = false;
	char path[96];

	for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++) {
		for (size_t j = 0; j < sizeof(cleared) / sizeof(cleared[0]); j++) {
			snprintf(path, sizeof(path), "/sys/kernel/debug/%s/%s", kinds[i], cleared[j]);
			any |= sandbox_write_file(path, "0");
		}
	}
	return any && !access(FAULT_COUNTER, W_OK);
}

static long fault_set_counter(long fd, unsigned nth)
{
	char text[NUMERAL_MAX_BYTES];

	/* The kernel reads at most 34 characters, and takes a leading zero for octal. */
	return raw(SYS_write, fd, text, numeral_store(text, 16, nth));
}

int fault_arm(unsigned nth)
{
	long fd = raw(SYS_openat, AT_FDCWD, FAULT_COUNTER, O_RDWR);

	if (!raw_failed(fd) && raw_failed(fault_set_counter(fd, nth))) {
		raw(SYS_close, fd);
		return -1;
	}
	return (int)fd;
}

bool fault_disarm(int fd)
{
	char left[2] = "";

	if (fd < 0)
		return false;
	/* With a count left, these steps may fail in the call's place, which disarms the thread as well. */
	long len = raw(SYS_pread64, fd, left, sizeof(left), 0);
	bool closed_by_call = len == -EBADF;

	if (closed_by_call)
		fd = (int)raw(SYS_openat, AT_FDCWD, FAULT_COUNTER, O_RDWR);
	fault_set_counter(fd, 0);
	raw(SYS_close, fd);
	return len == sizeof(left) && left[0] == '0' && left[1] == '\n';
}
