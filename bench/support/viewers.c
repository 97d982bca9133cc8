#include "bench/support/viewers.h"

#include "base/clock.h"
#include "base/text.h"
#include "bench/support/bench.h"
#include "tests/support/api.h"
#include "tests/support/http.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#define TICK_MS 100
/* The daemon drops a stream that has stalled for this long, so the stalled viewer comes back. */
#define STALL_MS 10000
#define OK "HTTP/1.1 200"

struct viewer {
	struct viewers *all;
	const struct viewed_page *page;
	bool stalls;
	int64_t due_in_ms;
	pthread_t thread;
};

struct viewers {
	unsigned count;
	atomic_bool is_open, is_stopping;
	struct viewer *list;
};

/* The headers of every request. */
static const char *signed_in;

double viewers_time_request(const char *route)
{
	SCOPED(freep) char *request = xasprintf("GET /api/v1/%s HTTP/1.1\r\n%s\r\n", route, signed_in);
	SCOPED(buf_free) struct buf reply = { 0 };
	uint64_t begun_us = clock_us();

	test_exchange(api.port, request, &reply);
	if (!text_starts_with(buf_str(&reply), OK))
		bench_fail("%s got %s", route, buf_str(&reply));
	return (double)(clock_us() - begun_us) / 1000;
}

static void view(struct viewer *viewer)
{
	const struct viewed_page *page = viewer->page;
	SCOPED(freep)
	char *request = xasprintf("GET /api/v1/events%s%s HTTP/1.1\r\n%s\r\n", page->console ? "?console=" : "",
				  page->console ? page->console : "", signed_in);
	SCOPED(closep) int fd = test_send(api.port, request, viewer->stalls);
	uint64_t leave_ms = viewer->stalls ? clock_ms() + STALL_MS : UINT64_MAX;
	char scrap[1 << 16] = "";

	/* A reset ends the stream at its next event, so that less of it falls into the time without viewers. */
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
	if (read(fd, scrap, strlen(OK)) <= 0 || strcmp(scrap, OK) != 0)
		bench_fail("a live stream was refused: %s", scrap);
	for (uint64_t last_ms = clock_ms(); viewer->all->is_open && last_ms < leave_ms;) {
		if (poll(&(struct pollfd){ viewer->stalls ? -1 : fd, POLLIN, 0 }, 1, TICK_MS) == 1 &&
		    read(fd, scrap, sizeof(scrap)) <= 0)
			bench_fail("a live stream ended");
		viewer->due_in_ms -= (int64_t)(clock_ms() - last_ms);
		last_ms = clock_ms();
		if (!page->every_ms || viewer->due_in_ms > 0)
			continue;
		viewer->due_in_ms += page->every_ms;
		for (const char *const *route = page->routes; *route; route++)
			viewers_time_request(*route);
	}
}

static void *run(void *arg)
{
	struct viewer *viewer = arg;

	for (; !viewer->all->is_stopping; clock_sleep_ms(TICK_MS))
		if (viewer->all->is_open)
			view(viewer);
	return NULL;
}

struct viewers *viewers_start(const struct viewed_page *pages, size_t npages, unsigned count)
{
	struct viewers *viewers = xmalloc(sizeof(*viewers));

	signed_in = api_headers_of_new_token("viewers", "operator");
	*viewers = (struct viewers){ count, .list = xcalloc(count, sizeof(struct viewer)) };
	for (unsigned i = 0; i < count; i++) {
		struct viewer *viewer = &viewers->list[i];
		const struct viewed_page *page = &pages[i % npages];

		*viewer = (struct viewer){ viewers, page, i == count - 1, .due_in_ms = page->every_ms * i / count };
		if (pthread_create(&viewer->thread, NULL, run, viewer) != 0)
			bench_fail("cannot start a thread");
	}
	return viewers;
}

void viewers_set_open(struct viewers *viewers, bool is_open)
{
	viewers->is_open = is_open;
}

void viewers_stop(struct viewers *viewers)
{
	viewers->is_open = false;
	viewers->is_stopping = true;
	for (unsigned i = 0; i < viewers->count; i++)
		pthread_join(viewers->list[i].thread, NULL);
	free(viewers->list);
	free(viewers);
}
