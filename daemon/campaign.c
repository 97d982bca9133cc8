/* A campaign's thread: it keeps time, takes the kernels through their stages and stores the figures. */
#include "daemon/campaign_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/life/life.h"
#include "daemon/store/queue_rows.h"

#include <errno.h>
#include <inttypes.h>

#define TICK_MS 200
#define CHECKPOINT_MS 5000

uint64_t campaign_clock_ms(const struct campaign *campaign)
{
	return campaign->counted_ms + (campaign->clock_runs ? clock_ms() - campaign->ticked_ms : 0);
}

/* Needs the lock. */
static uint64_t duration_left_ms(const struct campaign *campaign)
{
	uint64_t duration_ms = campaign->plan.duration_ms;

	return duration_ms ? duration_ms - MIN(duration_ms, campaign_clock_ms(campaign)) : UINT64_MAX;
}

bool campaign_may_go_on(void *ctx, struct error *err)
{
	struct campaign *campaign = ctx;

	LOCKED(&campaign->lock);
	if (campaign->wish != WISH_NONE || campaign->ending)
		return error_set(err, ERROR_LAB, "the campaign was stopped");
	if (!duration_left_ms(campaign) || (campaign->plan.end_date && clock_date() >= campaign->plan.end_date))
		return error_set(err, ERROR_LAB, "the campaign's time is up");
	return true;
}

static bool read_changes(struct campaign *campaign, struct error *err)
{
	json_t *changes = life_campaign_changes(campaign->plan.store, campaign->plan.id, err);

	if (!changes)
		return false;
	LOCKED(&campaign->lock);
	json_decref(campaign->changes);
	campaign->changes = changes;
	return true;
}

/* It flushes first, so that what earlier runs have put can be read. */
static bool read_previous(struct campaign *campaign, struct error *err)
{
	const struct campaign_plan *plan = &campaign->plan;
	json_t *previous = store_flush(plan->store, err)
				   ? store_get_previous_run(plan->store, plan->config->name, plan->id, err)
				   : NULL;

	LOCKED(&campaign->lock);
	json_decref(campaign->previous);
	campaign->previous = previous;
	return previous != NULL;
}

static void put_summary(struct campaign *campaign)
{
	json_auto_t *summary = campaign_summary(campaign);

	store_put_campaign(campaign->plan.store, summary);
}

/*
 * Where the disk has filled up, the rows stay queued and the run pauses with the lab. *behind is set meanwhile, so that
 * summaries do not pile up. The second flush is for a disk that had room again by the time it was looked at.
 */
static bool checkpoint(struct campaign *campaign, bool *behind, struct error *err)
{
	const struct campaign_plan *plan = &campaign->plan;

	if (!*behind)
		put_summary(campaign);
	*behind = !store_flush(plan->store, err) && brake_check(plan->brake);
	return *behind || (store_flush(plan->store, err) && read_changes(campaign, err));
}

/* A boot test that can end in a fallback must not be cut short by the duration, and neither must a retest. */
static bool is_getting_ready(struct campaign_kernel *kernel)
{
	struct campaign_seat *seat;

	if (kernel->stage != KERNEL_CONTROL && !kernel->spare)
		return kernel->stage == KERNEL_RETESTING;
	for (size_t cursor = 0; (seat = kernel_next_seat(kernel, &cursor));)
		if ((kernel->spare || seat->is_witness) && !board_is_held(seat_plan(seat->seat)->board) &&
		    !seat_has_given_up(seat->seat))
			return true;
	return false;
}

static bool should_clock_run(struct campaign *campaign)
{
	bool has_board = false;

	for (size_t i = 0; i < campaign->nkernels; i++) {
		struct campaign_seat *seat;

		if (is_getting_ready(&campaign->kernels[i]))
			return false;
		for (size_t cursor = 0; (seat = kernel_next_seat(&campaign->kernels[i], &cursor));)
			has_board |= !board_is_lent(seat_plan(seat->seat)->board);
	}
	return has_board;
}

static void set_clock(struct campaign *campaign, bool runs)
{
	LOCKED(&campaign->lock);
	campaign->counted_ms = campaign_clock_ms(campaign);
	campaign->ticked_ms = clock_ms();
	campaign->clock_runs = runs;
}

static void tick(struct campaign *campaign)
{
	for (size_t i = 0; i < campaign->nkernels; i++)
		kernel_follow_retests(&campaign->kernels[i]);
	campaign_tick_seats(campaign);
	/* On the same figures as the clock, which must not run between a failed boot test and its fallback. */
	for (size_t i = 0; i < campaign->nkernels; i++)
		kernel_follow_boot(&campaign->kernels[i]);
	set_clock(campaign, should_clock_run(campaign));
}

/* Waits for one tick. Returns whether there is news to store. */
static bool rest(struct campaign *campaign)
{
	LOCKED(&campaign->lock);
	summary_add_point(campaign, false);
	if (campaign->wish == WISH_NONE && !campaign->has_news)
		clock_cond_wait(&campaign->changed, &campaign->lock,
				clock_ms() + MIN(TICK_MS, duration_left_ms(campaign)));
	bool has_news = campaign->has_news;

	campaign->has_news = false;
	return has_news;
}

/* False if the results could not be stored: fuzzing on would only lose more of them. */
static bool watch(struct campaign *campaign, struct error *err)
{
	uint64_t checkpoint_ms = 0;
	bool behind = false;
	struct error over;

	while (campaign_may_go_on(campaign, &over)) {
		if (!brake_can_lift(campaign->plan.brake, err))
			return false;
		tick(campaign);
		if (campaign_is_hopeless(campaign))
			break;
		if (rest(campaign) || clock_ms() >= checkpoint_ms) {
			if (!checkpoint(campaign, &behind, err))
				return false;
			checkpoint_ms = clock_ms() + CHECKPOINT_MS;
		}
	}
	return true;
}

/* A run that begins while the lab is paused waits before it builds. */
static void await_brake(struct campaign *campaign)
{
	struct brake *brake = campaign->plan.brake;
	const char *waiting_for = brake_check(brake) ? brake_waiting_for(brake) : NULL;
	struct error over;

	if (!waiting_for)
		return;
	campaign_allot(campaign, &(struct allotment){ .waiting_for = waiting_for });
	put_summary(campaign);
	if (!brake_wait(brake, &(struct interrupt){ campaign_may_go_on, campaign }, &over))
		return;
	LOCKED(&campaign->lock);
	free(campaign->waiting_for);
	campaign->waiting_for = NULL;
}

/* Returns what was asked of it. Later wishes come too late. */
static enum campaign_wish begin_to_end(struct campaign *campaign)
{
	LOCKED(&campaign->lock);
	campaign->ending = true;
	return campaign->wish;
}

static void leave_boards(struct campaign *campaign)
{
	struct campaign_seat *seat;

	set_clock(campaign, false);
	for (size_t i = 0; i < campaign->nkernels; i++)
		kernel_end_retests(&campaign->kernels[i]);
	for (size_t i = 0; (seat = campaign_seat(campaign, i)); i++)
		seat_wind_down(seat->seat);
	for (size_t i = 0; (seat = campaign_seat(campaign, i)); i++)
		seat_stop(seat->seat);
}

/* How a run ended. */
struct outcome {
	const char *state, *fault;
	struct buf error;
};

static void add_error(struct outcome *outcome, const char *fault, const char *text)
{
	outcome->state = "failed";
	if (!outcome->fault)
		outcome->fault = fault;
	buf_printf(&outcome->error, "%s%s", outcome->error.len ? "; " : "", text);
}

static void judge(struct campaign *campaign, bool stopped, struct outcome *outcome)
{
	for (size_t i = 0; i < campaign->nkernels; i++) {
		struct campaign_kernel *kernel = &campaign->kernels[i];

		kernel_abandon_boot(kernel);
		if (!kernel_judge(kernel, stopped))
			add_error(outcome, field_text(kernel->entry, "fault"), field_text(kernel->entry, "error"));
	}
}

/* outcome is NULL for a run that is to be resumed. */
static void finish(struct campaign *campaign, struct outcome *outcome)
{
	const struct campaign_plan *plan = &campaign->plan;

	log_info("campaign %s (%" PRId64 "): %s", plan->config->name, plan->id,
		 outcome ? outcome->state : "left for the next daemon");

	LOCKED(&campaign->lock);
	summary_add_point(campaign, true);
	json_t *summary = campaign->last_summary = summary_make(campaign);

	if (outcome)
		json_object_update_new(summary,
				       json_pack("{s:s, s:s, s:n, s:I, s:o, s:s?}", "state", outcome->state, "phase",
						 "ended", "waiting_for", "ended", (json_int_t)clock_date(), "error",
						 json_text(buf_str(&outcome->error)), "fault", outcome->fault));
	store_put_campaign(plan->store, summary);
	campaign_free_seats(campaign);
	campaign_close_kernels(campaign);
}

static void *run(void *arg)
{
	struct campaign *campaign = arg;
	struct error err;

	await_brake(campaign);

	bool ok = brake_can_lift(campaign->plan.brake, &err) && read_previous(campaign, &err) &&
		  campaign_build_kernels(campaign, &err) && watch(campaign, &err);
	enum campaign_wish wish = begin_to_end(campaign);
	struct outcome outcome = { .state = wish == WISH_STOP ? "stopped" : "done" };

	leave_boards(campaign);
	if (ok && wish == WISH_SUSPEND) {
		finish(campaign, NULL);
		return NULL;
	}
	if (ok)
		judge(campaign, wish != WISH_NONE, &outcome);
	if (!ok || !read_previous(campaign, &err) || !read_changes(campaign, &err))
		add_error(&outcome, campaign_fault_name(err.kind), err.text);
	if (wish == WISH_INTERRUPT) {
		add_error(&outcome, campaign_fault_name(ERROR_LAB), "the command whose lab it ran in has ended");
		outcome.state = "interrupted";
	}
	finish(campaign, &outcome);
	buf_free(&outcome.error);
	return NULL;
}

static struct campaign *campaign_new(const struct campaign_plan *plan)
{
	struct campaign *campaign = xmalloc(sizeof(*campaign));

	*campaign = (struct campaign){
		.plan = *plan,
		.start_date = clock_date(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.lost_boards = json_array(),
		.bugs = json_array(),
	};
	campaign->plan.tree = plan->tree ? xstrdup(plan->tree) : NULL;
	clock_cond_init(&campaign->changed);
	campaign_add_kernels(campaign);
	return campaign;
}

static void discard(struct campaign *campaign)
{
	campaign_free_seats(campaign);
	for (size_t i = 0; i < campaign->nkernels; i++)
		json_decref(campaign->kernels[i].entry);
	json_decref(campaign->last_summary);
	json_decref(campaign->lost_boards);
	json_decref(campaign->bugs);
	json_decref(campaign->changes);
	json_decref(campaign->previous);
	pthread_cond_destroy(&campaign->changed);
	free((char *)campaign->plan.tree);
	free(campaign->waiting_for);
	free(campaign->seats);
	free(campaign->timeline);
	free(campaign);
}

static struct campaign *launch(struct campaign *campaign, struct error *err)
{
	const struct campaign_plan *plan = &campaign->plan;

	log_info("campaign %s (%" PRId64 "): %s", plan->config->name, plan->id,
		 campaign->restarts ? "resumed" : "started");
	put_summary(campaign);
	errno = pthread_create(&campaign->thread, NULL, run, campaign);
	if (errno == 0)
		return campaign;
	error_format_errno(err, ERROR_LAB, "campaign %s: cannot start a thread", plan->config->name);
	store_put_campaign_end(plan->store, plan->id, "failed", err->text);
	discard(campaign);
	return NULL;
}

struct campaign *campaign_start(const struct campaign_plan *plan, struct error *err)
{
	return launch(campaign_new(plan), err);
}

struct campaign *campaign_resume(const struct campaign_plan *plan, const json_t *summary, struct board *const *boards,
				 size_t nboards, struct error *err)
{
	struct campaign *campaign = campaign_new(plan);

	campaign_restore(campaign, summary, boards, nboards);
	return launch(campaign, err);
}

static void make_wish(struct campaign *campaign, enum campaign_wish wish)
{
	LOCKED(&campaign->lock);
	if (campaign->wish == WISH_NONE)
		campaign->wish = wish;
	pthread_cond_broadcast(&campaign->changed);
}

void campaign_stop(struct campaign *campaign)
{
	make_wish(campaign, WISH_STOP);
}

void campaign_suspend(struct campaign *campaign)
{
	make_wish(campaign, WISH_SUSPEND);
}

void campaign_interrupt(struct campaign *campaign)
{
	make_wish(campaign, WISH_INTERRUPT);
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
	return campaign->last_summary ? json_deep_copy(campaign->last_summary) : summary_make(campaign);
}
