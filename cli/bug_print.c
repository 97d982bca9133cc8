#include "cli/bug_print.h"

#include "cli/bug_inquiry_print.h"
#include "cli/view.h"
#include "daemon/fields.h"
#include "daemon/triage/bundle.h"

#include <stdio.h>

static void print_bugs(const json_t *reply, const char *if_none)
{
	static const struct view_column columns[] = {
		{ "ID", "id", VIEW_NUMBER },
		{ "STATE", "state", VIEW_TEXT },
		{ "CRASHES", "crashes", VIEW_NUMBER },
		{ "FIRST SEEN", "first_seen", VIEW_DATE },
		{ "LAST SEEN", "last_seen", VIEW_DATE },
		{ "REPRODUCER", "reproducer", VIEW_TEXT },
		{ "TITLE", "title", VIEW_TEXT },
		{ 0 },
	};
	json_auto_t *bugs = json_deep_copy(json_object_get(reply, "bugs"));
	json_t *bug;
	size_t i;

	json_array_foreach(bugs, i, bug) {
		SCOPED(buf_free) struct buf state = { 0 };

		view_format(&state,
			    field_text(bug, "substate")[0]	 ? "{state}, {substate}"
			    : field_integer(bug, "duplicate_of") ? "{state} of {duplicate_of}"
								 : "{state}",
			    bug);
		json_object_set_new(bug, "state", json_string(buf_str(&state)));
	}
	if (json_array_size(bugs))
		view_print_table(columns, bugs);
	else
		puts(if_none);
}

void bug_print_list(const json_t *reply)
{
	print_bugs(reply, "No bugs on file.");
}

void bug_print_chosen(const json_t *reply)
{
	print_bugs(reply, "No bug is in such a state.");
}

/* Prints the format unless the key is null, missing or empty. */
static void print_if(const json_t *object, const char *key, const char *format)
{
	if (field_text(object, key)[0] || json_array_size(json_object_get(object, key)))
		view_print(format, object);
}

static void print_search(const json_t *bug)
{
	const json_t *repro = json_object_get(bug, "repro");

	if (field_is(repro, "state", "queued") && !field_is(bug, "state", "open"))
		return;
	if (field_is(repro, "state", "running"))
		view_print("Search:      {stage} on {board}, for {~seconds} and {boots} boots so far\n", repro);
	else if (field_is(repro, "state", "queued"))
		view_print("Search:      waiting for a board like {model} with kernel {kernel}\n", repro);
	else if (json_is_object(repro))
		view_print("Search:      took {~seconds} and {boots} boots\n", repro);
	print_if(repro, "note", "Note:        {note}\n");
}

void bug_print_repro(const json_t *bug)
{
	static const struct view_column columns[] = {
		{ "REPLAYED ON", "model", VIEW_TEXT }, { "ARCH", "arch", VIEW_TEXT }, { "KERNEL", "kernel", VIEW_TEXT },
		{ "RESULT", "result", VIEW_TEXT },     { "NOTE", "note", VIEW_TEXT }, { 0 },
	};
	const json_t *repro = json_object_get(bug, "repro"), *reproducer = json_object_get(repro, "reproducer");
	const json_t *replays = json_object_get(repro, "replays");

	if (!json_is_object(reproducer)) {
		puts("Reproducer:  none");
		print_search(bug);
		return;
	}
	view_print(field_is(reproducer, "kind", "c")	? "Reproducer:  a C file"
		   : *field_text(reproducer, "harness") ? "Reproducer:  input for harness {harness}"
							: "Reproducer:  programs only",
		   reproducer);
	view_print(", with this bug in {hits} of {tries} tries on {board} ({kernel})\nSandbox:     {sandbox}\n",
		   reproducer);
	print_search(bug);
	putchar('\n');
	view_print_block(reproducer, "program");
	if (field_is(reproducer, "kind", "c"))
		view_print("\n'labfuzz bug show {id} --c' prints the C file.\n", bug);
	if (*field_text(reproducer, "harness"))
		view_print(
			"\n'labfuzz prog run --bug {id}' replays it, and 'labfuzz bug show {id} --input' writes its bytes.\n",
			bug);
	if (json_array_size(replays)) {
		putchar('\n');
		view_print_table(columns, replays);
	}
}

void bug_print(const json_t *bug)
{
	static const struct view_column columns[] = {
		{ "SAMPLE", "date", VIEW_DATE },
		{ "BOARD", "board", VIEW_TEXT },
		{ "KERNEL", "kernel", VIEW_TEXT },
		{ "CORRUPTED", "corrupted", VIEW_TEXT },
		{ 0 },
	};
	const json_t *sample = bundle_sample(bug);
	SCOPED(buf_free) struct buf modules = { 0 };

	bug_print_state(bug);
	view_print("Kind:        {kind}\nCrashes:     {crashes}\n"
		   "First seen:  {@first_seen}\nLast seen:   {@last_seen}\n",
		   bug);
	print_if(bug, "alt_titles", "Also called: {alt_titles}\n");
	print_if(sample, "commit", "Commit:      {commit}\n");
	bundle_add_modules(sample, "Module:      ", &modules);
	fputs(buf_str(&modules), stdout);
	print_if(sample, "guilty_file", "Guilty file: {guilty_file}\n");
	print_if(sample, "maintainers", "Maintainers: {maintainers}\n");
	print_if(sample, "lists", "Lists:       {lists}\n");
	bug_print_repro(bug);
	inquiry_print_all(bug);
	bug_print_history(bug);
	if (!sample)
		return;
	putchar('\n');
	view_print_table(columns, json_object_get(bug, "samples"));
	view_print("\nReport from {board} at {@date}", sample);
	print_if(sample, "unsymbolized", " (source lines are missing: {unsymbolized})");
	puts(":\n");
	view_print_block(sample, "report");
	if (field_text(sample, "program")[0]) {
		puts("\nThe program that was running:\n");
		view_print_block(sample, "program");
	}
}
