/* Whether a campaign is worth going on with, and whether it did its work. */
#include "daemon/campaign_state.h"

#include "base/lock.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <inttypes.h>

const char *campaign_fault_name(enum error_kind kind)
{
	return kind == ERROR_INPUT ? "input" : kind == ERROR_KERNEL ? "kernel" : "lab";
}

bool seat_has_given_up(struct seat *seat)
{
	struct seat_figures figures = seat_figures(seat);

	if (figures.agent.state == AGENT_IDLE)
		return !board_is_held(seat_plan(seat)->board) && board_lacks_agent(seat_plan(seat)->board);
	return figures.agent.quarantined || figures.agent.kernel_blamed || figures.agent.refused;
}

static bool expects_more_boards(struct campaign *campaign)
{
	LOCKED(&campaign->lock);
	return campaign->more_to_come;
}

static bool kernel_is_hopeless(struct campaign_kernel *kernel)
{
	struct campaign_seat *seat;
	size_t present = 0;

	if (kernel->stage == KERNEL_OUT)
		return true;
	/* A verdict on the build is a tick away. */
	if (kernel->stage == KERNEL_CONTROL)
		return false;
	for (size_t i = 0; (seat = campaign_seat(kernel->campaign, i)); i++) {
		struct seat_figures figures = seat_figures(seat->seat);

		if (seat->kernel != kernel || (seat_is_dismissed(seat->seat) && !figures.programs))
			continue;
		if ((figures.programs && !figures.agent.refused) || !seat_has_given_up(seat->seat) ||
		    (kernel->stage == KERNEL_BOOT_TEST && figures.agent.kernel_blamed))
			return false;
		present++;
	}
	/* Without boards it waits: the queue or a reload may bring some. */
	return present > 0 && !expects_more_boards(kernel->campaign);
}

bool campaign_is_hopeless(struct campaign *campaign)
{
	for (size_t i = 0; i < campaign->nkernels; i++)
		if (!kernel_is_hopeless(&campaign->kernels[i]))
			return false;
	return true;
}

/* What the boards of one kernel came to. */
struct account {
	uint64_t programs, boots;
	uint64_t fuzzing_ms; /* a kernel has been fuzzed for as long as the best of its boards */
	bool crashed_in_work, blamed, unproven, refused;
	struct buf causes, states;
};

static void account_free(struct account *account)
{
	buf_free(&account->causes);
	buf_free(&account->states);
}

static void count_seat(struct account *account, struct seat *seat)
{
	struct seat_figures figures = seat_figures(seat);
	json_auto_t *board = seat_summary(seat);
	const char *name = board_name(seat_plan(seat)->board);
	const char *cause = json_string_value(json_object_get(board, "cause"));
	const char *holder = json_string_value(json_object_get(json_object_get(board, "hold"), "holder"));

	account->programs += figures.programs;
	account->boots += figures.agent.boots;
	account->fuzzing_ms = MAX(account->fuzzing_ms, figures.time.ms[ACTIVITY_FUZZING]);
	account->crashed_in_work |= figures.crashed_in_work;
	account->refused |= figures.agent.refused;
	account->blamed |= figures.agent.kernel_blamed;
	account->unproven |= figures.agent.kernel_blamed && figures.blame == BLAME_KERNEL_OR_NEW_BOARD;
	if (cause)
		buf_printf(&account->causes, "; board %s: %s", name, cause);
	else if (holder)
		buf_printf(&account->states, "; board %s was held by %s", name, holder);
	else if (seat_is_dismissed(seat))
		buf_printf(&account->states, "; board %s had left the campaign", name);
	else if (!figures.programs)
		buf_printf(&account->states, "; board %s was %s", name, figures.last_state);
}

static void count_seats(struct account *account, struct campaign_kernel *kernel)
{
	struct campaign *campaign = kernel->campaign;
	struct campaign_seat *seat;
	const json_t *lost;
	size_t i;

	for (i = 0; (seat = campaign_seat(campaign, i)); i++)
		if (seat->kernel == kernel)
			count_seat(account, seat->seat);

	LOCKED(&campaign->lock);
	json_array_foreach(campaign->lost_boards, i, lost) {
		if (!field_is(lost, "kernel", kernel->config->name))
			continue;
		account->programs += field_integer(lost, "programs");
		account->fuzzing_ms = MAX(account->fuzzing_ms, json_read_ms(lost, "fuzzing_seconds"));
	}
	if (campaign->waiting_for)
		buf_printf(&account->states, "; the run was waiting for %s", campaign->waiting_for);
	else if (kernel->stage == KERNEL_BUILDING && json_is_null(json_object_get(kernel->entry, "build")))
		buf_puts(&account->states, "; its build had not finished");
}

static bool blame_kernel(const char *name, struct account *account, struct error *err)
{
	return error_set(err, ERROR_KERNEL,
			 "kernel %s does not boot: no board of the model has booted this build, "
			 "so the kernel is taken to be at fault%s%s%s",
			 name,
			 account->unproven ? " (a board has never booted any kernel: try 'labfuzz board test')" : "",
			 buf_str(&account->causes), buf_str(&account->states));
}

void kernel_explain_boot(struct campaign_kernel *kernel, struct error *cause)
{
	SCOPED(account_free) struct account account = { 0 };

	count_seats(&account, kernel);
	if (kernel->spare)
		error_format(cause, ERROR_KERNEL, "build %" PRId64 " of kernel %s does not boot%s",
			     kernel->running.build->id, kernel->config->name, buf_str(&account.causes));
	else
		blame_kernel(kernel->config->name, &account, cause);
}

static bool check_focus(struct campaign_kernel *kernel, struct error *err)
{
	json_auto_t *summary = campaign_summary(kernel->campaign);
	const json_t *entry = json_array_get(json_object_get(summary, "kernels"), kernel - kernel->campaign->kernels);
	const json_t *focus = json_object_get(entry, "focus");

	if (json_array_size(json_object_get(entry, "traced")) && !field_integer(entry, "coverage") &&
	    !kernel->crashed_in_focus)
		return error_set(err, ERROR_LAB,
				 "kernel %s never reached its focus: no program calls any of its functions",
				 kernel->config->name);
	return !field_integer(focus, "blocks") || field_integer(focus, "reached") || field_is_true(focus, "crashed") ||
	       error_set(err, ERROR_LAB,
			 "kernel %s never reached its focus: no program covers any of its %" JSON_INTEGER_FORMAT
			 " blocks",
			 kernel->config->name, field_integer(focus, "blocks"));
}

/* A developer may borrow the night's campaign for ten minutes. */
static uint64_t minimum_of(const struct campaign_plan *plan)
{
	return plan->tree && plan->duration_ms && plan->duration_ms <= plan->config->minimum_ms
		       ? 0
		       : plan->config->minimum_ms;
}

static bool check_fuzzed(struct campaign_kernel *kernel, bool stopped, struct error *err)
{
	uint64_t minimum_ms = minimum_of(&kernel->campaign->plan);
	const char *name = kernel->config->name;
	SCOPED(account_free) struct account account = { 0 };

	count_seats(&account, kernel);

	const char *causes = buf_str(&account.causes), *states = buf_str(&account.states);

	if (account.refused)
		return error_set(err, account.programs ? ERROR_LAB : ERROR_INPUT,
				 "the work on kernel %s was given up%s", name, causes);
	if (!account.programs && !account.boots && account.blamed)
		return blame_kernel(name, &account, err);
	if (!account.programs && !account.crashed_in_work && (!stopped || causes[0]))
		return error_set(err, ERROR_LAB, "kernel %s ran no program%s%s%s", name,
				 causes[0] ? "" : " before the time was up", causes, states);
	if (account.fuzzing_ms < minimum_ms)
		return error_set(err, ERROR_LAB,
				 "kernel %s was fuzzed for %" PRIu64 " s, less than the minimum of %" PRIu64 " s%s%s",
				 name, account.fuzzing_ms / 1000, minimum_ms / 1000, causes, states);
	return check_focus(kernel, err);
}

static void add_failure(const struct campaign_kernel *kernel, const json_t *failure, struct buf *out)
{
	buf_puts(out, field_text(failure, "error"));
	if (field_is_true(kernel->entry, "fell_back"))
		buf_printf(out, "; the run fell back to build %" JSON_INTEGER_FORMAT,
			   field_integer(json_object_get(kernel->entry, "build"), "id"));
}

bool kernel_judge(struct campaign_kernel *kernel, bool stopped)
{
	const json_t *failure = json_object_get(kernel->entry, "failure");
	const char *fault = json_string_value(json_object_get(failure, "fault"));
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	if (fault)
		add_failure(kernel, failure, &text);
	if (kernel->stage != KERNEL_OUT && !check_fuzzed(kernel, stopped, &err)) {
		buf_printf(&text, "%s%s", fault ? "; " : "", err.text);
		fault = fault ? fault : campaign_fault_name(err.kind);
	}
	kernel_note(kernel, json_pack("{s:o, s:s?}", "error", json_text(buf_str(&text)), "fault", fault));
	return !fault;
}
