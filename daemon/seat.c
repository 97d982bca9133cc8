#include "daemon/seat_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "daemon/fields.h"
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
		.ticked_ms = clock_ms(),
	};
	return seat;
}

const struct seat_plan *seat_plan(const struct seat *seat)
{
	return &seat->plan;
}

void seat_restore(struct seat *seat, const json_t *summary)
{
	seat->figures = (struct seat_figures){
		.agent.boots = field_integer(summary, "boots"),
		.programs = field_integer(summary, "programs"),
		.calls = field_integer(summary, "calls"),
		.crashes = field_integer(summary, "crashes"),
		.ignored = field_integer(summary, "ignored_crashes"),
		.time = timesheet_read(json_object_get(summary, "time")),
	};
}

void seat_set_build(struct seat *seat, const struct seat_plan *with)
{
	LOCKED(&seat->lock);
	seat->plan.build = with->build;
	seat->plan.origin = with->origin;
	seat->plan.target = with->target;
	seat->plan.harness = with->harness;
	seat->plan.traced = with->traced;
	seat->plan.enabled = with->enabled;
	seat->plan.focus = with->focus;
	seat->figures.has_booted = false;
	if (with->build)
		seat->figures.agent = (struct agent_status){ .boots = seat->figures.agent.boots };
}

void seat_add_boots(struct seat *seat, unsigned boots)
{
	LOCKED(&seat->lock);
	seat->figures.agent.boots += boots;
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
		.tally = target->tally,
		.enabled = seat->plan.enabled,
		.focus = seat->plan.focus,
		.strategies_off = seat->plan.config->strategies_off,
		.leak_scan_ms = conf_number(seat->plan.config->section, "leak-scans"),
		.seed = seed_of(seat),
		.havoc = seat->plan.harness ? &seat->plan.harness->havoc : NULL,
	});
}

static struct tryout *new_tryout(const struct seat_plan *plan)
{
	return tryout_new(&(struct tryout_plan){ plan->store, plan->target->descriptions, board_name(plan->board),
						 repro_model(board_config(plan->board)), plan->build->image.name,
						 plan->build->identity });
}

static void sit_down(struct seat *seat)
{
	const struct seat_plan *plan = &seat->plan;
	const struct target *target = plan->target;

	seat->agent = board_take(seat->plan.board, seat->plan.campaign);
	if (!seat->agent)
		return;
	seat->fuzzer = plan->config ? new_fuzzer(seat) : NULL;
	seat->tryout = plan->config ? new_tryout(plan) : NULL;
	{
		LOCKED(&seat->lock);
		seat->earlier_boots = seat->figures.agent.boots;
		seat->figures.agent =
			(struct agent_status){ .state = AGENT_POWERING_OFF, .boots = seat->earlier_boots };
		seat->window_start_ms = clock_ms();
		seat->window_programs = seat->figures.programs;
	}
	seat->shift.site = (struct site){
		plan->store,
		*plan->triage,
		board_config(plan->board),
		plan->build,
		target->descriptions,
		.sandbox = plan->config ? plan->config->sandbox : WIRE_SANDBOX_DEFAULT,
	};
	seat->shift.shelf.lent = seat->plan.harness;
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
	if (now_ms - seat->window_start_ms >= RATE_WINDOW_MS) {
		figures->programs_per_second = 1000.0 * (double)(figures->programs - seat->window_programs) /
					       (double)(now_ms - seat->window_start_ms);
		seat->window_start_ms = now_ms;
		seat->window_programs = figures->programs;
	}
}

/* Needs the lock. */
static enum activity activity_of(struct seat *seat)
{
	if (seat->agent)
		return seat->shift.bug ? ACTIVITY_REPRODUCING : activity_of_agent(&seat->figures.agent);
	if (seat->dismissed)
		return ACTIVITY_WAITING;
	if (board_is_held(seat->plan.board))
		return ACTIVITY_HELD;
	if (board_is_lent(seat->plan.board))
		return ACTIVITY_LENT;
	if (seat->benched)
		return ACTIVITY_RETESTING;
	return board_lacks_agent(seat->plan.board) ? ACTIVITY_FAILING : ACTIVITY_WAITING;
}

static void keep_time(struct seat *seat)
{
	uint64_t now_ms = clock_ms();

	if (seat->agent)
		keep_figures(seat);

	LOCKED(&seat->lock);
	seat->figures.time.ms[activity_of(seat)] += now_ms - seat->ticked_ms;
	seat->ticked_ms = now_ms;
}

static void stand_up(struct seat *seat)
{
	agent_stop(seat->agent);
	shift_stop(&seat->shift);
	if (seat->fuzzer)
		fuzzer_free(seat->fuzzer);
	seat->fuzzer = NULL;
	tryout_free(seat->tryout);
	seat->tryout = NULL;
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

	keep_time(seat);
	if (!seat->agent && !dismissed && !seat->benched && seat->plan.build)
		sit_down(seat);
	else if (seat->agent && (dismissed || board_is_wanted_back(seat->plan.board, seat->plan.campaign)))
		stand_up(seat);
}

void seat_bench(struct seat *seat, bool benched)
{
	keep_time(seat);
	if (seat->agent && benched)
		stand_up(seat);

	LOCKED(&seat->lock);
	seat->benched = benched;
}

bool seat_has_idled(struct seat *seat)
{
	return seat->shift.has_idled;
}

void seat_wind_down(struct seat *seat)
{
	if (seat->agent)
		agent_retire(seat->agent);
}

void seat_stop(struct seat *seat)
{
	keep_time(seat);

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
	else if (seat->benched && field_is(board, "state", agent_state_name(AGENT_IDLE)))
		json_set_text(board, "state", "retesting");
	if (json_is_null(json_object_get(board, "cause")))
		json_set_text(board, "cause", figures->agent.cause);
	if (figures->agent.state != AGENT_IDLE)
		json_object_set_new(board, "quarantined", json_boolean(figures->agent.quarantined));
	json_object_set_new(board, "kernel_at_fault", json_boolean(figures->agent.kernel_blamed));
	json_object_set_new(board, "campaign", seat->plan.campaign ? json_integer(seat->plan.campaign) : json_null());
	json_object_set_new(board, "reproducing", bug ? json_integer(bug) : json_null());
	json_set_text(board, "kernel", seat->plan.build ? seat->plan.build->image.name : NULL);
	json_object_set_new(board, "boots", json_integer(figures->agent.boots));
	json_object_set_new(board, "programs", json_integer(figures->programs));
	json_object_set_new(board, "programs_per_second", json_tenths(figures->programs_per_second));
	json_object_set_new(board, "crashes", json_integer(figures->crashes));
	json_object_set_new(board, "fuzzing_seconds", json_seconds(figures->time.ms[ACTIVITY_FUZZING]));
	json_object_set_new(board, "strategies", describe_yields(seat->yields));
	json_object_set_new(board, "ignored_crashes", json_integer(figures->ignored));
	json_object_set_new(board, "reproducing_seconds", json_seconds(figures->time.ms[ACTIVITY_REPRODUCING]));
	json_object_set_new(board, "calls", json_integer(figures->calls));
	json_object_set_new(board, "time", timesheet_describe(&figures->time));
	json_set_text(board, "feedback", figures->feedback ? feedback_name(figures->feedback) : NULL);
	json_object_set_new(board, "missing_fences", json_deep_copy(seat->missing_fences));
	return board;
}
