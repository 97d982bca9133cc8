#include "base/text.h"
#include "tests/support/test.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static void saved_forms_read_the_same(void **state)
{
	static const struct {
		const char *name, *saved;
		size_t len;
		const char *clean;
	} cases[] = {
		{ "empty", BYTES(""), "" },
		{ "clean", BYTES("a\n\nb"), "a\n\nb" },
		{ "CRLF", BYTES("a\r\n\r\nb\r\n"), "a\n\nb\n" },
		{ "CR", BYTES("a\r\rb\r"), "a\n\nb\n" },
		{ "converted twice", BYTES("a\r\r\nb"), "a\nb" },
		{ "two byte-order marks", BYTES("\xef\xbb\xbf\xef\xbb\xbf\r\n"), "\n" },
		{ "byte-order mark", BYTES("\xef\xbb\xbf[x]\n"), "[x]\n" },
		{ "UTF-16LE", BYTES("\xff\xfe\xe9\0\r\0\n\0"), "\xc3\xa9\n" },
		{ "UTF-16BE", BYTES("\xfe\xff\0x\0\n"), "x\n" },
		{ "UTF-16 without a mark", BYTES("x\0y\0"), "xy" },
		{ "half a surrogate", BYTES("\xff\xfex\0\0\xd8y\0"), "x?y" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf text = { 0 };

		buf_add(&text, cases[i].saved, cases[i].len);
		text_normalize(&text);
		if (text.len != strlen(cases[i].clean) || strcmp(buf_str(&text), cases[i].clean) != 0)
			test_fail("%s: got \"%s\"", cases[i].name, buf_str(&text));
	}
}

static void printable_text_cannot_steer_a_terminal(void **state)
{
	static const struct {
		const char *raw;
		size_t len;
		bool keep_lines;
		const char *shown;
	} cases[] = {
		{ BYTES("caf\xc3\xa9 \xf0\x9f\x90\x9b"), false, "caf\xc3\xa9 \xf0\x9f\x90\x9b" },
		{ BYTES("\033[2J\0\x7f"), true, "\\x1b[2J\\x00\\x7f" },
		{ BYTES("a\n\tb\r"), true, "a\n\tb\\x0d" },
		{ BYTES("a\nb"), false, "a\\x0ab" },
		{ BYTES("\xc2\x9b"), false, "\\xc2\\x9b" },	     /* the one-character CSI */
		{ BYTES("\xc0\xaf"), false, "\\xc0\\xaf" },	     /* overlong */
		{ BYTES("\xed\xa0\x80"), false, "\\xed\\xa0\\x80" }, /* surrogate */
		{ BYTES("\xe2\x82"), false, "\\xe2\\x82" },	     /* cut off */
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf out = { 0 };

		text_add_printable(&out, cases[i].raw, cases[i].len, cases[i].keep_lines);
		assert_string_equal(buf_str(&out), cases[i].shown);
	}
}

static void the_nearest_spelling_wins(void **state)
{
	static const char *const words[] = { "power", "console", "deploy", "power.on" };
	struct spelling spelling = { .word = "Pwoer" };

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		spelling_offer(&spelling, words[i]);
	assert_string_equal(spelling.best, "power");
	assert_int_equal(spelling.distance, 1);
	assert_int_equal(text_distance("kitten", "sitting"), 3);
	assert_int_equal(text_distance("", "abc"), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(saved_forms_read_the_same),
		cmocka_unit_test(printable_text_cannot_steer_a_terminal),
		cmocka_unit_test(the_nearest_spelling_wins),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
