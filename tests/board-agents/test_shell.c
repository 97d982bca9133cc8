#include "board-agents/ssh/shell.h"
#include "tests/support/test.h"

static void a_real_shell_reads_a_quoted_word_back(void **state)
{
	static const char *const words[] = {
		"",	 "plain",     "two  words", "'", "it's",    "''a''",	    "\"",  "\\", "a\\'b",
		"$HOME", "$(echo x)", "`echo x`",   "*", "a;b|c&d", "line\nline\n", "#~!", "-n", "\x01\xff\xc3\xa9",
	};

	for (size_t i = 0; i < ARRAY_LEN(words); i++) {
		SCOPED(buf_free) struct buf command = { 0 };
		SCOPED(freep) char *expected = xasprintf("1:%s", words[i]);

		buf_puts(&command, "set -- ");
		shell_add_quoted(&command, words[i]);
		buf_puts(&command, "; printf %s \"$#:$1\"");
		assert_string_equal(test_run(NULL, (const char *const[]){ "sh", "-c", buf_str(&command), NULL }).out,
				    expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_real_shell_reads_a_quoted_word_back) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
