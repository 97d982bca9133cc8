/* The text form: what is read, how it is printed, and what is refused. */
#include "executor/wire.h"
#include "tests/prog/forms.h"

static void standard_text_is_printed_as_it_was_read(void **state)
{
	static const struct row rows[] = {
		{ "", NULL },
		{ "nothing() (async)\nnothing()\n", NULL },
		{ "nothing() (fail_nth: 5)\nnothing() (fail_nth: 1, async, rerun: 32)\n", NULL },
		{ "r0 = open(&(0x7f0000000040)='./file0\\x00', 0x102)\nclose(r0)\n", NULL },
		{ "pipe(&(0x7f0000000000)={<r0=>0xffffffffffffffff, <r1=>0xffffffffffffffff})\nclose(r1/4+3)\nclose(r0+1)\n",
		  NULL },
		{ "read(0xffffffffffffffff, &(0x7f0000000000)=\"\"/100, 0x64)\n", NULL },
		{ "write(0x3, &(0x7f0000000000)=\"00ff10\", 0x7)\n", NULL },
		{ "write(0x3, &(0x7f0000000000)='a\\n\\t\\'\\\"\\\\#', 0x7)\n", NULL },
		{ "write(0x3, &(0x7f0000000000)=\"ff00\"/64, 0x40)\n", NULL },
		{ "write(0x3, 0x0, 0x0)\nwrite(0x3, 0xffffffffffffffff, 0x5)\n", NULL },
		{ "unlink(&(0x7f0000000000)='./\\xff\\x01\\x00')\n", NULL },
		{ "mmap(&(0x7f0000ffc000/0x4000)=nil, 0x4000, 0xffffffffffffffff)\n", NULL },
		{ "test$unions(&(0x7f0000000000)=@large=[0x0, 0x5], &(0x7f0000000040)=[@none, @maybe=@void], 0x0)\n",
		  NULL },
		/* Too wide for their fields, as syzkaller writes negative numbers. */
		{ "test$padding(&(0x7f0000000000)={0xffffffffffffffff, 0x123456789})\n", NULL },
	};

	assert_printed(*state, rows, ARRAY_LEN(rows));
}

static void other_spellings_become_standard(void **state)
{
	static const struct row rows[] = {
		{ "\xef\xbb\xbf# note\r\n\r\n\t close ( 10 )  # why\r\n\xc2\xa0"
		  "close(0X1F)\nclose(010)",
		  "close(0xa)\nclose(0x1f)\nclose(0x8)\n" },
		{ "r7 = socket(AUTO, 1)\nr3 = dup(r7)\nr7 = dup(r7)\nclose(r7)",
		  "r0 = socket(0x2, 0x1)\ndup(r0)\nr1 = dup(r0)\nclose(r1)\n" },
		{ "test$padding(&AUTO={1, 0, nil, 0, 7})", "test$padding(&(0x7f0000000000)={0x1})\n" },
		{ "nothing() (rerun:2,async)\nnothing() (fail_nth: -1)", "nothing() (async, rerun: 2)\nnothing()\n" },
		{ "test$padding(&AUTO={})", "test$padding(&(0x7f0000000000))\n" },
		{ "test$strings(&AUTO={&AUTO='only\\x00', 0, 'one', 0, 0})",
		  "test$strings(&(0x7f0000000000)={&(0x7f0000000038), 0x0, 'one\\x00', 0x0, 0x0})\n" },
		{ "write(1, &AUTO=\"6869\", AUTO)\nwrite(1, &(0x7f0000000000)='0123456789', AUTO)",
		  "write(0x1, &(0x7f0000000010)='hi', 0x2)\nwrite(0x1, &(0x7f0000000000)='0123456789', 0xa)\n" },
		{ "test$ring(&AUTO=1, &AUTO={2})", "test$ring(&(0x7f0000000000)=0x1, &(0x7f0000001000)={0x2})\n" },
	};

	assert_printed(*state, rows, ARRAY_LEN(rows));
}

static void lengths_are_computed(void **state)
{
	static const struct row rows[] = {
		{ "writev(1, &AUTO=[{&AUTO='abc', AUTO}, {0, AUTO}], AUTO)",
		  "writev(0x1, &(0x7f0000000000)=[{&(0x7f0000000020)='abc', 0x3}, {0x0}], 0x2)\n" },
		{ "accept(1, &AUTO=\"\"/16, &AUTO=AUTO)",
		  "accept(0x1, &(0x7f0000000000)=\"\"/16, &(0x7f0000000010)=0x10)\n" },
		{ "munmap(&(0x7f0000001000/0x3000), AUTO)", "munmap(&(0x7f0000001000/0x3000)=nil, 0x3000)\n" },
		/* 7 bytes of header, 12 of items, 3 + 5 of inner, 3 more: 30, padded to 32. */
		{ "test$lengths(&AUTO={AUTO, AUTO, AUTO, AUTO, AUTO, AUTO, [1, 2, 3], {AUTO, AUTO, AUTO, 'hello'}, 9, AUTO},"
		  " &AUTO=[1, 2], AUTO)",
		  "test$lengths(&(0x7f0000000000)={0x20, 0x3, 0xc, 0x3, 0x60, 0x1b, [0x1, 0x2, 0x3], {0x20, 0x3, 0x2, 'hello'},"
		  " 0x9, 0x5}, &(0x7f0000000020)=[0x1, 0x2], 0x4)\n" },
		/* 0, 4 + 1 padded to 8, 4 + 6 padded to 12, and 8. */
		{ "test$unions(0, &AUTO=[@none, @byte={AUTO, AUTO, 1}, @text={AUTO, AUTO, 'hello\\x00'}, @maybe=@val=1], AUTO)",
		  "test$unions(0x0, &(0x7f0000000000)=[@none, @byte={0x8, 0x1, 0x1}, @text={0xc, 0x2, 'hello\\x00'},"
		  " @maybe=@val=0x1], 0x1c)\n" },
	};

	assert_printed(*state, rows, ARRAY_LEN(rows));
}

static void mistakes_are_located_and_named(void **state)
{
	static const struct row rows[] = {
		{ "nothing()\n  colse(1)", "2:3: x86_64 has no call named colse; the nearest is close" },
		{ "close()", "1:7: close: argument 1 of 1 (fd) is missing" },
		{ "close(1, 2)", "1:8: close: too many arguments: it takes 1" },
		{ "close(1", "1:8: close: expected ')', but the line ends" },
		{ "close(1) \033[2J", "1:10: close: expected the end of the line at: \\x1b[2J" },
		{ "close(r0)", "1:7: close: no earlier call defines r0" },
		{ "r0 = dup(r0)", "1:10: dup: no earlier call defines r0" },
		{ "r0 = close(1)", "1:1: close: it returns no resource to put in r0" },
		{ "fd = dup(1)", "1:1: a variable is r and a number" },
		{ "close(<r0=>1)", "1:7: close: this is an input" },
		{ "r0 = dup(1)\npipe(&AUTO={r0})", "2:13: pipe: this is an output" },
		{ "close(0x10000000000000000)", "does not fit in 64 bits" },
		{ "close(09)", "'09' is not a number" },
		{ "slow(AUTO)", "1:6: slow: AUTO stands only for a length or a constant" },
		{ "test$numbers(0, 0, 0, 4, AUTO)", "1:23: test$numbers: this value counts from each worker's first" },
		{ "close(1) (twice: 5)", "1:11: close: expected async, fail_nth or rerun" },
		{ "unlink(0x1000)", "1:8: unlink: a pointer without & must be 0x0" },
		{ "unlink('a')", "1:8: unlink: expected a pointer" },
		{ "unlink(&(0x20000000)='a')", "1:10: unlink: addresses run from 0x7f0000000000" },
		{ "nothing()\nunlink(&(0x7f0000ffffff)='ab')", "2:1: unlink: data runs past the end" },
		{ "unlink(&AUTO=ANY=[@ANYPTR])", "ANYUNION has no option 'ANYPTR'" },
		{ "unlink(&AUTO=\"$eJ*D\")", "1:14: unlink: \"$...\" holds base64" },
		{ "unlink(&AUTO='a)", "1:14: unlink: the string has no closing quote" },
		{ "unlink(&AUTO='\\q')", "1:15: unlink: unknown escape" },
		{ "unlink(&AUTO='\\x1')", "\\x needs two hexadecimal digits" },
		{ "unlink(&AUTO=\"file\")", "1:15: unlink: \"...\" holds pairs of hexadecimal digits" },
		{ "unlink(&AUTO='abc'/2)", "3 bytes do not fit in a buffer of 2" },
		{ "read(1, &AUTO='abc', 3)", "write \"\"/3" },
		{ "read(1, &AUTO=\"\"/0x10000000, 3)", "too large" },
		{ "write(1, &AUTO=\"\"/300000, 3)", "1:1: write: the program may take more than 256 KiB" },
		{ "test$strings(&AUTO={0, 0, 'much too long'})", "13 bytes do not fit in a buffer of 8" },
		{ "test$strings(&AUTO={0, 0, 'a'/4})", "this buffer always has 8 bytes" },
		{ "pipe(&AUTO={1, 2, 3})", "1:19: pipe: fd_pair has only 2 fields" },
		{ "test$unions(&AUTO=@large=[1, 2, 3, 4], 0, 0)", "the array has only 3 elements" },
		{ "test$unions(&AUTO=@smal, 0, 0)", "fixed_union has no option 'smal'; the nearest is small" },
		{ "munmap(&(0x7f0000000800/0x1000), 0)", "1:8: munmap: a region must be whole pages" },
		{ "munmap(&(0x7f0000fff000/0x2000), 0)", "1:8: munmap: a region must be whole pages" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		assert_refused(*state, rows[i].text, rows[i].result);
}

static void huge_programs_name_their_limit(void **state)
{
	static const struct {
		const char *head, *repeated;
		size_t times;
		const char *tail, *error;
	} rows[] = {
		{ "", "nothing()\n", WIRE_MAX_CALLS + 1, "", "65:1: a program has at most 64 calls" },
		{ "test$tree(", "&AUTO={0, ", 100000, "", "nested more than 64 deep" },
		{ "test$unions(0, &AUTO=[", "@none, ", 40000, "@none], 0)", "more than 65536 arguments" },
		{ "test$unions(0, &AUTO=[", "@none, ", 400000, "@none], 0)", "too large" },
		{ "test$handle(0, &AUTO=[", "<r0=>0, ", 2000, "0])", "defines more than 1024 variables" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		SCOPED(buf_free) struct buf text = { 0 };

		buf_puts(&text, rows[i].head);
		for (size_t n = 0; n < rows[i].times; n++)
			buf_puts(&text, rows[i].repeated);
		buf_puts(&text, rows[i].tail);
		assert_refused(*state, buf_str(&text), rows[i].error);
	}
}

static void slots_are_limited(void **state)
{
	for (unsigned nvars = WIRE_MAX_SLOTS; nvars <= WIRE_MAX_SLOTS + 1; nvars++) {
		SCOPED(buf_free) struct buf text = { 0 };

		buf_puts(&text, "test$handle(0, &AUTO=[0");
		for (unsigned i = 0; i < nvars; i++)
			buf_printf(&text, ", <r%u=>0", i);
		buf_puts(&text, "])\ntest$unions(0, &AUTO=[@none");
		for (unsigned i = 0; i < nvars; i++)
			buf_printf(&text, ", @file={0, 0, r%u}", i);
		buf_puts(&text, "], 0)");
		if (nvars > WIRE_MAX_SLOTS) {
			assert_refused(*state, buf_str(&text), "uses more than 256 variables");
			continue;
		}
		SCOPED(prog_freep) struct prog *prog = parse_text(*state, buf_str(&text));

		assert_sound(*state, prog);
		assert_false(prog_append(prog, prog));
		assert_sound(*state, prog);
	}
}

static void damaged_text_is_refused_or_sound(void **state)
{
	static const char alphabet[] = "(){}[]<>=&@,/+'\"\\#\n r01fx";
	SCOPED(call_table_freep) struct call_table *table = table_of(*state, NULL);
	struct rng rng = { test_seed() };
	size_t accepted = 0, refused = 0;

	for (int i = 0; i < 4000; i++) {
		SCOPED(prog_freep) struct prog *prog = prog_generate(table, &rng, 3);
		SCOPED(freep) char *text = text_of(prog);
		size_t len = rng_one_in(&rng, 4) ? 1 + rng_below(&rng, strlen(text)) : strlen(text);
		/* An exact copy, so that the sanitizer sees a read past the end. */
		SCOPED(freep) char *damaged = xmemdup(text, len);
		struct error err = { 0 };

		damaged[rng_below(&rng, len)] =
			rng_one_in(&rng, 8) ? (char)rng_next(&rng) : alphabet[rng_below(&rng, sizeof(alphabet))];

		SCOPED(prog_freep) struct prog *parsed = prog_parse(*state, damaged, len, &err);

		if (parsed)
			assert_sound(*state, parsed);
		else
			assert_in_range(err.text[0], '1', '9');
		*(parsed ? &accepted : &refused) += 1;
	}
	assert_true(accepted && refused);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(standard_text_is_printed_as_it_was_read),
		cmocka_unit_test(other_spellings_become_standard),
		cmocka_unit_test(lengths_are_computed),
		cmocka_unit_test(mistakes_are_located_and_named),
		cmocka_unit_test(huge_programs_name_their_limit),
		cmocka_unit_test(slots_are_limited),
		cmocka_unit_test(damaged_text_is_refused_or_sound),
	};

	return cmocka_run_group_tests(tests, load_features, free_features);
}
