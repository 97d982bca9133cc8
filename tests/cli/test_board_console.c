/* `board console` from a pipe and from a terminal, on boards that echo. */
#include "tests/support/mock_lab.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <unistd.h>

#define PATIENCE_MS 120000
#define CTRL_BRACKET "\035"

struct terminal {
	int master, slave;
	struct process *process;
	struct buf seen;
};

static void expect(struct terminal *terminal, const char *text)
{
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;

	while (!strstr(buf_str(&terminal->seen), text)) {
		struct pollfd ready = { .fd = terminal->master, .events = POLLIN };

		if (poll(&ready, 1, clock_left_ms(deadline_ms)) != 1)
			test_fail("no \"%s\" in:\n%s", text, buf_str(&terminal->seen));
		ssize_t got = read(terminal->master, buf_reserve(&terminal->seen, 256), 256);

		assert_true(got > 0);
		terminal->seen.len += got;
	}
}

static void press(struct terminal *terminal, const char *keys, const char *answer)
{
	assert_true(file_write_all(terminal->master, keys, strlen(keys)));
	expect(terminal, answer);
}

static struct terminal attach(const struct mock_lab *lab)
{
	const char *argv[] = { test_labfuzz_path(), "board", "console", "a", "-c", lab->conf, NULL };
	struct terminal terminal = { 0 };
	struct error err;

	assert_int_equal(openpty(&terminal.master, &terminal.slave, NULL, NULL, NULL), 0);
	terminal.process = process_start(argv, terminal.slave, terminal.slave, terminal.slave, &err);
	assert_ok(terminal.process, &err);
	expect(&terminal, "q quits");
	return terminal;
}

static void quit(struct terminal *terminal)
{
	struct termios settings;
	int status;

	press(terminal, CTRL_BRACKET "q", "");
	assert_true(process_wait(terminal->process, PATIENCE_MS, &status));
	assert_int_equal(status, 0);
	assert_int_equal(tcgetattr(terminal->slave, &settings), 0);
	assert_true(settings.c_lflag & ICANON);
	process_close(terminal->process);
	close(terminal->master);
	close(terminal->slave);
	buf_free(&terminal->seen);
}

static void a_terminal_is_raw_and_shares_the_console(void **state)
{
	struct mock_lab lab = mock_lab_new("terminal");

	mock_lab_write(&lab, "@a\n[campaign night]\nkernels = k\nboards = a\n");
	mock_lab_start(&lab);
	struct terminal first = attach(&lab), second = attach(&lab);

	press(&first, "one\003" CTRL_BRACKET CTRL_BRACKET, "one\\x03\\x1d");
	expect(&second, "one\\x03");
	press(&second, CTRL_BRACKET "b", "BREAK]");
	assert_int_equal(mock_lab_run(&lab, "piped", "board", "console", "a", "--linger", "0s").status, 0);
	expect(&first, "piped");
	quit(&second);

	mock_lab_write(&lab, "@a\nboot-timeout = 20m\n[campaign night]\nkernels = k\nboards = a\n");
	json_decref(mock_lab_reload(&lab));
	press(&first, "after the restart", "after the restart");

	struct background run = mock_lab_background(&lab, "campaign", "run", "night");

	mock_lab_expect(&lab, "boards.0.state", "\"booting\"");
	press(&first, "x", "hold it first");
	quit(&first);
	background_finish(&run, SIGINT);
	mock_lab_stop(&lab);
}

static void a_board_can_draw_but_not_steer(void **state)
{
	const char *sent = "\033[1;31mred\033[m \033[6n\033]0;title\a \xc3\xa9\xff\b end";
	struct mock_lab lab = mock_lab_new("filter");

	mock_lab_write(&lab, "@a\n");
	mock_lab_start(&lab);
	assert_int_equal(mock_lab_run(&lab, sent, "board", "console", "a", "--linger", "0s").status, 0);

	struct background plain = mock_lab_background(&lab, "board", "console", "a", "--watch", "--back", "4096");
	struct background raw =
		mock_lab_background(&lab, "board", "console", "a", "--watch", "--back", "4096", "--raw");

	await_text(plain.out_path, " end");
	await_text(raw.out_path, " end");
	assert_string_equal(background_finish(&plain, SIGINT).out,
			    "\033[1;31mred\033[m \\x1b]0;title\a \xc3\xa9\\xff\b end");
	assert_string_equal(background_finish(&raw, SIGTERM).out, sent);
	mock_lab_stop(&lab);
}

static void without_a_daemon_other_commands_use_the_consoles_lab(void **state)
{
	struct mock_lab lab = mock_lab_new("own");

	mock_lab_write(&lab, "@a\n@b\n[campaign night]\nkernels = k\nboards = a\n");
	struct terminal terminal = attach(&lab);

	press(&terminal, "hello", "hello");
	assert_string_equal(mock_lab_run(&lab, NULL, "board", "power", "a", "on").out, "on\n");
	assert_contains(mock_lab_run(&lab, NULL, "campaign", "run", "night").err, "runs no campaigns");
	quit(&terminal);
	assert_string_equal(mock_lab_openings(&lab, "a"), "open\n");
	assert_string_equal(mock_lab_openings(&lab, "b"), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_terminal_is_raw_and_shares_the_console),
		cmocka_unit_test(a_board_can_draw_but_not_steer),
		cmocka_unit_test(without_a_daemon_other_commands_use_the_consoles_lab),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
