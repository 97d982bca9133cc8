#include "cli/bug_print.h"

#include "cli/view.h"
#include "daemon/fields.h"
#include "daemon/triage/bundle.h"

#include <stdio.h>

void bug_print_list(const json_t *reply)
{
	static const struct view_column columns[] = {
		{ "ID", "id", VIEW_NUMBER },
		{ "CRASHES", "crashes", VIEW_NUMBER },
		{ "FIRST SEEN", "first_seen", VIEW_DATE },
		{ "LAST SEEN", "last_seen", VIEW_DATE },
		{ "REPRODUCER", "reproducer", VIEW_TEXT },
		{ "TITLE", "title", VIEW_TEXT },
		{ 0 },
	};
	const json_t *bugs = json_object_get(reply, "bugs");

	if (json_array_size(bugs))
		view_print_table(columns, bugs);
	else
		puts("No bugs on file.");
}

/* Prints the format unless the key is null, missing or empty. */
static void print_if(const json_t *object, const char *key, const char *format)
{
	if (field_text(object, key)[0] || json_array_size(json_object_get(object, key)))
		view_print(format, object);
}

static void print_search(const json_t *repro)
{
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
		print_search(repro);
		return;
	}
	printf("Reproducer:  %s", field_is(reproducer, "kind", "c") ? "a C file" : "programs only");
	view_print(", with this bug in {hits} of {tries} tries on {board} ({kernel})\nSandbox:     {sandbox}\n",
		   reproducer);
	print_search(repro);
	putchar('\n');
	view_print_block(reproducer, "program");
	if (field_is(reproducer, "kind", "c"))
		view_print("\n'labfuzz bug show {id} --c' prints the C file.\n", bug);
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

	view_print("Bug {id}: {title}\n\nKind:        {kind}\nCrashes:     {crashes}\n"
		   "First seen:  {@first_seen}\nLast seen:   {@last_seen}\n",
		   bug);
	print_if(bug, "alt_titles", "Also called: {alt_titles}\n");
	print_if(sample, "commit", "Commit:      {commit}\n");
	print_if(sample, "guilty_file", "Guilty file: {guilty_file}\n");
	print_if(sample, "maintainers", "Maintainers: {maintainers}\n");
	print_if(sample, "lists", "Lists:       {lists}\n");
	bug_print_repro(bug);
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
