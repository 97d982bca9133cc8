/* What minimization leaves, and how many questions it takes. */
#include "prog/minimize.h"
#include "tests/prog/fixture.h"

struct row {
	const char *text;
	size_t keep;
	enum minimize_depth depth;
	const char *needs[4]; /* a candidate works if its text has all of these */
	const char *result;
	size_t kept_at;
	size_t most_questions;
};

static bool works(const struct row *row, const struct prog *candidate)
{
	SCOPED(freep) char *text = text_of(candidate);

	for (size_t i = 0; i < ARRAY_LEN(row->needs) && row->needs[i]; i++)
		if (!strstr(text, row->needs[i]))
			return false;
	return true;
}

static void check_rows(const struct sys *sys, const struct row *rows, size_t count)
{
	for (const struct row *row = rows; row < rows + count; row++) {
		SCOPED(prog_freep) struct prog *prog = parse_text(sys, row->text);
		SCOPED(minimizer_freep) struct minimizer *minimizer = minimizer_new(prog, row->keep, row->depth);
		unsigned questions = 0;
		size_t keep;

		for (const struct prog *candidate; (candidate = minimizer_candidate(minimizer, &keep)); questions++) {
			assert_ptr_equal(minimizer_candidate(minimizer, &keep), candidate);
			minimizer_answer(minimizer, works(row, candidate));
		}
		assert_text(minimizer_best(minimizer, &keep), row->result);
		assert_int_equal(keep, row->kept_at);
		if (questions > row->most_questions)
			test_fail("%u questions, not %zu, to reach:\n%s", questions, row->most_questions, row->result);
	}
}

#define NOISE "nothing()\nnothing()\nnothing()\nnothing()\nnothing()\nnothing()\nnothing()\n"

static void calls_go_in_few_questions(void **state)
{
	static const struct row rows[] = {
		{ "nothing()", 0, MINIMIZE_CALLS, { NULL }, "nothing()\n", 0, 0 },
		/* All that is unrelated goes at once. */
		{ NOISE "r0 = socket(2, 1)\n" NOISE "close(r0)\n" NOISE,
		  15,
		  MINIMIZE_CALLS,
		  { "close(r0)" },
		  "r0 = socket(0x2, 0x1)\nclose(r0)\n",
		  1,
		  1 },
		/* A call on the same resource, file or pages survives that question, and costs one more. */
		{ "r0 = socket(2, 1)\nlisten(r0, 1)\n" NOISE "close(r0)",
		  9,
		  MINIMIZE_CALLS,
		  { "listen" },
		  "r0 = socket(0x2, 0x1)\nlisten(r0, 0x1)\nclose(r0)\n",
		  2,
		  2 },
		{ "open(&AUTO='./file0', 1)\nopen(&AUTO='./file1', 2)\nunlink(&AUTO='./file0/file1')",
		  2,
		  MINIMIZE_CALLS,
		  { "'./file0'" },
		  "open(&(0x7f0000000000)='./file0', 0x1)\nunlink(&(0x7f0000000010)='./file0/file1')\n",
		  1,
		  2 },
		{ "mmap(&(0x7f0000001000/0x2000), 0, 1)\n" NOISE "munmap(&(0x7f0000002000/0x2000), 0)",
		  8,
		  MINIMIZE_CALLS,
		  { "mmap" },
		  "mmap(&(0x7f0000001000/0x2000)=nil, 0x0, 0x1)\nmunmap(&(0x7f0000002000/0x2000)=nil, 0x0)\n",
		  1,
		  2 },
		/* A hidden dependency is found by halving, before or after the kept call. */
		{ NOISE "slow(1)\n" NOISE "close(1)\n" NOISE,
		  15,
		  MINIMIZE_CALLS,
		  { "slow" },
		  "slow(0x1)\nclose(0x1)\n",
		  1,
		  10 },
		{ NOISE "close(1)\n" NOISE "slow(1)", 7, MINIMIZE_CALLS, { "slow" }, "close(0x1)\nslow(0x1)\n", 0, 10 },
		{ NOISE NOISE "slow(1)\n" NOISE NOISE "close(1)\n",
		  MINIMIZE_ANY_CALL,
		  MINIMIZE_CALLS,
		  { "slow", "close" },
		  "slow(0x1)\nclose(0x1)\n",
		  MINIMIZE_ANY_CALL,
		  18 },
		{ NOISE, MINIMIZE_ANY_CALL, MINIMIZE_CALLS, { NULL }, "nothing()\n", MINIMIZE_ANY_CALL, 4 },
	};

	check_rows(*state, rows, ARRAY_LEN(rows));
}

static void arguments_shrink_only_in_the_deep_search(void **state)
{
	static const struct row rows[] = {
		{ "r0 = dup(1)\nlisten(r0, 5) (async)",
		  1,
		  MINIMIZE_CALLS,
		  { NULL },
		  "r0 = dup(0x1)\nlisten(r0, 0x5) (async)\n",
		  1,
		  0 },
		{ "r0 = dup(1)\nlisten(r0, 5) (async)",
		  1,
		  MINIMIZE_ARGUMENTS,
		  { NULL },
		  "listen(0xffffffffffffffff, 0x1)\n",
		  0,
		  3 },
		{ "open(&AUTO='./file0', 0x10a)",
		  0,
		  MINIMIZE_ARGUMENTS,
		  { "0x10" },
		  "open(&(0x7f0000000000)='./file0', 0x100)\n",
		  0,
		  3 },
		{ "test$padding(&AUTO={1, 2, 3, 4})",
		  0,
		  MINIMIZE_ARGUMENTS,
		  { NULL },
		  "test$padding(&(0x7f0000000000))\n",
		  0,
		  1 },
		{ "write(1, &AUTO='abcdefghijklmnopqrstuvwxyz012345', 99)",
		  0,
		  MINIMIZE_ARGUMENTS,
		  { "abcd" },
		  "write(0x1, &(0x7f0000000000)='abcd', 0x4)\n",
		  0,
		  8 },
		{ "writev(1, &AUTO=[{0, 0}, {0, 7}, {0, 0}], AUTO)",
		  0,
		  MINIMIZE_ARGUMENTS,
		  { "0x7}" },
		  "writev(0x1, &(0x7f0000000000)=[{0x0, 0x7}], 0x1)\n",
		  0,
		  5 },
		{ "test$tree(&AUTO={1, &AUTO={2}})",
		  0,
		  MINIMIZE_ARGUMENTS,
		  { "{0x1" },
		  "test$tree(&(0x7f0000000000)={0x1})\n",
		  0,
		  3 },
		{ "frozen(5, &AUTO='abc')",
		  0,
		  MINIMIZE_ARGUMENTS,
		  { NULL },
		  "frozen(0x5, &(0x7f0000000000)='abc')\n",
		  0,
		  0 },
	};

	check_rows(*state, rows, ARRAY_LEN(rows));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_go_in_few_questions),
		cmocka_unit_test(arguments_shrink_only_in_the_deep_search),
	};

	return cmocka_run_group_tests(tests, load_features, free_features);
}
