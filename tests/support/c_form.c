#include "tests/support/c_form.h"

#include "base/file.h"
#include "daemon/triage/compile.h"
#include "executor/wire.h"

#include <stdio.h>

#define GENERATED_CALLS 12
#define EXECUTOR_RUNS 3
#define NO_RESULT (-1)

char *c_form_of(const struct prog *prog, const struct csource_options *options)
{
	struct buf source = { 0 };
	struct error err = { 0 };

	assert_ok(csource_write(&(struct csource_step){ .prog = prog }, 1, options, &source, &err), &err);
	return buf_take(&source);
}

static struct call_table *table_for(const struct sys *sys, const bool *enabled)
{
	struct error err = { 0 };
	struct call_table *table = call_table_new(sys, enabled, &err);

	assert_ok(table, &err);
	return table;
}

static struct csource_options random_options(struct rng *rng)
{
	static const char *const sandboxes[] = { NULL, NULL, NULL, "user", "namespace", "root" };
	static const char *const devices[] = { "/dev/planted", NULL };
	static const uint32_t rounds[] = { 0, 0, 3, CSOURCE_FOREVER };

	if (!rng_below(rng, 4))
		return (struct csource_options){ 0 };
	return (struct csource_options){
		.sandbox = sandboxes[rng_below(rng, ARRAY_LEN(sandboxes))],
		.devices = rng_below(rng, 2) ? devices : NULL,
		.threads = rng_below(rng, 2),
		.rounds = rounds[rng_below(rng, ARRAY_LEN(rounds))],
		.procs = rng_below(rng, 3),
		.worker = rng_below(rng, WIRE_MAX_WORKERS),
		.trace = !rng_below(rng, 4),
	};
}

static void compile(enum arch arch, const char *source, struct buf *binary)
{
	struct error err = { 0 };

	if (!compile_strictly(arch, source, strlen(source), binary, &err)) {
		fputs(source, stderr);
		test_fail("%s", err.text);
	}
}

void c_form_compile_generated(const struct sys *sys, uint64_t seed, unsigned count)
{
	SCOPED(call_table_freep) struct call_table *table = table_for(sys, NULL);
	struct rng rng = { seed };

	for (unsigned i = 0; i < count; i++) {
		SCOPED(prog_freep)
		struct prog *prog = prog_generate(table, &rng, 1 + rng_below(&rng, 2 * GENERATED_CALLS));
		struct csource_options options = random_options(&rng);
		SCOPED(buf_free) struct buf binary = { 0 };

		if (rng_below(&rng, 2))
			prog_mutate(prog, table, &rng, NULL);
		for (size_t k = 0; k < prog_len(prog); k++)
			if (!rng_below(&rng, 16))
				prog_set_props(prog, k,
					       (struct call_props){ rng_below(&rng, 2), rng_below(&rng, 3),
								    rng_below(&rng, 3) });

		SCOPED(freep) char *source = c_form_of(prog, &options);
		compile(sys->arch, source, &binary);
	}
}

void c_form_upload(struct guest *guest, enum arch arch, const char *source)
{
	SCOPED(buf_free) struct buf binary = { 0 };
	const char *path = test_path("reproducer");
	struct error err = { 0 };

	compile(arch, source, &binary);
	assert_ok(file_write(path, binary.data, binary.len, 0600, &err), &err);
	guest_upload(guest, path, C_FORM_PATH);
}

/* Gives each call's error number, where every run agrees on one. */
static void run_in_executor(struct guest *guest, const struct prog *prog, int errors[WIRE_MAX_CALLS])
{
	SCOPED(buf_free) struct buf wire = { 0 };
	size_t len = prog_encode(prog, &wire);

	for (int run = 0; run < EXECUTOR_RUNS; run++) {
		const struct run_result *result =
			guest_run(guest, wire.data, len, WIRE_RUN_FRESH | WIRE_RUN_ALL_SIGNAL);
		int now[WIRE_MAX_CALLS];

		assert_int_not_equal(result->outcome, WIRE_REFUSED);
		assert_int_equal(result->worker, 0);
		for (size_t i = 0; i < WIRE_MAX_CALLS; i++)
			now[i] = NO_RESULT;
		for (size_t i = 0; i < result->ncalls; i++)
			if (result->calls[i].returned)
				now[result->calls[i].index] = result->calls[i].error;
		for (size_t i = 0; i < WIRE_MAX_CALLS; i++)
			errors[i] = !run || errors[i] == now[i] ? now[i] : NO_RESULT;
	}
}

static void run_as_c(struct guest *guest, const struct prog *prog, enum arch arch, int errors[WIRE_MAX_CALLS])
{
	struct csource_options options = { .sandbox = "namespace", .threads = true, .trace = true };
	SCOPED(freep) char *source = c_form_of(prog, &options);
	char *end;

	c_form_upload(guest, arch, source);
	for (size_t i = 0; i < WIRE_MAX_CALLS; i++)
		errors[i] = NO_RESULT;
	for (const char *line = guest_output(guest, C_FORM_PATH); (line = strstr(line, "call 0 ")); line = end) {
		unsigned long index = strtoul(line + strlen("call 0 "), &end, 10);

		assert_in_range(index, 0, prog_len(prog) - 1);
		errors[index] = (int)strtol(end, &end, 10);
	}
}

void c_form_compare(struct guest *guest, const struct prog *prog, enum arch arch, struct c_form_tally *tally)
{
	int expected[WIRE_MAX_CALLS], got[WIRE_MAX_CALLS];
	SCOPED(buf_free) struct buf report = { 0 };
	unsigned before = tally->different_calls;

	run_in_executor(guest, prog, expected);
	run_as_c(guest, prog, arch, got);
	for (size_t i = 0; i < prog_len(prog); i++) {
		bool differs = expected[i] != NO_RESULT && got[i] != expected[i];

		tally->unsteady += expected[i] == NO_RESULT;
		tally->succeeded += !expected[i] && !got[i];
		tally->different_calls += differs;
		buf_printf(&report, "%c %3d %3d  ", differs ? '!' : ' ', expected[i], got[i]);
		prog_format_call(prog, i, &report);
	}
	tally->programs++;
	tally->calls += prog_len(prog);
	if (tally->different_calls == before)
		return;
	tally->different_programs++;
	fprintf(stderr, "error numbers in the executor and as C, with -1 for none:\n%s\n", buf_str(&report));
}

void c_form_compare_generated(struct guest *guest, const struct sys *sys, uint64_t seed, unsigned count,
			      struct c_form_tally *tally)
{
	const struct executor_info *info = guest_start_executor(guest, NULL);
	SCOPED(freep) bool *enabled = xcalloc(sys->ncalls, sizeof(*enabled));
	struct rng rng = { seed };

	for (size_t i = 0; i < sys->ncalls; i++) {
		enabled[i] = true;
		for (size_t k = 0; k < info->ndisabled_calls; k++)
			enabled[i] &= sys->calls[i].number != info->disabled_calls[k];
	}
	sys_restrict(sys, enabled);

	SCOPED(call_table_freep) struct call_table *table = table_for(sys, enabled);

	for (unsigned i = 0; i < count; i++) {
		SCOPED(prog_freep) struct prog *prog = prog_generate(table, &rng, GENERATED_CALLS);

		c_form_compare(guest, prog, sys->arch, tally);
	}
	print_message("%s: %u programs with %u calls; %u calls succeeded in both, %u were unsteady, and %u in %u "
		      "programs differed\n",
		      arch_names[sys->arch], tally->programs, tally->calls, tally->succeeded, tally->unsteady,
		      tally->different_calls, tally->different_programs);
}
