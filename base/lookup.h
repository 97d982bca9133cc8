/* getaddrinfo() with a deadline. */
#ifndef BASE_LOOKUP_H
#define BASE_LOOKUP_H

#include "base/interrupt.h"

#include <netdb.h>

/* The stream addresses of a host, for freeaddrinfo(). */
struct addrinfo *lookup_host(const char *host, unsigned port, uint64_t deadline_ms, const struct interrupt *interrupt,
			     struct error *err);

#endif
