#include "board-agents/ssh/resolve.h"

#include "base/lookup.h"

bool resolve_host(const char *host, unsigned turn, uint64_t deadline_ms, const struct interrupt *interrupt,
		  char address[NI_MAXHOST], struct error *err)
{
	struct addrinfo *list = lookup_host(host, 0, deadline_ms, interrupt, err);
	const struct addrinfo *chosen = list;

	if (!list)
		return false;
	while (turn--)
		chosen = chosen->ai_next ? chosen->ai_next : list;
	int status = getnameinfo(chosen->ai_addr, chosen->ai_addrlen, address, NI_MAXHOST, NULL, 0, NI_NUMERICHOST);

	freeaddrinfo(list);
	return status == 0 || error_set(err, ERROR_LAB, "%s", gai_strerror(status));
}
