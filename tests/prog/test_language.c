/* Formatted numbers, checksums, code, globs, images, conditions, overlays and untyped pointees. */
#include "prog/image.h"
#include "prog/mutate.h"
#include "prog/tree.h"
#include "tests/prog/forms.h"

static void the_board_gets_these_bytes(void **state)
{
	static const struct row rows[] = {
		/* "00000000000000000255" is known; the descriptor and the worker's value are not. */
		{ "r0 = open(0)\ntest$spelled(&AUTO={0xff, r0, 1})",
		  "02 01 3d | 01 00 01 | 00 | 01 0000 | 00"
		  "| 04 00 00 | 03 00 00 14 3030303030303030303030303030303030323535"
		  "  01 14 21 0200010000  01 26 22 030902 | 01 0100 | 00" },
		/* The segment's 5 bytes at 10, with protocol 6 and both addresses; then the header's 10. */
		{ "test$packet(&AUTO={{AUTO, 0x0a000001, 0x0a000002}, {AUTO, 'abc'}})",
		  "01 00 0f | 04 00 00 | 03 00 00 0f 0000 0a000001 0a000002 0000 616263"
		  "  02 0a 0b 03 0a05 0204 0604  02 00 00 01 000a | 01 0100 | 00" },
		/* Only the input half is sent, and the descriptor is read from the struct's start. */
		{ "test$overlay(&AUTO={0x1122, <r0=>0})\nwrite(r0, 0, 0)",
		  "02 01 08 | 04 00 00 | 01 00 00 02 2211 | 01 0100 | 01 000004"
		  "| 02 00 00 | 00 | 03 0200010000 0000 0000 | 00" },
		{ "test$choice(&AUTO={1, AUTO, @value=[3, 4], @void, @other=5}, AUTO)",
		  "01 00 07 | 04 00 00 | 01 00 00 07 01 02 03000400 05 | 02 0100 000e | 00" },
		{ "r0 = open(0)\ntest$plain(&AUTO=ANY=[@ANYBLOB=\"0102\", @ANYRES16=r0, @ANYRES8], 0)",
		  "02 01 05 | 01 00 01 | 00 | 01 0000 | 00"
		  "| 04 00 00 | 02 00 00 05 01020000ff  01 02 02 0200010000 | 02 0100 0000 | 00" },
		{ "test$remote()", "01 00 00 | 04 12 64 00 | 00 | 00 | 00" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		assert_board_bytes(*state, rows[i].text, rows[i].result);
}

static void text_is_read_and_printed(void **state)
{
	static const struct row rows[] = {
		{ "test$image(&(0x7f0000000000)=\"$eJxLTEoGAAJNASc=\", 0xb)\n", NULL },
		{ "test$image(&(0x7f0000000000)=ANY=[], 0x0)\n", NULL },
		{ "test$filler(&(0x7f0000000000)={'ABAB', '\\x00', 0x1}, 0x0)\n", NULL },
		{ "test$filler(&AUTO={'ABAC', [0, 0, 0]}, &AUTO=\"\"/3)",
		  "test$filler(&(0x7f0000000000)={[0x4142, 0x4143]}, &(0x7f0000000018))\n" },
		/* An overlay is as long as its longer half. */
		{ "test$reply(&AUTO={'abcdefg', 1, 0, \"\"/2}, AUTO)\ntest$reply(&AUTO={'a', 1, 0, \"\"/2}, AUTO)",
		  "test$reply(&(0x7f0000000000)={'abcdefg', 0x1, 0x0, \"\"/2}, 0x8)\n"
		  "test$reply(&(0x7f0000000008)={'a', 0x1, 0x0, \"\"/2}, 0x6)\n" },
		{ "test$header(&AUTO=AUTO)", "test$header(&(0x7f0000000000)={0x2})\n" },
		/* Choices that are left out follow their conditions. */
		{ "test$choice(&AUTO={3}, AUTO)",
		  "test$choice(&(0x7f0000000000)={0x3, 0x0, @value, @value, @other}, 0xb)\n" },
		{ "test$choice(&AUTO, AUTO)",
		  "test$choice(&(0x7f0000000000)={0x0, 0x0, @void, @void, @other}, 0x3)\n" },
		{ "test$nest(&AUTO={AUTO, [{AUTO, [{AUTO}]}, {AUTO}]})",
		  "test$nest(&(0x7f0000000000)={0x8, [{0x4, [{0x2}]}, {0x2}]})\n" },
		/* 24 untyped bytes stand for two elements. */
		{ "test$plain(&AUTO=ANY=[@ANYRESDEC=1, @ANYRES32=0], AUTO)",
		  "test$plain(&(0x7f0000000000)=ANY=[@ANYRESDEC=0x1, @ANYRES32=0x0], 0x2)\n" },
	};

	assert_printed(*state, rows, ARRAY_LEN(rows));
	assert_refused(*state, "test$choice(&AUTO={0, 0, @value}, 0)",
		       "does not go with the values of the other fields");
	assert_refused(*state, "test$choice(&AUTO={1, 0, @void}, 0)", "@void");
	assert_refused(*state, "test$choice(&AUTO={0, 0, @void, @void, @two}, 0)", "@two of choice_body");
	assert_refused(*state, "test$plain(&AUTO=[AUTO], 0)", "1:19: test$plain: AUTO stands only for");
}

static void the_full_form_leaves_nothing_out(void **state)
{
	SCOPED(prog_freep) struct prog *prog = parse_text(*state, "test$filler(&AUTO, &AUTO)\ntest$choice(&AUTO, 3)");
	SCOPED(buf_free) struct buf text = { 0 };

	prog_format_full(prog, &text);
	assert_string_equal(buf_str(&text),
			    "test$filler(&(0x7f0000000000)={'ABAB', '\\x00', 0x0}, &(0x7f0000000018)=\"\"/3)\n"
			    "test$choice(&(0x7f0000000020)={0x0, 0x0, @void=\"\", @void=\"\", @other=0x0}, 0x3)\n");
}

static void squashing_keeps_what_the_board_gets(void **state)
{
	SCOPED(prog_freep)
	struct prog *prog = parse_text(*state, "r0 = open(0)\ntest$message(&AUTO={{AUTO, r0+1, 0x1234, 3}}, AUTO)\n"
					       "test$packet(&AUTO)");
	SCOPED(buf_free) struct buf before = { 0 }, after = { 0 };
	size_t len = prog_encode(prog, &before);

	assert_true(arg_squash(prog, prog->calls[1]->args, 0));
	assert_false(arg_squash(prog, prog->calls[2]->args, 0));
	call_update_lengths(prog->calls[1]);
	assert_int_equal(prog_encode(prog, &after), len);
	assert_memory_equal(before.data, after.data, len);
	assert_text(prog, "r0 = open(0x0)\n"
			  "test$message(&(0x7f0000000000)=ANY=[@ANYBLOB='\\t\\x00\\x00\\x00', @ANYRES32=r0+1,"
			  " @ANYBLOB=\"12340300\"], 0xc)\n"
			  "test$packet(&(0x7f0000000010))\n");
}

static const struct syscall *named(const struct sys *sys, const char *name)
{
	return sys_find_call(sys, name, strlen(name));
}

static void globs_take_the_paths_of_the_board(void **state)
{
	static const char *const paths[] = { "/sys/class/a", "/sys/class/b" };
	SCOPED(call_table_freep) struct call_table *table = table_of(*state, NULL);
	struct rng rng = { test_seed() };
	size_t count, seen[ARRAY_LEN(paths)] = { 0 };
	SCOPED(freep) const char **patterns = prog_globs(*state, &count);

	assert_int_equal(count, 1);
	assert_string_equal(patterns[0], "/sys/**/*:-/sys/power/state");
	assert_null(patterns[1]);
	call_table_set_glob(table, patterns[0], paths, ARRAY_LEN(paths));
	for (int i = 0; i < 64; i++) {
		SCOPED(prog_freep)
		struct prog *prog =
			prog_generate_for(&(struct prog_source){ .table = table, .rng = &rng }, named(*state, "open"));
		const struct arg *path = prog->calls[0]->args->items;
		size_t which = path->data[path->len - 2] == 'b';

		assert_string_equal((const char *)path->data, paths[which]);
		seen[which]++;
	}
	assert_true(seen[0] && seen[1]);
}

static void code_is_whole_instructions(void **state)
{
	SCOPED(call_table_freep) struct call_table *table = table_of(*state, NULL);
	struct rng rng = { test_seed() };
	size_t hypercalls = 0, msr_writes = 0;

	for (int i = 0; i < 200; i++) {
		SCOPED(prog_freep)
		struct prog *prog = prog_generate_for(&(struct prog_source){ .table = table, .rng = &rng },
						      named(*state, "test$code"));
		const struct arg *x86 = prog->calls[0]->args[0].items, *arm = prog->calls[0]->args[2].items;

		assert_true(arm->len && arm->len % 4 == 0);
		hypercalls += memcmp(arm->data, "\x02\x00\x00\xd4", 4) == 0;
		msr_writes += x86->len >= 17 && x86->data[0] == 0xb9 && memcmp(x86->data + 15, "\x0f\x30", 2) == 0;
	}
	assert_true(hypercalls && msr_writes);
}

static void images_are_edited_unpacked(void **state)
{
	SCOPED(call_table_freep) struct call_table *table = table_of(*state, NULL);
	SCOPED(buf_free) struct buf packed = { 0 }, text = { 0 };
	static const char original[1 << 16] = { [40000] = 1, 2, 3 };
	struct rng rng = { test_seed() };
	size_t edited = 0;

	image_compress(original, sizeof(original), &packed);
	buf_puts(&text, "test$image(&AUTO=\"$");
	image_to_base64((uint8_t *)packed.data, packed.len, &text);
	buf_puts(&text, "\", AUTO)");
	for (int i = 0; i < 20; i++) {
		SCOPED(prog_freep) struct prog *prog = parse_text(*state, buf_str(&text));
		SCOPED(buf_free) struct buf image = { 0 };

		prog_mutate_as(prog, &(struct prog_source){ .table = table, .rng = &rng }, MUTATE_ARGUMENT);
		assert_sound(*state, prog);

		const struct arg *arg = prog->calls[0]->args->items;

		assert_true(!arg || image_expand(arg->data, arg->len, sizeof(original), &image));
		edited += image.len == sizeof(original) && memcmp(image.data, original, 40000) == 0 &&
			  memcmp(image.data, original, sizeof(original)) != 0;
	}
	assert_in_range(edited, 8, 20);
	assert_false(image_expand(packed.data, packed.len, sizeof(original) - 1, &text));
	assert_false(image_expand(packed.data, packed.len - 1, sizeof(original), &text));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_board_gets_these_bytes),
		cmocka_unit_test(text_is_read_and_printed),
		cmocka_unit_test(the_full_form_leaves_nothing_out),
		cmocka_unit_test(squashing_keeps_what_the_board_gets),
		cmocka_unit_test(globs_take_the_paths_of_the_board),
		cmocka_unit_test(code_is_whole_instructions),
		cmocka_unit_test(images_are_edited_unpacked),
	};

	return cmocka_run_group_tests(tests, load_language, free_features);
}
