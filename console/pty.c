/* console = pty: a pseudo-terminal that another program serves, such as socat or a simulator. It has no BREAK. */
#include "base/serial_lock.h"
#include "console/driver.h"

#include <termios.h>

static const struct conf_key keys[] = {
	{ .name = "console.port", .type = CONF_PATH, .required = true },
	{ 0 },
};

struct pty {
	const char *path;
	int fd;
};

static void pty_close(void *state)
{
	closep(&((struct pty *)state)->fd);
	free(state);
}

bool console_make_raw(int fd)
{
	struct termios mode;

	if (tcgetattr(fd, &mode) != 0)
		return false;
	cfmakeraw(&mode);
	return tcsetattr(fd, TCSANOW, &mode) == 0;
}

/* Unlike a serial port, it may be open elsewhere: the program that serves it often holds this end too. */
static bool claim(struct pty *pty, struct error *err)
{
	SCOPED(freep) char *device = realpath(pty->path, NULL);

	if (!device)
		return error_errno(err, ERROR_LAB, "%s", pty->path);
	pty->fd = serial_open_locked(device, err);
	if (pty->fd < 0)
		return error_prefix(err, "%s", pty->path);
	return console_make_raw(pty->fd) || error_errno(err, ERROR_LAB, "%s: cannot set raw mode", pty->path);
}

static void *pty_open(const struct console_setup *setup, struct error *err)
{
	struct pty *pty = xmalloc(sizeof(*pty));

	*pty = (struct pty){ .path = conf_text(setup->conf, "console.port"), .fd = -1 };
	if (claim(pty, err))
		return pty;
	pty_close(pty);
	return NULL;
}

static int pty_fd(void *state)
{
	return ((struct pty *)state)->fd;
}

static void pty_explain(void *state, struct error *err)
{
	error_format(err, ERROR_LAB, "%s: the program that served it has closed it", ((struct pty *)state)->path);
}

const struct console_ops console_pty_ops = {
	.name = "pty",
	.keys = keys,
	.open = pty_open,
	.fd = pty_fd,
	.explain = pty_explain,
	.close = pty_close,
};
