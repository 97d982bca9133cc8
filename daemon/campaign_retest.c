/* The retests on one of a campaign's builds. They have a thread, so that the other kernels' boards go on. */
#include "daemon/campaign_state.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/life/retest.h"
#include "daemon/repro/settings.h"

#include <stdatomic.h>

/* Of the time until a campaign's end, retests may take one part in so many. */
#define PARTS_OF_TIME_LEFT 4

struct retesting {
	struct retest_plan plan;
	struct board **boards;
	pthread_t thread;
	struct retest_figures figures;
	atomic_bool over;
};

/* Their time is on the sheet of a benched seat already. */
static void count_boots(void *ctx, struct board *board, uint64_t spent_ms, unsigned boots)
{
	struct campaign_kernel *kernel = ctx;
	struct campaign_seat *seat;

	for (size_t i = 0; (seat = campaign_seat(kernel->campaign, i)); i++)
		if (seat->kernel == kernel && seat_plan(seat->seat)->board == board)
			seat_add_boots(seat->seat, boots);
}

static uint64_t budget_of(const struct campaign_plan *plan)
{
	uint64_t budget_ms = repro_retest_budget_ms(plan->config);
	uint64_t left_ms = (uint64_t)MAX(plan->end_date - clock_date(), 0) * 1000;

	return plan->end_date ? MIN(budget_ms, left_ms / PARTS_OF_TIME_LEFT) : budget_ms;
}

static struct retesting *retesting_new(struct campaign_kernel *kernel)
{
	const struct campaign_plan *plan = &kernel->campaign->plan;
	struct retesting *retesting = xcalloc(1, sizeof(*retesting));
	struct campaign_seat *seat;
	size_t nboards = 0;

	for (size_t cursor = 0; (seat = kernel_next_seat(kernel, &cursor));)
		if (!seat_has_given_up(seat->seat) && !board_is_wanted_back(seat_plan(seat->seat)->board, plan->id))
			PUSH(retesting->boards, nboards, seat_plan(seat->seat)->board);
	retesting->plan = (struct retest_plan){
		.campaign = plan->id,
		.store = plan->store,
		.triage = plan->triage,
		.build = kernel->running.build,
		.origin = kernel->running.origin,
		.sys = kernel->running.target->descriptions,
		.boards = retesting->boards,
		.nboards = nboards,
		.budget_ms = budget_of(plan),
		.sandbox = plan->config->sandbox,
		.interrupt = { campaign_may_go_on, kernel->campaign },
		.on_bug = campaign_count_bug,
		.on_time = count_boots,
		.ctx = kernel,
	};
	return retesting;
}

static void retesting_free(struct retesting *retesting)
{
	free(retesting->boards);
	free(retesting);
}

static void *run(void *arg)
{
	struct retesting *retesting = arg;

	retesting->figures = retest_run(&retesting->plan);
	retesting->over = true;
	return NULL;
}

static void bench_seats(struct campaign_kernel *kernel, const struct retest_plan *plan, bool benched)
{
	struct campaign_seat *seat;

	for (size_t i = 0; (seat = campaign_seat(kernel->campaign, i)); i++)
		for (size_t j = 0; j < plan->nboards; j++)
			if (plan->boards[j] == seat_plan(seat->seat)->board)
				seat_bench(seat->seat, benched);
}

static bool start(struct campaign_kernel *kernel, struct retesting *retesting)
{
	bench_seats(kernel, &retesting->plan, true);

	int status = pthread_create(&retesting->thread, NULL, run, retesting);

	if (status == 0)
		return true;
	log_error("kernel %s: no retests: cannot start a thread: %s", kernel->config->name, strerror(status));
	bench_seats(kernel, &retesting->plan, false);
	return false;
}

static void begin(struct campaign_kernel *kernel)
{
	struct retesting *retesting = retesting_new(kernel);

	if (retesting->plan.nboards && retest_is_due(&retesting->plan) && start(kernel, retesting)) {
		kernel->retesting = retesting;
		kernel_set_stage(kernel, KERNEL_RETESTING);
		return;
	}
	if (retesting->plan.nboards)
		kernel_set_stage(kernel, KERNEL_FUZZING);
	retesting_free(retesting);
}

static bool has_lost_its_boards(const struct retest_plan *plan)
{
	for (size_t i = 0; i < plan->nboards; i++)
		if (!board_is_wanted_back(plan->boards[i], plan->campaign))
			return false;
	return true;
}

void kernel_end_retests(struct campaign_kernel *kernel)
{
	struct retesting *retesting = kernel->retesting;

	if (!retesting)
		return;
	pthread_join(retesting->thread, NULL);
	json_int_t done = field_integer(json_object_get(kernel->entry, "retests"), "done") + retesting->figures.done;

	kernel_note(kernel,
		    json_pack("{s:{s:I, s:I}}", "retests", "done", done, "left", (json_int_t)retesting->figures.left));
	bench_seats(kernel, &retesting->plan, false);
	kernel_set_stage(kernel, has_lost_its_boards(&retesting->plan) ? KERNEL_RETEST_DUE : KERNEL_FUZZING);
	kernel->retesting = NULL;
	retesting_free(retesting);
}

void kernel_follow_retests(struct campaign_kernel *kernel)
{
	if (kernel->stage == KERNEL_RETEST_DUE)
		begin(kernel);
	else if (kernel->retesting && kernel->retesting->over)
		kernel_end_retests(kernel);
}
