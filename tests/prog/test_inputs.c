/* A harness's inputs: dictionaries, mutations, and their way through the minimizer. */
#include "base/text.h"
#include "prog/havoc.h"
#include "prog/input.h"
#include "prog/minimize.h"
#include "tests/support/test.h"

static void a_dictionary_reads_as_afl_writes_it(void **state)
{
	static const char text[] = "# comment\n\n  \"plain\"\nname@2=\"a\\x00\\\\\\\"\"  \nempty=\"\"";
	SCOPED(dictionary_free) struct dictionary dictionary = { 0 };
	struct error err;

	assert_ok(dictionary_parse(&dictionary, text, strlen(text), &err), &err);
	assert_int_equal(dictionary.count, 2);
	assert_int_equal(dictionary.words[1].len, 4);
	assert_memory_equal(dictionary.words[1].data, "a\0\\\"", 4);
	for (const char *const *bad = (const char *const[]){ "\nword", "\n\"open", "\n\"\\x1\"", "\n\"\\n\"", NULL };
	     *bad; bad++) {
		assert_false(dictionary_parse(&dictionary, *bad, strlen(*bad), &err));
		assert_true(text_starts_with(err.text, "2"));
	}
}

static void mutations_keep_the_limit_and_use_the_words(void **state)
{
	struct havoc havoc = { .max_len = 40 };
	struct rng rng = { test_seed() };
	SCOPED(buf_free) struct buf input = { 0 };
	unsigned with_word = 0, with_donor = 0;
	struct error err;

	assert_ok(dictionary_add(&havoc.dictionary, "keyword", 7, &err), &err);
	for (unsigned i = 0; i < 20000; i++) {
		if (i % 16 == 0)
			input.len = 0;
		if (i % 32 == 0)
			havoc_generate(&havoc, &rng, &input);
		(i % 3 ? havoc_change : havoc_stack)(&havoc, &rng, &input);
		if (i % 5 == 0)
			havoc_splice(&havoc, &rng, &input, (struct bytes){ (const uint8_t *)"donordonordonor", 15 });
		assert_true(input.len <= havoc.max_len);
		with_word += memmem(buf_str(&input), input.len, "keyword", 7) != NULL;
		with_donor += memmem(buf_str(&input), input.len, "donor", 5) != NULL;
	}
	assert_true(with_word && with_donor);
	dictionary_free(&havoc.dictionary);
}

static void every_byte_survives_the_text_form(void **state)
{
	uint8_t bytes[600] = { 0 };
	struct error err;

	for (size_t i = 0; i < 256; i++)
		bytes[i + 1] = i;
	for (const size_t *len = (const size_t[]){ 0, 1, 257, sizeof(bytes), SIZE_MAX }; *len != SIZE_MAX; len++) {
		SCOPED(prog_freep) struct prog *prog = input_prog(ARCH_ARM64, bytes, *len);
		SCOPED(buf_free) struct buf text = { 0 };

		assert_ok(prog_validate(prog, &err), &err);
		prog_format(prog, &text);
		SCOPED(prog_freep) struct prog *read = prog_parse(input_sys(ARCH_X86_64), text.data, text.len, &err);

		assert_ok(read, &err);
		assert_int_equal(input_bytes(read).len, *len);
		assert_memory_equal(input_bytes(read).data, bytes, *len);
	}
}

static void the_minimizer_cuts_and_zeroes_bytes(void **state)
{
	static const char bytes[] =
		"MAGIC, then what only has to be there: X and a long tail that nothing reads at all";
	const size_t mark = strchr(bytes, 'X') - bytes;
	SCOPED(prog_freep) struct prog *prog = input_prog(ARCH_X86_64, bytes, sizeof(bytes));
	SCOPED(minimizer_freep)
	struct minimizer *minimizer = minimizer_new(prog, MINIMIZE_ANY_CALL, MINIMIZE_ARGUMENTS);
	char expected[sizeof(bytes)] = "MAGIC";
	size_t keep;

	for (const struct prog *candidate; (candidate = minimizer_candidate(minimizer, &keep));) {
		struct bytes input = input_bytes(candidate);

		minimizer_answer(minimizer,
				 input.len > mark && !memcmp(input.data, "MAGIC", 5) && input.data[mark] == 'X');
	}
	struct bytes best = input_bytes(minimizer_best(minimizer, &keep));

	expected[mark] = 'X';
	assert_int_equal(best.len, mark + 1);
	assert_memory_equal(best.data, expected, best.len);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dictionary_reads_as_afl_writes_it),
		cmocka_unit_test(mutations_keep_the_limit_and_use_the_words),
		cmocka_unit_test(every_byte_survives_the_text_form),
		cmocka_unit_test(the_minimizer_cuts_and_zeroes_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
