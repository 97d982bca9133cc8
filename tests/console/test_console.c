/* The console core and its drivers, with a loopback server and real programs as the devices. */
#include "base/clock.h"
#include "base/file.h"
#include "console/driver.h"
#include "console/ring.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

#include <fnmatch.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE_MS 20000

static struct console *con;
static uint64_t cursor;
static int listener = -1, peer = -1;

static void hang_up(int *fd)
{
	closep(fd);
	*fd = -1;
}

static void close_console(void)
{
	console_close(con);
	con = NULL;
}

static int clean_up(void **state)
{
	struct error err;

	close_console();
	hang_up(&peer);
	hang_up(&listener);
	return !file_remove_tree(test_path("board"), &err);
}

static void open_console(const struct console_ops *ops, struct conf_section *conf)
{
	struct conf_problems *problems = conf_problems_new();
	struct error err;

	console_declare(ops, conf, problems);
	assert_string_equal(section_problems(conf, problems), "");
	assert_ok(file_make_dirs(test_path("board"), 0700, &err), &err);
	con = console_open(ops, conf, NULL, test_path("board"), &err);
	assert_ok(con, &err);
	cursor = 0;
}

/* The port refuses connections until serve(). */
static void open_tcp(const struct console_ops *ops, const char *more_keys)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t len = sizeof(address);

	listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(listener, (struct sockaddr *)&address, len), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &len), 0);
	open_console(ops,
		     section_parse("console.host=127.0.0.1\nconsole.port=%u\n%s", ntohs(address.sin_port), more_keys));
}

static void await_input(int fd)
{
	assert_int_equal(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, PATIENCE_MS), 1);
}

static void say(const char *text)
{
	assert_true(file_write_all(peer, text, strlen(text)));
}

static void expect(const char *text)
{
	struct error err;

	assert_ok(console_expect(con, &cursor, text, PATIENCE_MS, &err), &err);
}

static void serve(void)
{
	assert_int_equal(listen(listener, 1), 0);
	await_input(listener);
	peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	say("hello\n");
	expect("hello\n");
}

static void expect_typed(const char *text)
{
	char typed[64] = "";

	await_input(peer);
	assert_int_equal(recv(peer, typed, strlen(text), MSG_WAITALL), strlen(text));
	assert_string_equal(typed, text);
}

static void expect_away(const char *cause)
{
	uint64_t deadline = clock_ms() + PATIENCE_MS;
	struct error err = { 0 };

	while (console_healthy(con, &err) && clock_ms() < deadline)
		clock_sleep_ms(5);
	assert_contains(err.text, cause);
}

static void an_absent_device_is_reported_then_picked_up(void **state)
{
	struct error err;

	open_tcp(&console_tcp_ops, "");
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
	uint64_t before = clock_ms(), arrival;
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
	assert_true(console_arrival(con, cursor - 1, &arrival));
	assert_in_range(arrival, before + 50, clock_ms());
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

static off_t size_of(const char *name)
{
	struct stat info;

	assert_int_equal(stat(test_path(name), &info), 0);
	return info.st_size;
}

static void a_flood_blocks_nothing_and_fills_no_disk(void **state)
{
	SCOPED(buf_free) struct buf kept = { 0 };
	uint64_t idle_cursor = 0;
	char noise[65536];

	open_tcp(&console_tcp_ops, "console.log-size=64K");
	serve();
	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = (char)(i * 7);
	for (size_t sent = 0; sent < 4 * (size_t)CONSOLE_RING_BYTES; sent += sizeof(noise))
		assert_true(file_write_all(peer, noise, sizeof(noise)));
	say("the end");
	expect("the end");
	assert_int_equal(console_read(con, &idle_cursor, &kept, 0), CONSOLE_RING_BYTES);
	assert_string_equal(buf_str(&kept) + kept.len - 7, "the end");
	close_console();
	assert_int_equal(size_of("board/console.log.1"), 32768);
	assert_in_range(size_of("board/console.log"), 1, 32768);
}

static void the_log_has_times_and_survives_a_restart(void **state)
{
	test_write("board/console.log", "earlier");
	open_tcp(&console_tcp_ops, "");
	serve();
	say("one ");
	expect("one ");
	say("line\r\n");
	expect("line\r\n");
	close_console();
	const char *log = test_read(test_path("board/console.log"));

	if (fnmatch("earlier\n2*-*-*T*:*:*.???Z hello\n2*-*-*T*:*:*.???Z one line\r\n", log, 0) != 0)
		test_fail("the log holds:\n%s", log);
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

static size_t drop_dots(void *state, char *data, size_t len)
{
	size_t kept = 0;

	for (size_t i = 0; i < len; i++)
		if (data[i] != '.')
			data[kept++] = data[i];
	return kept;
}

static void add_brackets(void *state, const char *data, size_t len, struct buf *out)
{
	buf_printf(out, "<%.*s>", (int)len, data);
}

static void a_driver_may_frame_its_bytes(void **state)
{
	static struct console_ops framed;
	struct error err;

	framed = console_tcp_ops;
	framed.decode = drop_dots;
	framed.encode = add_brackets;
	open_tcp(&framed, "");
	serve();
	say("a.b..c");
	expect("abc");
	assert_ok(console_write(con, "x", 1, &err), &err);
	expect_typed("<x>");
}

static void *interrupt_soon(void *unused)
{
	clock_sleep_ms(50);
	console_interrupt(con);
	return NULL;
}

static void an_interrupt_ends_waits(void **state)
{
	SCOPED(freep) char *much = xcalloc(1, 1 << 20);
	struct error err;
	pthread_t thread;

	open_console(&console_command_ops, section_parse("console.command=sleep 3600"));
	assert_int_equal(pthread_create(&thread, NULL, interrupt_soon, NULL), 0);
	assert_false(console_expect(con, &cursor, "never", 3600 * 1000, &err));
	pthread_join(thread, NULL);
	assert_string_equal(err.text, "interrupted");
	assert_false(console_write(con, much, 1 << 20, &err));
	assert_string_equal(err.text, "interrupted");
}

static void a_command_gets_a_raw_terminal_and_ends_with_the_console(void **state)
{
	SCOPED(buf_free) struct buf echoed = { 0 };
	char every_byte[256];
	struct error err;

	open_console(&console_command_ops,
		     section_parse("console.command=sh -c 'echo $$ >\"$0\"; test -t 0 && echo ready; exec cat' '%s'",
				   test_path("pid")));
	expect("ready\n");
	for (size_t i = 0; i < sizeof(every_byte); i++)
		every_byte[i] = (char)i;
	assert_ok(console_write(con, every_byte, sizeof(every_byte), &err), &err);
	while (echoed.len < sizeof(every_byte))
		assert_true(console_read(con, &cursor, &echoed, PATIENCE_MS) > 0);
	assert_int_equal(echoed.len, sizeof(every_byte));
	assert_memory_equal(echoed.data, every_byte, sizeof(every_byte));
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
		cmocka_unit_test_teardown(a_flood_blocks_nothing_and_fills_no_disk, clean_up),
		cmocka_unit_test_teardown(the_log_has_times_and_survives_a_restart, clean_up),
		cmocka_unit_test_teardown(writes_can_be_paced, clean_up),
		cmocka_unit_test_teardown(a_driver_may_frame_its_bytes, clean_up),
		cmocka_unit_test_teardown(an_interrupt_ends_waits, clean_up),
		cmocka_unit_test_teardown(a_command_gets_a_raw_terminal_and_ends_with_the_console, clean_up),
		cmocka_unit_test_teardown(a_command_that_ends_is_quoted_and_run_again, clean_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
