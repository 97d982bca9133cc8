/* labfuzz corpus audit, corpus minimize */
#include "cli/corpus.h"

#include "base/log.h"
#include "cli/board.h"
#include "cli/signals.h"
#include "cli/view.h"
#include "daemon/coverage/audit.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <stdio.h>

#define MAX_SHOWN_MISSES 3

struct review_kind {
	const char *route;
	const char *const *sums; /* the keys that are added up over the kernels, then NULL */
	void (*print)(const json_t *result);
};

static void print_troubles(const json_t *result)
{
	const json_t *title;
	size_t i;

	if (field_integer(result, "unreadable"))
		view_print("  Programs that the descriptions no longer fit: {unreadable}\n", result);
	if (field_integer(result, "refused"))
		view_print("  Programs that the board refused: {refused}\n", result);
	if (field_integer(result, "lost"))
		view_print("  Programs that the board kept going down under: {lost}\n", result);
	json_array_foreach(json_object_get(result, "crashes"), i, title) {
		json_auto_t *crash = json_pack("{s:O}", "title", title);

		view_print("  Crashed: {title}\n", crash);
	}
}

static void print_audit(const json_t *result)
{
	const json_t *misses = json_object_get(result, "misses");
	/* Rounded down, so that a failure never reads as 99%. */
	json_int_t share = 10000 * field_integer(result, "reproduced") / MAX(field_integer(result, "claimed"), 1);

	view_print("Kernel {kernel} on {board}: {entries} programs claim {claimed} PCs, and showed {reproduced}",
		   result);
	printf(" (%lld.%02lld%%): %s\n", share / 100, share % 100,
	       field_is_true(result, "passed") ? "passed" : "FAILED");
	print_troubles(result);
	for (size_t i = 0; !field_is_true(result, "passed") && i < MIN(json_array_size(misses), MAX_SHOWN_MISSES);
	     i++) {
		view_print("\n  {missing} of the {claimed} PCs of this program did not show:\n",
			   json_array_get(misses, i));
		view_print_block(json_array_get(misses, i), "program");
	}
}

static void print_minimization(const json_t *result)
{
	view_print(field_is_true(result, "stored") ? "Kernel {kernel} on {board}: kept"
						   : "Kernel {kernel} on {board}: would keep",
		   result);
	view_print(" {kept} of {entries} programs, for {coverage} PCs ({claimed} before)\n", result);
	if (field_integer(result, "unproved"))
		view_print("  PCs that no program showed twice, and that stay with their old witness: {unproved}\n",
			   result);
	print_troubles(result);
}

/* An array of the kernels' names, in which null leaves the choice to the lab. */
static json_t *choose_kernels(struct client *client, const struct cli_args *args, struct error *err)
{
	if (cli_switch(args, "kernel") || cli_switch(args, "board") || cli_switch(args, "harness"))
		return json_pack("[o]", json_text(cli_value(args, "kernel")));

	json_auto_t *reply = client_get(client, "corpus", err);
	json_auto_t *names = json_array();
	const json_t *kernel;
	size_t i;

	json_array_foreach(json_object_get(reply, "kernels"), i, kernel) {
		if (field_integer(kernel, "entries"))
			json_array_append(names, json_object_get(kernel, "name"));
		else
			log_warn("this build of kernel %s has no corpus", field_text(kernel, "name"));
	}
	if (reply && !json_array_size(names))
		error_format(err, ERROR_INPUT, "no kernel has a corpus: run a campaign first");
	return json_array_size(names) ? json_incref(names) : NULL;
}

static json_t *review_one(struct client *client, const struct review_kind *kind, json_t *body, struct error *err)
{
	json_auto_t *operation =
		board_follow(client, client_post(client, kind->route, json_incref(body), err), true, err);
	json_t *result = json_object_get(operation, "result");

	if (!operation)
		return NULL;
	if (!field_is(operation, "state", "done") || !json_is_object(result)) {
		error_format(err, ERROR_LAB, "%s of kernel %s %s: %s", field_text(operation, "kind"),
			     field_text(operation, "kernel"), field_text(operation, "state"),
			     field_text(operation, "error"));
		return NULL;
	}
	json_object_set(result, "kernel", json_object_get(operation, "kernel"));
	json_object_set(result, "board", json_object_get(operation, "board"));
	return json_incref(result);
}

static enum exit_status review_each(struct client *client, const struct cli_args *args, const struct review_kind *kind,
				    json_t *body)
{
	struct error err;
	json_auto_t *names = choose_kernels(client, args, &err);
	json_auto_t *results = json_array();
	json_auto_t *all = json_object();
	bool failed = false;

	if (!names)
		return cli_fail(&err);
	for (size_t i = 0; i < json_array_size(names); i++) {
		json_object_set(body, "kernel", json_array_get(names, i));
		json_t *result = review_one(client, kind, body, &err);

		if (!result)
			return cli_fail(&err);
		json_array_append_new(results, result);
		for (const char *const *key = kind->sums; *key; key++)
			json_object_set_new(all, *key,
					    json_integer(field_integer(all, *key) + field_integer(result, *key)));
		failed |= json_is_false(json_object_get(result, "passed"));
		if (!cli_switch(args, "json"))
			kind->print(result);
		fflush(stdout);
	}
	json_object_set(all, "kernels", results);
	if (cli_switch(args, "json"))
		cli_print_json(json_incref(all));
	return failed ? EXIT_FINDING : EXIT_DONE;
}

static enum exit_status review(const struct cli_args *args, const struct review_kind *kind, json_t *body)
{
	struct board_access access;
	struct error err;

	if (!cli_check_not_empty(args, (const char *const[]){ "kernel", "board", "harness", NULL }, &err))
		return cli_fail(&err);
	json_set_text(body, "board", cli_value(args, "board"));
	json_set_text(body, "harness", cli_value(args, "harness"));
	signals_block();
	return board_access_close(&access, board_access_open(&access, args, &err)
						   ? review_each(access.client, args, kind, body)
						   : cli_fail(&err));
}

static enum exit_status run_audit(const struct cli_args *args)
{
	static const char *const sums[] = { "entries", "claimed", "reproduced", NULL };
	uint64_t runs = 1;
	struct error err;

	if (!cli_number(args, "runs", 1, AUDIT_MAX_RUNS, &runs, &err))
		return cli_fail(&err);
	json_auto_t *body = json_pack("{s:I}", "runs", (json_int_t)runs);

	return review(args, &(struct review_kind){ "corpus/audit", sums, print_audit }, body);
}

static enum exit_status run_minimize(const struct cli_args *args)
{
	static const char *const sums[] = { "entries", "kept", "claimed", "coverage", NULL };
	json_auto_t *body = json_pack("{s:b}", "dry_run", cli_switch(args, "dry-run"));

	return review(args, &(struct review_kind){ "corpus/minimize", sums, print_minimization }, body);
}

const struct command corpus_audit_command = {
	.name = "corpus audit",
	.summary = "Replay the corpus on a fresh boot, and compare with what it claims",
	.options =
		(const struct cli_option[]){
			{ "kernel", "NAME", "only this kernel's (default: each one's)" },
			{ "board", "NAME", "the board to use (default: any free one)" },
			{ "harness", "NAME", "take this harness's corpus on the kernel" },
			{ "runs", "N", "boots on which a program may show its signal (default: 1)" },
			CLIENT_OPTIONS,
			{ 0 },
		},
	.json = true,
	.run = run_audit,
};

const struct command corpus_minimize_command = {
	.name = "corpus minimize",
	.summary = "Replay the corpus twice, and drop the programs that others make needless",
	.options =
		(const struct cli_option[]){
			{ "kernel", "NAME", "only this kernel's (default: each one's)" },
			{ "board", "NAME", "the board to use (default: any free one)" },
			{ "harness", "NAME", "take this harness's corpus on the kernel" },
			{ "dry-run", NULL, "say what would be kept, and change nothing" },
			CLIENT_OPTIONS,
			{ 0 },
		},
	.json = true,
	.run = run_minimize,
};
