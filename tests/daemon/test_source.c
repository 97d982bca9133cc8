/* Tables, lcov and patches on a source map that is written out here. */
#include "base/text.h"
#include "daemon/coverage/changes.h"
#include "daemon/coverage/source_view.h"
#include "tests/support/background.h"

#define HEAD "--- a/drivers/cam.c\n+++ b/drivers/cam.c\n"
#define BLOCKS 5

static const char source[] = "int cam_open(int x)\n" /* 1 */
			     "{\n"
			     "\tprepare();\n"
			     "\n"
			     "\tif (x) {\n" /* 5 */
			     "\t\tpeek();\n"
			     "\t\tpoke();\n"
			     "\t}\n"
			     "\treturn 0;\n"
			     "}\n" /* 10 */
			     "static int limit = 3;\n"
			     "int cam_close(void)\n"
			     "{\n"
			     "\treturn 1;\n"
			     "}\n"; /* 15 */

static const struct {
	const char *file, *function;
	uint32_t line, block;
} places[] = {
	{ "drivers/cam.c", "cam_open", 2, 0 },	 { "drivers/cam.c", "cam_open", 6, 1 },
	{ "drivers/cam.c", "cam_open", 6, 2 },	 { "drivers/cam.c", "cam_open", 9, 3 },
	{ "drivers/cam.c", "cam_close", 13, 4 }, { "drivers/usb/peek.h", "peek", 7, 1 },
	{ "drivers/usb/peek.h", "peek", 8, 2 },
};

static uint32_t offset_of(struct buf *names, const char *name)
{
	for (size_t at = 0; at < names->len; at += strlen(names->data + at) + 1)
		if (strcmp(names->data + at, name) == 0)
			return at;
	buf_add(names, name, strlen(name) + 1);
	return names->len - strlen(name) - 1;
}

static struct source_map make_map(const char *tree)
{
	struct source_map map = { .nblocks = BLOCKS };
	struct buf names = { 0 };

	test_write("tree/drivers/cam.c", source);
	offset_of(&names, test_path(tree));
	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		uint32_t file = offset_of(&names, places[i].file), function = offset_of(&names, places[i].function);

		PUSH(map.marks, map.nmarks, ((struct mark){ file, function, places[i].line, places[i].block }));
	}
	map.names = names.data;
	return map;
}

static void a_path_matches_whole_names(void **state)
{
	static const struct {
		const char *path, *file, *rest;
	} cases[] = {
		{ "", "fs/a.c", "fs/a.c" },
		{ ".", "fs/a.c", "fs/a.c" },
		{ "./fs//", "fs/x/a.c", "x/a.c" },
		{ "fs/a.c", "fs/a.c", "" },
		{ "fs/a", "fs/a.c", NULL },
		{ "a.c", "fs/a.c", NULL },
		{ "cam/a.c", "/src/cam/a.c", "" },
		{ "am", "/src/cam/a.c", NULL },
		{ "/src", "/src/cam/a.c", "cam/a.c" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const char *rest = source_path_rest(cases[i].path, cases[i].file);

		if (rest && cases[i].rest ? strcmp(rest, cases[i].rest) != 0 : rest != cases[i].rest)
			test_fail("'%s' in %s: %s", cases[i].path, cases[i].file, rest ? rest : "no match");
	}
}

static void a_block_counts_once_in_each_row_that_has_it(void **state)
{
	static const struct {
		const char *path;
		enum source_unit unit;
		const char *rows; /* path, line, and what is covered of the blocks, lines and functions */
	} cases[] = {
		{ "", SOURCE_FOLDER, "drivers/ 0 2/5 3/6 2/3;" },
		{ "drivers", SOURCE_FOLDER, "drivers/cam.c 0 2/5 2/4 1/2;drivers/usb/ 0 1/2 1/2 1/1;" },
		{ "", SOURCE_FILE, "drivers/cam.c 0 2/5 2/4 1/2;drivers/usb/peek.h 0 1/2 1/2 1/1;" },
		{ "", SOURCE_FUNCTION,
		  "drivers/cam.c 2 2/4 2/3 1/1;drivers/cam.c 13 0/1 0/1 0/1;drivers/usb/peek.h 7 1/2 1/2 1/1;" },
	};
	SCOPED(source_map_free) struct source_map map = make_map("tree");
	const bool covered[BLOCKS] = { true, true };
	SCOPED(buf_free) struct buf lcov = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf text = { 0 };
		json_auto_t *result = json_object();
		struct error err;
		const json_t *row;
		size_t k;

		assert_ok(source_view_tabulate(&(struct source_view){ &map, cases[i].path, covered }, cases[i].unit,
					       result, &err),
			  &err);
		json_array_foreach(json_at(result, "rows"), k, row)
			buf_printf(&text, "%s %g %g/%g %g/%g %g/%g;", text_at(row, "path"),
				   json_number_value(json_at(row, "line")), number_at(row, "blocks_covered"),
				   number_at(row, "blocks"), number_at(row, "lines_covered"), number_at(row, "lines"),
				   number_at(row, "functions_covered"), number_at(row, "functions"));
		assert_string_equal(buf_str(&text), cases[i].rows);
		assert_true(number_at(result, "total.blocks") == BLOCKS);
	}
	source_view_lcov(&(struct source_view){ &map, "", covered }, "/nowhere", &lcov);
	assert_contains(buf_str(&lcov),
			"/tree/drivers/cam.c\nFN:2,cam_open\nFN:13,cam_close\nFNDA:1,cam_open\nFNDA:0,cam_close\n"
			"FNF:2\nFNH:1\nDA:2,1\nDA:6,1\nDA:9,0\nDA:13,0\nLF:4\nLH:2\nend_of_record\n" SOURCE_LEFT_OUT
			"drivers/usb/peek.h\n");

	SCOPED(source_map_free) struct source_map elsewhere = make_map("absent");

	lcov.len = 0;
	source_view_lcov(&(struct source_view){ &elsewhere, "", covered }, "/nowhere", &lcov);
	assert_contains(buf_str(&lcov), "SF:drivers/usb/peek.h\n");
}

static void changed_lines_become_blocks(void **state)
{
	static const struct {
		const char *what, *patch, *blocks;
		size_t strays;
		bool no_source;
	} cases[] = {
		{ "inside a block", HEAD "@@ -6,2 +6,3 @@ f\n \t\tpeek();\n+\t\tpoke();\n \t}\n", .blocks = "12" },
		{ "a function's tail", HEAD "@@ -14 +14 @@\n-\treturn 2;\n+\treturn 1;\n\\ No newline at end of file\n",
		  .blocks = "4" },
		{ "between functions", HEAD "@@ -10,0 +11 @@\n+static int limit = 3;\n", .blocks = "" },
		{ "a removal", HEAD "@@ -8,3 +8,2 @@\n \t}\n-\tx++;\n \treturn 0;\n", .blocks = "3" },
		{ "one without context", HEAD "@@ -4 +3,0 @@\n-\tx++;\n", .blocks = "0" },
		{ "moved since", HEAD "@@ -90,2 +90,3 @@\n \t\tpeek();\n+\t\tpoke();\n \t}\n", .blocks = "12" },
		{ "outer context changed since",
		  HEAD "@@ -5,3 +5,4 @@\n \tif (y) {\n \t\tpeek();\n+\t\tpoke();\n \t}\n", .blocks = "12" },
		{ "not applied", HEAD "@@ -6,2 +6,3 @@\n \t\tpeek();\n+\t\tprod();\n \t}\n", "", .strays = 1 },
		{ "a mail, with CRLF and a stripped blank",
		  "Subject: x\r\n\r\n@@ quoted\r\n---\r\n--- drivers/cam.c.orig\t2026\r\n+++ drivers/cam.c\t2026\r\n"
		  "@@ -2,2 +2,3 @@\r\n {\r\n+\tprepare();\r\n\r\n-- \r\n2.39\r\n",
		  .blocks = "0" },
		{ "another file", "--- a/cam.c\n+++ b/cam.c\n@@ -6,0 +7 @@\n+\t\tpoke();\n", .blocks = "" },
		{ "by the numbers", HEAD "@@ -6,0 +7 @@\n+x\n@@ -9,0 +11 @@\n+y\n", "12", .no_source = true },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(source_map_free) struct source_map map = make_map(cases[i].no_source ? "absent" : "tree");
		SCOPED(buf_free) struct buf text = { 0 };
		SCOPED(buf_free) struct buf blocks = { 0 };
		SCOPED(patch_free) struct patch patch = { 0 };
		bool chosen[BLOCKS] = { 0 };
		struct error err;

		buf_puts(&text, cases[i].patch);
		text_normalize(&text);
		assert_ok(patch_parse(&patch, &text, &err), &err);
		struct changes changes = changes_choose(&patch, &map, chosen);

		for (int block = 0; block < BLOCKS; block++)
			if (chosen[block])
				buf_putc(&blocks, '0' + block);
		if (!patch.count || strcmp(buf_str(&blocks), cases[i].blocks) != 0 || changes.strays != cases[i].strays)
			test_fail("%s: %zu hunks, blocks '%s', %zu strays", cases[i].what, patch.count,
				  buf_str(&blocks), changes.strays);
	}
}

static void a_damaged_patch_names_its_line(void **state)
{
	static const struct {
		const char *patch, *error;
	} cases[] = {
		{ HEAD "@@ -1,2 +1,2 @@\n a\n", "line 5: the hunk of line 3 is cut short" },
		{ HEAD "@@ -1,2 +1,2 @@\n a\nwrapped\n", "line 5: the hunk of line 3" },
		{ HEAD "@@ -1 +1 @@\n+a\n+b\n", "line 5: the hunk of line 3" },
		{ HEAD "@@ -1 +99999999999999999999 @@\n", "line 3: this is not a hunk's header" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf text = { 0 };
		SCOPED(patch_free) struct patch patch = { 0 };
		struct error err;

		buf_puts(&text, cases[i].patch);
		assert_false(patch_parse(&patch, &text, &err));
		assert_contains(err.text, cases[i].error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_matches_whole_names),
		cmocka_unit_test(a_block_counts_once_in_each_row_that_has_it),
		cmocka_unit_test(changed_lines_become_blocks),
		cmocka_unit_test(a_damaged_patch_names_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
