/* labfuzz prog gen, mutate and fmt. */
#include "tests/prog/fixture.h"

#include <jansson.h>

#define FEATURES "--descriptions", FEATURES_DIR
#define CLEAN "r0 = dup(0x1)\nclose(r0)\n\nnothing()\n"

static const char *output_of(struct outcome outcome)
{
	if (outcome.status)
		test_fail("exit status %d: %s", outcome.status, outcome.err);
	return outcome.out;
}

static size_t count_programs(const char *text)
{
	size_t count = *text != 0;

	for (; (text = strstr(text, "\n\n")); text += 2)
		count++;
	return count;
}

static void a_seed_fixes_the_output(void **state)
{
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		const char *name = arch_names[arch];
		const char *made =
			output_of(run_labfuzz(NULL, "prog", "gen", "--seed", "7", "--count", "20", "--arch", name));
		const char *mutated =
			output_of(run_labfuzz(made, "prog", "mutate", "--seed", "7", "--arch", name, "-"));

		assert_int_equal(count_programs(made), 20);
		assert_int_equal(count_programs(mutated), 20);
		assert_string_not_equal(made, mutated);
		assert_string_equal(
			made, output_of(run_labfuzz(NULL, "prog", "gen", "--seed=7", "--count=20", "--arch", name)));
		assert_string_not_equal(
			made, output_of(run_labfuzz(NULL, "prog", "gen", "--seed=8", "--count=20", "--arch", name)));
		assert_string_equal(mutated,
				    output_of(run_labfuzz(made, "prog", "mutate", "--seed=7", "--arch", name, "-")));
		assert_string_equal(mutated, output_of(run_labfuzz(mutated, "prog", "fmt", "--arch", name, "-")));
	}
}

static void a_new_seed_is_shown(void **state)
{
	struct outcome first = run_labfuzz(CLEAN, "prog", "mutate", FEATURES, "--count", "5", "-");
	const char *shown = strstr(first.err, "seed ");

	if (!shown)
		test_fail("no seed in: %s", first.err);

	SCOPED(freep) char *seed = xstrndup(shown + 5, strspn(shown + 5, "0123456789"));

	assert_int_equal(count_programs(output_of(first)), 5);
	assert_string_equal(first.out, output_of(run_labfuzz(CLEAN, "prog", "mutate", FEATURES, "--count", "5",
							     "--seed", seed, "-")));
}

static void files_read_the_same_however_they_were_saved(void **state)
{
	static const char *const texts[] = {
		"\xef\xbb\xbfr0 = dup(0x1)\r\nclose(r0)\r\n\r\nnothing()\r\n",
		"r0 = dup(0x1)\n\n# goes on\n\nclose(r0)\n\nnothing()\n",
		"r0 = dup(0x1)\rclose(r0)\r\rnothing()",
		"\n\n  r0 = dup(0x1)  \n\tclose(r0)\t\n \t\n\n\nnothing()\n\n\n",
		"# title\n\nr0 = dup(0x1) # why\n# between\nclose(r0)\n\n# alone\n\nnothing()\n\n# end",
	};

	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		assert_string_equal(
			output_of(run_labfuzz(NULL, "prog", "fmt", FEATURES, test_write("saved", texts[i]))), CLEAN);
	assert_string_equal(output_of(run_labfuzz("# nothing here\n", "prog", "fmt", FEATURES, "-")), "");
}

static void assert_usage_error(struct outcome outcome, const char *error)
{
	assert_int_equal(outcome.status, 2);
	assert_string_equal(outcome.out, "");
	assert_contains(outcome.err, error);
}

static void bad_input_exits_2_and_prints_no_program(void **state)
{
	const char *path = test_write("bad.prog", CLEAN "\n# third\n  close(r0)\n");

	assert_usage_error(run_labfuzz(NULL, "prog", "fmt", FEATURES, path),
			   "bad.prog:7:9: close: no earlier call defines r0 (a blank line starts a new program)");
	assert_usage_error(run_labfuzz("close(", "prog", "mutate", FEATURES, "-"), "<stdin>:1:7: close: ");
	assert_usage_error(run_labfuzz("\n", "prog", "mutate", FEATURES, "-"), "holds no program");
	assert_usage_error(run_labfuzz(NULL, "prog", "fmt", test_path("absent")), "absent");
	assert_usage_error(run_labfuzz(NULL, "prog", "gen", "--count", "many"), "--count");
	assert_usage_error(run_labfuzz(NULL, "prog", "gen", "--see", "1"), "--see; the nearest is --seed");
	assert_usage_error(run_labfuzz(NULL, "prog", "gen", "--desc=x"), "--desc; the nearest is --descriptions");
	assert_usage_error(run_labfuzz(NULL, "prog", "gen", "--arch", "mips"), "--arch");
	assert_usage_error(run_labfuzz(NULL, "prog", "gen", "--descriptions", test_path("absent")), "absent");
}

static void json_holds_each_program_and_its_calls(void **state)
{
	json_t *got = json_loads(output_of(run_labfuzz(CLEAN, "prog", "fmt", FEATURES, "--json", "-")), 0, NULL);
	json_t *expected = json_pack("{s:s, s:[{s:s, s:[s, s]}, {s:s, s:[s]}]}", "arch", "x86_64", "programs", "text",
				     "r0 = dup(0x1)\nclose(r0)\n", "calls", "dup", "close", "text", "nothing()\n",
				     "calls", "nothing");

	assert_true(json_equal(got, expected));
	json_decref(got);
	json_decref(expected);
}

static void the_manual_s_example_is_read(void **state)
{
	const char *start = strstr(test_read("docs/programs.md"), "```text\n");
	const char *end = start ? strstr(start + 1, "```") : NULL;

	if (!end)
		test_fail("docs/programs.md has no example");
	start += strlen("```text\n");

	SCOPED(freep) char *example = xstrndup(start, end - start);

	assert_int_equal(count_programs(output_of(run_labfuzz(example, "prog", "fmt", "-"))), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_seed_fixes_the_output),
		cmocka_unit_test(a_new_seed_is_shown),
		cmocka_unit_test(files_read_the_same_however_they_were_saved),
		cmocka_unit_test(bad_input_exits_2_and_prints_no_program),
		cmocka_unit_test(json_holds_each_program_and_its_calls),
		cmocka_unit_test(the_manual_s_example_is_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
