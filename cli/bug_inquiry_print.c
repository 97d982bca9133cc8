#include "cli/bug_inquiry_print.h"

#include "cli/view.h"
#include "daemon/fields.h"

#include <stdio.h>

#define COMMIT "{#commit} (\"{title}\")"

void inquiry_format_step(struct buf *out, const json_t *step)
{
	static const struct {
		const char *result, *format;
	} forms[] = {
		{ "fires", "crashes in {hits} of {tries} tries" }, { "quiet", "quiet in {tries} tries" },
		{ "other", "crashes differently: {note}" },	   { "unbuildable", "does not build: {note}" },
		{ "unbootable", "does not boot: {note}" },
	};

	if (field_text(step, "role")[0])
		view_format(out, "{role}", step);
	if (field_text(step, "commit")[0]) {
		buf_puts(out, field_text(step, "role")[0] ? ", at " : "");
		view_format(out, COMMIT, step);
	}
	buf_puts(out, ": ");

	const char *format = "{result}: {note}";

	for (size_t i = 0; i < ARRAY_LEN(forms); i++)
		if (field_is(step, "result", forms[i].result))
			format = forms[i].format;
	view_format(out, format, step);
	if (field_is_true(step, "reused"))
		buf_puts(out, " (known from before)");
}

static void print_steps(const json_t *steps)
{
	const json_t *step;
	size_t i;

	json_array_foreach(steps, i, step) {
		SCOPED(buf_free) struct buf line = { 0 };

		inquiry_format_step(&line, step);
		printf("  %s\n", buf_str(&line));
	}
}

static void print_result(const json_t *result)
{
	const json_t *commits = json_object_get(result, "commits"), *commit;
	json_int_t unlisted = field_integer(result, "count") - (json_int_t)json_array_size(commits);
	size_t i;

	view_print("{summary}\n", result);
	if (!field_is(result, "verdict", "commit") && !field_is(result, "verdict", "range"))
		return;
	json_array_foreach(commits, i, commit)
		view_print("  " COMMIT " by {author}, {@date}\n", commit);
	if (unlisted > 0)
		printf("  and %" JSON_INTEGER_FORMAT " older ones\n", unlisted);
}

void inquiry_print(const json_t *inquiry)
{
	view_print(field_is(inquiry, "kind", "test") ? "Test of {subject} on {component}, {@started}:\n"
						     : "Bisection of {component} for the {kind}, {@started}:\n",
		   inquiry);
	print_steps(json_object_get(inquiry, "steps"));
	if (field_is(inquiry, "state", "done"))
		print_result(json_object_get(inquiry, "result"));
	else if (field_is(inquiry, "state", "failed"))
		view_print("It failed: {error}\n", inquiry);
	else if (field_text(inquiry, "activity")[0])
		view_print("It is {state}: {activity}\n", inquiry);
	else
		view_print("It is {state}.\n", inquiry);
}

void inquiry_print_all(const json_t *bug)
{
	const json_t *inquiry;
	size_t i;

	json_array_foreach(json_object_get(bug, "inquiries"), i, inquiry) {
		putchar('\n');
		inquiry_print(inquiry);
	}
}
