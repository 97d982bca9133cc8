/* A campaign's thread: it keeps time, ticks the seats and stores the figures. */
#include "daemon/campaign_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"

#include <errno.h>
#include <inttypes.h>

#define TICK_MS 200
#define CHECKPOINT_MS 5000

/* agent_stop() waits for callbacks that take the lock, so it must not be held here. */
static void each_seat(struct campaign *campaign, void (*act)(struct seat *seat))
{
	struct seat *seat;

	for (size_t i = 0; (seat = campaign_seat(campaign, i)); i++)
		act(seat);
}

static bool checkpoint(struct campaign *campaign, struct error *err)
{
	json_auto_t *summary = campaign_summary(campaign);

	store_put_campaign(campaign->plan.store, summary);
	return store_flush(campaign->plan.store, err);
}

/* Waits for one tick. Returns whether a stop has been asked for. */
static bool pause_until(struct campaign *campaign, uint64_t deadline_ms)
{
	LOCKED(&campaign->lock);
	summary_add_point(campaign, false);
	if (!campaign->stop_asked)
		clock_cond_wait(&campaign->changed, &campaign->lock, deadline_ms);
	return campaign->stop_asked;
}

/* False if the results could not be stored: fuzzing on would only lose more of them. */
static bool watch(struct campaign *campaign, bool *stopped, struct error *err)
{
	uint64_t end_ms = campaign->plan.duration_ms ? campaign->start_ms + campaign->plan.duration_ms : UINT64_MAX;
	uint64_t checkpoint_ms = 0;

	each_seat(campaign, seat_tick);
	while (!*stopped && clock_ms() < end_ms && !campaign_is_hopeless(campaign)) {
		if (clock_ms() >= checkpoint_ms) {
			if (!checkpoint(campaign, err))
				return false;
			checkpoint_ms = clock_ms() + CHECKPOINT_MS;
		}
		*stopped = pause_until(campaign, MIN(clock_ms() + TICK_MS, end_ms));
		/* A tick may start a board, which would cut its power just before the end. */
		if (!*stopped)
			each_seat(campaign, seat_tick);
	}
	return true;
}

static void begin_to_end(struct campaign *campaign)
{
	LOCKED(&campaign->lock);
	campaign->ending = true;
}

static void *run(void *arg)
{
	struct campaign *campaign = arg;
	struct error err = { 0 };
	bool stopped = false;
	bool ok = watch(campaign, &stopped, &err);

	begin_to_end(campaign);
	each_seat(campaign, seat_stop);
	ok = ok && store_flush(campaign->plan.store, &err);
	for (size_t i = 0; ok && i < campaign->nkernels; i++)
		ok = campaign_check_fuzzed(campaign, &campaign->kernels[i], stopped, &err);

	const char *state = !ok ? "failed" : stopped ? "stopped" : "done";

	log_info("campaign %s (%" PRId64 "): %s", campaign->plan.config->name, campaign->plan.id, state);

	LOCKED(&campaign->lock);
	summary_add_point(campaign, true);
	campaign->last_summary = summary_make(campaign, state, ok ? NULL : err.text);
	store_put_campaign(campaign->plan.store, campaign->last_summary);
	campaign_free_seats(campaign);
	campaign_close_kernels(campaign);
	return NULL;
}

static void discard(struct campaign *campaign)
{
	campaign_free_seats(campaign);
	campaign_close_kernels(campaign);
	json_decref(campaign->last_summary);
	pthread_cond_destroy(&campaign->changed);
	free(campaign->seats);
	free(campaign->bugs);
	free(campaign->timeline);
	free(campaign);
}

static bool launch(struct campaign *campaign, struct board *const *boards, struct error *err)
{
	for (size_t i = 0; i < campaign->plan.config->nseats; i++)
		if (!campaign_admit(campaign, boards[i], err))
			return false;
	campaign->start_date = clock_date();
	campaign->start_ms = clock_ms();
	log_info("campaign %s (%" PRId64 "): started", campaign->plan.config->name, campaign->plan.id);
	errno = pthread_create(&campaign->thread, NULL, run, campaign);
	return errno == 0 || error_errno(err, ERROR_LAB, "cannot start a thread");
}

struct campaign *campaign_start(const struct campaign_plan *plan, struct board *const *boards, struct error *err)
{
	struct campaign *campaign = xmalloc(sizeof(*campaign));

	*campaign = (struct campaign){
		.plan = *plan,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	clock_cond_init(&campaign->changed);
	if (campaign_open_kernels(campaign, err) && launch(campaign, boards, err))
		return campaign;
	error_format_prefix(err, "campaign %s", plan->config->name);
	discard(campaign);
	return NULL;
}

void campaign_stop(struct campaign *campaign)
{
	LOCKED(&campaign->lock);
	campaign->stop_asked = true;
	pthread_cond_broadcast(&campaign->changed);
}

bool campaign_has_ended(struct campaign *campaign)
{
	LOCKED(&campaign->lock);
	return campaign->last_summary != NULL;
}

void campaign_free(struct campaign *campaign)
{
	campaign_stop(campaign);
	pthread_join(campaign->thread, NULL);
	discard(campaign);
}

const struct campaign_plan *campaign_plan(const struct campaign *campaign)
{
	return &campaign->plan;
}

json_t *campaign_summary(struct campaign *campaign)
{
	LOCKED(&campaign->lock);
	return campaign->last_summary ? json_deep_copy(campaign->last_summary)
				      : summary_make(campaign, "running", NULL);
}
