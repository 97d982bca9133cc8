/* The progress line, on a terminal of the test's own. */
#include "base/log.h"
#include "tests/support/test.h"

#include <pty.h>
#include <unistd.h>

static void progress_is_cut_between_characters(void **state)
{
	SCOPED(buf_free) struct buf shown = { 0 };
	int screen, terminal, real_stderr = dup(STDERR_FILENO);

	assert_int_equal(openpty(&screen, &terminal, NULL, NULL, &(struct winsize){ .ws_col = 5 }), 0);
	dup2(terminal, STDERR_FILENO);
	log_progress("caf\xc3\xa9 au lait");
	log_progress("th\xc3\xa9 au lait");
	log_progress("");
	dup2(real_stderr, STDERR_FILENO);
	closep(&real_stderr);
	closep(&terminal);
	for (ssize_t len; (len = read(screen, buf_reserve(&shown, 64), 64)) > 0;)
		shown.len += len;
	closep(&screen);
	assert_string_equal(buf_str(&shown), "\r\033[Kcaf\r\033[Kth\xc3\xa9\r\033[K");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(progress_is_cut_between_characters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
