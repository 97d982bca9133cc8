/* Plain sockets on loopback, for tests that must choose every byte of a request. */
#ifndef TESTS_SUPPORT_HTTP_H
#define TESTS_SUPPORT_HTTP_H

#include "base/buf.h"

/* Takes a free port and returns its socket. It does not listen, so connections to the port are refused. */
int test_hold_port(unsigned *port);

/* Sends request to the port and appends all that comes back. */
void test_exchange(unsigned port, const char *request, struct buf *reply);

#endif
