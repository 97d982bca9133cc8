/* console = pty, and what console = serial makes of things that are no serial port. */
#include "base/process.h"
#include "tests/console/fixture.h"

static void open_port(const struct console_ops *ops, const char *path)
{
	close_console();
	open_console(ops, section_parse("console.port=%s", path));
}

static void every_byte_passes_unchanged(void **state)
{
	serve_pty(test_path("tty"));
	open_port(&console_pty_ops, test_path("tty"));
	expect_both_ways_to_be_clean();
}

static void the_link_is_followed_anew_after_a_hang_up(void **state)
{
	serve_pty(test_path("tty"));
	open_port(&console_pty_ops, test_path("tty"));
	say("first");
	expect("first");
	/* The link goes first: its number may pass to another program's terminal. */
	unlink(test_path("tty"));
	hang_up(&peer);
	expect_away("tty: No such file");
	serve_pty(test_path("tty"));
	expect_back();
	expect_both_ways_to_be_clean();
	close_console();
	assert_contains(test_read(test_path("board/console.log")), "tty: the program that served it has closed it]\n");
}

static void a_second_reader_waits_for_the_first(void **state)
{
	serve_pty(test_path("tty"));
	struct console *first =
		new_console(&console_pty_ops, section_parse("console.port=%s", test_path("tty")), "first");

	open_port(&console_pty_ops, test_path("tty"));
	expect_away("in use by this labfuzz");
	console_close(first);
	expect_back();
}

static void a_terminal_with_a_session_on_it_is_left_alone(void **state)
{
	struct error err;

	serve_pty(test_path("tty"));
	SCOPED(closep) int terminal = open(test_path("tty"), O_RDWR | O_NOCTTY | O_CLOEXEC);
	const char *argv[] = { "setsid", "--wait", "--ctty", "sh", "-c", "printf up; read -r _", NULL };
	SCOPED(process_closep) struct process *shell = process_start(argv, terminal, terminal, terminal, &err);

	assert_ok(shell, &err);
	expect_typed("up");
	open_port(&console_pty_ops, test_path("tty"));
	expect_away("in use by sh (process ");
	say("\n");
	expect_back();
}

static void a_wrong_path_is_explained(void **state)
{
	const struct {
		const struct console_ops *ops;
		const char *path, *cause;
	} cases[] = {
		{ &console_pty_ops, test_write("plain", ""), "plain: not a character device" },
		{ &console_pty_ops, "/dev/null", "/dev/null: not a terminal" },
		{ &console_serial_ops, test_path("plain"), "plain: not a serial port" },
		{ &console_serial_ops, test_path("absent"), "absent: No such file" },
		{ &console_serial_ops, test_path("tty"), "use console = pty" },
	};

	serve_pty(test_path("tty"));
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		open_port(cases[i].ops, cases[i].path);
		expect_away(cases[i].cause);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(every_byte_passes_unchanged, clean_up),
		cmocka_unit_test_teardown(the_link_is_followed_anew_after_a_hang_up, clean_up),
		cmocka_unit_test_teardown(a_second_reader_waits_for_the_first, clean_up),
		cmocka_unit_test_teardown(a_terminal_with_a_session_on_it_is_left_alone, clean_up),
		cmocka_unit_test_teardown(a_wrong_path_is_explained, clean_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
