/* A run's summary as text, and as an exit status. */
#include "cli/campaign.h"

#include "cli/view.h"
#include "daemon/fields.h"

#include <stdio.h>

static const struct view_column board_columns[] = {
	{ "BOARD", "name", VIEW_TEXT },
	{ "ARCH", "arch", VIEW_TEXT },
	{ "KERNEL", "kernel", VIEW_TEXT },
	{ "BOOTS", "boots", VIEW_NUMBER },
	{ "PROGRAMS", "programs", VIEW_NUMBER },
	{ "CRASHES", "crashes", VIEW_NUMBER },
	{ "FUZZING", "fuzzing_seconds", VIEW_SECONDS },
	{ "OTHER TIME", "other_time", VIEW_TEXT },
	{ 0 },
};

static const struct view_column bug_columns[] = {
	{ "BUG", "id", VIEW_NUMBER },
	{ "STATUS", "status", VIEW_TEXT },
	{ "CRASHES", "crashes", VIEW_NUMBER },
	{ "FOUND AFTER", "found_seconds", VIEW_SECONDS },
	{ "REPRODUCED AFTER", "repro_seconds", VIEW_SECONDS },
	{ "TITLE", "title", VIEW_TEXT },
	{ 0 },
};

static void print_heading(const json_t *summary)
{
	const json_t *previous = json_object_get(summary, "previous");

	view_print(campaign_run_has_ended(summary) ? "Campaign {name} (run {id}): {state} after {~seconds}\n"
		   : field_is(summary, "state", "queued")
			   ? "Campaign {name} (run {id}): queued, waiting for {waiting_for}\n"
			   : "Campaign {name} (run {id}): running ({phase}), {~seconds} so far\n",
		   summary);
	if (*field_text(summary, "tree"))
		view_print("Working tree: {tree}\n", summary);
	if (*field_text(summary, "harness"))
		view_print("Harness: {harness}\n", summary);
	if (field_integer(summary, "restarts"))
		view_print("Restarts of the daemon: {restarts}\n", summary);
	view_print("\nPrograms: {programs} ({calls} calls)\nCoverage: {coverage} kernel PCs", summary);
	if (json_is_integer(json_object_get(summary, "coverage_change"))) {
		printf(", %+lld", (long long)field_integer(summary, "coverage_change"));
		view_print(" against run {id} of {@started}", previous);
	}
	view_print("\nCorpus:   {corpus} programs\n\n", summary);
}

static void print_parts(const json_t *build)
{
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(build, "parts"), i, part)
		if (*field_text(part, "commit"))
			view_print("  {component}: {#commit} {title}\n", part);
}

static void print_failure(const json_t *failure)
{
	view_print("  The new build failed ({stage}): {error}\n", failure);
	print_parts(json_object_get(failure, "build"));
	if (*field_text(failure, "log"))
		view_print("  Its log is {log}\n", failure);
	if (*field_text(failure, "log_tail"))
		view_print_block(failure, "log_tail");
}

static void print_kernel(const json_t *kernel)
{
	const json_t *build = json_object_get(kernel, "build"), *focus = json_object_get(kernel, "focus");
	const json_t *retests = json_object_get(kernel, "retests");

	view_print("Kernel {name}: ", kernel);
	view_print(!json_is_object(build)		? "no build"
		   : field_is_true(kernel, "fell_back") ? "fell back to build {id}"
							: "build {id}",
		   build);
	view_print(*field_text(kernel, "boot_test") ? ", boot test {boot_test}\n" : "\n", kernel);
	print_parts(build);
	if (*field_text(kernel, "feedback") && !field_is(kernel, "feedback", "kcov"))
		puts(field_is(kernel, "feedback", "ftrace")
			     ? "  Feedback: ftrace, so its coverage counts functions"
			     : "  Feedback: the results of calls, so its coverage counts those");
	if (field_integer(kernel, "harness_coverage"))
		view_print("  The harness's own coverage: {harness_coverage}\n", kernel);
	if (json_is_object(focus))
		view_print(field_is_true(focus, "crashed")
				   ? "  Focus: {reached} of {blocks} blocks reached, and a bug fired in it\n"
				   : "  Focus: {reached} of {blocks} blocks reached\n",
			   focus);
	if (field_integer(retests, "done") || field_integer(retests, "left"))
		view_print("  Retests: {done} done, {left} left\n", retests);
	if (json_is_object(json_object_get(kernel, "failure")))
		print_failure(json_object_get(kernel, "failure"));
	putchar('\n');
}

static json_t *describe_other_time(json_t *time)
{
	SCOPED(buf_free) struct buf text = { 0 };
	const char *activity;
	json_t *seconds;

	json_object_foreach(time, activity, seconds) {
		if (json_number_value(seconds) < 1 || strcmp(activity, "fuzzing") == 0)
			continue;
		buf_printf(&text, "%s%s ", text.len ? ", " : "", activity);
		view_add(&text, time, activity, VIEW_SECONDS);
	}
	return text.len ? json_string(buf_str(&text)) : json_null();
}

static void print_boards(const json_t *summary)
{
	json_auto_t *boards = json_deep_copy(json_object_get(summary, "boards"));
	json_t *board;
	size_t i;

	if (!json_array_size(boards))
		return;
	json_array_foreach(boards, i, board)
		json_object_set_new(board, "other_time", describe_other_time(json_object_get(board, "time")));
	view_print_table(board_columns, boards);
	json_array_foreach(boards, i, board)
		if (field_is_true(board, "quarantined") || field_is_true(board, "kernel_at_fault"))
			view_print("Board {name}: {cause}\n", board);
	putchar('\n');
}

static void print_each(const json_t *summary, const char *key, const char *format)
{
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(summary, key), i, item) {
		printf("%s", i ? "" : "\n");
		view_print(format, item);
	}
}

void campaign_print_summary(const json_t *summary)
{
	const json_t *bugs = json_object_get(summary, "bugs"), *kernel;
	size_t i;

	print_heading(summary);
	json_array_foreach(json_object_get(summary, "kernels"), i, kernel)
		print_kernel(kernel);
	print_boards(summary);
	if (json_array_size(bugs))
		view_print_table(bug_columns, bugs);
	else
		puts("No crashes.");
	print_each(summary, "fixed_bugs", "Fixed in {kernel}: bug {id}: {title}\n");
	print_each(summary, "quiet_bugs", "Stopped reproducing in {kernel}: bug {id}: {title}\n");
	print_each(summary, "failed_fixes", "Still fires in {kernel}, which has its named fix: bug {id}: {title}\n");
	print_each(summary, "backoffs", "Backed off from {calls} on {kernel} ({held} programs changed): {title}\n");
}

static bool has_finding(const json_t *summary, unsigned fail_on)
{
	const json_t *bug;
	size_t i;

	json_array_foreach(json_object_get(summary, "bugs"), i, bug)
		if (fail_on & (field_is(bug, "status", "returned") ? FAIL_ON_REGRESSION
			       : field_is_true(bug, "new")	   ? FAIL_ON_NEW
								   : FAIL_ON_KNOWN))
			return true;
	return false;
}

/* NULL, unless the run was stopped so early that nobody should take it for a clean one. */
static const char *why_withdrawn(const json_t *summary, bool asked_to_stop)
{
	const json_t *boards = json_object_get(summary, "boards");

	if (!field_is(summary, "state", "stopped") || !boards)
		return NULL;
	if (!json_array_size(boards))
		return "it never had a board";
	return asked_to_stop || field_integer(summary, "programs") ? NULL : "it had run no program";
}

enum exit_status campaign_conclude(json_t *summary, const struct campaign_request *request, bool asked_to_stop)
{
	const char *withdrawn = why_withdrawn(summary, asked_to_stop), *state = field_text(summary, "state");
	const char *cause = withdrawn ? withdrawn : field_text(summary, "error");
	bool did_its_work = strcmp(state, "done") == 0 || (strcmp(state, "stopped") == 0 && !withdrawn);
	bool finding = has_finding(summary, request->fail_on), bad_input = field_is(summary, "fault", "input");
	struct error err;

	if (!bad_input && request->json)
		cli_print_json(json_incref(summary));
	else if (!bad_input && (!request->quiet || finding || !did_its_work))
		campaign_print_summary(summary);
	fflush(stdout);
	if (did_its_work)
		return finding ? EXIT_FINDING : EXIT_DONE;
	error_format(&err, bad_input ? ERROR_INPUT : ERROR_LAB, "campaign %s %s%s%s",
		     request->name ? request->name : field_text(summary, "name"), state, cause[0] ? ": " : "", cause);
	return cli_fail(&err);
}
