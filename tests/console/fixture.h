/* One console under test, and the far end of its line. Each test program has its own copy. */
#ifndef TESTS_CONSOLE_FIXTURE_H
#define TESTS_CONSOLE_FIXTURE_H

#include "base/clock.h"
#include "base/file.h"
#include "console/driver.h"
#include "tests/support/expect.h"
#include "tests/support/http.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define PATIENCE_MS 60000

static struct console *con;
static uint64_t cursor;
static int listener = -1, peer = -1;

static inline void hang_up(int *fd)
{
	closep(fd);
	*fd = -1;
}

static inline void close_console(void)
{
	console_close(con);
	con = NULL;
}

static inline int clean_up(void **state)
{
	struct error err;

	close_console();
	hang_up(&peer);
	hang_up(&listener);
	return !file_remove_tree(test_path("board"), &err);
}

static inline struct console *new_console(const struct console_ops *ops, struct conf_section *conf, const char *folder)
{
	struct conf_problems *problems = conf_problems_new();
	struct error err;

	console_declare(ops, conf, problems);
	assert_string_equal(section_problems(conf, problems), "");
	assert_ok(file_make_dirs(test_path(folder), 0700, &err), &err);
	struct console *opened = console_open(ops, conf, NULL, test_path(folder), &err);

	assert_ok(opened, &err);
	return opened;
}

static inline void open_console(const struct console_ops *ops, struct conf_section *conf)
{
	con = new_console(ops, conf, "board");
	cursor = 0;
}

/* The port refuses connections until answer(). */
static inline void open_tcp(const struct console_ops *ops, const char *more_keys)
{
	unsigned port;

	listener = test_hold_port(&port);
	open_console(ops, section_parse("console.host=127.0.0.1\nconsole.port=%u\n%s", port, more_keys));
}

/* Makes a pseudo-terminal whose master is peer, and points a link at it. */
static inline void serve_pty(const char *link)
{
	peer = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	assert_int_equal(unlockpt(peer), 0);
	unlink(link);
	assert_int_equal(symlink(ptsname(peer), link), 0);
}

static inline void await_input(int fd)
{
	assert_int_equal(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, PATIENCE_MS), 1);
}

static inline void say(const char *text)
{
	assert_true(file_write_all(peer, text, strlen(text)));
}

static inline void expect(const char *text)
{
	struct error err;

	assert_ok(console_expect(con, &cursor, text, PATIENCE_MS, &err), &err);
}

static inline void answer(void)
{
	assert_int_equal(listen(listener, 1), 0);
	await_input(listener);
	peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
}

static inline void serve(void)
{
	answer();
	say("hello\n");
	expect("hello\n");
}

/* The next bytes at the far end. */
static inline void expect_bytes(const void *bytes, size_t len)
{
	SCOPED(freep) char *typed = xmalloc(len);

	for (size_t have = 0; have < len;) {
		await_input(peer);
		ssize_t got = read(peer, typed + have, len - have);

		assert_true(got > 0);
		have += got;
	}
	assert_memory_equal(typed, bytes, len);
}

static inline void expect_typed(const char *text)
{
	expect_bytes(text, strlen(text));
}

/* The next bytes that a console reads. */
static inline void expect_exactly(struct console *console, uint64_t *from, const void *bytes, size_t len)
{
	SCOPED(buf_free) struct buf got = { 0 };

	while (got.len < len)
		assert_true(console_read(console, from, &got, PATIENCE_MS) > 0);
	assert_int_equal(got.len, len);
	assert_memory_equal(got.data, bytes, len);
}

#define EVERY_BYTE_LEN 260

/* And the pairs that Telnet treats specially. */
static inline const char *every_byte(void)
{
	static char bytes[EVERY_BYTE_LEN] = { [256] = '\xff', '\r', '\0', '\n' };

	for (int i = 0; i < 256; i++)
		bytes[i] = (char)i;
	return bytes;
}

static inline void expect_both_ways_to_be_clean(void)
{
	struct error err;

	assert_true(file_write_all(peer, every_byte(), EVERY_BYTE_LEN));
	expect_exactly(con, &cursor, every_byte(), EVERY_BYTE_LEN);
	assert_ok(console_write(con, every_byte(), EVERY_BYTE_LEN, &err), &err);
	expect_bytes(every_byte(), EVERY_BYTE_LEN);
}

static inline void expect_away(const char *cause)
{
	uint64_t deadline = clock_ms() + PATIENCE_MS;
	struct error err = { 0 };

	while ((console_healthy(con, &err) || !strstr(err.text, cause)) && clock_ms() < deadline)
		clock_sleep_ms(5);
	assert_contains(err.text, cause);
}

static inline void expect_back(void)
{
	uint64_t deadline = clock_ms() + PATIENCE_MS;
	struct error err;

	while (!console_healthy(con, &err) && clock_ms() < deadline)
		clock_sleep_ms(5);
	assert_ok(console_healthy(con, &err), &err);
}

#endif
