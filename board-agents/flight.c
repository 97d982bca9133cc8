#include "board-agents/flight.h"

/*
 * Unanswered work falls to the low mark and is then topped up to the high one. The gap makes
 * batches, since a packet costs a slow board as much as several programs do.
 */
#define HIGH_SECONDS 0.25
#define LOW_SECONDS 0.15
/* Programs that sleep make the rate say little, so each worker has a queue whatever it is. */
#define HIGH_PER_WORKER 6
#define LOW_PER_WORKER 4
#define MAX_PER_SECOND 200000.0
#define SAMPLE_MS 250

void flights_free(struct flights *flights)
{
	free(flights->list);
	*flights = (struct flights){ 0 };
}

static void make_room(struct flights *flights)
{
	size_t kept = 0;

	for (size_t i = flights->oldest; i < flights->len; i++)
		if (!flights->list[i].landed)
			flights->list[kept++] = flights->list[i];
	flights->len = kept;
	flights->oldest = 0;
	if (2 * kept >= flights->cap) {
		flights->cap = MAX(2 * flights->cap, 64);
		flights->list = xreallocarray(flights->list, flights->cap, sizeof(*flights->list));
	}
}

void flights_add(struct flights *flights, const struct flight *flight)
{
	if (flights->len == flights->cap)
		make_room(flights);
	flights->list[flights->len++] = *flight;
	flights->count++;
}

static int compare_seq(const void *seq, const void *flight)
{
	uint64_t a = *(const uint64_t *)seq, b = ((const struct flight *)flight)->seq;

	return (a > b) - (a < b);
}

struct flight *flights_find(struct flights *flights, uint64_t seq)
{
	if (!flights->count)
		return NULL;
	struct flight *flight = bsearch(&seq, flights->list + flights->oldest, flights->len - flights->oldest,
					sizeof(*flight), compare_seq);

	return flight && !flight->landed ? flight : NULL;
}

struct flight *flights_next(struct flights *flights, const struct flight *previous)
{
	for (size_t i = previous ? (size_t)(previous - flights->list) + 1 : flights->oldest; i < flights->len; i++)
		if (!flights->list[i].landed)
			return &flights->list[i];
	return NULL;
}

void flights_land(struct flights *flights, struct flight *flight)
{
	flight->landed = true;
	flights->count--;
	flights->sampled++;
	while (flights->oldest < flights->len && flights->list[flights->oldest].landed)
		flights->oldest++;
}

static void measure(struct flights *flights, uint64_t now_ms)
{
	uint64_t elapsed_ms = now_ms - flights->sample_start_ms;

	if (elapsed_ms < SAMPLE_MS)
		return;
	double sample = (double)flights->sampled * 1000 / (double)elapsed_ms;

	flights->per_second = MIN((flights->per_second + sample) / 2, MAX_PER_SECOND);
	flights->sample_start_ms = now_ms;
	flights->sampled = 0;
}

size_t flights_wanted(struct flights *flights, unsigned workers, uint64_t now_ms)
{
	measure(flights, now_ms);
	size_t low = MAX((size_t)(flights->per_second * LOW_SECONDS), (size_t)workers * LOW_PER_WORKER);
	size_t high = MAX((size_t)(flights->per_second * HIGH_SECONDS), (size_t)workers * HIGH_PER_WORKER);

	return flights->count <= low ? high - flights->count : 0;
}
