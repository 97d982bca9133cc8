/*
 * Requests for a reproducer. A campaign's boards serve them between their fuzzing. For the others a thread
 * gives each board that is needed a seat outside any campaign: an errand.
 */
#include "daemon/lab_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/kernels/workshop.h"
#include "daemon/seat.h"

#include <errno.h>
#include <inttypes.h>

#define TICK_MS 200

struct errand {
	struct kernel_build *build;
	const struct target *target;
	struct origin *origin;
	struct seat *seat;
};

struct errands {
	struct lab *lab;
	pthread_t thread;
	atomic_bool closing;
	struct errand *list; /* the thread changes it, with the lab's lock */
	size_t count;
	json_t *failures; /* for each board that has let a request down, why */
};

static void release(struct lab *lab, struct errand *errand)
{
	if (errand->seat)
		seat_free(errand->seat);
	if (errand->target)
		targets_release(lab->targets, errand->target);
	origin_free(errand->origin);
	workshop_release(lab->workshop, errand->build);
}

/* The kernel that crashed where the board can run it, and otherwise the board's usual one. */
static const struct kernel_config *kernel_for(struct lab *lab, struct board *board, const char *crashed, bool exact,
					      struct error *err)
{
	const struct config *config = lab_config(lab);
	const struct kernel_config *kernel = operation_choose_kernel(config, board_config(board), crashed, err);

	return kernel || exact ? kernel : operation_choose_kernel(config, board_config(board), NULL, err);
}

/* A search does best on a build that has crashed, if one is still there. A bug of 0 takes the current one. */
static struct kernel_build *build_for(struct lab *lab, const struct kernel_config *kernel, int64_t searched,
				      struct error *err)
{
	json_auto_t *bug = searched ? store_get_bug(lab->store, searched, err) : NULL;
	struct kernel_build *build;
	const json_t *sample;
	size_t i;

	json_array_foreach(json_object_get(bug, "samples"), i, sample)
		if (field_is(sample, "kernel", kernel->name) && field_integer(sample, "build") &&
		    (build = workshop_reopen(lab->workshop, kernel, field_integer(sample, "build"), err)))
			return build;
	return workshop_choose(lab->workshop, kernel, BUILD_CURRENT, err);
}

static bool start_errand(struct errands *errands, struct board *board, const struct kernel_config *kernel,
			 int64_t searched, struct error *err)
{
	struct lab *lab = errands->lab;
	struct errand errand = { .build = build_for(lab, kernel, searched, err) };

	errand.target = errand.build ? targets_acquire(lab->targets, errand.build, err) : NULL;
	if (!errand.target) {
		release(lab, &errand);
		return false;
	}
	errand.origin = origin_new(errand.build);
	errand.seat = seat_new(&(struct seat_plan){
		.board = board,
		.build = errand.build,
		.origin = errand.origin,
		.target = errand.target,
		.store = lab->store,
		.triage = &lab->triage,
	});
	LOCKED(&lab->lock);
	PUSH(errands->list, errands->count, errand);
	return true;
}

static void end_errand(struct errands *errands, size_t index)
{
	struct errand errand = errands->list[index];

	seat_stop(errand.seat);
	{
		LOCKED(&errands->lab->lock);
		errands->list[index] = errands->list[--errands->count];
	}
	release(errands->lab, &errand);
}

static void note_failure(struct errands *errands, const char *board, const char *cause)
{
	json_object_set_new(errands->failures, board, json_string(cause));
}

static bool tick_errand(struct errands *errands, struct seat *seat)
{
	struct board *board = seat_plan(seat)->board;

	/* A reload may have made the board unfit for the seat. */
	if (board_is_wanted_back(board, 0) || board_config(board)->arch != seat_plan(seat)->build->image.arch)
		return false;
	seat_tick(seat);

	struct seat_figures figures = seat_figures(seat);

	if (!figures.agent.quarantined && !figures.agent.kernel_blamed && !board_lacks_agent(board))
		return !seat_has_idled(seat);
	json_auto_t *summary = seat_summary(seat);

	note_failure(errands, board_name(board), field_text(summary, "cause"));
	return false;
}

static struct seat *seat_of(const struct errands *errands, const struct board *board)
{
	for (size_t i = 0; i < errands->count; i++)
		if (seat_plan(errands->list[i].seat)->board == board)
			return errands->list[i].seat;
	return NULL;
}

json_t *errands_describe_board(const struct errands *errands, const struct board *board)
{
	struct seat *seat = errands ? seat_of(errands, board) : NULL;

	return seat ? seat_summary(seat) : NULL;
}

/* One look at the boards on behalf of one request. */
struct round {
	struct errands *errands;
	int64_t bug;
	json_t *served; /* the models that have a board on the way, as keys */
	struct buf obstacles;
};

/* Why the board, as the status describes it, will not take the task, or NULL. */
static const char *obstacle(const struct round *round, const json_t *status, const char *kernel, bool replay)
{
	const json_t *failure = json_object_get(round->errands->failures, field_text(status, "name"));

	if (failure)
		return json_string_value(failure);
	if (json_is_object(json_object_get(status, "hold")))
		return "it is held";
	if (!field_integer(status, "campaign"))
		return NULL;
	if (field_is_true(status, "quarantined") || field_is_true(status, "kernel_at_fault"))
		return field_text(status, "cause");
	return replay || field_is(status, "kernel", kernel) ? NULL : "it is fuzzing another kernel";
}

static void consider(struct round *round, const json_t *status, bool may_start)
{
	struct errands *errands = round->errands;
	struct error err;
	struct board *board = lab_board(errands->lab, field_text(status, "name"), &err);
	const char *model = board ? repro_model(board_config(board)) : NULL;
	SCOPED(freep) char *crashed = NULL;
	bool replay;

	if (!board || json_object_get(round->served, model) ||
	    may_start == (field_integer(status, "campaign") || seat_of(errands, board)) ||
	    !desk_wants(errands->lab->triage.desk, round->bug, model, &crashed, &replay))
		return;
	const char *why_not = obstacle(round, status, crashed, replay);

	if (!why_not && may_start) {
		const struct kernel_config *kernel = kernel_for(errands->lab, board, crashed, !replay, &err);

		if (!kernel || !start_errand(errands, board, kernel, replay ? 0 : round->bug, &err))
			why_not = err.text;
	}
	if (why_not)
		buf_printf(&round->obstacles, "%sboard %s: %s", round->obstacles.len ? "; " : "", board_name(board),
			   why_not);
	else
		json_object_set_new(round->served, model, json_true());
}

/* Boards that are running already come first. A request ends once no board is left that could do more for it. */
static void serve(struct errands *errands, int64_t bug, const json_t *boards)
{
	struct desk *desk = errands->lab->triage.desk;
	struct round round = { .errands = errands, .bug = bug, .served = json_object() };
	bool was_busy = desk_is_busy(desk, bug);
	const json_t *status;
	size_t i;

	for (int may_start = 0; may_start < 2; may_start++)
		json_array_foreach(boards, i, status)
			consider(&round, status, may_start);
	if (!was_busy && !json_object_size(round.served))
		desk_end_request(desk, bug, round.obstacles.len ? buf_str(&round.obstacles) : NULL);
	json_decref(round.served);
	buf_free(&round.obstacles);
}

static void *run(void *arg)
{
	struct errands *errands = arg;
	struct desk *desk = errands->lab->triage.desk;
	struct error err;

	for (; !errands->closing; clock_sleep_ms(TICK_MS)) {
		bool paused = brake_waiting_for(errands->lab->brake);

		for (size_t i = errands->count; i-- > 0;)
			if (paused || !tick_errand(errands, errands->list[i].seat))
				end_errand(errands, i);
		json_auto_t *status = !paused && desk_next_request(desk, 0) ? lab_status(errands->lab, &err) : NULL;

		for (int64_t bug = 0; status && (bug = desk_next_request(desk, bug));)
			serve(errands, bug, json_object_get(status, "boards"));
		if (!desk_next_request(desk, 0))
			json_object_clear(errands->failures);
	}
	while (errands->count)
		end_errand(errands, 0);
	return NULL;
}

bool errands_start(struct lab *lab, struct error *err)
{
	LOCKED(&lab->lock);
	if (lab->errands)
		return true;
	struct errands *errands = xmalloc(sizeof(*errands));

	*errands = (struct errands){ .lab = lab, .failures = json_object() };
	errno = pthread_create(&errands->thread, NULL, run, errands);
	if (errno == 0) {
		lab->errands = errands;
		return true;
	}
	error_format_errno(err, ERROR_LAB, "cannot start a thread");
	json_decref(errands->failures);
	free(errands);
	return false;
}

void errands_close(struct errands *errands)
{
	if (!errands)
		return;
	errands->closing = true;
	pthread_join(errands->thread, NULL);
	json_decref(errands->failures);
	free(errands->list);
	free(errands);
}
