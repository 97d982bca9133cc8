/* prog gen, prog mutate, prog fmt and prog to-c. */
#include "cli/commands.h"

#include "base/arena.h"
#include "base/conf.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/prog.h"
#include "cli/settings.h"
#include "daemon/repro/recipe.h"
#include "daemon/triage/compile.h"
#include "executor/wire.h"
#include "prog/csource.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MAX_FILE_BYTES (256U << 20)
#define MAX_COUNT 1000000
#define DEFAULT_CALLS 10
#define MAX_PAUSE_MS (24 * 3600 * 1000)

#define SEED_OPTION \
	{ \
		"seed", "N", "the same seed gives the same programs (default: a new one, shown on stderr)" \
	}
#define ARCH_OPTION \
	{ \
		"arch", "ARCH", "x86_64 (the default) or arm64" \
	}
#define DESCRIPTIONS_OPTIONS \
	{ "descriptions", "DIR", "a folder of syzlang files, in place of the built-in ones" }, \
	{ \
		"extra-descriptions", "DIR", "a folder of syzlang files, beside the others" \
	}

struct job {
	struct sys *sys;
	struct call_table *table;
	struct rng rng;
	uint64_t seed;
	struct prog **inputs;
	size_t ninputs;
	bool has_recipe; /* the file is a bug's reproducer, whose comments say how it was run */
	json_t *json;	 /* the programs so far, with --json */
	size_t nprinted;
};

static void job_free(struct job *job)
{
	for (size_t i = 0; i < job->ninputs; i++)
		prog_free(job->inputs[i]);
	free(job->inputs);
	json_decref(job->json);
	call_table_free(job->table);
	sys_free(job->sys);
}

static bool load_descriptions(struct job *job, const struct cli_args *args, struct error *err)
{
	enum arch arch = ARCH_X86_64;

	if (!cli_arch(args, &arch, err))
		return false;
	job->sys = settings_load_sys(args, cli_value(args, "descriptions"), arch, NULL, err);
	job->json = cli_switch(args, "json") ? json_array() : NULL;
	return job->sys;
}

static bool prepare_generator(struct job *job, const struct cli_args *args, struct error *err)
{
	/* Short enough to type again, and for any JSON reader to hold. */
	job->seed = (uint32_t)rng_system_seed();
	if (!cli_number(args, "seed", 0, UINT64_MAX, &job->seed, err))
		return false;
	job->rng.state = job->seed;
	job->table = call_table_new(job->sys, NULL, err);
	if (job->table && !cli_value(args, "seed"))
		log_info("seed %" PRIu64, job->seed);
	return job->table;
}

static const char *input_name(const struct cli_args *args)
{
	return strcmp(cli_operand(args, 0), "-") == 0 ? "<stdin>" : cli_operand(args, 0);
}

/* Reads the whole file before anything is printed, so that a mistake in it leaves no partial output. */
static bool read_programs(struct job *job, const struct cli_args *args, struct error *err)
{
	SCOPED(buf_free) struct buf file = { 0 };

	if (!file_read_text(cli_operand(args, 0), MAX_FILE_BYTES, &file, err))
		return false;
	job->has_recipe = text_starts_with(buf_str(&file), RECIPE_OPTIONS_MARK);
	for (struct prog_text text = { .data = file.data, .len = file.len }; text.len;) {
		struct error problem = { 0 };
		SCOPED(prog_freep) struct prog *prog = prog_parse_next(job->sys, &text, &problem);

		if (!prog)
			return error_set(err, ERROR_INPUT, "%s:%s", input_name(args), problem.text);
		if (prog_len(prog))
			PUSH(job->inputs, job->ninputs, prog_clone(prog));
	}
	return true;
}

static void print_program(struct job *job, const struct prog *prog)
{
	SCOPED(buf_free) struct buf text = { 0 };

	prog_format(prog, &text);
	if (job->json) {
		json_t *calls = json_array();

		for (size_t i = 0; i < prog_len(prog); i++)
			json_array_append_new(calls, json_string(prog_call(prog, i)->name));
		json_array_append_new(job->json, json_pack("{s:s, s:o}", "text", buf_str(&text), "calls", calls));
	} else {
		printf("%s%s", job->nprinted ? "\n" : "", buf_str(&text));
	}
	job->nprinted++;
}

static enum exit_status finish(struct job *job)
{
	if (job->json)
		cli_print_json(json_pack("{s:s, s:O}", "arch", arch_names[job->sys->arch], "programs", job->json));
	return EXIT_DONE;
}

static enum exit_status run_gen(const struct cli_args *args)
{
	SCOPED(job_free) struct job job = { 0 };
	uint64_t count = 1, ncalls = DEFAULT_CALLS;
	struct error err = { 0 };

	if (!cli_number(args, "count", 0, MAX_COUNT, &count, &err) ||
	    !cli_number(args, "calls", 1, WIRE_MAX_CALLS, &ncalls, &err) || !load_descriptions(&job, args, &err) ||
	    !prepare_generator(&job, args, &err))
		return cli_fail(&err);
	for (uint64_t i = 0; i < count; i++) {
		SCOPED(prog_freep) struct prog *prog = prog_generate(job.table, &job.rng, ncalls);

		if (!prog_len(prog)) {
			error_format(&err, ERROR_INPUT, "the described calls are too large to send to a board");
			return cli_fail(&err);
		}
		print_program(&job, prog);
	}
	return finish(&job);
}

static enum exit_status run_mutate(const struct cli_args *args)
{
	SCOPED(job_free) struct job job = { 0 };
	struct error err = { 0 };

	if (!load_descriptions(&job, args, &err) || !read_programs(&job, args, &err))
		return cli_fail(&err);
	if (!job.ninputs) {
		error_format(&err, ERROR_INPUT, "%s holds no program to mutate", input_name(args));
		return cli_fail(&err);
	}

	uint64_t count = job.ninputs;

	if (!cli_number(args, "count", 0, MAX_COUNT, &count, &err) || !prepare_generator(&job, args, &err))
		return cli_fail(&err);
	for (uint64_t i = 0; i < count; i++) {
		SCOPED(prog_freep) struct prog *prog = prog_clone(job.inputs[i % job.ninputs]);

		prog_mutate(prog, job.table, &job.rng, job.inputs[rng_below(&job.rng, job.ninputs)]);
		print_program(&job, prog);
	}
	return finish(&job);
}

static enum exit_status run_fmt(const struct cli_args *args)
{
	SCOPED(job_free) struct job job = { 0 };
	struct error err = { 0 };

	if (!load_descriptions(&job, args, &err) || !read_programs(&job, args, &err))
		return cli_fail(&err);
	for (size_t i = 0; i < job.ninputs; i++)
		print_program(&job, job.inputs[i]);
	return finish(&job);
}

static bool has_async_call(const struct job *job)
{
	for (size_t i = 0; i < job->ninputs; i++)
		for (size_t k = 0; k < prog_len(job->inputs[i]); k++)
			if (prog_props(job->inputs[i], k).async)
				return true;
	return false;
}

static bool read_c_options(const struct cli_args *args, struct csource_options *options, uint64_t *pause_ms,
			   struct error *err)
{
	const char *repeat = cli_value(args, "repeat"), *pause = cli_value(args, "pause");
	uint64_t rounds = 1, procs = 1, worker = 0;

	if (repeat && strcmp(repeat, "forever") == 0)
		rounds = CSOURCE_FOREVER;
	else if (!cli_number(args, "repeat", 1, CSOURCE_FOREVER - 1, &rounds, err))
		return false;
	if (!cli_number(args, "procs", 1, CSOURCE_MAX_PROCS, &procs, err) ||
	    !cli_number(args, "worker", 0, WIRE_MAX_WORKERS - 1, &worker, err))
		return false;
	if (pause && !conf_parse_duration(pause, pause_ms, err))
		return error_prefix(err, "--pause");
	if (*pause_ms > MAX_PAUSE_MS)
		return error_set(err, ERROR_INPUT, "--pause: %s is more than a day", pause);
	if ((cli_value(args, "devices") || cli_value(args, "writable-sysfs")) && !cli_value(args, "sandbox"))
		return error_set(err, ERROR_INPUT,
				 "a list of devices or sysfs files needs --sandbox: without one, all are in reach");
	*options = (struct csource_options){
		.heading = cli_value(args, "title"),
		.sandbox = cli_value(args, "sandbox"),
		.threads = cli_switch(args, "threads"),
		.rounds = rounds,
		.procs = procs,
		.worker = worker,
		.trace = cli_switch(args, "trace"),
	};
	return true;
}

static bool write_c(const struct job *job, const struct cli_args *args, struct buf *source, struct error *err)
{
	SCOPED(freep) struct csource_step *steps = xcalloc(job->ninputs + 1, sizeof(*steps));
	SCOPED(arena_free) struct arena arena = { 0 };
	struct csource_options options;
	uint64_t pause_ms = 0;

	if (!read_c_options(args, &options, &pause_ms, err))
		return false;
	if (!job->ninputs)
		return error_set(err, ERROR_INPUT, "%s holds no program", input_name(args));
	if (job->has_recipe)
		log_warn("the '# options' and '# pause' lines of %s are only comments here: give --sandbox, --procs, "
			 "--repeat and --pause to match, or take the C file from 'labfuzz bug export'",
			 input_name(args));
	options.devices = cli_list(args, "devices", ", ", &arena);
	options.writable_sysfs = cli_list(args, "writable-sysfs", ", ", &arena);
	options.threads |= has_async_call(job);
	for (size_t i = 0; i < job->ninputs; i++)
		steps[i] = (struct csource_step){ job->inputs[i], i ? pause_ms : 0 };
	return csource_write(steps, job->ninputs, &options, source, err);
}

static enum exit_status run_to_c(const struct cli_args *args)
{
	SCOPED(job_free) struct job job = { 0 };
	SCOPED(buf_free) struct buf source = { 0 }, binary = { 0 };
	const char *binary_path = cli_value(args, "binary");
	struct error err = { 0 };

	if (!cli_check_output(args, "binary", &err) || !load_descriptions(&job, args, &err) ||
	    !read_programs(&job, args, &err) || !write_c(&job, args, &source, &err))
		return cli_fail(&err);
	/* It is not made executable: it is for a board, and must not be started here by a slip. */
	if (binary_path && (!compile_reproducer(job.sys->arch, source.data, source.len, &binary, &err) ||
			    !output_replace(binary_path, binary.data, binary.len, 0644, &err)))
		return cli_fail(&err);
	if (job.json)
		cli_print_json(json_pack("{s:s, s:s}", "arch", arch_names[job.sys->arch], "source", buf_str(&source)));
	else
		fputs(buf_str(&source), stdout);
	return EXIT_DONE;
}

static const struct command prog_gen_command = {
	.name = "prog gen",
	.summary = "Generate programs, with a blank line between them",
	.options =
		(const struct cli_option[]){
			SEED_OPTION,
			{ "count", "N", "how many programs (default: 1)" },
			{ "calls", "N", "about how many calls in each (default: 10)" },
			ARCH_OPTION,
			DESCRIPTIONS_OPTIONS,
			{ 0 },
		},
	.json = true,
	.run = run_gen,
};

static const struct command prog_mutate_command = {
	.name = "prog mutate",
	.operands = "FILE|-",
	.summary = "Mutate the programs of a file, each in turn",
	.options =
		(const struct cli_option[]){
			SEED_OPTION,
			{ "count", "N", "how many programs to print (default: as many as the file holds)" },
			ARCH_OPTION,
			DESCRIPTIONS_OPTIONS,
			{ 0 },
		},
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_mutate,
};

static const struct command prog_fmt_command = {
	.name = "prog fmt",
	.operands = "FILE|-",
	.summary = "Check programs and print them in their standard form",
	.options = (const struct cli_option[]){ ARCH_OPTION, DESCRIPTIONS_OPTIONS, { 0 } },
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_fmt,
};

static const struct command prog_to_c_command = {
	.name = "prog to-c",
	.operands = "FILE|-",
	.summary = "Print the programs of a file as one C file that runs them in turn",
	.options =
		(const struct cli_option[]){
			{ "threads", NULL, "go on past calls that sleep (default: only if a call is async)" },
			{ "sandbox", "MODE", "run in the executor's sandbox: user, namespace or root (default: none)" },
			{ "devices", "LIST", "the devices that the sandbox lets in, with commas between them" },
			{ "writable-sysfs", "LIST", "the files under /sys that it lets programs write" },
			{ "repeat", "N|forever", "how often to run the programs (default: 1)" },
			{ "procs", "N", "how many copies run side by side (default: 1)" },
			{ "pause", "TIME", "wait this long between programs, such as 2s" },
			{ "worker", "N", "the worker whose proc values the first copy takes (default: 0)" },
			{ "trace", NULL, "make it print each call's error number" },
			{ "title", "TEXT", "a comment for the top of the file" },
			{ "binary", "FILE", "also compile it, statically, into this file" },
			ARCH_OPTION,
			DESCRIPTIONS_OPTIONS,
			{ 0 },
		},
	.json = true,
	.min_operands = 1,
	.max_operands = 1,
	.run = run_to_c,
};

const struct command *const prog_commands[] = {
	&prog_gen_command, &prog_mutate_command,   &prog_fmt_command,	  &prog_to_c_command,
	&prog_run_command, &prog_minimize_command, &prog_analyze_command, NULL,
};
