/* The console core, with a loopback server and real programs as the devices. */
#include "tests/console/fixture.h"

#include <signal.h>

static void an_absent_device_is_reported_then_picked_up(void **state)
{
	struct error err;

	open_tcp(&console_tcp_ops, "");
	console_note_power(con, false);
	expect_away("Connection refused");
	assert_false(console_write(con, "x", 1, &err));
	assert_contains(err.text, "the console is away: 127.0.0.1 port");
	serve();
	assert_ok(console_healthy(con, &err), &err);
	assert_ok(console_write(con, "typed\n", 6, &err), &err);
	expect_typed("typed\n");
}

static void the_stream_goes_on_after_a_hang_up(void **state)
{
	SCOPED(buf_free) struct buf all = { 0 };

	open_tcp(&console_tcp_ops, "");
	serve();
	say("last words");
	hang_up(&peer);
	serve();
	cursor = 0;
	console_read(con, &cursor, &all, 0);
	assert_string_equal(buf_str(&all), "hello\nlast wordshello\n");
	assert_int_equal(console_position(con), all.len);
}

static void *finish_the_prompt(void *unused)
{
	clock_sleep_ms(50);
	return file_write_all(peer, "in: rest", 8) ? NULL : &peer;
}

static void expect_looks_across_pieces_and_noise(void **state)
{
	SCOPED(buf_free) struct buf rest = { 0 };
	struct error err;
	pthread_t thread;

	open_tcp(&console_tcp_ops, "");
	serve();
	assert_true(file_write_all(peer, "\0\xff\0log", 6));
	assert_int_equal(pthread_create(&thread, NULL, finish_the_prompt, NULL), 0);
	expect("login: ");
	pthread_join(thread, NULL);
	assert_false(console_expect(con, &cursor, "login: ", 20, &err));
	assert_contains(err.text, "\"login: \" did not appear");
	console_read(con, &cursor, &rest, PATIENCE_MS);
	assert_string_equal(buf_str(&rest), "rest");
}

static void hear(void *ctx, const char *data, size_t len)
{
	buf_add(ctx, data, len);
}

static void a_listener_hears_until_it_is_removed(void **state)
{
	SCOPED(buf_free) struct buf heard = { 0 };

	open_tcp(&console_tcp_ops, "");
	console_listen(con, hear, &heard);
	serve();
	say("1");
	expect("1");
	console_listen(con, NULL, NULL);
	say("2");
	expect("2");
	close_console();
	assert_contains(buf_str(&heard), "hello\n");
	assert_null(strchr(buf_str(&heard), '2'));
}

static void a_device_that_comes_with_power_may_be_away_until_it_is_due(void **state)
{
	struct error err;

	open_tcp(&console_tcp_ops, "console.appear-time=1h");
	assert_ok(console_healthy(con, &err), &err);
	assert_false(console_write(con, "x", 1, &err));
	assert_contains(err.text, "Connection refused");
	console_note_power(con, true);
	assert_ok(console_healthy(con, &err), &err);
	serve();
}

static void a_device_that_is_overdue_is_a_fault_until_power_goes(void **state)
{
	struct error err;

	open_tcp(&console_tcp_ops, "console.appear-time=10ms");
	console_note_power(con, true);
	expect_away("Connection refused");
	console_note_power(con, false);
	assert_ok(console_healthy(con, &err), &err);
}

static void writes_can_be_paced(void **state)
{
	struct error err;

	open_tcp(&console_tcp_ops, "console.char-delay=20ms");
	serve();
	uint64_t start = clock_ms();

	assert_ok(console_write(con, "boot\n", 5, &err), &err);
	assert_true(clock_ms() - start >= 4 * 20);
	expect_typed("boot\n");
	assert_false(console_break(con, &err));
	assert_contains(err.text, "console = tcp cannot send a BREAK");
}

static void *interrupt_soon(void *unused)
{
	clock_sleep_ms(50);
	console_interrupt(con);
	return NULL;
}

static void an_interrupt_ends_waits_until_it_is_lifted(void **state)
{
	SCOPED(freep) char *much = xcalloc(1, 1 << 20);
	struct error err;
	pthread_t thread;

	open_console(&console_command_ops, section_parse("console.command=sleep 3600"));
	assert_int_equal(pthread_create(&thread, NULL, interrupt_soon, NULL), 0);
	assert_int_equal(console_read(con, &cursor, &(struct buf){ 0 }, 3600 * 1000), 0);
	pthread_join(thread, NULL);
	assert_false(console_write(con, much, 1 << 20, &err));
	assert_string_equal(err.text, "interrupted");
	console_resume(con);

	uint64_t start_ms = clock_ms();

	assert_int_equal(console_read(con, &cursor, &(struct buf){ 0 }, 20), 0);
	assert_true(clock_ms() - start_ms >= 19);
}

static void a_command_gets_a_raw_terminal_and_ends_with_the_console(void **state)
{
	struct error err;

	open_console(&console_command_ops,
		     section_parse("console.command=sh -c 'echo $$ >\"$0\"; test -t 0 && echo ready; exec cat' '%s'",
				   test_path("pid")));
	expect("ready\n");
	assert_ok(console_write(con, every_byte(), EVERY_BYTE_LEN, &err), &err);
	expect_exactly(con, &cursor, every_byte(), EVERY_BYTE_LEN);
	close_console();
	assert_int_equal(kill(strtol(test_read(test_path("pid")), NULL, 10), 0), -1);
}

static void a_command_that_ends_is_quoted_and_run_again(void **state)
{
	open_console(&console_command_ops,
		     section_parse("console.command=sh -c 'echo up; echo port busy >&2; exit 3'"));
	expect("up\nup\n");
	expect_away("sh exited with status 3: port busy");
	close_console();
	open_console(&console_command_ops, section_parse("console.command=sh -c 'cat \"$0\" >&2; exit 3' %s",
							 test_write("words", "port\xff\xc2\x9b")));
	expect_away("sh exited with status 3: port\\xff\\xc2\\x9b");
	close_console();
	open_console(&console_command_ops, section_parse("console.command=./missing"));
	expect_away("cannot run ./missing");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(an_absent_device_is_reported_then_picked_up, clean_up),
		cmocka_unit_test_teardown(the_stream_goes_on_after_a_hang_up, clean_up),
		cmocka_unit_test_teardown(expect_looks_across_pieces_and_noise, clean_up),
		cmocka_unit_test_teardown(a_listener_hears_until_it_is_removed, clean_up),
		cmocka_unit_test_teardown(a_device_that_comes_with_power_may_be_away_until_it_is_due, clean_up),
		cmocka_unit_test_teardown(a_device_that_is_overdue_is_a_fault_until_power_goes, clean_up),
		cmocka_unit_test_teardown(writes_can_be_paced, clean_up),
		cmocka_unit_test_teardown(an_interrupt_ends_waits_until_it_is_lifted, clean_up),
		cmocka_unit_test_teardown(a_command_gets_a_raw_terminal_and_ends_with_the_console, clean_up),
		cmocka_unit_test_teardown(a_command_that_ends_is_quoted_and_run_again, clean_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
