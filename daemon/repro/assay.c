#include "daemon/repro/assay.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/blame.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/repro/odds.h"
#include "daemon/repro/runner.h"
#include "daemon/repro/score.h"
#include "daemon/repro/specimen.h"
#include "daemon/store/life_rows.h"

#include <stdatomic.h>
#include <string.h>

#define POLL_MS 50
#define MAX_FAILED_BOOTS 2
#define MAX_LOG_BYTES (64 << 10)
/* For a report that the last try has set off, and that comes from a timer or a worker. */
#define SETTLE_MS 1500

/* The agent's thread has all of it but `over` while the agent is started. */
struct assay {
	const struct assay_plan *plan;
	struct agent *agent;
	struct site site; /* the plan's, with the reproducer's harness */
	struct harness_shelf shelf;
	struct specimen specimen;
	struct runner runner;
	struct score score;
	bool is_up, was_up;	  /* an executor has started on this boot, and on any */
	bool lab_stopped_boot;	  /* the last boot that failed showed a fault of the lab */
	uint64_t settled_ms;	  /* after a miss on this boot, when its report can no longer come; else 0 */
	struct error trouble;	  /* what spoiled the last try */
	struct buf title, report; /* of the bug's crash, or else of the last other one */
	struct buf console;	  /* at that crash */
	atomic_bool over;
};

const char *assay_verdict_name(enum assay_verdict verdict)
{
	static const char *const names[] = {
		"fires", "quiet", "other", "no-boot", "lab-fault", "unable", "interrupted"
	};

	return names[verdict];
}

static bool is_decided(const struct assay *assay)
{
	enum assay_verdict verdict;

	return score_verdict(&assay->score, &verdict);
}

static void end_try(struct assay *assay, enum trial_end end)
{
	assay->runner = (struct runner){ 0 };
	score_add(&assay->score, end);
	assay->settled_ms = end == TRIAL_MISS ? clock_ms() + SETTLE_MS : 0;
}

static enum survival on_booting(void *ctx)
{
	struct assay *assay = ctx;

	assay->is_up = false;
	assay->settled_ms = 0;
	assay->score.boot_tries = 0;
	if (is_decided(assay)) {
		agent_retire(assay->agent);
		assay->over = true;
	}
	/* As in the search, which also spares a flashed board a change of command line between the two. */
	return SURVIVE_ALL;
}

static enum wire_sandbox on_sandbox(void *ctx)
{
	const struct assay *assay = ctx;

	return assay->specimen.sandbox;
}

static const struct kit *on_harness(void *ctx)
{
	const struct assay *assay = ctx;

	return assay->site.harness ? &assay->site.harness->kit : NULL;
}

static void on_ready(void *ctx, const struct executor_info *info)
{
	struct assay *assay = ctx;
	const struct site *site = &assay->plan->site;

	blame_note_boot(site->store, site->board, site->build);
	assay->is_up = assay->was_up = true;
	assay->runner = (struct runner){ 0 };
}

/* False where this boot has no more tries to make. */
static bool start_try(struct assay *assay)
{
	const struct specimen *specimen = &assay->specimen;

	if (is_decided(assay) || score_wants_boot(&assay->score)) {
		if (clock_ms() < assay->settled_ms)
			return false;
		if (is_decided(assay))
			assay->over = true;
		else
			agent_reboot(assay->agent);
		return false;
	}
	runner_start(&assay->runner, &specimen->trial, specimen->is_leak, clock_ms());
	if (specimen->trial.form)
		agent_launch(assay->agent, specimen->binary.data, specimen->binary.len, specimen->trial.limit_ms);
	return true;
}

static bool on_next(void *ctx, struct job *job)
{
	struct assay *assay = ctx;

	if (assay->over || (!assay->runner.trial && !start_try(assay)))
		return false;
	job->tag = assay;
	if (runner_next(&assay->runner, job, clock_ms()))
		return true;
	if (runner_has_missed(&assay->runner, clock_ms()))
		end_try(assay, TRIAL_MISS);
	return false;
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
	struct assay *assay = ctx;

	if (!assay->runner.trial)
		return;
	runner_answered(&assay->runner, clock_ms());
	if (result->outcome != WIRE_REFUSED)
		return;
	error_format(&assay->trouble, ERROR_LAB, "the executor refuses the reproducer");
	end_try(assay, TRIAL_VOID);
	agent_reboot(assay->agent);
}

static void on_lost(void *ctx, void *tag)
{
}

/* A file that could not do its work has shown nothing. */
static void on_launched(void *ctx, const char *complaint)
{
	struct assay *assay = ctx;

	if (!assay->runner.trial)
		return;
	runner_answered(&assay->runner, clock_ms());
	if (!complaint)
		return;
	error_format(&assay->trouble, ERROR_LAB, "the C file failed: %s", complaint);
	end_try(assay, TRIAL_VOID);
	if (specimen_use_programs(&assay->specimen))
		log_warn("board %s: trying the programs, since %s", assay->plan->site.board->name, assay->trouble.text);
}

static void keep_crash(struct assay *assay, const struct incident *incident)
{
	assay->title.len = assay->report.len = assay->console.len = 0;
	buf_puts(&assay->title, bugs_title_of(incident));
	buf_puts(&assay->report, incident->crash ? incident->crash->text : incident->detail);
	buf_add(&assay->console, incident->console, incident->console_len);
}

static enum trial_end judge(const struct assay *assay, const struct incident *incident)
{
	struct bugs *bugs = assay->plan->site.triage.bugs;
	const struct c_form *form = assay->specimen.trial.form;

	if (!bugs_title_of(incident))
		return TRIAL_VOID;
	if (bugs_original(bugs, bugs_match(bugs, incident)) == bugs_original(bugs, assay->plan->bug))
		return TRIAL_HIT;
	/* Root needs no kernel bug to stop or restart a board. */
	return form && form->bare && !incident->crash ? TRIAL_VOID : TRIAL_OTHER;
}

static void on_incident(void *ctx, const struct incident *incident)
{
	struct assay *assay = ctx;
	enum trial_end end = judge(assay, incident);

	if (assay->over && end != TRIAL_HIT)
		return;
	if (end == TRIAL_VOID)
		error_format(&assay->trouble, ERROR_LAB, "%s: %s", verdict_name(incident->verdict), incident->detail);
	else if (end == TRIAL_HIT || !assay->score.hits)
		keep_crash(assay, incident);
	if (end != TRIAL_VOID && assay->plan->on_crash)
		assay->plan->on_crash(assay->plan->ctx, incident);
	/* A board that fell silent in a try is reported only during its next boot. */
	if (!assay->is_up && !assay->runner.trial && end != TRIAL_HIT) {
		assay->lab_stopped_boot = incident->verdict == VERDICT_LAB_FAULT;
		return;
	}
	/* A report between tries is the late outcome of the one that was taken for a miss. */
	if (!assay->runner.trial && assay->settled_ms && assay->is_up)
		assay->score.tries--;
	end_try(assay, end);
	agent_reboot(assay->agent);
	assay->over = is_decided(assay);
}

static const struct agent_client client = {
	.sandbox = on_sandbox,
	.harness = on_harness,
	.ready = on_ready,
	.next = on_next,
	.result = on_result,
	.incident = on_incident,
	.lost = on_lost,
	.booting = on_booting,
	.launched = on_launched,
};

static char *printable(const char *text, size_t len, bool keep_lines)
{
	struct buf out = { 0 };

	text_add_printable_tail(&out, text, len, MAX_LOG_BYTES, keep_lines);
	return buf_take(&out);
}

static bool has_failed_to_boot(const struct agent_status *status)
{
	return status->failures >= MAX_FAILED_BOOTS || status->quarantined || status->refused ||
	       (status->state == AGENT_IDLE && status->failures);
}

static enum assay_verdict blame_boot(const struct assay *assay)
{
	const struct site *site = &assay->plan->site;

	if (assay->lab_stopped_boot || assay->was_up)
		return ASSAY_LAB_FAULT;
	return blame_for_failed_boot(site->store, site->board, site->build) == BLAME_BOARD ? ASSAY_LAB_FAULT
											   : ASSAY_NO_BOOT;
}

/* Leaves the cause of any verdict but a crash in the assay's trouble. */
static enum assay_verdict attend(struct assay *assay, unsigned *boots)
{
	struct agent_status status = { .state = AGENT_POWERING_OFF };
	enum assay_verdict verdict;
	struct error stop;
	bool may_go_on = true;

	agent_start(assay->agent, &assay->plan->site.build->image, &client, assay);
	while (!assay->over && !has_failed_to_boot(&status) &&
	       (may_go_on = interrupt_check(&assay->plan->interrupt, &stop))) {
		clock_sleep_ms(POLL_MS);
		agent_status(assay->agent, &status);
	}
	agent_stop(assay->agent);
	*boots = status.boots;
	if (assay->score.hits)
		return ASSAY_FIRES;
	if (assay->over && score_verdict(&assay->score, &verdict))
		return verdict;
	if (!may_go_on) {
		assay->trouble = stop;
		return ASSAY_INTERRUPTED;
	}
	error_format(&assay->trouble, ERROR_LAB, "%s", status.cause);
	return status.refused ? ASSAY_UNABLE : blame_boot(assay);
}

/* The bug, or the duplicate whose reproducer stands in for its own. */
static json_t *read_bug(struct store *store, int64_t id, struct error *err)
{
	json_auto_t *lives = store_flush(store, err) ? store_get_lives(store, id, err) : NULL;
	int64_t lender = field_integer(json_array_get(lives, 0), "reproducer_of");

	return lives ? store_get_bug(store, lender ? lender : id, err) : NULL;
}

static bool prepare(struct assay *assay, struct error *err)
{
	const struct assay_plan *plan = assay->plan;
	const struct specimen *specimen = &assay->specimen;
	json_auto_t *bug = read_bug(plan->site.store, plan->bug, err);
	const json_t *reproducer = json_object_get(json_object_get(bug, "repro"), "reproducer");

	if (!bug || !site_use_harness(&assay->site, &assay->shelf, field_text(reproducer, "harness"), err) ||
	    !specimen_prepare(&assay->specimen, &assay->site, bug, err))
		return false;
	unsigned needed =
		odds_tries_needed(specimen->hits, specimen->tries, repro_confidence(plan->site.triage.settings));

	assay->score = (struct score){
		.wanted_tries = plan->tries ? plan->tries : needed,
		.wanted_hits = plan->hits,
		.flaky = specimen->hits < specimen->tries,
	};
	return true;
}

static enum assay_verdict conduct(struct assay *assay, unsigned *boots)
{
	if (!prepare(assay, &assay->trouble))
		return assay->trouble.kind == ERROR_INPUT ? ASSAY_UNABLE : ASSAY_LAB_FAULT;

	struct console *console = agent_console(assay->agent, &assay->trouble);

	if (!console)
		return ASSAY_LAB_FAULT;
	uint64_t cursor = console_position(console);
	enum assay_verdict verdict = attend(assay, boots);

	if (verdict != ASSAY_FIRES && verdict != ASSAY_OTHER) {
		assay->console.len = 0;
		console_read(console, &cursor, &assay->console, 0);
	}
	return verdict;
}

void assay_run(struct agent *agent, const struct assay_plan *plan, struct assay_result *result)
{
	struct assay assay = { .plan = plan, .agent = agent, .site = plan->site };
	uint64_t start_ms = clock_ms();
	unsigned boots = 0;
	enum assay_verdict verdict = conduct(&assay, &boots);
	bool crashed = verdict == ASSAY_FIRES || verdict == ASSAY_OTHER;
	const char *cause = crashed ? buf_str(&assay.title) : verdict == ASSAY_QUIET ? "" : assay.trouble.text;

	*result = (struct assay_result){
		.verdict = verdict,
		.tries = assay.score.tries,
		.hits = assay.score.hits,
		.others = assay.score.others,
		.boots = boots,
		.spent_ms = clock_ms() - start_ms,
		.confidence = odds_of_showing(assay.specimen.hits, assay.specimen.tries, assay.score.tries),
		.cause = printable(cause, strlen(cause), false),
		.report =
			printable(assay.report.data, crashed || verdict == ASSAY_NO_BOOT ? assay.report.len : 0, true),
		.log = printable(assay.console.data, assay.console.len, true),
	};
	specimen_free(&assay.specimen);
	harness_shelf_clear(&assay.shelf);
	buf_free(&assay.title);
	buf_free(&assay.report);
	buf_free(&assay.console);
}

void assay_result_free(struct assay_result *result)
{
	free(result->cause);
	free(result->report);
	free(result->log);
}

json_t *assay_describe(const struct assay_result *result)
{
	return json_pack("{s:s, s:i, s:i, s:i, s:i, s:o, s:f, s:o}", "result", assay_verdict_name(result->verdict),
			 "tries", result->tries, "hits", result->hits, "other_crashes", result->others, "boots",
			 result->boots, "seconds", json_seconds(result->spent_ms), "confidence",
			 (int)(result->confidence * 1000 + 1e-6) / 1000.0, "cause", json_text(result->cause));
}
