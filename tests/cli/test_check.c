#include "tests/support/test.h"

#include "base/file.h"

#include <ctype.h>
#include <jansson.h>

#define EXAMPLE "lab.conf.example"

struct variant {
	const char *name;
	const char *start;	     /* of the file */
	const char *indent, *equals; /* of every key */
	const char *end;	     /* of every line but the last */
	bool upper_case, utf16;
};

static void add_line(struct buf *out, const char *line, const struct variant *variant)
{
	const char *equals = line[0] == '#' ? NULL : strstr(line, "= ");
	size_t word_len = line[0] == '#' ? 0 : strcspn(line, " ");

	buf_puts(out, variant->indent ? variant->indent : "");
	for (const char *at = line; *at; at++) {
		if (at == equals && variant->equals)
			buf_puts(out, variant->equals);
		else
			buf_putc(out, variant->upper_case && at < line + word_len ? toupper((unsigned char)*at) : *at);
	}
}

static const char *write_variant(const struct variant *variant)
{
	SCOPED(freep) char *clean = xstrdup(test_read(EXAMPLE));
	SCOPED(buf_free) struct buf text = { 0 };
	SCOPED(buf_free) struct buf bytes = { 0 };
	const char *path = test_path("variant.conf");
	struct error err;

	for (char *rest = clean; *rest;) {
		add_line(&text, strsep(&rest, "\n"), variant);
		if (*rest)
			buf_puts(&text, variant->end ? variant->end : "\n");
	}
	buf_puts(&bytes, variant->start ? variant->start : "");
	for (size_t i = 0; i < text.len; i++) {
		buf_putc(&bytes, text.data[i]);
		if (variant->utf16)
			buf_putc(&bytes, 0);
	}
	assert_ok(file_write(path, bytes.data, bytes.len, 0644, &err), &err);
	return path;
}

static void a_file_reads_the_same_however_it_was_saved(void **state)
{
	static const struct variant variants[] = {
		{ .name = "no last newline" },
		{ "CRLF", .end = "\r\n" },
		{ "CR", .end = "\r" },
		{ "byte-order mark", .start = "\xef\xbb\xbf" },
		{ "UTF-16", .start = "\xff\xfe", .end = "\r\n", .utf16 = true },
		{ "indented", .indent = " \t" },
		{ "upper case", .upper_case = true },
		{ "trailing blanks", .end = " \t\n\n" },
		{ "; comments", .end = " ; it's a \"comment\"\n" },
		{ "# comments", .end = "\t# x = [y]\n" },
		{ "no-break spaces", .indent = "\xc2\xa0", .equals = "\xc2\xa0=\xc2\xa0" },
	};
	struct outcome clean = run_labfuzz(NULL, "check", "--json", "-c", EXAMPLE);

	assert_int_equal(clean.status, 0);
	for (size_t i = 0; i < ARRAY_LEN(variants); i++) {
		struct outcome got = run_labfuzz(NULL, "check", "--json", "-c", write_variant(&variants[i]));

		if (got.status != 0 || strcmp(got.out, clean.out) != 0)
			test_fail("%s: status %d\n%s%s", variants[i].name, got.status, got.err, got.out);
	}
}

static void json_has_typed_values(void **state)
{
	json_auto_t *json = json_loads(run_labfuzz(NULL, "check", "--json", "-c", EXAMPLE).out, 0, NULL);
	const char *listen, *arch, *tag, *kernel;
	int port, duration;

	assert_int_equal(json_unpack(json, "{s:{s:s}, s:[{s:s, s:[s], s:i}], s:[{s:i, s:[{s:s}]}]}", "lab", "listen",
				     &listen, "boards", "arch", &arch, "tags", &tag, "console.port", &port, "campaigns",
				     "duration", &duration, "seats", "kernel", &kernel),
			 0);
	assert_string_equal(listen, "127.0.0.1:8484");
	assert_string_equal(arch, "arm64");
	assert_string_equal(tag, "rpi4");
	assert_int_equal(port, 7001);
	assert_int_equal(duration, 8 * 3600);
	assert_string_equal(kernel, "next-arm64");
}

static void the_printed_config_is_the_same_lab(void **state)
{
	struct outcome printed = run_labfuzz(NULL, "check", "-c", EXAMPLE);

	assert_int_equal(printed.status, 0);
	assert_contains(printed.out, "# rpi4-a runs next-arm64\n");
	assert_string_equal(run_labfuzz(printed.out, "check", "--json", "-c", "-").out,
			    run_labfuzz(NULL, "check", "--json", "-c", EXAMPLE).out);
}

static void mistakes_exit_2_and_print_no_result(void **state)
{
	const char *path = test_write("bad.conf", "[lab]\nlisen = x\n[kernel k]\n");
	struct outcome bad = run_labfuzz(NULL, "check", "--json", "-c", path);
	struct outcome absent = run_labfuzz(NULL, "check", "-c", test_path("absent.conf"));

	assert_int_equal(bad.status, 2);
	assert_string_equal(bad.out, "");
	assert_contains(bad.err, "bad.conf:2: unknown key 'lisen'; the nearest is 'listen'\n");
	assert_contains(bad.err, "3 problems");
	assert_int_equal(absent.status, 2);
	assert_contains(absent.err, "absent.conf: No such file");
}

static void what_it_prints_for_each_guide_is_valid(void **state)
{
	static const char *const pages[] = { "docs/guides/raspberry-pi-4.md", "docs/guides/x86-pxe.md",
					     "docs/guides/fastboot.md" };

	for (size_t i = 0; i < ARRAY_LEN(pages); i++) {
		const char *start = strstr(test_read(pages[i]), "```ini\n") + strlen("```ini\n");
		SCOPED(freep) char *text = xstrndup(start, strcspn(start, "`"));
		struct outcome first = run_labfuzz(NULL, "check", "-c", test_write("guide.conf", text));
		struct outcome second = run_labfuzz(NULL, "check", "-c", test_write("printed.conf", first.out));

		if (first.status || second.status)
			test_fail("%s: %s%s", pages[i], first.err, second.err);
		assert_string_equal(second.out, first.out);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
		cmocka_unit_test(json_has_typed_values),
		cmocka_unit_test(the_printed_config_is_the_same_lab),
		cmocka_unit_test(mistakes_exit_2_and_print_no_result),
		cmocka_unit_test(what_it_prints_for_each_guide_is_valid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
