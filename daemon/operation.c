#include "daemon/operation.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "board-agents/selftest.h"
#include "daemon/describe/describe.h"
#include "daemon/json.h"
#include "daemon/loan.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define REMEMBERED 256
#define STOP_WAIT_MS 10000
#define INTERRUPT_EVERY_MS 100
#define HOLD_REASON "switching its power"
/* Only a daemon that is killed meanwhile lets it run out. */
#define HOLD_SECONDS 300

const char *const operation_power_actions[] = { "on", "off", "cycle", "reset", "status", NULL };

struct operation {
	struct operations *all;
	int64_t id;
	enum operation_kind kind;
	struct board *board;
	struct workshop *workshop;
	struct kernel_build *build; /* or NULL */
	char *kernel_name, *device; /* or NULL */
	char *holder;		    /* of a hold that ends with it, or NULL */
	struct operation_task task;
	struct loan loan; /* of a task with a lender, on the operation's thread */
	int64_t start_date;
	uint64_t start_ms;
	pthread_t thread;

	/* Guarded by all->lock. */
	const char *state;
	bool ended, stop_asked;
	uint64_t end_ms;
	struct error failure;
	const char *power; /* or NULL */
	json_t *steps, *draft, *result;
	size_t done, total; /* of a task */
};

struct operations {
	pthread_mutex_t lock; /* taken before a board's */
	pthread_cond_t changed;
	struct operation **list; /* oldest first */
	size_t count;
	int64_t last_id;
};

struct operations *operations_new(void)
{
	struct operations *operations = xmalloc(sizeof(*operations));

	*operations = (struct operations){ .lock = PTHREAD_MUTEX_INITIALIZER };
	clock_cond_init(&operations->changed);
	return operations;
}

static void discard(struct operation *operation)
{
	workshop_release(operation->workshop, operation->build);
	json_decref(operation->steps);
	json_decref(operation->draft);
	json_decref(operation->result);
	free(operation->kernel_name);
	free(operation->device);
	free(operation->holder);
	free(operation);
}

void operations_free(struct operations *operations)
{
	if (!operations)
		return;
	for (size_t i = 0; i < operations->count; i++) {
		pthread_join(operations->list[i]->thread, NULL);
		discard(operations->list[i]);
	}
	pthread_cond_destroy(&operations->changed);
	free(operations->list);
	free(operations);
}

bool operations_are_running(struct operations *operations)
{
	LOCKED(&operations->lock);
	for (size_t i = 0; i < operations->count; i++)
		if (!operations->list[i]->ended)
			return true;
	return false;
}

static const char *kind_name(const struct operation *operation)
{
	enum operation_kind kind = operation->kind;

	if (kind == OPERATION_TASK)
		return operation->task.name;
	if (kind == OPERATION_DESCRIBE)
		return "describe";
	return kind == OPERATION_DEPLOY ? "deploy" : kind == OPERATION_TEST ? "test" : "power";
}

/* NULL for the kinds that are not about power. */
static const char *action_name(enum operation_kind kind)
{
	return kind <= OPERATION_POWER_STATUS ? operation_power_actions[kind] : NULL;
}

static bool run_power(struct operation *operation, struct agent *agent, struct error *err)
{
	static const enum agent_power_action actions[] = {
		[OPERATION_POWER_ON] = AGENT_POWER_ON,
		[OPERATION_POWER_OFF] = AGENT_POWER_OFF,
		[OPERATION_POWER_CYCLE] = AGENT_POWER_CYCLE,
		[OPERATION_POWER_RESET] = AGENT_POWER_RESET,
	};
	enum power_state state;

	if (operation->kind != OPERATION_POWER_STATUS && !agent_power(agent, actions[operation->kind], err))
		return false;
	if (!agent_power_state(agent, &state, err))
		return false;
	LOCKED(&operation->all->lock);
	operation->power = power_state_name(state);
	return true;
}

static bool run_deploy(struct operation *operation, struct agent *agent, struct error *err)
{
	if (!agent_deploy(agent, &operation->build->image, err))
		return false;
	board_note_boot(operation->board, NULL);
	return true;
}

static void add_step(void *ctx, const struct selftest_step *step)
{
	struct operation *operation = ctx;

	if (step->result == SELFTEST_PASSED && strcmp(step->name, "kcov") == 0)
		board_note_boot(operation->board, operation->build);

	LOCKED(&operation->all->lock);
	json_array_append_new(operation->steps, json_pack("{s:s, s:s, s:o, s:o}", "name", step->name, "result",
							  selftest_result_name(step->result), "detail",
							  json_text(step->detail), "fix", json_text(step->fix)));
}

/* A failed step is the test's result, unless it failed for being cut short. */
static bool run_test(struct operation *operation, struct agent *agent, struct error *err)
{
	if (agent_selftest(agent, &operation->build->image, add_step, operation))
		return true;
	LOCKED(&operation->all->lock);
	return (!operation->stop_asked && !board_is_recalled(operation->board)) ||
	       error_set(err, ERROR_LAB, "the test was cut short");
}

static bool should_stop(void *ctx)
{
	struct operation *operation = ctx;

	LOCKED(&operation->all->lock);
	return operation->stop_asked || board_is_recalled(operation->board);
}

static bool run_describe(struct operation *operation, struct agent *agent, struct error *err)
{
	struct describe_job job = { operation->device, operation->build->config, &operation->build->image, should_stop,
				    operation };
	json_t *draft = describe_device(agent, &job, err);

	LOCKED(&operation->all->lock);
	operation->draft = draft;
	return draft != NULL;
}

static bool note_progress(void *ctx, size_t done, size_t total)
{
	struct operation *operation = ctx;

	{
		LOCKED(&operation->all->lock);
		operation->done = done;
		operation->total = total;
	}
	return should_stop(operation) || (operation->loan.board && loan_is_recalled(&operation->loan));
}

static bool may_wait(void *operation, struct error *err)
{
	return !should_stop(operation) || error_set(err, ERROR_LAB, "the wait for the board was cut short");
}

static bool run_task(struct operation *operation, struct agent *agent, struct error *err)
{
	const struct operation_task *task = &operation->task;
	const struct board_config *board = board_config(operation->board);
	const struct loan_request request = { board->arch, board->name, .purpose = task->name };
	const struct operation_site site = { agent, task->build, note_progress, operation, board };

	if (task->lender &&
	    !loan_take(task->lender, &request, &(struct interrupt){ may_wait, operation }, &operation->loan, err))
		return false;
	json_t *result = task->run(task->arg, &site, err);

	loan_return(&operation->loan);
	LOCKED(&operation->all->lock);
	operation->result = result;
	return result != NULL;
}

/* Otherwise it only keeps the board's agent from closing. */
static bool takes_turn(const struct operation *operation)
{
	return operation->kind != OPERATION_POWER_STATUS && !operation->task.lender;
}

static void let_go(const struct operation *operation)
{
	if (!takes_turn(operation))
		board_leave(operation->board);
	else
		board_give_back(operation->board);
}

static bool perform(struct operation *operation, struct error *err)
{
	struct agent *agent = board_agent(operation->board, err);

	if (!agent)
		return false;
	if (operation->kind == OPERATION_DEPLOY	    ? run_deploy(operation, agent, err)
	    : operation->kind == OPERATION_TEST	    ? run_test(operation, agent, err)
	    : operation->kind == OPERATION_DESCRIBE ? run_describe(operation, agent, err)
	    : operation->kind == OPERATION_TASK	    ? run_task(operation, agent, err)
						    : run_power(operation, agent, err))
		return true;
	if ((operation->kind < OPERATION_POWER_STATUS || operation->kind == OPERATION_DEPLOY) &&
	    !should_stop(operation))
		board_note_event(operation->board, "fault", err->text);
	return error_prefix(err, "board %s", board_name(operation->board));
}

static void *run(void *arg)
{
	struct operation *operation = arg;
	struct error err = { 0 };
	bool done = perform(operation, &err);

	if (operation->kind == OPERATION_TASK)
		operation->task.release(operation->task.arg);
	if (operation->holder)
		board_withdraw_hold(operation->board, operation->holder, HOLD_REASON);
	LOCKED(&operation->all->lock);
	if (!done && board_is_recalled(operation->board))
		error_format_prefix(&err, "a reload or the lab's end closed the board");
	let_go(operation);
	operation->ended = true;
	operation->end_ms = clock_ms();
	operation->state = done ? "done" : operation->stop_asked ? "stopped" : "failed";
	if (!done)
		operation->failure = err;
	pthread_cond_broadcast(&operation->all->changed);
	return NULL;
}

static void forget_oldest(struct operations *operations)
{
	for (size_t i = 0; operations->count >= REMEMBERED && i < operations->count; i++) {
		if (!operations->list[i]->ended)
			continue;
		pthread_join(operations->list[i]->thread, NULL);
		discard(operations->list[i]);
		memmove(&operations->list[i], &operations->list[i + 1],
			(--operations->count - i) * sizeof(struct operation *));
		return;
	}
}

static int64_t launch(struct operations *operations, struct operation *operation, struct error *err)
{
	enum operation_kind kind = operation->kind;

	LOCKED(&operations->lock);
	operation->id = operations->last_id + 1;
	if (!takes_turn(operation) ? !board_enter(operation->board, err)
				   : !board_borrow(operation->board, operation->id, kind_name(operation), err))
		return 0;
	errno = pthread_create(&operation->thread, NULL, run, operation);
	if (errno) {
		error_format_errno(err, ERROR_LAB, "cannot start a thread");
		let_go(operation);
		return 0;
	}
	if (kind != OPERATION_POWER_STATUS)
		log_info("board %s: %s %s", board_name(operation->board), kind_name(operation),
			 operation->kernel_name ? operation->kernel_name : action_name(kind));
	forget_oldest(operations);
	PUSH(operations->list, operations->count, operation);
	return ++operations->last_id;
}

static struct operation *operation_new(struct operations *operations, struct board *board, enum operation_kind kind)
{
	const struct operation operation = {
		.all = operations,
		.kind = kind,
		.board = board,
		.start_date = clock_date(),
		.start_ms = clock_ms(),
		.state = "running",
		.steps = json_array(),
	};

	return xmemdup(&operation, sizeof(operation));
}

int64_t operation_start_task(struct operations *operations, struct board *board, const struct operation_task *task,
			     struct error *err)
{
	struct operation *operation = operation_new(operations, board, OPERATION_TASK);

	operation->task = *task;
	operation->kernel_name = xstrdup(task->build->image.name);
	int64_t id = launch(operations, operation, err);

	if (!id)
		discard(operation);
	return id;
}

int64_t operation_start(struct operations *operations, struct workshop *workshop, struct board *board,
			enum operation_kind kind, const struct kernel_config *kernel, const char *device,
			struct error *err)
{
	if (kind == OPERATION_DESCRIBE && !describe_check_device(board_config(board), device, err))
		return 0;
	struct operation *operation = operation_new(operations, board, kind);

	operation->build = kernel ? workshop_choose(workshop, kernel, BUILD_NEWEST, err) : NULL;
	operation->workshop = workshop;
	operation->kernel_name = kernel ? xstrdup(kernel->name) : NULL;
	operation->device = device ? xstrdup(device) : NULL;
	int64_t id = !kernel || operation->build ? launch(operations, operation, err) : 0;

	if (!id)
		discard(operation);
	return id;
}

int64_t operation_interrupt_for_power(struct operations *operations, struct board *board, enum operation_kind kind,
				      const char *who, struct error *err)
{
	struct operation *operation = operation_new(operations, board, kind);
	bool is_free = kind == OPERATION_POWER_STATUS || board_is_held(board);

	operation->holder = is_free ? NULL : xstrdup(who);

	int64_t id = is_free || board_hold(board, who, HOLD_REASON, HOLD_SECONDS, err)
			     ? launch(operations, operation, err)
			     : 0;

	if (id)
		return id;
	if (!is_free)
		board_withdraw_hold(board, who, HOLD_REASON);
	discard(operation);
	return 0;
}

static struct operation *find(const struct operations *operations, int64_t id)
{
	for (size_t i = 0; i < operations->count; i++)
		if (operations->list[i]->id == id)
			return operations->list[i];
	return NULL;
}

json_t *operation_describe(struct operations *operations, int64_t id, struct error *err)
{
	LOCKED(&operations->lock);
	const struct operation *operation = find(operations, id);

	if (!operation) {
		error_format(err, ERROR_INPUT, "there is no operation %" PRId64, id);
		return NULL;
	}
	json_t *progress = operation->total && !operation->ended
				   ? json_pack("{s:I, s:I}", "done", (json_int_t)operation->done, "total",
					       (json_int_t)operation->total)
				   : NULL;
	uint64_t end_ms = operation->ended ? operation->end_ms : clock_ms();

	return json_pack("{s:I, s:s, s:s, s:s?, s:s?, s:s, s:o, s:I, s:o, s:s?, s:o, s:o?, s:o?, s:o?, s:b}", "id",
			 (json_int_t)id, "board", board_name(operation->board), "kind", kind_name(operation), "action",
			 action_name(operation->kind), "kernel", operation->kernel_name, "state", operation->state,
			 "error", json_text(operation->failure.text), "started", (json_int_t)operation->start_date,
			 "seconds", json_seconds(end_ms - operation->start_ms), "power", operation->power, "steps",
			 json_deep_copy(operation->steps), "draft", json_deep_copy(operation->draft), "progress",
			 progress, "result", json_deep_copy(operation->result), "bad_input",
			 operation->failure.text[0] && operation->failure.kind == ERROR_INPUT);
}

void operation_stop(struct operations *operations, int64_t id)
{
	uint64_t deadline_ms = clock_ms() + STOP_WAIT_MS;
	struct operation *operation;

	LOCKED(&operations->lock);
	/* An interrupt reaches only a call that has begun, so it is repeated. */
	while ((operation = find(operations, id)) && !operation->ended && clock_ms() < deadline_ms) {
		operation->stop_asked = true;
		board_interrupt(operation->board, id);
		clock_cond_wait(&operations->changed, &operations->lock, clock_ms() + INTERRUPT_EVERY_MS);
	}
}
