#include "tests/support/survey.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "prog/mutate.h"

#include <errno.h>
#include <fnmatch.h>

#define MAX_FILE_BYTES (4 << 20)

struct survey *survey_new(uint64_t seed)
{
	struct survey *survey = xcalloc(1, sizeof(*survey));
	struct error err;

	survey->sys = sys_load(NULL, ARCH_X86_64, NULL, &err);
	assert_ok(survey->sys, &err);
	survey->rng = (struct rng){ seed };
	survey->tallies = arena_array(&survey->arena, survey->sys->ncalls, sizeof(*survey->tallies));
	survey->why_absent = arena_array(&survey->arena, survey->sys->ncalls, sizeof(*survey->why_absent));
	return survey;
}

void survey_free(struct survey *survey)
{
	call_table_free(survey->table);
	guest_close(survey->guest);
	sys_free(survey->sys);
	arena_free(&survey->arena);
	free(survey);
}

static bool declares(const char *text, const struct syscall *call)
{
	size_t len = strlen(call->name);

	for (const char *at = text; (at = strstr(at, call->name)); at++)
		if ((at == text || at[-1] == '\n') && at[len] == '(')
			return true;
	return false;
}

bool survey_want(struct survey *survey, const char *word, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };
	bool is_file = text_ends_with(word, ".txt"), found = false;

	if (is_file && !file_read_text(word, MAX_FILE_BYTES, &text, err))
		return false;
	for (size_t i = 0; i < survey->sys->ncalls; i++) {
		const struct syscall *call = &survey->sys->calls[i];

		if (is_file ? declares(buf_str(&text), call) : fnmatch(word, call->name, 0) == 0)
			found = survey->tallies[i].wanted = true;
	}
	return found || error_set(err, ERROR_INPUT, "%s names no built-in call", word);
}

/* The glob that a call takes as a path, or NULL. */
static const char *glob_of(const struct syscall *call)
{
	for (size_t i = 0; i < call->nargs; i++) {
		const struct type *type = call->args[i].type;

		if (type->kind == TYPE_PTR && type->ptr.elem->kind == TYPE_BUFFER && type->ptr.elem->buffer.glob)
			return type->ptr.elem->buffer.glob;
	}
	return NULL;
}

/* Boots, and leaves out what the executor already knows to be absent. */
static void start(struct survey *survey, const char *const *keys)
{
	const struct sys *sys = survey->sys;
	size_t nglobs;
	SCOPED(freep) const char **globs = prog_globs(sys, &nglobs);
	SCOPED(freep) bool *enabled = xcalloc(sys->ncalls, sizeof(*enabled));
	struct error err;

	survey->guest =
		guest_boot(&(struct guest_options){ .arch = sys->arch, .full = true, .no_panic = true, .keys = keys });
	guest_dut(survey->guest)->settings.globs = arena_memdup(&survey->arena, globs, (nglobs + 1) * sizeof(*globs));
	const struct executor_info *info = guest_start_executor(survey->guest, NULL);

	assert_int_equal(info->nglobs, nglobs);
	for (size_t i = 0; i < sys->ncalls; i++) {
		const char *glob = glob_of(&sys->calls[i]);

		for (size_t j = 0; j < info->ndisabled_calls; j++)
			if (sys->calls[i].number == info->disabled_calls[j])
				survey->why_absent[i] = arena_strdup(&survey->arena, info->disabled_reasons[j]);
		for (size_t j = 0; glob && j < nglobs; j++)
			if (strcmp(glob, globs[j]) == 0 && !info->globs[j].npaths)
				survey->why_absent[i] = arena_printf(&survey->arena, "nothing matches %s", glob);
	}
	sys_restrict_why(sys, survey->why_absent, &survey->arena);
	for (size_t i = 0; i < sys->ncalls; i++)
		enabled[i] = !survey->why_absent[i];
	survey->table = call_table_new(sys, enabled, &err);
	assert_ok(survey->table, &err);
	for (size_t i = 0; i < nglobs; i++)
		call_table_set_glob(survey->table, globs[i], info->globs[i].paths, info->globs[i].npaths);
}

static void count_error(struct tally *tally, int error)
{
	size_t at = 0;

	while (at < SURVEY_MAX_ERRORS && tally->errors[at].count && tally->errors[at].error != error)
		at++;
	if (at == SURVEY_MAX_ERRORS)
		return;
	unsigned count = tally->errors[at].count + 1;

	for (; at && tally->errors[at - 1].count < count; at--)
		tally->errors[at] = tally->errors[at - 1];
	tally->errors[at].error = error;
	tally->errors[at].count = count;
}

/* Every call of a program counts, so most makers never need programs of their own. */
static void count_results(struct survey *survey, const struct prog *prog, const struct run_result *result)
{
	for (size_t i = 0; i < result->ncalls; i++) {
		const struct call_result *call = &result->calls[i];
		const struct syscall *desc = prog_call(prog, call->index);
		struct tally *tally = &survey->tallies[desc->id];

		if (call->returned && (!call->error || desc->ignore_return))
			tally->successes++;
		else
			count_error(tally, call->returned ? call->error : SURVEY_ASLEEP);
	}
}

bool survey_failing(const struct survey *survey, size_t id)
{
	return survey->tallies[id].wanted && !survey->tallies[id].successes && !survey->why_absent[id];
}

static struct prog *program_for(struct survey *survey, const struct syscall *call, unsigned round)
{
	struct prog *prog =
		prog_generate_for(&(struct prog_source){ .table = survey->table, .rng = &survey->rng }, call);
	struct tally *tally = &survey->tallies[call->id];

	if (!prog)
		return NULL;
	if (!tally->example) {
		SCOPED(buf_free) struct buf text = { 0 };

		prog_format(prog, &text);
		tally->example = arena_strdup(&survey->arena, buf_str(&text));
	}
	/* Some calls need a step that no resource names, such as a write before a read. A mutation may bring it. */
	if (round % 4 == 3)
		prog_mutate(prog, survey->table, &survey->rng, NULL);
	return prog;
}

/* Runs a program for each call that has yet to succeed. */
static void run_round(struct survey *survey, unsigned round)
{
	SCOPED(freep) struct prog **progs = xcalloc(survey->sys->ncalls, sizeof(struct prog *));
	SCOPED(freep) struct guest_program *wires = xcalloc(survey->sys->ncalls, sizeof(*wires));
	size_t count = 0;

	for (size_t i = 0; i < survey->sys->ncalls; i++) {
		struct buf wire = { 0 };

		if (!survey_failing(survey, i))
			continue;
		progs[count] = program_for(survey, &survey->sys->calls[i], round);
		if (!progs[count])
			continue;
		wires[count].len = prog_encode(progs[count], &wire);
		wires[count].wire = buf_take(&wire);
		wires[count++].flags = WIRE_RUN_ALL_CALLS;
	}
	const struct run_result *results = guest_run_many(survey->guest, wires, count);

	for (size_t i = 0; i < count; i++) {
		count_results(survey, progs[i], &results[i]);
		prog_free(progs[i]);
		free((void *)wires[i].wire);
	}
	log_debug("round %u: %zu programs", round + 1, count);
}

/* Goes by the commonest error, since mutations make mistakes on purpose. */
static bool seems_absent(const struct syscall *call, const struct tally *tally)
{
	int error = tally->errors[0].error;

	if (error == ENOSYS || error == EAFNOSUPPORT || error == EPROTONOSUPPORT)
		return true;
	return call->result && !call->ninputs && (error == ENOENT || error == ENODEV || error == ENXIO);
}

static void find_absent(struct survey *survey)
{
	for (size_t i = 0; i < survey->sys->ncalls; i++)
		if (survey_failing(survey, i) && seems_absent(&survey->sys->calls[i], &survey->tallies[i]))
			survey->why_absent[i] = strerrorname_np(survey->tallies[i].errors[0].error);
	sys_restrict_why(survey->sys, survey->why_absent, &survey->arena);
}

void survey_run(struct survey *survey, const char *const *keys, unsigned tries)
{
	start(survey, keys);
	for (unsigned round = 0; round < tries; round++)
		run_round(survey, round);
	find_absent(survey);
}
