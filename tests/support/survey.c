#include "tests/support/survey.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "prog/mutate.h"

#include <fnmatch.h>

#define MAX_FILE_BYTES (4 << 20)

struct survey *survey_new(uint64_t seed)
{
	struct survey *survey = xcalloc(1, sizeof(*survey));
	struct error err;

	survey->sys = sys_load(NULL, NULL, ARCH_X86_64, NULL, &err);
	assert_ok(survey->sys, &err);
	survey->rng = (struct rng){ seed };
	survey->tallies = arena_array(&survey->arena, survey->sys->ncalls, sizeof(*survey->tallies));
	return survey;
}

void survey_free(struct survey *survey)
{
	guest_close(survey->guest);
	if (survey->repertoire)
		repertoire_free(survey->repertoire);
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
	/* A file may hold only types. */
	if (is_file && !found)
		log_warn("%s declares no built-in call", word);
	return found || is_file || error_set(err, ERROR_INPUT, "%s names no built-in call", word);
}

/* Runs programs with every call's result wanted. The results last as long as the guest. */
static const struct run_result *run_programs(struct survey *survey, struct prog *const *progs, size_t count)
{
	SCOPED(freep) struct guest_program *wires = xcalloc(count + 1, sizeof(*wires));

	for (size_t i = 0; i < count; i++) {
		struct buf wire = { 0 };

		wires[i].len = prog_encode(progs[i], &wire);
		wires[i].wire = buf_take(&wire);
		wires[i].flags = WIRE_RUN_ALL_CALLS;
	}
	const struct run_result *results = guest_run_many(survey->guest, wires, count);

	for (size_t i = 0; i < count; i++)
		free((void *)wires[i].wire);
	return results;
}

/* Boots, and finds what is absent in the way that a campaign does. */
static void start(struct survey *survey, const char *const *keys)
{
	const struct sys *sys = survey->sys;
	SCOPED(freep) bool *enabled = xcalloc(sys->ncalls, sizeof(*enabled));

	memset(enabled, true, sys->ncalls);
	survey->repertoire = repertoire_new(sys, enabled, true);
	survey->guest =
		guest_boot(&(struct guest_options){ .arch = sys->arch, .full = true, .no_panic = true, .keys = keys });
	guest_dut(survey->guest)->settings.globs = repertoire_globs(survey->repertoire);
	repertoire_meet(survey->repertoire, guest_start_executor(survey->guest, NULL));
	for (struct prog *probe; (probe = repertoire_next_probe(survey->repertoire, &survey->rng)); prog_free(probe))
		repertoire_probed(survey->repertoire, probe, run_programs(survey, &probe, 1));
	survey->why_absent = repertoire_why_off(survey->repertoire);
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
	const struct prog_source source = { .table = repertoire_table(survey->repertoire), .rng = &survey->rng };
	struct prog *prog = prog_generate_for(&source, call);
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
		prog_mutate_from(prog, &source);
	return prog;
}

/* Runs a program for each call that has yet to succeed. */
static void run_round(struct survey *survey, unsigned round)
{
	SCOPED(freep) struct prog **progs = xcalloc(survey->sys->ncalls, sizeof(struct prog *));
	size_t count = 0;

	for (size_t i = 0; i < survey->sys->ncalls; i++)
		if (survey_failing(survey, i) && (progs[count] = program_for(survey, &survey->sys->calls[i], round)))
			count++;
	log_debug("round %u: %zu programs", round + 1, count);
	const struct run_result *results = run_programs(survey, progs, count);

	for (size_t i = 0; i < count; i++) {
		count_results(survey, progs[i], &results[i]);
		prog_free(progs[i]);
	}
}

void survey_run(struct survey *survey, const char *const *keys, unsigned tries)
{
	start(survey, keys);
	for (unsigned round = 0; round < tries; round++)
		run_round(survey, round);
}
