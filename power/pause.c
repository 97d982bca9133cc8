#include "power/pause.h"

#include "base/clock.h"

#include <poll.h>

bool power_pause(int stop_fd, uint64_t ms, struct error *err)
{
	struct pollfd stop = { .fd = stop_fd, .events = POLLIN };
	uint64_t deadline_ms = clock_ms() + ms;

	do {
		if (poll(&stop, 1, clock_left_ms(deadline_ms)) > 0)
			return error_set(err, ERROR_LAB, "interrupted");
	} while (clock_ms() < deadline_ms);
	return true;
}
