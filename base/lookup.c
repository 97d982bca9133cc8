#include "base/lookup.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

/* Shared with a thread that may outlive the caller's patience. The last user frees it. */
struct lookup {
	atomic_uint users;
	atomic_bool done;
	int done_fd;
	char *host, port[16];
	int status;
	struct addrinfo *addresses;
};

static void release(struct lookup *lookup)
{
	if (--lookup->users)
		return;
	if (lookup->addresses)
		freeaddrinfo(lookup->addresses);
	closep(&lookup->done_fd);
	free(lookup->host);
	free(lookup);
}

static void *look_up(void *arg)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct lookup *lookup = arg;

	lookup->status = getaddrinfo(lookup->host, lookup->port, &hints, &lookup->addresses);
	lookup->done = true;
	eventfd_write(lookup->done_fd, 1);
	release(lookup);
	return NULL;
}

static bool start(struct lookup *lookup, struct error *err)
{
	pthread_t thread;

	if (lookup->done_fd < 0)
		return error_errno(err, ERROR_LAB, "eventfd");
	lookup->users++;
	errno = pthread_create(&thread, NULL, look_up, lookup);
	if (errno) {
		lookup->users--;
		return error_errno(err, ERROR_LAB, "cannot start a thread");
	}
	pthread_detach(thread);
	return true;
}

static bool await(struct lookup *lookup, uint64_t deadline_ms, const struct interrupt *interrupt, struct error *err)
{
	struct pollfd done = { .fd = lookup->done_fd, .events = POLLIN };

	for (poll(&done, 1, INTERRUPT_POLL_MS); !lookup->done; poll(&done, 1, INTERRUPT_POLL_MS)) {
		if (!interrupt_check(interrupt, err))
			return false;
		if (clock_ms() >= deadline_ms)
			return error_set(err, ERROR_LAB, "the name server does not answer");
	}
	return lookup->status == 0 || error_set(err, ERROR_LAB, "%s", gai_strerror(lookup->status));
}

struct addrinfo *lookup_host(const char *host, unsigned port, uint64_t deadline_ms, const struct interrupt *interrupt,
			     struct error *err)
{
	const struct addrinfo numeric = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	struct addrinfo *addresses = NULL;
	char service[16];

	snprintf(service, sizeof(service), "%u", port);
	if (getaddrinfo(host, service, &numeric, &addresses) == 0)
		return addresses;
	struct lookup *lookup = xmalloc(sizeof(*lookup));

	*lookup = (struct lookup){ .users = 1, .done_fd = eventfd(0, EFD_CLOEXEC), .host = xstrdup(host) };
	memcpy(lookup->port, service, sizeof(service));
	if (start(lookup, err) && await(lookup, deadline_ms, interrupt, err)) {
		addresses = lookup->addresses;
		lookup->addresses = NULL;
	}
	release(lookup);
	return addresses;
}
