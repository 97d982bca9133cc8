#include "power/pace.h"

#include "base/lock.h"

#include <string.h>
#include <sys/queue.h>

#define HOUR_MS (3600 * 1000)
#define TURN_POLL_MS 50

struct history {
	SLIST_ENTRY(history) link;
	char *board;
	uint64_t off_at_ms;
	uint64_t *starts_ms; /* of the last hour, oldest first */
	size_t nstarts;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static SLIST_HEAD(, history) histories = SLIST_HEAD_INITIALIZER(histories);

/* A slow switch may act at any moment of its request, so the stagger counts from the request's end. */
static bool turn_taken;
static uint64_t next_turn_ms;

static struct history *history_of(const struct pace *pace, uint64_t now_ms)
{
	struct history *history;

	for (history = SLIST_FIRST(&histories); history; history = SLIST_NEXT(history, link))
		if (strcmp(history->board, pace->board) == 0)
			return history;
	history = xmalloc(sizeof(*history));
	*history = (struct history){ .board = xstrdup(pace->board), .off_at_ms = now_ms };
	SLIST_INSERT_HEAD(&histories, history, link);
	return history;
}

void pace_open(const struct pace *pace, uint64_t now_ms)
{
	LOCKED(&lock);
	history_of(pace, now_ms);
}

void pace_note_off(const struct pace *pace, uint64_t now_ms)
{
	LOCKED(&lock);
	history_of(pace, now_ms)->off_at_ms = now_ms;
}

static void count_start(struct history *history, uint64_t now_ms)
{
	size_t kept = 0;

	for (size_t i = 0; i < history->nstarts; i++)
		if (history->starts_ms[i] + HOUR_MS > now_ms)
			history->starts_ms[kept++] = history->starts_ms[i];
	history->starts_ms = xreallocarray(history->starts_ms, kept + 1, sizeof(*history->starts_ms));
	history->starts_ms[kept] = now_ms;
	history->nstarts = kept + 1;
}

bool pace_try_start(const struct pace *pace, uint64_t now_ms, struct pace_delay *delay)
{
	LOCKED(&lock);
	struct history *history = history_of(pace, now_ms);
	uint64_t uncapped_ms = 0, turn_ms = 0;

	if (pace->cycles_per_hour && history->nstarts >= pace->cycles_per_hour)
		uncapped_ms = history->starts_ms[history->nstarts - pace->cycles_per_hour] + HOUR_MS;
	if (pace->stagger_ms)
		turn_ms = turn_taken ? now_ms + TURN_POLL_MS : next_turn_ms;
	delay->capped = uncapped_ms > now_ms;
	delay->until_ms = MAX(history->off_at_ms + pace->off_ms, MAX(uncapped_ms, turn_ms));
	if (delay->until_ms > now_ms)
		return false;
	count_start(history, now_ms);
	if (pace->stagger_ms)
		turn_taken = true;
	return true;
}

void pace_end_start(const struct pace *pace, uint64_t now_ms)
{
	if (!pace->stagger_ms)
		return;
	LOCKED(&lock);
	turn_taken = false;
	next_turn_ms = now_ms + pace->stagger_ms;
}
