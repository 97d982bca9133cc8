/* getaddrinfo() with a deadline. */
#ifndef CONSOLE_LOOKUP_H
#define CONSOLE_LOOKUP_H

#include "base/error.h"

#include <netdb.h>

/* The stream addresses of a host, for freeaddrinfo(). Gives up after timeout_ms, or once stop_fd is readable. */
struct addrinfo *console_lookup(const char *host, unsigned port, unsigned timeout_ms, int stop_fd, struct error *err);

#endif
