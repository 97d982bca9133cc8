/* A console's thread: it reads the device into the ring, and reopens it whenever it has gone. */
#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "console/state.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define PIECE_BYTES 16384
#define FIRST_RETRY_MS 50
#define LAST_RETRY_MS 1000
#define CATCH_UP_MS 2000
/* 4 MB/s is over three times what the fastest UART carries. A socket or a program could take a whole CPU. */
#define WINDOW_MS 100
#define WINDOW_BYTES 400000
/* A whole ring within this time is a flood: six times what a line of 115200 baud carries. */
#define FLOOD_MS 60000
#define FLOOD_REMINDER_MS (60 * 60 * 1000)

static void note_presence(struct console *con, const struct error *why_away)
{
	LOCKED(&con->lock);
	con->away = why_away != NULL;
	if (why_away)
		con->why_away = *why_away;
}

void console_attach(struct console *con)
{
	struct error err;
	void *driver = con->ops->open(&con->setup, &err);

	LOCKED(&con->driver_lock);
	con->driver = driver;
	note_presence(con, driver ? NULL : &err);
}

void console_detach(struct console *con, struct error *why)
{
	LOCKED(&con->driver_lock);
	if (why && con->ops->explain)
		con->ops->explain(con->driver, why);
	if (con->ops->close)
		con->ops->close(con->driver);
	con->driver = NULL;
	note_presence(con, why);
}

static void deliver(struct console *con, const char *data, size_t len)
{
	pthread_mutex_lock(&con->lock);
	console_ring_add(&con->ring, data, len);
	pthread_cond_broadcast(&con->changed);
	pthread_mutex_unlock(&con->lock);
	console_log_add(con->log, data, len);

	LOCKED(&con->listener_lock);
	if (con->listen)
		con->listen(con->listen_ctx, data, len);
}

static void deliver_early_output(struct console *con)
{
	SCOPED(buf_free) struct buf early = { 0 };

	if (con->ops->early_output)
		con->ops->early_output(con->driver, &early);
	if (early.len)
		deliver(con, early.data, early.len);
}

struct window {
	uint64_t end_ms;
	size_t bytes;
};

static void limit_rate(struct window *window, size_t len)
{
	if (clock_ms() >= window->end_ms)
		*window = (struct window){ .end_ms = clock_ms() + WINDOW_MS };
	window->bytes += len;
	if (window->bytes >= WINDOW_BYTES)
		clock_sleep_ms(clock_left_ms(window->end_ms));
}

struct flood {
	struct window window;
	uint64_t remind_ms;
};

static void notice_flood(const struct console *con, struct flood *flood, size_t len)
{
	uint64_t now_ms = clock_ms();

	if (now_ms >= flood->window.end_ms)
		flood->window = (struct window){ .end_ms = now_ms + FLOOD_MS };
	flood->window.bytes += len;
	if (flood->window.bytes < CONSOLE_RING_BYTES || now_ms < flood->remind_ms)
		return;
	flood->remind_ms = now_ms + FLOOD_REMINDER_MS;
	log_warn(
		"board %s: its console is flooded, with over %d MB in a minute; that pushes older output out of its log",
		conf_name(con->setup.conf), CONSOLE_RING_BYTES >> 20);
}

/* Returns true once the console is closing, and false when the device goes away. */
static bool pump(struct console *con, struct error *err)
{
	int fd = con->ops->fd(con->driver);
	struct pollfd polls[] = { { .fd = con->setup.stop_fd, .events = POLLIN }, { .fd = fd, .events = POLLIN } };
	struct window window = { 0 };
	struct flood flood = { 0 };
	char piece[PIECE_BYTES];

	deliver_early_output(con);
	for (;;) {
		if (poll(polls, ARRAY_LEN(polls), -1) < 0)
			continue;
		if (polls[0].revents)
			return true;
		con->delivering = true;
		ssize_t got = read(fd, piece, sizeof(piece));
		size_t len = got <= 0 ? 0 : con->ops->decode ? con->ops->decode(con->driver, piece, got) : (size_t)got;
		bool hung_up = polls[1].revents & (POLLHUP | POLLERR);

		if (len)
			deliver(con, piece, len);
		con->delivering = false;
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(err, ERROR_LAB, "cannot read");
		if (got == 0 || (got < 0 && hung_up))
			return error_set(err, ERROR_LAB, "the other end hung up");
		if (got < 0)
			continue;
		notice_flood(con, &flood, len);
		limit_rate(&window, got);
	}
}

static bool has_unread(struct console *con)
{
	LOCKED(&con->driver_lock);
	return con->driver && poll(&(struct pollfd){ con->ops->fd(con->driver), POLLIN, 0 }, 1, 0) > 0;
}

void console_catch_up(struct console *con)
{
	for (uint64_t deadline_ms = clock_ms() + CATCH_UP_MS;
	     (has_unread(con) || con->delivering) && clock_left_ms(deadline_ms);)
		clock_sleep_ms(1);
}

/* Whether a device that comes with the board's power is due at any moment. */
static bool is_due(struct console *con)
{
	LOCKED(&con->lock);
	return con->powered && clock_ms() - con->powered_ms < con->appear_ms;
}

/* Returns false once the console is closing. A device that is due cuts the wait short, or its first words are lost. */
static bool await_retry(struct console *con, int retry_ms)
{
	struct pollfd stop = { .fd = con->setup.stop_fd, .events = POLLIN };

	for (int waited_ms = 0; waited_ms < retry_ms; waited_ms += FIRST_RETRY_MS) {
		if (poll(&stop, 1, FIRST_RETRY_MS) > 0)
			return false;
		if (is_due(con))
			break;
	}
	return true;
}

void *console_read_device(void *arg)
{
	struct console *con = arg;

	for (int retry_ms = FIRST_RETRY_MS;; retry_ms = MIN(2 * retry_ms, LAST_RETRY_MS)) {
		if (con->driver) {
			uint64_t since = clock_ms();
			struct error err;

			if (pump(con, &err))
				return NULL;
			console_detach(con, &err);
			console_log_note(con->log, "the console went away: %s", err.text);
			if (clock_ms() - since > LAST_RETRY_MS)
				retry_ms = FIRST_RETRY_MS;
		}
		if (!await_retry(con, retry_ms))
			return NULL;
		console_attach(con);
	}
}
