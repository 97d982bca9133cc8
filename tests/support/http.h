/* Plain sockets on loopback, for tests that must choose every byte of a request. */
#ifndef TESTS_SUPPORT_HTTP_H
#define TESTS_SUPPORT_HTTP_H

#include "base/buf.h"

/* Takes a free port and returns its socket. It does not listen, so connections to the port are refused. */
int test_hold_port(unsigned *port);

/* Sends request, and returns the socket. A narrow one holds little, so its sender soon stalls if it is not read. */
int test_send(unsigned port, const char *request, bool is_narrow);
/* Sends request to the port and appends all that comes back. */
void test_exchange(unsigned port, const char *request, struct buf *reply);

#endif
