/* labfuzz sys describe */
#include "cli/sys.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/board.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <stdio.h>
#include <string.h>

static enum exit_status conclude(json_t *operation, bool json)
{
	const json_t *draft = json_object_get(operation, "draft");
	const char *text = field_text(draft, "text");
	SCOPED(buf_free) struct buf printable = { 0 };
	SCOPED(buf_free) struct buf summary = { 0 };
	struct error err;

	if (json)
		cli_print_json(json_incref(operation));
	if (!json_is_object(draft)) {
		error_format(&err, ERROR_LAB, "describe %s: %s", field_text(operation, "state"),
			     field_text(operation, "error"));
		return cli_fail(&err);
	}
	text_add_printable(&printable, text, strlen(text), true);
	if (!json)
		fputs(buf_str(&printable), stdout);
	view_format(&summary, "{device}: ioctls {ioctls}, with a C type {layouts}, handles {handles}, probes {probes}",
		    draft);
	log_info("%s, crashes %zu", buf_str(&summary), json_array_size(json_object_get(draft, "crashes")));
	if (json_is_false(json_object_get(draft, "complete")))
		log_warn("the draft is incomplete: its first lines say why");
	return EXIT_DONE;
}

static enum exit_status run_describe(const struct cli_args *args)
{
	struct board_access access;
	struct error err;

	signals_block();
	if (!board_access_open(&access, args, &err))
		return board_access_close(&access, cli_fail(&err));

	json_t *body = json_pack("{s:o, s:o}", "device", json_text(cli_operand(args, 1)), "kernel",
				 json_text(cli_operand(args, 2)));
	json_t *begun = board_post(&access, "/describe", body, &err);
	json_auto_t *ended = board_follow(access.client, begun, true, &err);

	return board_access_close(&access, ended ? conclude(ended, cli_switch(args, "json")) : cli_fail(&err));
}

const struct command sys_describe_command = {
	.name = "sys describe",
	.operands = "BOARD DEVICE [KERNEL]",
	.summary = "Probe a device that the board lists, and print a draft of its description",
	.options = client_options,
	.json = true,
	.min_operands = 2,
	.max_operands = 3,
	.run = run_describe,
};
