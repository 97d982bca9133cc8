#include "cli/kernel_print.h"

#include "cli/view.h"
#include "daemon/fields.h"

#include <stdio.h>

static void add_part(struct buf *out, const json_t *part)
{
	size_t patches = json_array_size(json_object_get(part, "patches"));

	if (field_text(part, "commit")[0])
		view_format(out, "{#commit}", part);
	else
		buf_puts(out, field_text(part, "git")[0]      ? "git"
			      : field_text(part, "url")[0]    ? "download"
			      : field_text(part, "folder")[0] ? "folder"
							      : "prebuilt");
	if (field_text(part, "tree")[0])
		buf_puts(out, "+tree");
	if (patches)
		buf_printf(out, "+%zu patch%s", patches, patches == 1 ? "" : "es");
}

static void print_parts(const json_t *build)
{
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(build, "parts"), i, part) {
		SCOPED(buf_free) struct buf line = { 0 };

		view_format(&line, i ? "  Module:    {component} " : "  Source:    ", part);
		add_part(&line, part);
		if (field_text(part, "title")[0])
			view_format(&line, " (\"{title}\")", part);
		puts(buf_str(&line));
	}
}

bool kernel_lacks_required_option(const json_t *build)
{
	const json_t *need;
	size_t i;

	json_array_foreach(json_object_get(build, "missing"), i, need)
		if (field_is_true(need, "required"))
			return true;
	return false;
}

static void print_config_check(const json_t *build)
{
	const json_t *each;
	size_t i;

	if (field_is(build, "state", "built") && !json_is_array(json_object_get(build, "missing")))
		puts("\nIts configuration was not checked: it has no CONFIG_IKCONFIG, and no .config beside it.");
	json_array_foreach(json_object_get(build, "lost"), i, each) {
		if (!i)
			puts("\nKconfig overruled these lines of the fragments. Check the options' names and what they depend on:");
		view_print("  {option}={wanted} became {got}\n", each);
	}
	json_array_foreach(json_object_get(build, "missing"), i, each) {
		if (!i)
			puts("\nThe configuration lacks:");
		view_print(field_is_true(each, "required") ? "  {option} (required): {why}\n" : "  {option}: {why}\n",
			   each);
	}
	if (!field_text(build, "fragment")[0])
		return;
	puts("\nThis fragment adds them:");
	view_print_block(build, "fragment");
}

void kernel_print_job(const json_t *job)
{
	const json_t *build = json_object_get(job, "build");

	if (!json_is_object(build))
		return;
	view_print(field_is(build, "state", "failed") ? "Kernel {kernel}: build {id} failed after {~seconds}\n"
		   : field_is_true(job, "reused")     ? "Kernel {kernel}: build {id} is up to date\n"
		   : field_is_true(build, "trial")    ? "Kernel {kernel}: build {id}, a trial, took {~seconds}\n"
						      : "Kernel {kernel}: build {id} took {~seconds}\n",
		   build);
	print_parts(build);
	if (field_text(build, "build_id")[0])
		view_print("  Build ID:  {build_id}\n  Compiler:  {compiler}\n  Config:    {config}\n", build);
	view_print("  Log:       {log}\n", build);
	if (field_is(build, "boot", "failed"))
		view_print("  It failed its boot test: {boot_error}\n", build);
	/* Where the configuration was refused, the log has nothing to add. */
	if (field_text(build, "log_tail")[0] && !kernel_lacks_required_option(build)) {
		puts("\nThe log ends with:");
		view_print_block(build, "log_tail");
	}
	print_config_check(build);
}

static json_t *row_of(const json_t *kernel, json_t *build)
{
	SCOPED(buf_free) struct buf sources = { 0 };
	json_t *row = json_copy(build), *marks = json_array();
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(build, "parts"), i, part) {
		if (i)
			view_format(&sources, ", {component} ", part);
		add_part(&sources, part);
	}
	if (field_integer(kernel, "current") == field_integer(build, "id"))
		json_array_append_new(marks, json_string("current"));
	else if (field_integer(kernel, "last_good") == field_integer(build, "id"))
		json_array_append_new(marks, json_string("last good"));
	else
		json_array_append(marks, json_object_get(build, "state"));
	if (field_is_true(build, "trial"))
		json_array_append_new(marks, json_string("trial"));
	json_object_set_new(row, "state", marks);
	json_object_set_new(row, "sources", json_string(buf_str(&sources)));
	return row;
}

void kernel_print_list(const json_t *kernels, bool all)
{
	static const struct view_column columns[] = {
		{ "KERNEL", "kernel", VIEW_TEXT },
		{ "BUILD", "id", VIEW_NUMBER },
		{ "DATE", "date", VIEW_DATE },
		{ "STATE", "state", VIEW_TEXT },
		{ "BOOT", "boot", VIEW_TEXT },
		{ "SOURCES", "sources", VIEW_TEXT },
		{ 0 },
	};
	json_auto_t *rows = json_array();
	json_t *kernel, *build;
	size_t i, k;

	json_array_foreach(kernels, i, kernel) {
		size_t shown = 0;

		json_array_foreach(json_object_get(kernel, "builds"), k, build) {
			if (!all && (field_is_true(build, "trial") || (shown && !field_is(build, "state", "built"))))
				continue;
			json_array_append_new(rows, row_of(kernel, build));
			shown++;
		}
		if (!shown)
			json_array_append_new(rows, json_pack("{s:s, s:s}", "kernel", field_text(kernel, "name"),
							      "state", "not built"));
	}
	view_print_table(columns, rows);
}
