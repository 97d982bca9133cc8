#include "daemon/inspect/inspect.h"

#include "base/text.h"
#include "daemon/fields.h"
#include "daemon/inspect/subject.h"
#include "daemon/lab_state.h"
#include "daemon/posting.h"
#include "prog/input.h"

#include <inttypes.h>

/* For a report that a timer or a worker gives after the last call. */
#define LINGER_MS 100
#define RUN_LINGER_MS 1000
#define MAX_PROGRAMS 1000
#define MAX_COPIES 64

static const struct {
	const char *name;
	json_t *(*use)(struct subject *subject, struct error *err);
} tools[] = {
	[INSPECT_RUN] = { "prog-run", subject_run },
	[INSPECT_MINIMIZE] = { "prog-minimize", subject_minimize },
	[INSPECT_ANALYZE] = { "prog-analyze", subject_analyze },
};

struct inspection {
	struct lab *lab;
	const struct kernel_config *kernel;
	enum inspect_tool tool;
	struct kernel_build *build;
	struct sys *descriptions;
	struct harness_shelf shelf;
	struct site site;
	struct subject subject;
	char *function;
	bool needs_map, finds_leaks;
};

static json_t *run(void *arg, const struct operation_site *operation, struct error *err)
{
	struct inspection *inspection = arg;
	struct subject *subject = &inspection->subject;
	struct site *site = &inspection->site;
	SCOPED(atlas_close) struct atlas atlas = { 0 };

	if (subject->recipe.sandbox > site->sandbox) {
		error_format(err, ERROR_INPUT,
			     "it needs the sandbox '%s', and nothing is fuzzed here with more rights than '%s'",
			     wire_sandbox_name(subject->recipe.sandbox), wire_sandbox_name(site->sandbox));
		return NULL;
	}
	if (inspection->needs_map && !atlas_open(&atlas, inspection->lab, inspection->kernel, err))
		return NULL;
	subject->recipe.sandbox = subject->recipe.sandbox ? subject->recipe.sandbox : site->sandbox;
	subject->map = inspection->needs_map ? &atlas.map : NULL;
	subject->build = inspection->build;
	subject->function = inspection->function;
	subject->probe = probe_open(operation, site, inspection->finds_leaks);

	json_t *result = tools[inspection->tool].use(subject, err);

	probe_close(subject->probe);
	json_object_set_new(result, "harness", site->harness ? json_string(site->harness->kit.name) : json_null());
	return result;
}

static void release(void *arg)
{
	struct inspection *inspection = arg;

	subject_free(&inspection->subject);
	harness_shelf_clear(&inspection->shelf);
	sys_free(inspection->descriptions);
	workshop_release(inspection->lab->workshop, inspection->build);
	free(inspection->function);
	free(inspection);
}

static bool read_plain_programs(struct subject *subject, const struct sys *sys, const char *program, struct error *err)
{
	subject->recipe = (struct recipe){ .copies = 1, .rounds = 1 };
	for (struct prog_text text = { .data = program, .len = strlen(program) }; text.len;) {
		struct prog *prog = prog_parse_next(sys, &text, err);

		if (!prog)
			return error_prefix(err, "the program does not fit the descriptions for %s",
					    arch_names[sys->arch]);
		if (prog_len(pool_add(&subject->pool, prog)))
			PUSH(subject->recipe.steps, subject->recipe.nsteps, (struct step){ .prog = prog });
	}
	return subject->recipe.nsteps || error_set(err, ERROR_INPUT, "there is no program");
}

static bool read_programs(struct inspection *inspection, const char *program, struct error *err)
{
	struct subject *subject = &inspection->subject;
	struct recipe *recipe = &subject->recipe;

	if (text_starts_with(program, RECIPE_OPTIONS_MARK)
		    ? !recipe_parse(inspection->site.sys, program, &subject->pool, recipe, err)
		    : !read_plain_programs(subject, inspection->site.sys, program, err))
		return false;
	if (recipe->nsteps > MAX_PROGRAMS || recipe->copies > MAX_COPIES)
		return error_set(err, ERROR_INPUT, "one input has at most %d programs, in at most %d copies",
				 MAX_PROGRAMS, MAX_COPIES);
	recipe->linger_ms = MAX(recipe->linger_ms, inspection->tool == INSPECT_RUN ? RUN_LINGER_MS : LINGER_MS);
	for (size_t i = 0; i < subject->pool.count; i++)
		if (prog_neutralize(subject->pool.progs[i]))
			return error_set(err, ERROR_INPUT,
					 "program %zu has a call that would harm the board or cut its link", i + 1);
	return true;
}

static bool read_keep(struct inspection *inspection, const struct inspect_request *request, struct error *err)
{
	const char *keep = request->keep ? request->keep : request->function ? "coverage" : NULL;

	if (keep && strcmp(keep, "crash") != 0 && strcmp(keep, "coverage") != 0)
		return error_set(err, ERROR_INPUT, "what is kept is 'crash' or 'coverage', not '%.80s'", keep);
	inspection->subject.keep = !keep ? KEEP_EITHER : strcmp(keep, "crash") == 0 ? KEEP_CRASH : KEEP_COVERAGE;
	inspection->function = request->function ? xstrdup(request->function) : NULL;
	inspection->needs_map = request->function || request->lists_functions;
	return !request->function || inspection->subject.keep == KEEP_COVERAGE ||
	       error_set(err, ERROR_INPUT, "a function's coverage and a crash cannot both be kept");
}

static bool prepare(struct inspection *inspection, const struct inspect_request *request, struct error *err)
{
	struct lab *lab = inspection->lab;
	const struct config *config = lab->first_config;
	struct site *site = &inspection->site;

	if (!read_keep(inspection, request, err) || !lab_check_writable(lab, err) ||
	    !(inspection->build = workshop_choose(lab->workshop, inspection->kernel, BUILD_CURRENT, err)))
		return false;
	enum arch arch = inspection->build->image.arch;

	*site = (struct site){ lab->store, lab->triage, .build = inspection->build, .sys = input_sys(arch) };
	if (!request->harness)
		site->sys = inspection->descriptions =
			sys_load(config->descriptions, config->extra_descriptions, arch, NULL, err);
	return site->sys && site_use_harness(site, &inspection->shelf, request->harness ? request->harness : "", err) &&
	       read_programs(inspection, request->program, err);
}

/* The request then points into the bug. */
static json_t *take_reproducer(struct lab *lab, struct inspect_request *request, struct error *err)
{
	json_auto_t *bug = store_flush(lab->store, err) ? store_get_bug(lab->store, request->bug, err) : NULL;
	const json_t *reproducer = json_object_get(json_object_get(bug, "repro"), "reproducer");

	if (bug && !json_is_object(reproducer))
		error_format(err, ERROR_INPUT, "bug %" PRId64 " has no reproducer; 'labfuzz bug repro' looks for one",
			     request->bug);
	request->program = field_text(reproducer, "program");
	if (!request->harness)
		request->harness = json_string_value(json_object_get(reproducer, "harness"));
	if (!request->kernel)
		request->kernel = field_text(reproducer, "kernel");
	return json_is_object(reproducer) ? json_incref(bug) : NULL;
}

int64_t inspect_start(struct lab *lab, const struct inspect_request *asked, struct error *err)
{
	struct inspect_request request = *asked;
	json_auto_t *bug = NULL;
	struct posting posting;

	if (!request.program == !request.bug) {
		error_format(err, ERROR_INPUT, "give either a program or a bug");
		return 0;
	}
	if ((request.bug && !(bug = take_reproducer(lab, &request, err))) ||
	    !posting_choose(&posting, lab, request.kernel, request.board, err))
		return 0;
	struct inspection *inspection = xmalloc(sizeof(*inspection));
	int64_t id = 0;

	*inspection = (struct inspection){ lab, posting.kernel, .tool = request.tool,
					   .finds_leaks = field_is(bug, "kind", "LEAK") };
	if (prepare(inspection, &request, err)) {
		const struct operation_task task = { tools[request.tool].name, inspection->build, run, release,
						     .arg = inspection };

		id = posting_start(&posting, &task, true, &inspection->site.sandbox, err);
	}
	if (!id)
		release(inspection);
	return id;
}
