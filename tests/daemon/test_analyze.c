/* The analysis of one input. This file's probe stands in for a board, which crashes on inputs that end in MAGIC. */
#include "daemon/inspect/subject.h"
#include "prog/input.h"
#include "tests/support/background.h"

#define PADDING "12345678"
#define MAGIC "crashing"

struct probe {
	size_t runs, allowed;
};

void observation_free(struct observation *observation)
{
	crash_free(observation->crash);
	*observation = (struct observation){ 0 };
}

bool probe_run(struct probe *probe, const struct recipe *recipe, bool fresh, struct observation *observation,
	       struct error *err)
{
	struct bytes input = input_bytes(recipe->steps[0].prog);

	if (probe->runs == probe->allowed)
		return error_set(err, ERROR_LAB, "it was cut short");
	probe->runs++;
	observation_free(observation);
	if (memmem(input.data, input.len, MAGIC, strlen(MAGIC)))
		observation->crash =
			xmemdup(&(struct crash){ .title = xstrdup("WARNING in parse") }, sizeof(struct crash));
	return true;
}

size_t probe_count_runs(const struct probe *probe)
{
	return probe->runs;
}

static json_t *analyze(size_t allowed_runs)
{
	struct probe probe = { .allowed = allowed_runs };
	SCOPED(subject_free) struct subject subject = { .probe = &probe };
	const struct prog *prog =
		pool_add(&subject.pool, input_prog(ARCH_X86_64, PADDING MAGIC, strlen(PADDING MAGIC)));
	struct error err;

	PUSH(subject.recipe.steps, subject.recipe.nsteps, (struct step){ .prog = prog });

	json_t *result = subject_analyze(&subject, &err);

	assert_ok(result, &err);
	return result;
}

static void work_that_is_cut_short_gives_what_it_has(void **state)
{
	json_auto_t *whole = analyze(SIZE_MAX);
	json_auto_t *part = analyze((size_t)number_at(whole, "runs") - 1);

	assert_true(json_is_null(json_at(whole, "unfinished")));
	assert_int_equal(number_at(whole, "calls.0.arguments.0.bytes.0.length"), strlen(PADDING));
	assert_int_equal(number_at(whole, "calls.0.arguments.0.bytes.1.length"), strlen(MAGIC));

	assert_string_equal(text_at(part, "unfinished"), "it was cut short");
	assert_string_equal(text_at(part, "calls.0.arguments.0.effect"), "crash");
	assert_true(json_equal(json_at(part, "calls.0.arguments.0.bytes.0"),
			       json_at(whole, "calls.0.arguments.0.bytes.0")));
	assert_int_equal(number_at(part, "calls.0.arguments.0.bytes.1.length"), strlen(MAGIC) - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(work_that_is_cut_short_gives_what_it_has) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
