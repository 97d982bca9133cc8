#include "board-agents/ssh/resolve.h"

#include "base/clock.h"
#include "base/lock.h"

#include <string.h>

/* Shared with a thread that may outlive the caller's patience. The last user frees it. */
struct lookup {
	pthread_mutex_t lock;
	pthread_cond_t finished;
	unsigned users;
	bool done;
	char *host;
	unsigned turn;
	int status;
	char address[NI_MAXHOST];
};

static int find_address(const char *host, int flags, unsigned turn, char address[NI_MAXHOST])
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = flags }, *list = NULL;
	int status = getaddrinfo(host, NULL, &hints, &list);

	if (status != 0)
		return status;
	const struct addrinfo *chosen = list;

	while (turn--)
		chosen = chosen->ai_next ? chosen->ai_next : list;
	status = getnameinfo(chosen->ai_addr, chosen->ai_addrlen, address, NI_MAXHOST, NULL, 0, NI_NUMERICHOST);
	freeaddrinfo(list);
	return status;
}

static void release(struct lookup *lookup)
{
	pthread_mutex_lock(&lookup->lock);
	bool last = --lookup->users == 0;

	pthread_mutex_unlock(&lookup->lock);
	if (!last)
		return;
	pthread_cond_destroy(&lookup->finished);
	pthread_mutex_destroy(&lookup->lock);
	free(lookup->host);
	free(lookup);
}

static void *look_up(void *arg)
{
	struct lookup *lookup = arg;

	lookup->status = find_address(lookup->host, 0, lookup->turn, lookup->address);
	pthread_mutex_lock(&lookup->lock);
	lookup->done = true;
	pthread_cond_signal(&lookup->finished);
	pthread_mutex_unlock(&lookup->lock);
	release(lookup);
	return NULL;
}

static bool is_done_soon(struct lookup *lookup)
{
	LOCKED(&lookup->lock);
	if (!lookup->done)
		clock_cond_wait(&lookup->finished, &lookup->lock, clock_ms() + INTERRUPT_POLL_MS);
	return lookup->done;
}

static bool await_lookup(struct lookup *lookup, uint64_t deadline_ms, const struct interrupt *interrupt,
			 struct error *err)
{
	while (!is_done_soon(lookup)) {
		if (!interrupt_check(interrupt, err))
			return false;
		if (clock_ms() >= deadline_ms)
			return error_set(err, ERROR_LAB, "the name server does not answer");
	}
	return lookup->status == 0 || error_set(err, ERROR_LAB, "%s", gai_strerror(lookup->status));
}

bool resolve_host(const char *host, unsigned turn, uint64_t deadline_ms, const struct interrupt *interrupt,
		  char address[NI_MAXHOST], struct error *err)
{
	if (find_address(host, AI_NUMERICHOST, 0, address) == 0)
		return true;
	struct lookup *lookup = xmalloc(sizeof(*lookup));
	pthread_t thread;

	*lookup = (struct lookup){ .lock = PTHREAD_MUTEX_INITIALIZER, .users = 2, .host = xstrdup(host), .turn = turn };
	clock_cond_init(&lookup->finished);
	if (pthread_create(&thread, NULL, look_up, lookup) != 0) {
		lookup->users = 1;
		release(lookup);
		return error_set(err, ERROR_LAB, "cannot start a thread to look up the name");
	}
	pthread_detach(thread);
	bool found = await_lookup(lookup, deadline_ms, interrupt, err);

	if (found)
		memcpy(address, lookup->address, NI_MAXHOST);
	release(lookup);
	return found;
}
