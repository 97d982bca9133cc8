#include "console/socket.h"

#include "base/clock.h"
#include "base/lookup.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

/* The resolver waits 5 s for each of up to three servers, and the last may be the one that works. */
#define LOOKUP_MS 12000
#define CONNECT_MS 5000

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

static int reach_any(const struct addrinfo *addresses, int stop_fd, struct error *err)
{
	for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
		int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		int cause = fd < 0 ? errno : reach(fd, address, stop_fd);

		if (!cause)
			return fd;
		closep(&fd);
		errno = cause;
		error_format_errno(err, ERROR_LAB, "cannot connect");
	}
	return -1;
}

int console_socket_open(const struct console_setup *setup, struct error *err)
{
	const struct interrupt stop = { interrupt_unless_readable, (void *)&setup->stop_fd };
	struct addrinfo *addresses =
		lookup_host(conf_text(setup->conf, "console.host"), conf_number(setup->conf, "console.port"),
			    clock_ms() + LOOKUP_MS, &stop, err);
	int fd = reach_any(addresses, setup->stop_fd, err);

	if (addresses)
		freeaddrinfo(addresses);
	if (fd < 0)
		console_socket_blame(setup->conf, err);
	return fd;
}

void console_socket_blame(const struct conf_section *conf, struct error *err)
{
	error_format_prefix(err, "%s port %u", conf_text(conf, "console.host"),
			    (unsigned)conf_number(conf, "console.port"));
}
