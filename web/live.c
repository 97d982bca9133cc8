#include "web/live.h"

#include "base/clock.h"
#include "base/lock.h"
#include "daemon/json.h"
#include "daemon/overview.h"
#include "web/hex.h"

#include <string.h>

#define OVERVIEW_EVERY_MS 2000
#define CONSOLE_EVERY_MS 60
/* Each try opens the console's device. */
#define LOST_CONSOLE_EVERY_MS 5000

struct live {
	struct lab *lab;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	unsigned streams;
	bool stopping;
	/* Whichever stream finds the overview old makes the next one, for all. */
	bool is_making;
	uint64_t due_ms, edition;
	struct buf event;
};

struct live *live_new(struct lab *lab)
{
	struct live *live = xmalloc(sizeof(*live));

	*live = (struct live){ .lab = lab, .lock = PTHREAD_MUTEX_INITIALIZER };
	clock_cond_init(&live->changed);
	return live;
}

void live_stop(struct live *live)
{
	LOCKED(&live->lock);
	live->stopping = true;
	pthread_cond_broadcast(&live->changed);
}

void live_free(struct live *live)
{
	pthread_cond_destroy(&live->changed);
	buf_free(&live->event);
	free(live);
}

void live_hasten(struct live *live)
{
	LOCKED(&live->lock);
	live->due_ms = 0;
	pthread_cond_broadcast(&live->changed);
}

/* It takes data. Compact JSON has no line break, which would end the event. */
static void add_event(struct buf *out, const char *name, json_t *data)
{
	SCOPED(freep) char *text = json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(15));

	json_decref(data);
	buf_printf(out, "event: %s\ndata: %s\n\n", name, text ? text : "null");
}

/* Called and returns with the lock held. */
static void make_overview(struct live *live)
{
	struct buf event = { 0 };
	struct error err;

	live->is_making = true;
	live->due_ms = clock_ms() + OVERVIEW_EVERY_MS;
	pthread_mutex_unlock(&live->lock);

	json_t *overview = overview_make(live->lab, &err);

	if (overview)
		add_event(&event, "overview", overview);
	else
		add_event(&event, "error",
			  json_pack("{s:{s:s, s:o}}", "error", "kind", "lab", "message", json_text(err.text)));
	pthread_mutex_lock(&live->lock);
	buf_free(&live->event);
	live->event = event;
	live->edition++;
	live->is_making = false;
	pthread_cond_broadcast(&live->changed);
}

/* Appends the overview once there is a newer one than *edition, or else returns at the deadline. False to end. */
static bool await_overview(struct live *live, uint64_t *edition, uint64_t deadline_ms, struct buf *out)
{
	LOCKED(&live->lock);
	while (!live->stopping) {
		if (!live->is_making && clock_ms() >= live->due_ms)
			make_overview(live);
		if (!live->is_making && live->edition != *edition) {
			*edition = live->edition;
			buf_add(out, live->event.data, live->event.len);
			return true;
		}
		if (clock_ms() >= deadline_ms)
			return true;
		clock_cond_wait(&live->changed, &live->lock,
				live->is_making ? deadline_ms : MIN(deadline_ms, live->due_ms));
	}
	return false;
}

struct feed {
	struct board *board;
	uint64_t from, due_ms;
	bool has_begun;
	struct error trouble; /* as last sent */
};

static void follow_console(struct feed *feed, struct buf *out)
{
	struct console_piece piece = { 0 };
	struct error err;
	bool is_there = board_console_read(feed->board, feed->from, &piece, &err);

	if (is_there) {
		feed->from = piece.next;
	} else {
		piece.from = piece.next = feed->from == BOARD_CONSOLE_END ? 0 : feed->from;
		piece.trouble = err;
	}
	if (piece.data.len || !feed->has_begun || strcmp(piece.trouble.text, feed->trouble.text) != 0)
		add_event(out, "console", hex_describe_piece(&piece));
	feed->has_begun = true;
	feed->trouble = piece.trouble;
	feed->due_ms = clock_ms() + (is_there ? CONSOLE_EVERY_MS : LOST_CONSOLE_EVERY_MS);
	buf_free(&piece.data);
}

static bool take_place(struct live *live)
{
	LOCKED(&live->lock);
	if (live->stopping || live->streams >= LIVE_MAX_STREAMS)
		return false;
	live->streams++;
	return true;
}

bool live_serve(struct live *live, const char *head, const struct api_stream *stream, const struct live_viewer *viewer)
{
	struct feed feed = { .board = stream->console, .from = stream->from };
	SCOPED(buf_free) struct buf out = { 0 };
	uint64_t edition = 0;

	if (!take_place(live))
		return false;
	for (buf_puts(&out, head);
	     await_overview(live, &edition, feed.board ? feed.due_ms : clock_ms() + OVERVIEW_EVERY_MS, &out);
	     out.len = 0) {
		if (feed.board && clock_ms() >= feed.due_ms)
			follow_console(&feed, &out);
		if (out.len &&
		    !(viewer->is_still_allowed(viewer->ctx) && viewer->write(viewer->ctx, out.data, out.len)))
			break;
	}
	LOCKED(&live->lock);
	live->streams--;
	return true;
}
