/* labfuzz sys extract and labfuzz sys layouts, which hold descriptions against a kernel's headers. */
#include "cli/sys.h"

#include "base/log.h"
#include "board-agents/demo_scripts.h"
#include "daemon/json.h"
#include "sys/audit.h"
#include "sys/extract.h"

#include <stdio.h>

/* clang-format off */
#define HEADER_OPTIONS \
	{ "kernel", "DIR", "a kernel's source or build tree, which is only read" }, \
	{ "headers", "DIR", "or its exported headers, from `make headers_install`" }, \
	{ "arch", "ARCH", "x86_64 or arm64; the default is both with --kernel, and x86_64 with --headers" }, \
	{ "include", "DIR[:DIR]", "further folders of headers, such as a driver's" }, \
	{ "cc", "PROGRAM", "the target's C compiler (x86_64-linux-gnu-gcc, aarch64-linux-gnu-gcc)" }, \
	{ "descriptions", "DIR", "the descriptions that these load beside, if not the built-in ones" }
/* clang-format on */

typedef bool header_job(const struct cli_args *args, const struct header_options *options, void *context,
			struct buf *diagnostics, struct error *err);

static bool open_tree(struct kernel_tree *tree, const char *path, struct header_options *options, struct error *err)
{
	SCOPED(freep) char *cache = demo_xdg_dir("XDG_CACHE_HOME", ".cache", err);

	options->tree = tree;
	return cache && kernel_tree_open(tree, path, options->arch, options->compiler, cache, err);
}

static enum exit_status for_each_arch(const struct cli_args *args, header_job *job, void *context)
{
	struct header_options options = { .headers = cli_value(args, "headers"),
					  .include = cli_value(args, "include"),
					  .compiler = cli_value(args, "cc") };
	const char *kernel = cli_value(args, "kernel");
	SCOPED(buf_free) struct buf diagnostics = { 0 };
	enum arch asked = kernel ? ARCH_COUNT : ARCH_X86_64;
	struct error err = { 0 };

	if (!cli_arch(args, &asked, &err))
		return cli_fail(&err);
	if (!kernel == !options.headers) {
		error_format(&err, ERROR_INPUT, "%s --headers DIR or --kernel DIR",
			     kernel ? "give only one of" : "missing");
		return cli_fail(&err);
	}
	for (options.arch = 0; options.arch < ARCH_COUNT; options.arch++) {
		SCOPED(kernel_tree_close) struct kernel_tree tree = { 0 };

		if (asked != ARCH_COUNT && asked != options.arch)
			continue;
		if ((kernel && !open_tree(&tree, kernel, &options, &err)) ||
		    !job(args, &options, context, &diagnostics, &err))
			return sys_fail_with(&diagnostics, &err);
	}
	return EXIT_DONE;
}

struct extract_progress {
	struct extract_options options;
	bool any_changed;
};

static void report_extracted(const struct extract_result *result, void *context)
{
	struct extract_progress *progress = context;
	SCOPED(buf_free) struct buf absent = { 0 };

	if (result->skipped) {
		log_info("%s: skipped, as its description's meta lines ask", result->path);
		return;
	}
	progress->any_changed |= result->changed;
	for (size_t i = 0; i < result->nabsent; i++)
		buf_printf(&absent, "%s%s", i ? ", " : "; these do not compile and are left out: ", result->absent[i]);
	const char *change = progress->options.check_only ? "out of date" : "written";

	log_info("%s: %s, %zu constant%s for %s%s", result->path, result->changed ? change : "up to date",
		 result->nconstants, result->nconstants == 1 ? "" : "s", arch_names[progress->options.headers.arch],
		 buf_str(&absent));
}

static bool extract_all(const struct cli_args *args, const struct header_options *options, void *context,
			struct buf *diagnostics, struct error *err)
{
	struct extract_progress *progress = context;

	progress->options.headers = *options;
	for (size_t i = 0; cli_operand(args, i); i++)
		if (!sys_extract(cli_operand(args, i), &progress->options, report_extracted, progress, diagnostics,
				 err))
			return false;
	return true;
}

static enum exit_status run_extract(const struct cli_args *args)
{
	struct extract_progress progress = { .options = { .base = cli_value(args, "descriptions"),
							  .check_only = cli_switch(args, "check") } };
	enum exit_status status = for_each_arch(args, extract_all, &progress);

	return status == EXIT_DONE && progress.options.check_only && progress.any_changed ? EXIT_FINDING : status;
}

static const struct cli_option extract_options[] = {
	HEADER_OPTIONS,
	{ "check", NULL, "write nothing, and exit 1 if a file would change" },
	{ 0 },
};

const struct command sys_extract_command = {
	.name = "sys extract",
	.operands = "DIR|FILE...",
	.summary = "Get the constants that descriptions use from a kernel's headers, into FILE.const",
	.options = extract_options,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run_extract,
};

/* The results for one architecture. */
struct tally {
	size_t compared, fields;
	json_t *different, *not_compared;
	bool quiet, list;
};

static void count_audited(const struct audit_result *result, void *context)
{
	struct tally *tally = context;
	bool different = result->verdict == AUDIT_DIFFERENT, compared = different || result->verdict == AUDIT_SAME;
	const char *reason = different			       ? result->difference
			     : result->verdict == AUDIT_EXEMPT ? "not compared: it is marked as having no C type"
							       : "not compared: the headers have no type of its name";

	tally->compared += compared;
	tally->fields += result->nfields;
	if (result->verdict == AUDIT_SAME)
		return;
	json_array_append_new(different ? tally->different : tally->not_compared,
			      json_pack("{s:s, s:o, s:i, s:s}", "type", result->name, "file",
					json_text(result->pos.file), "line", (int)result->pos.line, "reason", reason));
	if (!tally->quiet && (different || tally->list))
		printf("%s:%u:%u: %s: %s\n", result->pos.file, result->pos.line, result->pos.column, result->name,
		       reason);
}

static bool audit_all(const struct cli_args *args, const struct header_options *options, void *context,
		      struct buf *diagnostics, struct error *err)
{
	json_auto_t *different = json_array();
	json_auto_t *not_compared = json_array();
	struct tally tally = { 0, 0, different, not_compared, cli_switch(args, "json"), cli_switch(args, "list") };

	for (size_t i = 0; !i || (cli_operand(args, 0) && cli_operand(args, i)); i++)
		if (!sys_audit(cli_operand(args, i), cli_value(args, "descriptions"), options, count_audited, &tally,
			       diagnostics, err))
			return false;
	if (!tally.quiet)
		printf("%s: %zu types compared, with %zu fields; %zu differ; %zu not compared\n",
		       arch_names[options->arch], tally.compared, tally.fields, json_array_size(different),
		       json_array_size(not_compared));
	json_array_append_new(context,
			      json_pack("{s:s, s:I, s:I, s:O, s:O}", "arch", arch_names[options->arch], "compared",
					(json_int_t)tally.compared, "fields", (json_int_t)tally.fields, "different",
					different, "not_compared", not_compared));
	return true;
}

static enum exit_status run_layouts(const struct cli_args *args)
{
	json_auto_t *arches = json_array();
	enum exit_status status = for_each_arch(args, audit_all, arches);
	const json_t *arch;
	size_t i;

	if (status != EXIT_DONE)
		return status;
	if (cli_switch(args, "json"))
		cli_print_json(json_pack("{s:O}", "arches", arches));
	json_array_foreach(arches, i, arch)
		if (json_array_size(json_object_get(arch, "different")))
			return EXIT_FINDING;
	return EXIT_DONE;
}

static const struct cli_option layouts_options[] = {
	HEADER_OPTIONS,
	{ "list", NULL, "also list the types that were not compared" },
	{ 0 },
};

const struct command sys_layouts_command = {
	.name = "sys layouts",
	.operands = "[DIR|FILE...]",
	.summary = "Compare the structs of descriptions with the compiler's, and exit 1 if any differs",
	.options = layouts_options,
	.json = true,
	.max_operands = SIZE_MAX,
	.run = run_layouts,
};
