/* Which mutants a comparison gives. */
#include "prog/hints.h"
#include "tests/prog/fixture.h"

#define WRITE(bytes, len) "write(0x1, &(0x7f0000000000)=\"" bytes "\", " #len ")\n"

static void assert_mutants(const struct sys *sys, const char *text, const struct hint_comparison *comparisons,
			   size_t count, size_t most, struct map *tried, const char *expected)
{
	SCOPED(prog_freep) struct prog *prog = parse_text(sys, text);
	SCOPED(hints_freep) struct hints *hints = hints_new(prog, 0, comparisons, count, most, tried);
	SCOPED(buf_free) struct buf got = { 0 };

	for (struct prog *mutant; (mutant = hints_next(hints)); prog_free(mutant)) {
		assert_sound(sys, mutant);
		prog_format(mutant, &got);
	}
	assert_null(hints_next(hints));
	if (strcmp(buf_str(&got), expected) != 0)
		test_fail("%s: expected:\n%sgot:\n%s", text, expected, got.data);
}

static void operands_are_found_in_every_form(void **state)
{
	static const struct {
		const char *text;
		struct hint_comparison comparison;
		const char *mutants;
	} rows[] = {
		{ "slow(0x1234)", { 0xdeadbeefcafe, 0x1234, 8, true, 0 }, "slow(0xdeadbeefcafe)\n" },
		{ "slow(0x1234)", { 0x1234, 0x99, 8, false, 0 }, "slow(0x99)\n" },
		/* A constant of the kernel's did not come from the program. */
		{ "slow(0x1234)", { 0x1234, 0x99, 8, true, 0 }, "" },
		{ "slow(0x1234)", { 0x1234, 0x1234, 8, false, 0 }, "" },
		{ "slow(0x1234)", { 0x99, 0x1234, 3, true, 0 }, "" },
		/* Narrowed by the kernel. */
		{ "slow(0xaabb1234)", { 0x5678, 0x1234, 2, true, 0 }, "slow(0xaabb5678)\n" },
		{ "slow(0xaabb12)", { 0x56, 0x12, 4, true, 0 }, "slow(0xaabb56)\n" },
		/* Widened with its sign; a byte cannot become 0x1234. */
		{ "test$padding(&AUTO={0xf0})",
		  { 0xfffffffe, 0xfffffff0, 4, true, 0 },
		  "test$padding(&(0x7f0000000000)={0xfe})\n" },
		{ "test$padding(&AUTO={0xf0})", { 0x1234, 0xf0, 4, true, 0 }, "" },
		/* Compared as it lies in memory, or after swapping. */
		{ "test$padding(&AUTO={1, 0x11223344})",
		  { 0xaabbccdd, 0x44332211, 4, true, 0 },
		  "test$padding(&(0x7f0000000000)={0x1, 0xddccbbaa})\n" },
		{ "test$padding(&AUTO={1, 0x11223344})",
		  { 0xaabbccdd, 0x11223344, 4, true, 0 },
		  "test$padding(&(0x7f0000000000)={0x1, 0xaabbccdd})\n" },
		{ "test$bitfields(&AUTO={5}, 0)", { 9, 5, 1, true, 0 }, "" },
		{ WRITE("ff11223344ff", 6), { 0xaabbccdd, 0x44332211, 4, true, 0 }, WRITE("ffddccbbaaff", 0x6) },
		{ WRITE("ff11223344ff", 6), { 0xaabb, 0x2233, 8, true, 0 }, WRITE("ff11aabb44ff", 0x6) },
		{ WRITE("ff11223344ff", 6), { 24, 6, 8, true, 0 }, WRITE("ff11223344ff", 0x18) },
		{ WRITE("80ff80", 3), { 0x81, 0x80, 1, true, 0 }, WRITE("81ff80", 0x3) WRITE("80ff81", 0x3) },
		{ "unlink(&AUTO='./a')", { '/', '.', 1, true, 0 }, "" },
		{ "test$outputs(&AUTO={0x1234})", { 1, 0x1234, 4, true, 0 }, "" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		assert_mutants(*state, rows[i].text, &rows[i].comparison, 1, 100, NULL, rows[i].mutants);
}

static void mutants_are_distinct_and_the_likeliest_are_kept(void **state)
{
	static const struct hint_comparison comparisons[] = {
		{ 0x77, 0x34, 1, false, 0 },	{ 0x4321, 0x1234, 4, true, 0 },	 { 0x4321, 0x1234, 4, true, 0 },
		{ 0x4321, 0x1234, 8, true, 0 }, { 0x9999, 0x1234, 4, false, 0 },
	};
	struct map tried = { 0 };

	assert_mutants(*state, "slow(0x1234)", comparisons, ARRAY_LEN(comparisons), 100, NULL,
		       "slow(0x4321)\nslow(0x9999)\nslow(0x1277)\n");

	SCOPED(prog_freep) struct prog *prog = parse_text(*state, "slow(0x1234)");

	/* Hints that are dropped before their turn have not been tried. */
	hints_free(hints_new(prog, 0, comparisons, ARRAY_LEN(comparisons), 100, &tried));
	assert_mutants(*state, "slow(0x1234)", comparisons, ARRAY_LEN(comparisons), 1, &tried, "slow(0x4321)\n");
	assert_mutants(*state, "slow(0x1234)\nnothing()", comparisons, ARRAY_LEN(comparisons), 1, &tried,
		       "slow(0x9999)\nnothing()\n");
	/* Another branch of the call may want the same value. */
	assert_mutants(*state, "slow(0x1234)", &comparisons[1], 1, 1, &tried, "");
	assert_mutants(*state, "slow(0x1234)", &(struct hint_comparison){ 0x4321, 0x1234, 4, true, .site = 7 }, 1, 1,
		       &tried, "slow(0x4321)\n");
	map_free(&tried);
}

static void a_common_value_gives_few_mutants(void **state)
{
	SCOPED(prog_freep) struct prog *prog = parse_text(*state, "write(1, &AUTO=\"\"/100000, AUTO)");
	SCOPED(hints_freep)
	struct hints *hints = hints_new(prog, 0, &(struct hint_comparison){ 0xfeed, 0, 4, true, 0 }, 1, SIZE_MAX, NULL);
	size_t count = 0;

	for (struct prog *mutant; (mutant = hints_next(hints)); prog_free(mutant))
		count++;
	assert_in_range(count, 1, 16);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operands_are_found_in_every_form),
		cmocka_unit_test(mutants_are_distinct_and_the_likeliest_are_kept),
		cmocka_unit_test(a_common_value_gives_few_mutants),
	};

	return cmocka_run_group_tests(tests, load_features, free_features);
}
