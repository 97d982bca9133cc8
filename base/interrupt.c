#include "base/interrupt.h"

#include <poll.h>

bool interrupt_unless_readable(void *ctx, struct error *err)
{
	struct pollfd stop = { .fd = *(const int *)ctx, .events = POLLIN };

	return poll(&stop, 1, 0) <= 0 || error_set(err, ERROR_LAB, "interrupted");
}
