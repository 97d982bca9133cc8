#include "tests/support/http.h"

#include "base/file.h"
#include "tests/support/test.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

static struct sockaddr_in loopback(unsigned port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr = { htonl(INADDR_LOOPBACK) } };
}

int test_hold_port(unsigned *port)
{
	struct sockaddr_in address = loopback(0);
	socklen_t len = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_int_equal(bind(fd, (struct sockaddr *)&address, len), 0);
	assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &len), 0);
	*port = ntohs(address.sin_port);
	return fd;
}

int test_send(unsigned port, const char *request, bool is_narrow)
{
	struct sockaddr_in address = loopback(port);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const int few_bytes = 512;

	if (is_narrow) {
		assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &few_bytes, sizeof(few_bytes)), 0);
		assert_int_equal(setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &few_bytes, sizeof(few_bytes)), 0);
	}
	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_true(file_write_all(fd, request, strlen(request)));
	return fd;
}

void test_exchange(unsigned port, const char *request, struct buf *reply)
{
	SCOPED(closep) int fd = test_send(port, request, false);
	ssize_t got;

	shutdown(fd, SHUT_WR);
	while ((got = read(fd, buf_reserve(reply, BUFSIZ), BUFSIZ)) > 0)
		reply->len += got;
}
