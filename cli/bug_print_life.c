/* A bug's state, retests and history, for a terminal. */
#include "cli/bug_print.h"

#include "cli/view.h"
#include "daemon/fields.h"

#include <stdio.h>

static const char *state_format(const json_t *bug)
{
	static const struct {
		const char *substate, *format;
	} open[] = {
		{ "stopped", "open; it stopped reproducing, and is not known to be fixed" },
		{ "regression", "open; a regression: it was fixed, and fires again" },
		{ "fix-fails", "open; it still fires in a build that has the named fix" },
		{ "fix-pending", "open; waiting for a quiet retest with the named fix, or for 'bug set {id} fixed'" },
	};

	for (size_t i = 0; i < ARRAY_LEN(open); i++)
		if (field_is(bug, "substate", open[i].substate))
			return open[i].format;
	return field_is(bug, "state", "duplicate") ? "a duplicate of bug {duplicate_of}" : "{state}";
}

static void print_duplicates(const json_t *duplicates)
{
	const json_t *id;
	size_t i;

	json_array_foreach(duplicates, i, id)
		printf("%s%" JSON_INTEGER_FORMAT, i ? ", " : "Duplicates:  ", json_integer_value(id));
	if (json_array_size(duplicates))
		putchar('\n');
}

void bug_print_state(const json_t *bug)
{
	const json_t *fix = json_object_get(bug, "fix"), *fixed = json_object_get(bug, "fixed");

	view_print("Bug {id}: {title}\n\nState:       ", bug);
	view_print(state_format(bug), bug);
	if (field_is(fixed, "by", "hand"))
		view_print(", as a person said at {@date}", fixed);
	else if (json_is_object(fixed))
		view_print(" since build {build} of kernel {kernel}, at {@date}", fixed);
	puts(field_is_true(bug, "only_in_trees") ? "; seen only in working trees" : "");
	if (field_text(fix, "commit")[0])
		view_print(field_text(fix, "title")[0] ? "Fix:         {commit} (\"{title}\")\n"
						       : "Fix:         {commit}\n",
			   fix);
	else if (json_is_object(fix))
		view_print("Fix:         \"{title}\"\n", fix);
	print_duplicates(json_object_get(bug, "duplicates"));
}

void bug_print_history(const json_t *bug)
{
	static const struct view_column columns[] = {
		{ "LAST RETEST", "date", VIEW_DATE },
		{ "KERNEL", "kernel", VIEW_TEXT },
		{ "BUILD", "build", VIEW_NUMBER },
		{ "HAS FIX", "has_fix", VIEW_TEXT },
		{ "BOARD", "board", VIEW_TEXT },
		{ "RESULT", "result", VIEW_TEXT },
		{ "TRIES", "tries", VIEW_NUMBER },
		{ "NOTE", "cause", VIEW_TEXT },
		{ 0 },
	};
	const json_t *retests = json_object_get(bug, "retests"), *event;
	size_t i;

	if (json_array_size(retests)) {
		putchar('\n');
		view_print_table(columns, retests);
	}
	json_array_foreach(json_object_get(bug, "history"), i, event) {
		fputs(i ? "" : "\nHistory:\n", stdout);
		view_print(field_text(event, "author")[0] ? "{@date}  {author}:" : "{@date} ", event);
		if (!strchr(field_text(event, "text"), '\n')) {
			view_print(" {text}\n", event);
			continue;
		}
		putchar('\n');
		view_print_block(event, "text");
	}
}
