#include "daemon/seat_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "daemon/json.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#define RATE_WINDOW_MS 3000

struct seat *seat_new(const struct seat_plan *plan)
{
	struct seat *seat = xmalloc(sizeof(*seat));

	*seat = (struct seat){
		.plan = *plan,
		.shift = { .share = plan->config ? repro_share(plan->config) : 0, .fuzzes = plan->config != NULL },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.missing_fences = json_array(),
	};
	return seat;
}

const struct seat_plan *seat_plan(const struct seat *seat)
{
	return &seat->plan;
}

void seat_dismiss(struct seat *seat, bool dismissed)
{
	LOCKED(&seat->lock);
	seat->dismissed = dismissed;
}

bool seat_is_dismissed(struct seat *seat)
{
	LOCKED(&seat->lock);
	return seat->dismissed;
}

/* Boards that share a campaign's seed must not all run the same programs. */
static uint64_t seed_of(const struct seat *seat)
{
	const struct conf_section *campaign = seat->plan.config->section;
	const char *board = board_name(seat->plan.board);

	if (!conf_has(campaign, "seed"))
		return rng_system_seed();
	return XXH3_64bits_withSeed(board, strlen(board), conf_number(campaign, "seed")) + seat->figures.programs;
}

static struct fuzzer *new_fuzzer(const struct seat *seat)
{
	const struct target *target = seat->plan.target;

	return fuzzer_new(&(struct fuzzer_plan){
		.sys = target->sys,
		.corpus = target->corpus,
		.backoff = target->backoff,
		.enabled = seat->plan.enabled,
		.focus = seat->plan.focus,
		.strategies_off = seat->plan.config->strategies_off,
		.leak_scan_ms = conf_number(seat->plan.config->section, "leak-scans"),
		.seed = seed_of(seat),
	});
}

static void sit_down(struct seat *seat)
{
	const struct seat_plan *plan = &seat->plan;
	const struct target *target = plan->target;

	seat->agent = board_take(seat->plan.board, seat->plan.campaign);
	if (!seat->agent)
		return;
	seat->fuzzer = plan->config ? new_fuzzer(seat) : NULL;
	{
		LOCKED(&seat->lock);
		seat->earlier_boots = seat->figures.agent.boots;
		seat->figures.agent =
			(struct agent_status){ .state = AGENT_POWERING_OFF, .boots = seat->earlier_boots };
		seat->ticked_ms = seat->window_start_ms = clock_ms();
		seat->window_programs = seat->figures.programs;
	}
	seat->shift.site =
		(struct site){ plan->store, *plan->triage, board_config(plan->board), plan->build, target->sys, 0 };
	shift_start(&seat->shift, seat->agent);
	agent_start(seat->agent, &seat->plan.build->image, &seat_client, seat);
}

static void keep_figures(struct seat *seat)
{
	struct seat_figures *figures = &seat->figures;
	struct agent_status status;
	uint64_t now_ms = clock_ms();

	agent_status(seat->agent, &status);
	status.boots += seat->earlier_boots;

	LOCKED(&seat->lock);
	if (status.quarantined && (!figures->agent.quarantined || status.failures != figures->agent.failures))
		board_set_quarantine(seat->plan.board, status.cause);
	figures->agent = status;
	if (seat->shift.bug)
		figures->repro_ms += now_ms - seat->ticked_ms;
	else if (status.state == AGENT_RUNNING)
		figures->fuzzing_ms += now_ms - seat->ticked_ms;
	seat->ticked_ms = now_ms;
	if (now_ms - seat->window_start_ms >= RATE_WINDOW_MS) {
		figures->programs_per_second = 1000.0 * (double)(figures->programs - seat->window_programs) /
					       (double)(now_ms - seat->window_start_ms);
		seat->window_start_ms = now_ms;
		seat->window_programs = figures->programs;
	}
}

static void stand_up(struct seat *seat)
{
	agent_stop(seat->agent);
	shift_stop(&seat->shift);
	if (seat->fuzzer)
		fuzzer_free(seat->fuzzer);
	seat->fuzzer = NULL;
	seat->agent = NULL;
	{
		LOCKED(&seat->lock);
		seat->figures.agent.state = AGENT_IDLE;
		seat->figures.programs_per_second = 0;
	}
	board_give_back(seat->plan.board);
}

void seat_tick(struct seat *seat)
{
	bool dismissed = seat_is_dismissed(seat);

	if (!seat->agent && !dismissed)
		sit_down(seat);
	if (!seat->agent)
		return;
	keep_figures(seat);
	if (dismissed || board_is_wanted_back(seat->plan.board, seat->plan.campaign))
		stand_up(seat);
}

bool seat_has_idled(struct seat *seat)
{
	return seat->shift.has_idled;
}

void seat_stop(struct seat *seat)
{
	if (seat->agent)
		keep_figures(seat);

	json_auto_t *last = seat_summary(seat);

	if (seat->agent)
		stand_up(seat);

	LOCKED(&seat->lock);
	snprintf(seat->figures.last_state, sizeof(seat->figures.last_state), "%s",
		 json_string_value(json_object_get(last, "state")));
}

void seat_free(struct seat *seat)
{
	json_decref(seat->missing_fences);
	free(seat);
}

struct seat_figures seat_figures(struct seat *seat)
{
	LOCKED(&seat->lock);
	return seat->figures;
}

static json_t *describe_yields(const struct yield *yields)
{
	json_t *list = json_array();

	for (int i = 0; i < STRATEGIES; i++)
		if (yields[i].programs > 0)
			json_array_append_new(list, json_pack("{s:s, s:I, s:o, s:I}", "name", strategy_name(i),
							      "programs", (json_int_t)yields[i].programs, "seconds",
							      json_tenths(yields[i].spent_us / 1e6), "found",
							      (json_int_t)yields[i].found));
	return list;
}

json_t *seat_summary(struct seat *seat)
{
	const struct seat_figures *figures = &seat->figures;
	json_t *board = board_describe(seat->plan.board);
	int64_t bug = seat->shift.bug;

	LOCKED(&seat->lock);
	if (seat->dismissed)
		json_set_text(board, "state", SEAT_DISMISSED);
	else if (figures->agent.state != AGENT_IDLE)
		json_set_text(board, "state", agent_state_name(figures->agent.state));
	if (json_is_null(json_object_get(board, "cause")))
		json_set_text(board, "cause", figures->agent.cause);
	if (figures->agent.state != AGENT_IDLE)
		json_object_set_new(board, "quarantined", json_boolean(figures->agent.quarantined));
	json_object_set_new(board, "kernel_at_fault", json_boolean(figures->agent.kernel_blamed));
	json_object_set_new(board, "campaign", seat->plan.campaign ? json_integer(seat->plan.campaign) : json_null());
	json_object_set_new(board, "reproducing", bug ? json_integer(bug) : json_null());
	json_object_set_new(board, "kernel", json_string(seat->plan.build->image.name));
	json_object_set_new(board, "boots", json_integer(figures->agent.boots));
	json_object_set_new(board, "programs", json_integer(figures->programs));
	json_object_set_new(board, "programs_per_second", json_tenths(figures->programs_per_second));
	json_object_set_new(board, "crashes", json_integer(figures->crashes));
	json_object_set_new(board, "fuzzing_seconds", json_seconds(figures->fuzzing_ms));
	json_object_set_new(board, "strategies", describe_yields(seat->yields));
	json_object_set_new(board, "ignored_crashes", json_integer(figures->ignored));
	json_object_set_new(board, "reproducing_seconds", json_seconds(figures->repro_ms));
	json_object_set_new(board, "missing_fences", json_deep_copy(seat->missing_fences));
	return board;
}
