#include "base/clock.h"
#include "base/lock.h"
#include "console/state.h"

#include <errno.h>
#include <sys/eventfd.h>

const struct console_ops *const console_drivers[] = {
	&console_serial_ops, &console_pty_ops, &console_command_ops, &console_tcp_ops, &console_rfc2217_ops, NULL,
};

static const struct conf_key common_keys[] = {
	{ .name = "console.log-size", .type = CONF_SIZE, .fallback = "16M", .min = 4096 },
	{ .name = "console.char-delay", .type = CONF_DURATION, .fallback = "0s", .max = 1000 },
	{ .name = "console.appear-time", .type = CONF_DURATION, .min = 1 },
	{ 0 },
};

void console_declare(const struct console_ops *ops, struct conf_section *conf, struct conf_problems *problems)
{
	conf_declare(conf, common_keys, problems);
	conf_declare(conf, ops->keys, problems);
	if (ops->check)
		ops->check(conf, problems);
}

static void release(struct console *con)
{
	if (con->driver)
		console_detach(con, NULL);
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
	console_attach(con);
	errno = pthread_create(&con->thread, NULL, console_read_device, con);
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

void console_resume(struct console *con)
{
	con->interrupted = false;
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

bool console_is_present(struct console *con, struct error *err)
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
	return may_be_away(con) || console_is_present(con, err);
}

uint64_t console_position(struct console *con)
{
	LOCKED(&con->lock);
	return con->ring.end;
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
