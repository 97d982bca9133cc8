/* Text that was written for other descriptions. */
#include "executor/wire.h"
#include "tests/prog/fixture.h"

static struct prog *repair(const struct sys *sys, const char *text, struct prog_repairs *repairs, struct error *err)
{
	return prog_parse_repairing(sys, text, strlen(text), repairs, err);
}

/* "key=count ..." in the order of the enum. */
static void assert_counts(const struct prog_repairs *repairs, const char *expected, const char *text)
{
	SCOPED(buf_free) struct buf got = { 0 };

	for (enum prog_repair kind = 0; kind < PROG_REPAIRS; kind++)
		if (repairs->counts[kind])
			buf_printf(&got, "%s%s=%u", got.len ? " " : "", prog_repair_kinds[kind].key,
				   (unsigned)repairs->counts[kind]);
	if (strcmp(buf_str(&got), expected) != 0)
		test_fail("%.200s: expected \"%s\", got \"%s\"", text, expected, buf_str(&got));
}

static void misfits_are_mended_and_counted(void **state)
{
	static const struct {
		const char *text, *result, *counts;
	} rows[] = {
		{ "# only a note", "", "" },
		{ "r0 = dup(1)\nclose(r0) (async)", "r0 = dup(0x1)\nclose(r0) (async)\n", "" },
		{ "r0 = gone(1)\nclose(r0)", "close(0xffffffffffffffff)\n", "unknown_call=1 unknown_variable=1" },
		{ "close$old(3)", "close(0x3)\n", "renamed_call=1" },
		{ "test$old(1, 2, 3, 0, 0xffffffffffffffff)", "test$numbers(0x1, 0x2, 0x3, 0x0, 0xffffffffffffffff)\n",
		  "renamed_call=1" },
		{ "socket$inet6(10, 1)\nnothing()", "nothing()\n", "unknown_call=1" },
		{ "executing program 3:\nclose(1, 2, {\nnothing()", "nothing()\n", "unreadable_line=2" },
		{ "close(1, {2, ')'}, [3])\nnothing(1)", "close(0x1)\nnothing()\n", "extra_argument=3" },
		{ "pipe(&AUTO={1, 2, 3})", "pipe(&(0x7f0000000000)={0x1, 0x2})\n", "extra_argument=1" },
		{ "write(1, &AUTO='abc')", "write(0x1, &(0x7f0000000000)='abc', 0x3)\n", "missing_argument=1" },
		{ "slow(&AUTO='x')\nclose(1 2)", "slow(0x0)\nclose(0xffffffffffffffff)\n", "wrong_type=2" },
		{ "test$unions(&AUTO=7, 0, 0)", "test$unions(&(0x7f0000000000)=@small=0x7, 0x0, 0x0)\n",
		  "wrong_type=1" },
		{ "slow(@was_a_union=7)", "slow(0x7)\n", "wrong_type=1" },
		{ "test$unions(&AUTO=@gone={1}, 0, 0)", "test$unions(&(0x7f0000000000), 0x0, 0x0)\n",
		  "unknown_option=1" },
		{ "read(1, &AUTO='abc', 3)", "read(0x1, &(0x7f0000000000)=\"\"/3, 0x3)\n", "wrong_value=1" },
		{ "test$strings(&AUTO={0, 0, 'much too long', 0, 0})",
		  "test$strings(&(0x7f0000000000)={0x0, 0x0, 'much too', 0x0, 0x0})\n", "wrong_value=1" },
		{ "unlink(&(0x20000000)='a')", "unlink(&(0x7f0000000000)='a')\n", "wrong_value=1" },
		{ "r0 = close(1)\nclose(r0)", "close(0x1)\nclose(0xffffffffffffffff)\n", "unknown_variable=2" },
		{ "nothing() (twice: 2, async)", "nothing() (async)\n", "unknown_property=1" },
		{ "nothing()\nwrite(1, &AUTO=\"\"/300000, 3)", "nothing()\n", "over_limit=1" },
		{ "open(&AUTO='/dev/console', 2)", "open(0x0, 0x2)\n", "harmful_call=1" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct prog_repairs repairs = { 0 };
		struct error err = { 0 };
		SCOPED(prog_freep) struct prog *prog = repair(*state, rows[i].text, &repairs, &err);

		assert_ok(prog, &err);
		assert_text(prog, rows[i].result);
		assert_counts(&repairs, rows[i].counts, rows[i].text);
		assert_sound(*state, prog);
	}
}

static void a_long_program_keeps_its_start(void **state)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct prog_repairs repairs = { 0 };
	struct error err = { 0 };

	for (int i = 0; i < WIRE_MAX_CALLS + 3; i++)
		buf_puts(&text, "nothing()\n");

	SCOPED(prog_freep) struct prog *prog = repair(*state, buf_str(&text), &repairs, &err);

	assert_int_equal(prog_len(prog), WIRE_MAX_CALLS);
	assert_counts(&repairs, "over_limit=3", text.data);
}

static void a_program_with_nothing_left_names_the_first_cause(void **state)
{
	struct prog_repairs repairs = { 0 };
	struct error err = { 0 };

	assert_null(repair(*state, "\ngone(1)\n(", &repairs, &err));
	assert_contains(err.text, "2:1: x86_64 has no call named gone");
	assert_counts(&repairs, "unknown_call=1 unreadable_line=1", "");
}

static void check_damaged_text(const struct sys *sys)
{
	static const char alphabet[] = "(){}[]<>=&@,/+'\"\\#\n r01fx$";
	SCOPED(call_table_freep) struct call_table *table = table_of(sys, NULL);
	struct rng rng = { test_seed() };
	size_t repaired = 0;

	for (int i = 0; i < 2000; i++) {
		SCOPED(prog_freep) struct prog *prog = prog_generate(table, &rng, 3);
		SCOPED(freep) char *text = text_of(prog);
		size_t len = strlen(text) - rng_below(&rng, 4);
		/* An exact copy, so that the sanitizer sees a read past the end. */
		SCOPED(freep) char *damaged = xmemdup(text, len);
		struct prog_repairs repairs = { 0 }, none = { 0 };
		struct error err = { 0 };

		for (uint64_t n = rng_below(&rng, 4); n; n--)
			damaged[rng_below(&rng, len)] = alphabet[rng_below(&rng, sizeof(alphabet))];

		SCOPED(prog_freep) struct prog *strict = prog_parse(sys, damaged, len, &err);
		SCOPED(prog_freep) struct prog *mended = prog_parse_repairing(sys, damaged, len, &repairs, &err);
		bool counted = memcmp(&repairs, &none, sizeof(none)) != 0;

		if (mended)
			assert_sound(sys, mended);
		if (strict ? !mended || counted : !counted && !strstr(err.text, "returns no resource"))
			test_fail("the two parsers disagree on:\n%.*s", (int)len, damaged);
		repaired += mended && counted;
	}
	assert_in_range(repaired, 500, 2000);
}

static void damaged_text_becomes_sound_and_sound_text_is_left_alone(void **state)
{
	SCOPED(sys_freep) struct sys *language = load_descriptions(LANGUAGE_DIR, ARCH_X86_64);

	check_damaged_text(*state);
	check_damaged_text(language);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(misfits_are_mended_and_counted),
		cmocka_unit_test(a_long_program_keeps_its_start),
		cmocka_unit_test(a_program_with_nothing_left_names_the_first_cause),
		cmocka_unit_test(damaged_text_becomes_sound_and_sound_text_is_left_alone),
	};

	return cmocka_run_group_tests(tests, load_features, free_features);
}
