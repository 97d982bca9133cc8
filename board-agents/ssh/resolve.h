/* Tries a host name's addresses in turn. */
#ifndef BOARD_AGENTS_SSH_RESOLVE_H
#define BOARD_AGENTS_SSH_RESOLVE_H

#include "base/interrupt.h"

#include <netdb.h>

/* Writes one of the host's addresses in numeric form. Successive values of turn go through them all. */
MUST_CHECK bool resolve_host(const char *host, unsigned turn, uint64_t deadline_ms, const struct interrupt *interrupt,
			     char address[NI_MAXHOST], struct error *err);

#endif
