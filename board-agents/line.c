#include "board-agents/line.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define READ_BYTES (256U << 10)

bool line_exchange(int fd, struct buf *out, struct buf *in, unsigned timeout_ms, struct error *err)
{
	ssize_t sent = out->len ? send(fd, out->data, out->len, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;

	buf_consume(out, MAX(sent, 0));
	if (poll(&(struct pollfd){ fd, out->len ? POLLIN | POLLOUT : POLLIN, 0 }, 1, (int)timeout_ms) <= 0)
		return true;
	ssize_t got = recv(fd, buf_reserve(in, READ_BYTES), READ_BYTES, MSG_DONTWAIT);

	in->len += MAX(got, 0);
	return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR)) ||
	       error_set(err, ERROR_LAB, "QEMU has closed the executor's line");
}

bool line_send(int fd, const struct buf *out, struct error *err)
{
	return send(fd, out->data, out->len, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)out->len ||
	       error_errno(err, ERROR_LAB, "the executor's line");
}

void line_hang_up(int fd)
{
	shutdown(fd, SHUT_RDWR);
}
