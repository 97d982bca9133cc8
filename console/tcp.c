/* console = tcp: a terminal server's raw port. Raw TCP cannot carry a BREAK. */
#include "console/socket.h"

static const struct conf_key keys[] = {
	CONSOLE_HOST_KEY,
	CONSOLE_TCP_PORT_KEY,
	{ 0 },
};

struct link {
	const struct conf_section *conf;
	int fd;
};

static void *tcp_open(const struct console_setup *setup, struct error *err)
{
	struct link link = { .conf = setup->conf, .fd = console_socket_open(setup, err) };

	return link.fd >= 0 ? xmemdup(&link, sizeof(link)) : NULL;
}

static int tcp_fd(void *state)
{
	return ((struct link *)state)->fd;
}

static void tcp_explain(void *state, struct error *err)
{
	console_socket_blame(((struct link *)state)->conf, err);
}

static void tcp_close(void *state)
{
	closep(&((struct link *)state)->fd);
	free(state);
}

const struct console_ops console_tcp_ops = {
	.name = "tcp",
	.keys = keys,
	.open = tcp_open,
	.fd = tcp_fd,
	.explain = tcp_explain,
	.close = tcp_close,
};
