#include "daemon/life/retest.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/life/life.h"

#include <inttypes.h>
#include <stdatomic.h>

#define POLL_MS 100

struct queue {
	const struct retest_plan *plan;
	uint64_t deadline_ms;
	atomic_bool stopping;
	atomic_uint working;

	pthread_mutex_t lock;
	json_t *due; /* what no board has at the moment */
	unsigned done;
};

/* One board and its thread. */
struct tester {
	struct queue *queue;
	struct board *board;
	struct site site;
	int64_t bug; /* that it is retesting */
	pthread_t thread;
	bool started;
};

static bool suits(const json_t *retest, struct board *board)
{
	return json_object_get(json_object_get(retest, "models"), repro_model(board_config(board)));
}

static json_t *take(struct tester *tester)
{
	struct queue *queue = tester->queue;
	json_t *retest;
	size_t i;

	LOCKED(&queue->lock);
	json_array_foreach(queue->due, i, retest) {
		if (!suits(retest, tester->board))
			continue;
		json_incref(retest);
		json_array_remove(queue->due, i);
		return retest;
	}
	return NULL;
}

static bool may_go_on(void *ctx, struct error *err)
{
	struct tester *tester = ctx;
	const struct queue *queue = tester->queue;

	if (queue->stopping)
		return error_set(err, ERROR_LAB, "the campaign was stopped");
	if (clock_ms() >= queue->deadline_ms)
		return error_set(err, ERROR_LAB, "retest.budget is spent");
	return !board_is_wanted_back(tester->board, queue->plan->campaign) ||
	       error_set(err, ERROR_LAB, "the board is needed elsewhere");
}

static void file_crash(void *ctx, const struct incident *incident)
{
	const struct tester *tester = ctx;
	const struct retest_plan *plan = tester->queue->plan;
	const struct scene scene = {
		.campaign = plan->campaign,
		.board = board_name(tester->board),
		.kernel = plan->build->image.name,
		.identity = plan->build->identity,
		.sys = plan->sys,
		.model = repro_model(tester->site.board),
		.origin = plan->origin,
		.retested = tester->bug,
	};
	struct filing filing;

	if (life_file(plan->triage->life, incident, &scene, plan->build, &filing) && plan->on_bug)
		plan->on_bug(plan->ctx, &filing);
}

/* False if the board should make no more. */
static bool retest_one(struct tester *tester, struct agent *agent, json_t *retest)
{
	struct queue *queue = tester->queue;
	const struct retest_plan *plan = queue->plan;
	const struct assay_plan assay = {
		.site = tester->site,
		.bug = field_integer(retest, "bug"),
		.interrupt = { may_go_on, tester },
		.on_crash = file_crash,
		.ctx = tester,
	};
	SCOPED(assay_result_free) struct assay_result result = { 0 };

	if (!life_wants_retest(plan->triage->life, assay.bug, plan->build))
		return true;
	log_info("board %s: retesting bug %" PRId64, board_name(tester->board), assay.bug);
	tester->bug = assay.bug;
	assay_run(agent, &assay, &result);
	log_info("bug %" PRId64 ": retest on %s: %s after %u tries%s%s", assay.bug, board_name(tester->board),
		 assay_verdict_name(result.verdict), result.tries, result.cause[0] ? ": " : "", result.cause);
	if (plan->on_time)
		plan->on_time(plan->ctx, tester->board, result.spent_ms, result.boots);

	bool answered = life_note_retest(plan->triage->life, assay.bug, &tester->site, plan->campaign, &result);

	LOCKED(&queue->lock);
	queue->done += answered;
	if (!answered)
		json_array_append(queue->due, retest);
	return answered;
}

static void *work(void *arg)
{
	struct tester *tester = arg;
	struct agent *agent = board_take(tester->board, tester->queue->plan->campaign);
	struct error stop;

	for (bool fit = agent; fit && may_go_on(tester, &stop);) {
		json_auto_t *retest = take(tester);

		fit = retest && retest_one(tester, agent, retest);
	}
	if (agent)
		board_give_back(tester->board);
	tester->queue->working--;
	return NULL;
}

static void start(struct tester *tester, struct queue *queue, struct board *board)
{
	const struct retest_plan *plan = queue->plan;

	*tester = (struct tester){
		.queue = queue,
		.board = board,
		.site = { plan->store, *plan->triage, board_config(board), plan->build, plan->sys, plan->sandbox },
	};
	queue->working++;

	int status = pthread_create(&tester->thread, NULL, work, tester);

	tester->started = status == 0;
	if (tester->started)
		return;
	queue->working--;
	log_error("board %s: cannot start a thread for retests: %s", board_name(board), strerror(status));
}

/* Those that no board here suits are for another campaign. NULL, which has been logged, reads as none. */
static json_t *find_due(const struct retest_plan *plan)
{
	struct error err;
	json_t *due = life_due_retests(plan->triage->life, plan->build, &err);

	if (!due)
		log_error("kernel %s: cannot retest: %s", plan->build->image.name, err.text);
	for (size_t i = json_array_size(due); i-- > 0;) {
		bool suited = false;

		for (size_t board = 0; board < plan->nboards; board++)
			suited |= suits(json_array_get(due, i), plan->boards[board]);
		if (!suited)
			json_array_remove(due, i);
	}
	return due;
}

bool retest_is_due(const struct retest_plan *plan)
{
	json_auto_t *due = plan->budget_ms ? find_due(plan) : NULL;
	const json_t *retest;
	size_t i;

	json_array_foreach(due, i, retest)
		if (life_wants_retest(plan->triage->life, field_integer(retest, "bug"), plan->build))
			return true;
	return false;
}

struct retest_figures retest_run(const struct retest_plan *plan)
{
	struct error err;
	json_auto_t *due = find_due(plan);
	struct queue queue = {
		.plan = plan,
		.deadline_ms = clock_ms() + plan->budget_ms,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.due = due,
	};

	if (!json_array_size(due) || !plan->budget_ms)
		return (struct retest_figures){ .left = json_array_size(due) };

	SCOPED(freep) struct tester *testers = xcalloc(plan->nboards, sizeof(*testers));

	for (size_t i = 0; i < plan->nboards; i++)
		start(&testers[i], &queue, plan->boards[i]);
	for (; queue.working && !queue.stopping; clock_sleep_ms(POLL_MS))
		queue.stopping = !interrupt_check(&plan->interrupt, &err);
	for (size_t i = 0; i < plan->nboards; i++)
		if (testers[i].started)
			pthread_join(testers[i].thread, NULL);
	return (struct retest_figures){ queue.done, json_array_size(due) };
}
