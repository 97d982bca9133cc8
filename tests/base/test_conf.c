#include "tests/support/test.h"

#include "base/conf.h"

#include <inttypes.h>

static const char *const drivers[] = { "gpio", "command", NULL };

/* A value as one string: its text, then its number, or its words between bars. */
static void describe(const struct conf_section *section, const struct conf_key *key, struct buf *out)
{
	for (const char *const *word = conf_words(section, key->name); *word; word++)
		buf_printf(out, "|%s", *word);
	if (!out->len)
		buf_printf(out, "%s=%" PRIu64, conf_text(section, key->name), conf_number(section, key->name));
}

static void values_follow_their_type(void **state)
{
	static const struct {
		struct conf_key key;
		const char *text, *value, *error;
	} cases[] = {
		{ { .type = CONF_TEXT }, "a \"b c\"", .value = "a \"b c\"=0" },
		{ { .type = CONF_TEXT }, "\"=> \"", .value = "=> =0" },
		{ { .type = CONF_TEXT }, "\"a\" \"b\"", .value = "\"a\" \"b\"=0" },
		{ { .type = CONF_TEXT, .required = true }, "", .error = "needs a value" },
		{ { .type = CONF_BOOL }, "On", .value = "yes=1" },
		{ { .type = CONF_BOOL }, "0", .value = "no=0" },
		{ { .type = CONF_BOOL }, "maybe", .error = "neither yes nor no" },
		{ { .type = CONF_NUMBER }, "017", .value = "017=17" },
		{ { .type = CONF_NUMBER }, "0x1F", .value = "0x1F=31" },
		{ { .type = CONF_NUMBER }, "-1", .error = "not a whole number" },
		{ { .type = CONF_NUMBER }, "12x", .error = "not a whole number" },
		{ { .type = CONF_NUMBER }, "18446744073709551616", .error = "too large" },
		{ { .type = CONF_NUMBER, .min = 1, .max = 9 }, "9", .value = "9=9" },
		{ { .type = CONF_NUMBER, .min = 1, .max = 9 }, "10", .error = "above the maximum of 9" },
		{ { .type = CONF_DURATION }, "1h30m", .value = "1h30m=5400000" },
		{ { .type = CONF_DURATION }, "1 d 500MS", .value = "1 d 500MS=86400500" },
		{ { .type = CONF_DURATION }, "0", .value = "0=0" },
		{ { .type = CONF_DURATION }, "2", .error = "needs a unit" },
		{ { .type = CONF_DURATION }, "1h30", .error = "needs a unit" },
		{ { .type = CONF_DURATION }, "1.5h", .error = "not a whole number" },
		{ { .type = CONF_DURATION }, "2w", .error = "unknown unit" },
		{ { .type = CONF_DURATION }, "999999999999d", .error = "too large" },
		{ { .type = CONF_DURATION, .min = 90000 }, "5s", .error = "below the minimum of 1m30s" },
		{ { .type = CONF_SIZE }, "512k", .value = "512k=524288" },
		{ { .type = CONF_SIZE }, "1T", .value = "1T=1099511627776" },
		{ { .type = CONF_SIZE }, "10GiB", .value = "10GiB=10737418240" },
		{ { .type = CONF_SIZE }, "10 gb", .value = "10 gb=10737418240" },
		{ { .type = CONF_SIZE }, "1TiB 1MiB 1KiB", .value = "1TiB 1MiB 1KiB=1099512677376" },
		{ { .type = CONF_SIZE }, "1TB 1MB 1KB 1B", .value = "1TB 1MB 1KB 1B=1099512677377" },
		{ { .type = CONF_SIZE }, "1iB", .error = "unknown unit" },
		{ { .type = CONF_SIZE }, "8192T", .error = "too large" },
		{ { .type = CONF_SIZE, .min = (1ULL << 40) + 1024 }, "1TiB", .error = "below the minimum of 1T1K" },
		{ { .type = CONF_SIZE }, "512", .error = "needs a unit" },
		{ { .type = CONF_SIZE, .max = 1 << 30 }, "2G", .error = "above the maximum of 1G" },
		{ { .type = CONF_CHOICE, .choices = drivers }, "Command", .value = "command=1" },
		{ { .type = CONF_CHOICE, .choices = drivers }, "gpoi", .error = "the nearest is 'gpio'" },
		{ { .type = CONF_PATH }, "./a b//c/", .value = "/etc/lab/a b/c=0" },
		{ { .type = CONF_PATH }, "../x", .value = "/etc/lab/../x=0" },
		{ { .type = CONF_PATH }, "", .error = "needs a value" },
		{ { .type = CONF_LIST }, "a, b,c\td it's", .value = "|a|b|c|d|it's" },
		{ { .type = CONF_LIST, .required = true }, ", ,", .error = "needs a value" },
		{ { .type = CONF_PATHS }, "a.ko \"/b, c.ko\"", .value = "|/etc/lab/a.ko|/b, c.ko" },
		{ { .type = CONF_COMMAND },
		  "a 'b $c' d\\ e --f=\"g\\\"\" '' h,i",
		  .value = "|a|b $c|d e|--f=g\"||h,i" },
		{ { .type = CONF_LIST }, "\"a b\"", .value = "|a|b" },
		{ { .type = CONF_COMMAND }, "\"relay on\"", .error = "leave out the quotes" },
		{ { .type = CONF_COMMAND }, "a 'b", .error = "never closed" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct conf_section *section = conf_section_new("board", "a", "/etc/lab/lab.conf", 1);
		struct conf_problems *problems = conf_problems_new();
		struct conf_key keys[2] = { cases[i].key };
		SCOPED(buf_free) struct buf value = { 0 };

		keys[0].name = "key";
		conf_set(section, "KEY", cases[i].text, 7);
		conf_declare(section, keys, problems);
		conf_finish(section, problems);
		if (conf_problem_count(problems) != (cases[i].error != NULL))
			test_fail("%s: %zu problems", cases[i].text, conf_problem_count(problems));
		if (cases[i].error) {
			assert_contains(conf_problem_text(problems, 0), "/etc/lab/lab.conf:7: key: ");
			assert_contains(conf_problem_text(problems, 0), cases[i].error);
			assert_false(conf_has(section, "key"));
		} else {
			describe(section, keys, &value);
			assert_string_equal(buf_str(&value), cases[i].value);
		}
		conf_problems_free(problems);
		conf_section_free(section);
	}
}

static void quoted_text_reads_back(void **state)
{
	static const char *const texts[] = { "plain", " a b ", "a;b #c", "\"", "'x'", "a\\", "\\\"$`", "a,b" };
	static const struct conf_key keys[] = {
		{ .name = "text" },
		{ .name = "command", .type = CONF_COMMAND },
		{ 0 },
	};

	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		struct conf_section *section = conf_section_new("board", "a", "lab.conf", 1);
		struct conf_problems *problems = conf_problems_new();
		SCOPED(buf_free) struct buf quoted = { 0 };

		conf_add_quoted(&quoted, texts[i]);
		conf_set(section, "text", buf_str(&quoted), 2);
		buf_puts(&quoted, " argument");
		conf_set(section, "command", buf_str(&quoted), 3);
		conf_declare(section, keys, problems);
		assert_int_equal(conf_problem_count(problems), 0);
		assert_string_equal(conf_text(section, "text"), texts[i]);
		assert_string_equal(conf_words(section, "command")[0], texts[i]);
		conf_problems_free(problems);
		conf_section_free(section);
	}
}

static void unset_keys_take_their_default(void **state)
{
	static const struct conf_key keys[] = {
		{ .name = "wait", .type = CONF_DURATION, .fallback = "2s" },
		{ .name = "list", .type = CONF_LIST },
		{ 0 },
	};
	struct conf_section *section = conf_section_new("board", "a", "lab.conf", 1);
	struct conf_problems *problems = conf_problems_new();

	conf_declare(section, keys, problems);
	assert_int_equal(conf_problem_count(problems), 0);
	assert_int_equal(conf_number(section, "wait"), 2000);
	assert_int_equal(conf_line(section, "wait"), 0);
	assert_false(conf_has(section, "list"));
	assert_null(conf_words(section, "list")[0]);
	conf_problems_free(problems);
	conf_section_free(section);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_follow_their_type),
		cmocka_unit_test(quoted_text_reads_back),
		cmocka_unit_test(unset_keys_take_their_default),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
