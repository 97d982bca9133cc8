#include "console/console.h"

#include "base/clock.h"
#include "base/lock.h"
#include "console/driver.h"
#include "console/logfile.h"
#include "console/ring.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define PIECE_BYTES 16384
#define FIRST_RETRY_MS 50
#define LAST_RETRY_MS 1000
#define WRITE_STALL_MS 5000
#define WRITE_POLL_MS 100

const struct console_ops *const console_drivers[] = {
	&console_serial_ops, &console_pty_ops, &console_command_ops, &console_tcp_ops, NULL,
};

static const struct conf_key common_keys[] = {
	{ .name = "console.log-size", .type = CONF_SIZE, .fallback = "16M", .min = 4096 },
	{ .name = "console.char-delay", .type = CONF_DURATION, .fallback = "0s", .max = 1000 },
	{ .name = "console.appear-time", .type = CONF_DURATION, .min = 1 },
	{ 0 },
};

struct console {
	const struct console_ops *ops;
	struct console_setup setup;
	uint64_t char_delay_ms;
	uint64_t appear_ms; /* 0 unless the device exists only while the board is on */
	atomic_bool interrupted;
	pthread_t thread;
	struct console_log *log; /* the thread's */

	/* Held while writing. Only the thread changes `driver`, so it reads the device without the lock. */
	pthread_mutex_t driver_lock;
	void *driver; /* NULL while the device is away */

	pthread_mutex_t listener_lock;
	void (*listen)(void *ctx, const char *data, size_t len);
	void *listen_ctx;

	/* Only ever held briefly, and taken last. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool away;
	struct error why_away;
	bool powered;
	uint64_t powered_ms;
	struct console_ring ring;
};

void console_declare(const struct console_ops *ops, struct conf_section *conf, struct conf_problems *problems)
{
	conf_declare(conf, common_keys, problems);
	conf_declare(conf, ops->keys, problems);
	if (ops->check)
		ops->check(conf, problems);
}

static void note_presence(struct console *con, const struct error *why_away)
{
	LOCKED(&con->lock);
	con->away = why_away != NULL;
	if (why_away)
		con->why_away = *why_away;
}

static void attach(struct console *con)
{
	struct error err;
	void *driver = con->ops->open(&con->setup, &err);

	LOCKED(&con->driver_lock);
	con->driver = driver;
	note_presence(con, driver ? NULL : &err);
}

static void detach(struct console *con, struct error *why)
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
	console_ring_add(&con->ring, data, len, clock_ms());
	pthread_cond_broadcast(&con->changed);
	pthread_mutex_unlock(&con->lock);
	console_log_add(con->log, data, len);

	LOCKED(&con->listener_lock);
	if (con->listen)
		con->listen(con->listen_ctx, data, len);
}

/* Returns true once the console is closing, and false when the device goes away. */
static bool pump(struct console *con, struct error *err)
{
	int fd = con->ops->fd(con->driver);
	struct pollfd polls[] = { { .fd = con->setup.stop_fd, .events = POLLIN }, { .fd = fd, .events = POLLIN } };
	char piece[PIECE_BYTES];

	for (;;) {
		if (poll(polls, ARRAY_LEN(polls), -1) < 0)
			continue;
		if (polls[0].revents)
			return true;
		ssize_t got = read(fd, piece, sizeof(piece));
		bool hung_up = polls[1].revents & (POLLHUP | POLLERR);

		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(err, ERROR_LAB, "cannot read");
		if (got == 0 || (got < 0 && hung_up))
			return error_set(err, ERROR_LAB, "the other end hung up");
		if (got > 0 && con->ops->decode)
			got = con->ops->decode(con->driver, piece, got);
		if (got > 0)
			deliver(con, piece, got);
	}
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

static void *read_device(void *arg)
{
	struct console *con = arg;

	for (int retry_ms = FIRST_RETRY_MS;; retry_ms = MIN(2 * retry_ms, LAST_RETRY_MS)) {
		if (con->driver) {
			uint64_t since = clock_ms();
			struct error err;

			detach(con, pump(con, &err) ? NULL : &err);
			if (clock_ms() - since > LAST_RETRY_MS)
				retry_ms = FIRST_RETRY_MS;
		}
		if (!await_retry(con, retry_ms))
			return NULL;
		attach(con);
	}
}

static void release(struct console *con)
{
	if (con->driver)
		detach(con, NULL);
	console_log_close(con->log);
	closep(&con->setup.stop_fd);
	pthread_cond_destroy(&con->changed);
	free(con);
}

static bool start(struct console *con, const char *dir, struct error *err)
{
	con->setup.stop_fd = eventfd(0, EFD_CLOEXEC);
	if (con->setup.stop_fd < 0)
		return error_errno(err, ERROR_LAB, "eventfd");
	con->log = console_log_open(dir, conf_number(con->setup.conf, "console.log-size"), err);
	if (!con->log)
		return false;
	attach(con);
	errno = pthread_create(&con->thread, NULL, read_device, con);
	return errno == 0 || error_errno(err, ERROR_LAB, "cannot start a thread");
}

struct console *console_open(const struct console_ops *ops, const struct conf_section *conf, void *machine,
			     const char *dir, struct error *err)
{
	struct console *con = xcalloc(1, sizeof(*con));

	con->ops = ops;
	con->setup = (struct console_setup){ .conf = conf, .machine = machine };
	con->appear_ms = conf_number(conf, "console.appear-time");
	con->char_delay_ms = conf_number(conf, "console.char-delay");
	pthread_mutex_init(&con->driver_lock, NULL);
	pthread_mutex_init(&con->listener_lock, NULL);
	pthread_mutex_init(&con->lock, NULL);
	clock_cond_init(&con->changed);
	if (start(con, dir, err))
		return con;
	release(con);
	return NULL;
}

void console_close(struct console *con)
{
	if (!con)
		return;
	eventfd_write(con->setup.stop_fd, 1);
	pthread_join(con->thread, NULL);
	release(con);
}

void console_interrupt(struct console *con)
{
	LOCKED(&con->lock);
	con->interrupted = true;
	pthread_cond_broadcast(&con->changed);
}

void console_listen(struct console *con, void (*listen)(void *ctx, const char *data, size_t len), void *ctx)
{
	LOCKED(&con->listener_lock);
	con->listen = listen;
	con->listen_ctx = ctx;
}

void console_note_power(struct console *con, bool on)
{
	LOCKED(&con->lock);
	con->powered = on;
	con->powered_ms = clock_ms();
}

static bool is_present(struct console *con, struct error *err)
{
	LOCKED(&con->lock);
	return !con->away || error_set(err, ERROR_LAB, "the console is away: %s", con->why_away.text);
}

static bool may_be_away(struct console *con)
{
	LOCKED(&con->lock);
	return con->appear_ms && (!con->powered || clock_ms() - con->powered_ms < con->appear_ms);
}

bool console_healthy(struct console *con, struct error *err)
{
	return may_be_away(con) || is_present(con, err);
}

uint64_t console_position(struct console *con)
{
	LOCKED(&con->lock);
	return con->ring.end;
}

bool console_arrival(struct console *con, uint64_t position, uint64_t *time_ms)
{
	LOCKED(&con->lock);
	return console_ring_arrival(&con->ring, position, time_ms);
}

size_t console_read(struct console *con, uint64_t *cursor, struct buf *out, unsigned timeout_ms)
{
	uint64_t deadline = clock_ms() + timeout_ms;

	LOCKED(&con->lock);
	while (con->ring.end <= *cursor && timeout_ms && !con->interrupted &&
	       clock_cond_wait(&con->changed, &con->lock, deadline))
		;
	return console_ring_copy(&con->ring, cursor, out);
}

bool console_expect(struct console *con, uint64_t *cursor, const char *text, unsigned timeout_ms, struct error *err)
{
	SCOPED(buf_free) struct buf window = { 0 };
	uint64_t deadline = clock_ms() + timeout_ms, end = *cursor;
	size_t len = strlen(text);

	do {
		console_read(con, &end, &window, clock_left_ms(deadline));
		const char *start = buf_str(&window), *found = memmem(start, window.len, text, len);

		if (found) {
			*cursor = end - window.len + (found - start) + len;
			return true;
		}
		/* The text may straddle two reads. */
		buf_consume(&window, window.len - MIN(window.len, len));
		if (con->interrupted)
			return error_set(err, ERROR_LAB, "interrupted");
	} while (clock_ms() < deadline);
	return is_present(con, err) &&
	       error_set(err, ERROR_LAB, "\"%s\" did not appear on the console in %u ms", text, timeout_ms);
}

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
	if (!is_present(con, err))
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
	return is_present(con, err) && con->ops->send_break(con->driver, err);
}
