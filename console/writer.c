/* What is sent to a board: text, at its pace, and BREAKs. */
#include "base/clock.h"
#include "base/lock.h"
#include "console/state.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define WRITE_STALL_MS 5000
#define WRITE_POLL_MS 100

static bool write_fd(struct console *con, int fd, const char *data, size_t len, struct error *err)
{
	uint64_t deadline = clock_ms() + WRITE_STALL_MS;

	while (len) {
		ssize_t wrote = write(fd, data, len);

		if (wrote > 0) {
			data += wrote;
			len -= wrote;
			deadline = clock_ms() + WRITE_STALL_MS;
			continue;
		}
		if (wrote < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(err, ERROR_LAB, "cannot write to the console");
		if (con->interrupted)
			return error_set(err, ERROR_LAB, "interrupted");
		if (clock_ms() >= deadline)
			return error_set(err, ERROR_LAB, "the console took no input for %d ms", WRITE_STALL_MS);
		struct pollfd room = { .fd = fd, .events = POLLOUT };

		if (poll(&room, 1, WRITE_POLL_MS) > 0 && (room.revents & POLLHUP))
			return error_set(err, ERROR_LAB, "cannot write to the console: the other end hung up");
	}
	return true;
}

static bool send_piece(struct console *con, const char *data, size_t len, struct error *err)
{
	SCOPED(buf_free) struct buf encoded = { 0 };
	int fd = con->ops->fd(con->driver);

	if (!con->ops->encode)
		return write_fd(con, fd, data, len, err);
	con->ops->encode(con->driver, data, len, &encoded);
	return write_fd(con, fd, encoded.data, encoded.len, err);
}

bool console_write(struct console *con, const void *data, size_t len, struct error *err)
{
	LOCKED(&con->driver_lock);
	if (!console_is_present(con, err))
		return false;
	if (!con->char_delay_ms)
		return send_piece(con, data, len, err);
	for (size_t i = 0; i < len; i++) {
		if (con->interrupted)
			return error_set(err, ERROR_LAB, "interrupted");
		if (!send_piece(con, (const char *)data + i, 1, err))
			return false;
		clock_sleep_ms(con->char_delay_ms);
	}
	return true;
}

bool console_break(struct console *con, struct error *err)
{
	if (!con->ops->send_break)
		return error_set(err, ERROR_LAB, "console = %s cannot send a BREAK", con->ops->name);
	LOCKED(&con->driver_lock);
	return console_is_present(con, err) && con->ops->send_break(con->driver, err);
}
