/*
 * Signal from work that a call leaves to other threads and to soft interrupts. The keeper, which makes
 * no calls, holds the buffer. Its descendants inherit the handle with which the kernel marks such work.
 */
#include "executor/runtime/paths.h"
#include "executor/worker.h"

#include <linux/kcov.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#define QUIET_MS 10
#define MAX_USB_BUSES 2

/* Laid out like struct kcov_remote_arg. */
struct request {
	uint32_t trace_mode, area_size, num_handles;
	uint64_t common_handle, handles[MAX_USB_BUSES];
};

static bool add_bus(const char *path, bool is_folder, void *arg)
{
	struct request *request = arg;

	request->handles[request->num_handles++] = KCOV_SUBSYSTEM_USB | strtoul(strrchr(path, 'b') + 1, NULL, 10);
	return request->num_handles < MAX_USB_BUSES;
}

bool remote_start(struct worker *worker, uint32_t instance)
{
	struct request request = { KCOV_TRACE_PC, KCOV_WORDS, 0, KCOV_SUBSYSTEM_COMMON | instance, { 0 } };
	struct kcov *kcov = &worker->remote;
	char pattern[64];

	if (!kcov_open(kcov, KCOV_WORDS) || !os_move_fd(kcov->fd, FD_REMOTE))
		return false;
	snprintf(pattern, sizeof(pattern), "/sys/devices/platform/dummy_hcd.%u/usb[0-9]*", worker->index);
	paths_match(pattern, add_bus, &request);
	/* A bus stays with the last keeper of this index until that is gone, which a stuck one never is. */
	for (unsigned tries = 0; tries < 20; tries++) {
		if (!ioctl(FD_REMOTE, KCOV_REMOTE_ENABLE, &request)) {
			worker->mailbox->has_remote = true;
			break;
		}
		if (!request.num_handles)
			break;
		if (tries == 18)
			request.num_handles = 0;
		raw(SYS_nanosleep, &(struct timespec){ .tv_nsec = 20000000 });
	}
	return true;
}

void remote_await(const struct worker *worker)
{
	size_t before = SIZE_MAX;

	for (unsigned waited_ms = 0; worker->mailbox->has_remote && waited_ms < REMOTE_WAIT_MS; waited_ms += QUIET_MS) {
		size_t count = kcov_count(&worker->remote);

		if (count == before || raw(SYS_nanosleep, &(struct timespec){ .tv_nsec = QUIET_MS * 1000000L }))
			return;
		before = count;
	}
}
