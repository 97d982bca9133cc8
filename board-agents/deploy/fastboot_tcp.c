/* fastboot's packets on a TCP stream: a handshake, then each packet after its length. */
#include "base/clock.h"
#include "board-agents/deploy/fastboot_link.h"
#include "board-agents/ssh/resolve.h"
#include "power/pause.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define GREETING "FB01"
#define GREETING_BYTES 4
/* A board whose network is not up yet drops the SYN, and the kernel's own retries soon grow long. */
#define CONNECT_MS 3000
#define RETRY_MS 250

struct tcp_link {
	struct fastboot_link link;
	int fd, stop_fd;
};

static bool await_ready(const struct tcp_link *tcp, short events, uint64_t deadline_ms, struct error *err)
{
	for (;;) {
		struct pollfd polls[] = { { .fd = tcp->fd, .events = events },
					  { .fd = tcp->stop_fd, .events = POLLIN } };

		if (poll(polls, ARRAY_LEN(polls), clock_left_ms(deadline_ms)) < 0 && errno != EINTR)
			return error_errno(err, ERROR_LAB, "poll");
		if (polls[1].revents)
			return error_set(err, ERROR_LAB, "interrupted");
		if (polls[0].revents)
			return true;
		if (clock_ms() >= deadline_ms)
			return error_set(err, ERROR_LAB, "no answer in time");
	}
}

static bool send_all(const struct tcp_link *tcp, const void *data, size_t len, int flags, struct error *err)
{
	for (size_t done = 0; done < len;) {
		if (!await_ready(tcp, POLLOUT, tcp->link.deadline_ms, err))
			return false;
		ssize_t sent = send(tcp->fd, (const char *)data + done, len - done, MSG_NOSIGNAL | flags);

		if (sent < 0 && errno != EAGAIN)
			return error_errno(err, ERROR_LAB, "cannot send");
		done += MAX(sent, 0);
	}
	return true;
}

static bool receive_all(const struct tcp_link *tcp, void *data, size_t len, struct error *err)
{
	for (size_t done = 0; done < len;) {
		if (!await_ready(tcp, POLLIN, tcp->link.deadline_ms, err))
			return false;
		ssize_t got = recv(tcp->fd, (char *)data + done, len - done, 0);

		if (got == 0)
			return error_set(err, ERROR_LAB, "the device closed the connection");
		if (got < 0 && errno != EAGAIN)
			return error_errno(err, ERROR_LAB, "cannot receive");
		done += MAX(got, 0);
	}
	return true;
}

static bool tcp_send(struct fastboot_link *link, const void *data, size_t len, struct error *err)
{
	const struct tcp_link *tcp = (struct tcp_link *)link;
	uint64_t prefix = htobe64(len);

	/* A bootloader's small TCP stack may expect a command in the same segment as its length. */
	return send_all(tcp, &prefix, sizeof(prefix), MSG_MORE, err) && send_all(tcp, data, len, 0, err);
}

static bool tcp_receive(struct fastboot_link *link, char reply[FASTBOOT_MAX_REPLY], size_t *len, struct error *err)
{
	const struct tcp_link *tcp = (struct tcp_link *)link;
	uint64_t prefix = 0;

	if (!receive_all(tcp, &prefix, sizeof(prefix), err))
		return false;
	if (be64toh(prefix) > FASTBOOT_MAX_REPLY)
		return error_set(err, ERROR_LAB, "the device announces a reply of %" PRIu64 " bytes", be64toh(prefix));
	*len = be64toh(prefix);
	return receive_all(tcp, reply, *len, err);
}

static void tcp_close(struct fastboot_link *link)
{
	closep(&((struct tcp_link *)link)->fd);
	free(link);
}

static const struct fastboot_transport transport = { .send = tcp_send, .receive = tcp_receive, .close = tcp_close };

static bool reach(struct tcp_link *tcp, const struct addrinfo *address, struct error *err)
{
	int cause = 0, on = 1;
	socklen_t len = sizeof(cause);

	tcp->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (tcp->fd < 0 || setsockopt(tcp->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) != 0 ||
	    (connect(tcp->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS))
		return error_errno(err, ERROR_LAB, "cannot connect");
	if (!await_ready(tcp, POLLOUT, MIN(tcp->link.deadline_ms, clock_ms() + CONNECT_MS), err))
		return false;
	if (getsockopt(tcp->fd, SOL_SOCKET, SO_ERROR, &cause, &len) == 0)
		errno = cause;
	return !errno || error_errno(err, ERROR_LAB, "cannot connect");
}

/* Both sides then speak the lower of their versions. */
static bool greet(const struct tcp_link *tcp, struct error *err)
{
	unsigned char reply[GREETING_BYTES];

	if (!send_all(tcp, GREETING, GREETING_BYTES, 0, err) || !receive_all(tcp, reply, sizeof(reply), err))
		return false;
	if (memcmp(reply, "FB", 2) != 0 || !isdigit(reply[2]) || !isdigit(reply[3]) || memcmp(reply + 2, "00", 2) == 0)
		return error_set(err, ERROR_LAB, "what answers there does not speak fastboot");
	return true;
}

static bool try_once(struct tcp_link *tcp, const char *host, const char *port, unsigned turn, struct error *err)
{
	struct interrupt interrupt = { .may_go_on = interrupt_unless_readable, .ctx = &tcp->stop_fd };
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV }, *address;
	char numeric[NI_MAXHOST];

	if (!resolve_host(host, turn, tcp->link.deadline_ms, &interrupt, numeric, err))
		return false;
	int cause = getaddrinfo(numeric, port, &hints, &address);

	if (cause)
		return error_set(err, ERROR_LAB, "%s", gai_strerror(cause));
	bool reached = reach(tcp, address, err);

	freeaddrinfo(address);
	return reached && greet(tcp, err);
}

struct fastboot_link *fastboot_tcp_open(const struct conf_section *conf, uint64_t deadline_ms, int stop_fd,
					struct error *err)
{
	const char *host = conf_text(conf, "deploy.host");
	SCOPED(freep) char *port = xasprintf("%" PRIu64, conf_number(conf, "deploy.port"));

	for (unsigned turn = 0;; turn++) {
		struct tcp_link tcp = {
			.link = { .transport = &transport, .board = conf_name(conf), .deadline_ms = deadline_ms },
			.fd = -1,
			.stop_fd = stop_fd,
		};

		if (try_once(&tcp, host, port, turn, err))
			return xmemdup(&tcp, sizeof(tcp));
		closep(&tcp.fd);
		/* A try with no time left would replace the cause with its own timeout. */
		if (!power_pause(stop_fd, MIN(RETRY_MS, clock_left_ms(deadline_ms)), err) || clock_ms() >= deadline_ms)
			break;
	}
	error_format_prefix(err, "%s port %s", host, port);
	return NULL;
}
