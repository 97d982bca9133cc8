#include "daemon/inquiry/step.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/inquiry/ancestry.h"
#include "daemon/json.h"
#include "daemon/loan.h"
#include "daemon/repro/assay.h"
#include "daemon/repro/odds.h"
#include "daemon/repro/settings.h"

#define MAX_LAB_FAULTS 3
#define HITS_FOR_A_RATE 3
#define MAX_OUTPUT_BYTES 8192

struct rate step_rate_on_record(const struct inquiry *inquiry)
{
	return (struct rate){ field_integer(inquiry->reproducer, "hits"), field_integer(inquiry->reproducer, "tries") };
}

void step_add_to_rate(const json_t *step, struct rate *rate)
{
	if (!field_is(step, "result", "fires"))
		return;
	rate->hits += field_integer(step, "hits");
	rate->tries += field_integer(step, "tries");
}

unsigned step_tries_needed(const struct inquiry *inquiry, struct rate rate, bool sure)
{
	return (sure ? 2 : 1) * odds_tries_needed(rate.hits, rate.tries, repro_confidence(inquiry->triage.settings));
}

json_t *step_new(struct inquiry *inquiry, const char *role, const char *commit, struct error *err)
{
	json_auto_t *described = commit ? ancestry_describe(&inquiry->git, commit, err) : NULL;

	if (commit && !described)
		return NULL;
	return json_pack("{s:s?, s:s?, s:O?, s:n, s:i, s:i, s:n, s:n, s:n, s:n, s:I, s:b}", "role", role, "commit",
			 commit, "title", json_object_get(described, "title"), "result", "tries", 0, "hits", 0, "note",
			 "output", "build", "board", "date", (json_int_t)clock_date(), "reused", false);
}

/* What the step is about, for people. */
static char *name_of(const json_t *step)
{
	return field_text(step, "role")[0] ? xasprintf("the %s build", field_text(step, "role"))
					   : xasprintf("%.12s", field_text(step, "commit"));
}

/* Keeps whole lines of output, which is printable UTF-8: the start of a report, or the end of a log. */
static void set_result(json_t *step, const char *result, const char *note, const char *output, bool is_report)
{
	size_t len = strlen(output);

	if (len > MAX_OUTPUT_BYTES && is_report) {
		const char *end = memrchr(output, '\n', MAX_OUTPUT_BYTES);

		len = end ? (size_t)(end + 1 - output) : 0;
	} else if (len > MAX_OUTPUT_BYTES) {
		output = strchrnul(output + len - MAX_OUTPUT_BYTES, '\n');
		len = strlen(output);
	}
	json_set_text(step, "result", result);
	json_set_text(step, "note", note);
	json_object_set_new(step, "output", len ? json_stringn(output, len) : json_null());
}

struct build_order step_order(const struct inquiry *inquiry, const char *commit)
{
	return (struct build_order){
		.kernel = inquiry->kernel,
		.interrupt = inquiry->interrupt,
		.workspace = field_is(inquiry->record, "kind", "test") ? "test" : "bisect",
		.base = field_integer(inquiry->record, "base"),
		.component = inquiry->component,
		.revision = commit,
	};
}

bool step_build(struct inquiry *inquiry, const struct build_order *order, json_t *step, struct kernel_build **build,
		struct error *err)
{
	SCOPED(freep) char *name = name_of(step);
	struct build_failure failure = { 0 };

	inquiry_note(inquiry, "building %s", name);
	*build = workshop_build(inquiry->workshop, order, &failure, err);

	int64_t id = *build ? (*build)->id : failure.id;

	if (id)
		json_object_set_new(step, "build", json_integer(id));
	if (*build && !order->base)
		json_object_set_new(inquiry->record, "base", json_integer(id));
	if (*build)
		return true;
	bool inapplicable = order->patches && err->kind == ERROR_INPUT && failure.stage == BUILD_PATCH;

	if (failure.interrupted || (err->kind != ERROR_KERNEL && !inapplicable))
		return false;
	set_result(step, inapplicable ? "inapplicable" : "unbuildable", err->text, failure.tail, false);
	return true;
}

/* One borrowing of a board. */
struct visit {
	struct inquiry *inquiry;
	struct loan loan;
	char *other_title; /* the agent's thread sets it */
};

static void visit_end(struct visit *visit)
{
	loan_return(&visit->loan);
	free(visit->other_title);
}

static bool may_go_on(void *ctx, struct error *err)
{
	struct visit *visit = ctx;

	return interrupt_check(&visit->inquiry->interrupt, err) &&
	       (!loan_is_recalled(&visit->loan) || error_set(err, ERROR_LAB, "the board is wanted back"));
}

static void on_crash(void *ctx, const struct incident *incident)
{
	struct visit *visit = ctx;

	if (!visit->other_title && !bugs_ignores(visit->inquiry->triage.bugs, incident))
		visit->other_title = xstrdup(bugs_title_of(incident));
}

/* After a fault, another board is better if there is one. */
static bool borrow(struct visit *visit, const char *last_failed, struct error *err)
{
	struct inquiry *inquiry = visit->inquiry;
	SCOPED(freep)
	char *purpose = xasprintf("%s of bug %" JSON_INTEGER_FORMAT,
				  field_is(inquiry->record, "kind", "test") ? "test" : "bisection",
				  field_integer(inquiry->record, "bug"));
	struct loan_request request = {
		.arch = inquiry->kernel->arch,
		.board = inquiry_asked(inquiry, "board"),
		.model = field_text(inquiry->record, "model"),
		.purpose = purpose,
		.avoid = (const char *const[]){ last_failed, NULL },
	};

	inquiry_note(inquiry, "waiting for a board");
	if (last_failed && loan_take(inquiry->lab, &request, &inquiry->interrupt, &visit->loan, err))
		return true;
	request.avoid = NULL;
	return loan_take(inquiry->lab, &request, &inquiry->interrupt, &visit->loan, err);
}

/* The widest that a campaign gives the board, since the reproducer may come from that campaign; or 0. */
static enum wire_sandbox sandbox_for(const struct config *config, const char *board)
{
	enum wire_sandbox sandbox = 0;

	for (size_t i = 0; i < config->ncampaigns; i++)
		for (size_t j = 0; j < config->campaigns[i].nseats; j++)
			if (strcmp(config->campaigns[i].seats[j].board->name, board) == 0)
				sandbox = MAX(sandbox, config->campaigns[i].sandbox);
	return sandbox;
}

static void run_assay(struct visit *visit, const struct kernel_build *build, unsigned tries, unsigned hits,
		      struct assay_result *result)
{
	struct inquiry *inquiry = visit->inquiry;
	const struct assay_plan plan = {
		.site = { .store = inquiry->store,
			  .triage = inquiry->triage,
			  .board = board_config(visit->loan.board),
			  .build = build,
			  .sys = inquiry->sys,
			  .sandbox = sandbox_for(lab_config(inquiry->lab), board_name(visit->loan.board)) },
		.bug = field_integer(inquiry->record, "bug"),
		.tries = tries,
		.hits = hits,
		.interrupt = { may_go_on, visit },
		.on_crash = on_crash,
		.ctx = visit,
	};

	assay_run(visit->loan.agent, &plan, result);
}

static bool has_run(const struct assay_result *result)
{
	return result->verdict == ASSAY_FIRES || result->verdict == ASSAY_QUIET || result->verdict == ASSAY_OTHER;
}

static bool board_works(struct visit *visit, const struct build_order *reference)
{
	struct inquiry *inquiry = visit->inquiry;
	SCOPED(assay_result_free) struct assay_result result = { 0 };
	struct error err;

	inquiry_note(inquiry, "checking board %s with a build that has worked", board_name(visit->loan.board));

	struct kernel_build *build = workshop_build(inquiry->workshop, reference, NULL, &err);

	if (!build)
		return false;
	run_assay(visit, build, 1, 0, &result);
	workshop_release(inquiry->workshop, build);
	return has_run(&result);
}

/* A commit that breaks the network looks like a fault of the lab, and a board that has just died like a bad commit. */
static bool is_build_at_fault(struct visit *visit, const struct step_plan *plan, const struct assay_result *result,
			      bool last_chance)
{
	if (!plan->reference)
		return result->verdict == ASSAY_NO_BOOT;
	return (result->verdict == ASSAY_NO_BOOT || last_chance) && board_works(visit, plan->reference);
}

static void take_result(const struct visit *visit, const struct assay_result *result, json_t *step)
{
	if (!has_run(result))
		set_result(step, "unbootable", result->cause, result->report[0] ? result->report : result->log,
			   result->report[0]);
	else if (result->verdict == ASSAY_QUIET)
		set_result(step, "quiet", visit->other_title, "", false);
	else
		set_result(step, assay_verdict_name(result->verdict), result->cause, result->report, true);
	json_object_set_new(step, "tries", json_integer(result->tries));
	json_object_set_new(step, "hits", json_integer(result->hits));
	json_set_text(step, "board", board_name(visit->loan.board));
}

bool step_try(struct inquiry *inquiry, const struct step_plan *plan, json_t *step, struct error *err)
{
	SCOPED(freep) char *name = name_of(step);
	struct rate rate = step_rate_on_record(inquiry);
	const char *last_failed = NULL;

	for (unsigned faults = 0; faults < MAX_LAB_FAULTS;) {
		SCOPED(visit_end) struct visit visit = { .inquiry = inquiry };
		SCOPED(assay_result_free) struct assay_result result = { 0 };

		if (!interrupt_check(&inquiry->interrupt, err) || !borrow(&visit, last_failed, err))
			return false;
		inquiry_note(inquiry, "trying %s on %s", name, board_name(visit.loan.board));
		run_assay(&visit, plan->build, plan->tries,
			  plan->measure && rate.hits < rate.tries ? HITS_FOR_A_RATE : 0, &result);
		if (result.verdict == ASSAY_INTERRUPTED)
			continue;
		if (result.verdict == ASSAY_UNABLE)
			return error_set(err, ERROR_LAB, "the reproducer cannot run: %s", result.cause);
		if (has_run(&result) || is_build_at_fault(&visit, plan, &result, ++faults == MAX_LAB_FAULTS)) {
			take_result(&visit, &result, step);
			return true;
		}
		last_failed = board_name(visit.loan.board);
		error_format(err, ERROR_LAB, "board %s failed while trying %s: %s", last_failed, name, result.cause);
		log_warn("%s", err->text);
	}
	return false;
}
