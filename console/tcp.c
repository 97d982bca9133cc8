/* console = tcp: a terminal server's raw port. Raw TCP cannot carry a BREAK. */
#include "console/driver.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#define CONNECT_MS 5000

static const struct conf_key keys[] = {
	{ .name = "console.host", .type = CONF_TEXT, .required = true },
	{ .name = "console.port", .type = CONF_NUMBER, .required = true, .min = 1, .max = 65535 },
	{ 0 },
};

struct link {
	const struct conf_section *conf;
	int fd;
};

/* A quiet console and a terminal server that lost power look alike, until a keepalive goes unanswered. */
static bool set_options(int fd)
{
	static const struct {
		int level, name, value;
	} options[] = {
		{ IPPROTO_TCP, TCP_NODELAY, 1 },	  { SOL_SOCKET, SO_KEEPALIVE, 1 },
		{ IPPROTO_TCP, TCP_KEEPIDLE, 5 },	  { IPPROTO_TCP, TCP_KEEPINTVL, 2 },
		{ IPPROTO_TCP, TCP_USER_TIMEOUT, 15000 },
	};

	for (size_t i = 0; i < ARRAY_LEN(options); i++)
		if (setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int)) != 0)
			return false;
	return true;
}

/* Returns errno, or 0. */
static int reach(int fd, const struct addrinfo *address, int stop_fd)
{
	struct pollfd polls[] = { { .fd = fd, .events = POLLOUT }, { .fd = stop_fd, .events = POLLIN } };
	int cause = 0;
	socklen_t len = sizeof(cause);

	if (!set_options(fd) || (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS))
		return errno;
	if (poll(polls, ARRAY_LEN(polls), CONNECT_MS) < 0)
		return errno;
	if (!polls[0].revents)
		return ETIMEDOUT;
	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &len) == 0 ? cause : errno;
}

static void *tcp_open(const struct console_setup *setup, struct error *err)
{
	const char *host = conf_text(setup->conf, "console.host");
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *addresses;
	struct link link = { .conf = setup->conf, .fd = -1 };
	char port[16];

	snprintf(port, sizeof(port), "%u", (unsigned)conf_number(setup->conf, "console.port"));
	int cause = getaddrinfo(host, port, &hints, &addresses);

	if (cause) {
		error_format(err, ERROR_LAB, "%s: %s", host, gai_strerror(cause));
		return NULL;
	}
	for (const struct addrinfo *address = addresses; address && link.fd < 0; address = address->ai_next) {
		int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

		cause = fd < 0 ? errno : reach(fd, address, setup->stop_fd);
		if (cause)
			closep(&fd);
		else
			link.fd = fd;
	}
	freeaddrinfo(addresses);
	if (link.fd >= 0)
		return xmemdup(&link, sizeof(link));
	errno = cause;
	error_format_errno(err, ERROR_LAB, "%s port %s", host, port);
	return NULL;
}

static int tcp_fd(void *state)
{
	return ((struct link *)state)->fd;
}

static void tcp_explain(void *state, struct error *err)
{
	const struct link *link = state;

	error_format_prefix(err, "%s port %u", conf_text(link->conf, "console.host"),
			    (unsigned)conf_number(link->conf, "console.port"));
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
