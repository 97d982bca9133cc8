/* What a seat does on its agent's thread. */
#include "daemon/seat_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/board_calls.h"
#include "daemon/json.h"
#include "daemon/life/life.h"
#include "daemon/store/timeline_rows.h"

#include <inttypes.h>
#include <string.h>

#define FOLLOW_CORPUS_MS 100

static const char *const *on_globs(void *ctx)
{
	struct seat *seat = ctx;

	return seat->fuzzer && !seat->shift.owns_boot ? fuzzer_globs(seat->fuzzer) : NULL;
}

static enum wire_sandbox on_sandbox(void *ctx)
{
	const struct seat *seat = ctx;

	return seat->shift.site.sandbox;
}

static const struct kit *on_harness(void *ctx)
{
	const struct seat *seat = ctx;
	const struct harness *harness = seat->shift.owns_boot ? shift_harness(&seat->shift) : seat->plan.harness;

	return harness ? &harness->kit : NULL;
}

static const char *const *on_traced(void *ctx)
{
	const struct seat *seat = ctx;

	return seat->plan.traced;
}

static bool on_refused(void *ctx, const char *cause)
{
	struct seat *seat = ctx;

	return shift_refused(&seat->shift, cause);
}

static void on_ready(void *ctx, const struct executor_info *info)
{
	struct seat *seat = ctx;
	json_t *fences = json_array();

	board_note_boot(seat->plan.board, seat->plan.build);
	shift_ready(&seat->shift);
	if (!seat->shift.owns_boot)
		fuzzer_meet(seat->fuzzer, info);
	if (seat->tryout)
		tryout_ready(seat->tryout);
	seat->cursor = (struct corpus_cursor){ 0 };
	seat->follow_at_ms = 0;
	for (size_t i = 0; i < info->nmissing_fences; i++)
		json_array_append_new(fences, json_text(info->missing_fences[i]));

	LOCKED(&seat->lock);
	seat->figures.has_booted = true;
	seat->figures.feedback = info->feedback;
	json_decref(seat->missing_fences);
	seat->missing_fences = fences;
}

/* Keeps the executor quiet about what the corpus has, and lets it speak again of what was set aside. */
static void follow_corpus(struct seat *seat)
{
	SCOPED(signal_free) struct signal covered = { 0 };
	SCOPED(signal_free) struct signal freed = { 0 };
	uint64_t now_ms = clock_ms();

	if (now_ms < seat->follow_at_ms)
		return;
	seat->follow_at_ms = now_ms + FOLLOW_CORPUS_MS;
	corpus_follow(seat->plan.target->corpus, &seat->cursor, now_ms, &covered, &freed);
	if (freed.len)
		agent_set_known(seat->agent, freed.elements, freed.len, false);
	if (covered.len)
		agent_set_known(seat->agent, covered.elements, covered.len, true);
}

static bool on_next(void *ctx, struct job *job)
{
	struct seat *seat = ctx;

	if (shift_next(&seat->shift, job))
		return true;
	if (seat->shift.owns_boot)
		return false;
	const char *const *why_off = fuzzer_take_why_off(seat->fuzzer);

	if (why_off && !seat->plan.harness) {
		board_calls_note(seat->plan.store, board_name(seat->plan.board), seat->plan.build->image.name,
				 seat->plan.target->sys, why_off);
		/* Another lab's bug is no finding about a working tree, and may need more than one program. */
		if (!seat->plan.build->trial && !agent_restores_each_program(seat->shift.site.board->section))
			tryout_allow(seat->tryout, why_off);
	}
	follow_corpus(seat);
	if (tryout_next(seat->tryout, job, clock_ms()))
		return true;
	return !tryout_is_running(seat->tryout) && fuzzer_next(seat->fuzzer, job);
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
	struct seat *seat = ctx;

	if (tag == &seat->shift) {
		shift_result(&seat->shift);
		return;
	}
	if (tag == seat->tryout) {
		tryout_result(seat->tryout, clock_ms());
		return;
	}
	/* A program that outlives its own report must not enter the corpus. */
	if (agent_has_report(seat->agent))
		fuzzer_lost(seat->fuzzer, tag);
	else
		fuzzer_result(seat->fuzzer, tag, result);

	LOCKED(&seat->lock);
	seat->figures.programs += result->outcome != WIRE_REFUSED;
	seat->figures.calls += result->calls_started;
	memcpy(seat->yields, fuzzer_yields(seat->fuzzer), sizeof(seat->yields));
}

static struct prog *find_culprit(const struct incident *incident, const struct sys *sys)
{
	SCOPED(buf_free) struct buf wire = { 0 };
	struct error err;

	if (!incident->named_seq || !record_find_program(incident->record, incident->named_seq, &wire))
		return NULL;
	return prog_decode(sys, wire.data, wire.len, &err);
}

static bool file(struct seat *seat, const struct incident *incident, const struct prog *culprit, struct filing *filing)
{
	const struct seat_plan *plan = &seat->plan;
	const struct scene scene = {
		.campaign = plan->campaign,
		.board = board_name(plan->board),
		.kernel = plan->build->image.name,
		.identity = plan->build->identity,
		.sys = plan->target->descriptions,
		.model = repro_model(seat->shift.site.board),
		.culprit = culprit,
		.origin = plan->origin,
	};

	if (!life_file(plan->triage->life, incident, &scene, plan->build, filing))
		return false;
	log_info("board %s: %s %" PRId64 ": %s", scene.board, filing->is_new ? "new bug" : "bug", filing->bug,
		 filing->title);
	if (plan->on_fresh_crash && incident->crash && (filing->is_new || filing->is_regression))
		plan->on_fresh_crash(plan->ctx, incident->crash);
	if (plan->on_bug)
		plan->on_bug(plan->ctx, filing);
	return true;
}

/*
 * A new bug gets a boot in any case: its search needs one, and nobody knows yet what it has left behind. filing is NULL
 * for an ignored crash.
 */
static void fuzz_on(struct seat *seat, const struct incident *incident, const struct prog *culprit,
		    const struct filing *filing)
{
	bool harmless = incident->crash && incident->crash->harmless;
	/* Not every deploy method passes the command line that KASAN needs in order to go on. */
	bool costs_boot = !incident->survivable && (!harmless || seat->met_harmless);
	SCOPED(prog_freep)
	struct prog *trigger =
		!culprit && filing ? desk_trigger(seat->plan.triage->desk, filing->bug, seat->plan.target->sys) : NULL;
	const struct lesson lesson = {
		.title = bugs_title_of(incident),
		.syscall = incident->crash ? incident->crash->syscall : NULL,
		.culprit = culprit ? culprit : trigger,
		.stands_in = !culprit,
		.boot_ms = costs_boot ? incident->boot_ms : 0,
	};

	seat->met_harmless |= harmless;
	if (incident->survivable && filing && filing->is_first)
		agent_reboot(seat->agent);
	if (lesson.culprit && (!incident->crash || strcmp(incident->crash->kind, CRASH_OF_HARNESS) != 0))
		fuzzer_blame(seat->fuzzer, &lesson);
}

/* Filing a crash puts it on the board's timeline. */
static void note_unfiled(const struct seat *seat, const char *why, const struct incident *incident)
{
	SCOPED(freep) char *text = xasprintf("%s (%s)", bugs_title_of(incident), why);

	store_put_board_event(seat->plan.store, board_name(seat->plan.board), "crash", text);
}

static void on_incident(void *ctx, const struct incident *incident)
{
	struct seat *seat = ctx;
	struct filing filing;
	bool is_news = shift_incident(&seat->shift, incident);

	if (!bugs_title_of(incident))
		return;
	if (!is_news) {
		note_unfiled(seat, "while reproducing", incident);
		return;
	}
	SCOPED(prog_freep)
	struct prog *culprit = find_culprit(incident, bugs_sys_of(incident, seat->plan.target->descriptions));
	bool filed = file(seat, incident, culprit, &filing);

	if (!filed) {
		log_info("board %s: ignored: %s", board_name(seat->plan.board), bugs_title_of(incident));
		note_unfiled(seat, "ignored", incident);
	}
	if (!seat->shift.owns_boot) {
		tryout_incident(seat->tryout, incident, bugs_title_of(incident), filed ? filing.bug : 0);
		fuzz_on(seat, incident, culprit, filed ? &filing : NULL);
	}

	LOCKED(&seat->lock);
	seat->figures.crashes += filed;
	seat->figures.crashed_in_work |= filed && !seat->shift.owns_boot && incident->nunanswered > 0;
	seat->figures.ignored += !filed;
}

static void on_lost(void *ctx, void *tag)
{
	struct seat *seat = ctx;

	if (tag != &seat->shift && tag != seat->tryout)
		fuzzer_lost(seat->fuzzer, tag);
}

static enum survival on_booting(void *ctx)
{
	struct seat *seat = ctx;

	if (shift_booting(&seat->shift))
		return SURVIVE_ALL;
	return seat->met_harmless ? SURVIVE_HARMLESS : SURVIVE_NOTHING;
}

static void on_launched(void *ctx, const char *complaint)
{
	struct seat *seat = ctx;

	shift_launched(&seat->shift, complaint);
}

static bool on_blame_kernel(void *ctx)
{
	struct seat *seat = ctx;
	enum blame blame = blame_for_failed_boot(seat->plan.store, board_config(seat->plan.board), seat->plan.build);

	LOCKED(&seat->lock);
	seat->figures.blame = blame;
	return blame != BLAME_BOARD;
}

const struct agent_client seat_client = {
	.globs = on_globs,
	.sandbox = on_sandbox,
	.harness = on_harness,
	.traced = on_traced,
	.ready = on_ready,
	.next = on_next,
	.result = on_result,
	.incident = on_incident,
	.lost = on_lost,
	.blame_kernel = on_blame_kernel,
	.booting = on_booting,
	.launched = on_launched,
	.refused = on_refused,
};
