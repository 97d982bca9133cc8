/* Sets a campaign up, watches over it, and judges how it ended. */
#include "daemon/campaign_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#define TICK_MS 200
#define CHECKPOINT_MS 5000
/* A campaign none of whose boards has ever run gives up once each has failed this often. */
#define HOPELESS_FAILURES 3

const struct lab_board *campaign_board(const struct campaign *campaign, size_t seat)
{
	const struct campaign_plan *plan = &campaign->plan;

	return &plan->boards[plan->config->seats[seat].board - plan->first_board];
}

static bool choose_calls(struct campaign_kernel *kernel, const char *const *disable, struct error *err)
{
	const struct sys *sys = kernel->target->sys;

	kernel->enabled = xcalloc(sys->ncalls, sizeof(bool));
	for (size_t i = 0; i < sys->ncalls; i++)
		kernel->enabled[i] = true;
	for (; *disable; disable++) {
		bool matched = false;

		for (size_t i = 0; i < sys->ncalls; i++) {
			if (fnmatch(*disable, sys->calls[i].name, 0) == 0) {
				kernel->enabled[i] = false;
				matched = true;
			}
		}
		if (!matched)
			log_warn("kernel %s: no call matches the disable pattern %s", kernel->config->name, *disable);
	}
	sys_restrict(sys, kernel->enabled);
	for (size_t i = 0; i < sys->ncalls; i++)
		if (kernel->enabled[i])
			return true;
	return error_set(err, ERROR_INPUT, "no call is left to fuzz");
}

static struct campaign_kernel *find_kernel(const struct campaign *campaign, const struct kernel_config *config)
{
	for (size_t i = 0; i < campaign->nkernels; i++)
		if (campaign->kernels[i].config == config)
			return &campaign->kernels[i];
	return NULL;
}

static bool open_kernels(struct campaign *campaign, struct error *err)
{
	const struct campaign_plan *plan = &campaign->plan;

	campaign->kernels = xcalloc(plan->config->nseats, sizeof(*campaign->kernels));
	for (size_t i = 0; i < plan->config->nseats; i++) {
		if (find_kernel(campaign, plan->config->seats[i].kernel))
			continue;
		struct campaign_kernel *kernel = &campaign->kernels[campaign->nkernels++];

		kernel->config = plan->config->seats[i].kernel;
		kernel->build = prebuilt_open(kernel->config, err);
		if (!kernel->build)
			return false;
		kernel->target = targets_acquire(plan->targets, kernel->build, err);
		if (!kernel->target || !choose_calls(kernel, plan->config->disable, err))
			return error_prefix(err, "kernel %s", kernel->config->name);
	}
	return true;
}

static void close_kernels(struct campaign *campaign)
{
	for (size_t i = 0; i < campaign->nkernels; i++) {
		struct campaign_kernel *kernel = &campaign->kernels[i];

		if (kernel->target)
			targets_release(campaign->plan.targets, kernel->target);
		if (kernel->build)
			prebuilt_close(kernel->build);
		free(kernel->enabled);
	}
	campaign->nkernels = 0;
}

static void count_bug(void *ctx, const struct filing *filing)
{
	struct campaign *campaign = ctx;
	struct campaign_bug bug = { .first = *filing, .crashes = 1, .found_ms = clock_ms() - campaign->start_ms };

	LOCKED(&campaign->lock);
	for (size_t i = 0; i < campaign->nbugs; i++) {
		if (campaign->bugs[i].first.bug == filing->bug) {
			campaign->bugs[i].first.is_new |= filing->is_new;
			campaign->bugs[i].crashes++;
			return;
		}
	}
	PUSH(campaign->bugs, campaign->nbugs, bug);
}

static void start_seats(struct campaign *campaign)
{
	const struct campaign_plan *plan = &campaign->plan;

	for (size_t i = 0; i < plan->config->nseats; i++) {
		const struct lab_board *board = campaign_board(campaign, i);
		const struct campaign_kernel *kernel = find_kernel(campaign, plan->config->seats[i].kernel);

		if (!board->agent || !kernel)
			continue;
		campaign->seats[i] = seat_start(&(struct seat_plan){
			.campaign = plan->id,
			.board = board->config,
			.agent = board->agent,
			.build = kernel->build,
			.target = kernel->target,
			.enabled = kernel->enabled,
			.bugs = plan->bugs,
			.on_bug = count_bug,
			.ctx = campaign,
		});
	}
}

/* agent_stop() waits for callbacks that take the lock, so it must not be held here. */
static void each_seat(const struct campaign *campaign, void (*act)(struct seat *seat))
{
	for (size_t i = 0; i < campaign->plan.config->nseats; i++)
		if (campaign->seats[i])
			act(campaign->seats[i]);
}

static bool is_hopeless(const struct campaign *campaign)
{
	for (size_t i = 0; i < campaign->plan.config->nseats; i++) {
		if (!campaign->seats[i])
			continue;
		struct seat_figures figures = seat_figures(campaign->seats[i]);

		if (figures.programs || figures.agent.failures < HOPELESS_FAILURES)
			return false;
	}
	return true;
}

/* A kernel has been fuzzed for as long as the best of its boards. */
static bool check_fuzzed(const struct campaign *campaign, const struct kernel_config *kernel, bool stopped,
			 struct error *err)
{
	const struct campaign_config *config = campaign->plan.config;
	SCOPED(buf_free) struct buf causes = { 0 };
	uint64_t fuzzing_ms = 0, programs = 0;

	for (size_t i = 0; i < config->nseats; i++) {
		const struct lab_board *board = campaign_board(campaign, i);
		struct seat_figures figures =
			campaign->seats[i] ? seat_figures(campaign->seats[i]) : (struct seat_figures){ 0 };
		const char *cause = campaign->seats[i] ? figures.agent.cause : board->fault.text;

		if (config->seats[i].kernel != kernel)
			continue;
		fuzzing_ms = MAX(fuzzing_ms, figures.fuzzing_ms);
		programs += figures.programs;
		if (cause[0])
			buf_printf(&causes, "; board %s: %s", board->config->name, cause);
	}
	if (!programs && (!stopped || causes.len))
		return error_set(err, ERROR_LAB, "kernel %s ran no program%s", kernel->name,
				 causes.len ? buf_str(&causes) : " before the time was up");
	if (fuzzing_ms < config->minimum_ms)
		return error_set(err, ERROR_LAB,
				 "kernel %s was fuzzed for %" PRIu64 " s, less than the minimum of %" PRIu64 " s%s",
				 kernel->name, fuzzing_ms / 1000, config->minimum_ms / 1000, buf_str(&causes));
	return true;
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

	while (!*stopped && clock_ms() < end_ms && !is_hopeless(campaign)) {
		if (clock_ms() >= checkpoint_ms) {
			if (!checkpoint(campaign, err))
				return false;
			checkpoint_ms = clock_ms() + CHECKPOINT_MS;
		}
		*stopped = pause_until(campaign, MIN(clock_ms() + TICK_MS, end_ms));
		each_seat(campaign, seat_tick);
	}
	return true;
}

static void *run(void *arg)
{
	struct campaign *campaign = arg;
	struct error err = { 0 };
	bool stopped = false;

	/* Until campaign_start() has made the seats. */
	pthread_mutex_lock(&campaign->lock);
	pthread_mutex_unlock(&campaign->lock);

	bool ok = watch(campaign, &stopped, &err);

	each_seat(campaign, seat_stop);
	ok = ok && store_flush(campaign->plan.store, &err);
	for (size_t i = 0; ok && i < campaign->nkernels; i++)
		ok = check_fuzzed(campaign, campaign->kernels[i].config, stopped, &err);

	const char *state = !ok ? "failed" : stopped ? "stopped" : "done";

	log_info("campaign %s (%" PRId64 "): %s", campaign->plan.config->name, campaign->plan.id, state);

	LOCKED(&campaign->lock);
	summary_add_point(campaign, true);
	campaign->last_summary = summary_make(campaign, state, ok ? NULL : err.text);
	store_put_campaign(campaign->plan.store, campaign->last_summary);
	each_seat(campaign, seat_free);
	close_kernels(campaign);
	return NULL;
}

static void discard(struct campaign *campaign)
{
	close_kernels(campaign);
	json_decref(campaign->last_summary);
	pthread_cond_destroy(&campaign->changed);
	free(campaign->kernels);
	free(campaign->seats);
	free(campaign->bugs);
	free(campaign->timeline);
	free(campaign);
}

static bool launch(struct campaign *campaign, struct error *err)
{
	LOCKED(&campaign->lock);
	errno = pthread_create(&campaign->thread, NULL, run, campaign);
	if (errno)
		return error_errno(err, ERROR_LAB, "cannot start a thread");
	campaign->start_date = clock_date();
	campaign->start_ms = clock_ms();
	log_info("campaign %s (%" PRId64 "): started", campaign->plan.config->name, campaign->plan.id);
	start_seats(campaign);
	return true;
}

struct campaign *campaign_start(const struct campaign_plan *plan, struct error *err)
{
	struct campaign *campaign = xmalloc(sizeof(*campaign));

	*campaign = (struct campaign){
		.plan = *plan,
		.seats = xcalloc(plan->config->nseats, sizeof(struct seat *)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	clock_cond_init(&campaign->changed);
	if (open_kernels(campaign, err) && launch(campaign, err))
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
