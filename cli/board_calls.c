/* labfuzz board calls */
#include "cli/board.h"

#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"

#include <fnmatch.h>

static bool keep_matching(json_t *reply, const char *pattern, struct error *err)
{
	json_t *kept = json_array(), *call;
	size_t i;

	json_array_foreach(json_object_get(reply, "calls"), i, call)
		if (fnmatch(pattern, field_text(call, "name"), 0) == 0)
			json_array_append(kept, call);
	json_object_set_new(reply, "calls", kept);
	return json_array_size(kept) || error_set(err, ERROR_INPUT, "no described call matches '%s'", pattern);
}

static enum exit_status print_calls(const struct cli_args *args, json_t *reply)
{
	const json_t *call;
	size_t i;

	if (cli_switch(args, "json")) {
		cli_print_json(json_incref(reply));
		return EXIT_DONE;
	}
	view_print("As probed on kernel {kernel} at {@date}:\n", reply);
	json_array_foreach(json_object_get(reply, "calls"), i, call)
		view_print(field_text(call, "why_off")[0] ? "{name} is off: {why_off}\n" : "{name} is on\n", call);
	return EXIT_DONE;
}

static enum exit_status run_calls(const struct cli_args *args)
{
	const char *pattern = cli_operand(args, 1);
	struct board_access access;
	struct error err;

	signals_block();
	json_auto_t *reply = board_access_open(&access, args, &err) ? board_get(&access, "/calls", &err) : NULL;
	bool found = reply && (!pattern || keep_matching(reply, pattern, &err));

	return board_access_close(&access, found ? print_calls(args, reply) : cli_fail(&err));
}

const struct command board_calls_command = {
	.name = "board calls",
	.operands = "NAME [PATTERN]",
	.summary = "Say which calls a board runs, and why the others are off",
	.options = client_options,
	.json = true,
	.min_operands = 1,
	.max_operands = 2,
	.run = run_calls,
};
