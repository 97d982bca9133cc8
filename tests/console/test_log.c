/* Console logs: times, rotation, the cap, floods and a failing disk. */
#include "base/rng.h"
#include "console/logdir.h"
#include "console/logfile.h"
#include "console/ring.h"
#include "tests/console/fixture.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zstd.h>

#define CAP_BYTES 65536

static uint64_t folder_bytes(void)
{
	uint64_t total = 0;
	struct stat info;
	glob_t files;

	assert_int_equal(glob(test_path("board/*"), 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		assert_int_equal(stat(files.gl_pathv[i], &info), 0);
		total += info.st_size;
	}
	globfree(&files);
	return total;
}

/* Oldest first. */
static void read_whole_log(struct buf *out)
{
	struct error err;

	for (unsigned n = 200; n; n--) {
		SCOPED(freep) char *path = xasprintf("%s.%u.zst", test_path("board/console.log"), n);
		SCOPED(buf_free) struct buf packed = { 0 };

		if (!file_read(path, CAP_BYTES, &packed, &err))
			continue;
		size_t len = ZSTD_decompress(buf_reserve(out, CAP_BYTES), CAP_BYTES, packed.data, packed.len);

		assert_false(ZSTD_isError(len));
		out->len += len;
	}
	assert_ok(file_read(test_path("board/console.log"), CAP_BYTES, out, &err), &err);
}

static struct console_logdir *open_logdir(void)
{
	struct error err;

	assert_ok(file_make_dirs(test_path("board"), 0700, &err), &err);
	struct console_logdir *logdir = console_logdir_open(test_path("board"), CAP_BYTES, &err);

	assert_ok(logdir, &err);
	return logdir;
}

static void lines_have_times_and_survive_a_restart(void **state)
{
	test_write("board/console.log", "earlier");
	open_tcp(&console_tcp_ops, "");
	serve();
	say("one ");
	expect("one ");
	say("line\r\ncut");
	expect("line\r\ncut");
	hang_up(&listener);
	hang_up(&peer);
	expect_away("127.0.0.1 port");
	close_console();
	const char *log = test_read(test_path("board/console.log"));

	if (fnmatch("earlier\n2*-*-*T*:*:*.???Z hello\n2*-*-*T*:*:*.???Z one line\r\n2*Z cut\n"
		    "2*Z \\[labfuzz: the console went away: 127.0.0.1 port *: the other end hung up]\n",
		    log, 0) != 0)
		test_fail("the log holds:\n%s", log);
}

static void the_newest_output_is_kept_whole_within_the_cap(void **state)
{
	/* Text shrinks, so more than the cap is kept. Noise does not, and one byte shrinks until files are the limit.
	 */
	static const struct {
		unsigned alphabet;
		size_t least_kept;
	} cases[] = { { 4, 2 * (size_t)CAP_BYTES }, { 256, CAP_BYTES / 2 }, { 1, 12 * (size_t)CAP_BYTES } };
	struct rng rng = { test_seed() };
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf all = { 0 }, kept = { 0 };
		struct console_logdir *logdir = open_logdir();

		while (all.len < 2 * cases[i].least_kept + CAP_BYTES) {
			size_t len = 1 + rng_below(&rng, 20000);

			for (size_t j = 0; j < len; j++)
				buf_putc(&all, 'a' + (int)rng_below(&rng, cases[i].alphabet));
			assert_ok(console_logdir_append(logdir, all.data + all.len - len, len, &err), &err);
			assert_in_range(folder_bytes(), 1, CAP_BYTES);
		}
		console_logdir_close(logdir);
		read_whole_log(&kept);
		assert_in_range(kept.len, cases[i].least_kept, all.len - 1);
		assert_memory_equal(kept.data, all.data + all.len - kept.len, kept.len);
		assert_int_equal(clean_up(NULL), 0);
	}
}

static void a_failed_rotation_loses_nothing_that_was_stored(void **state)
{
	SCOPED(buf_free) struct buf kept = { 0 };
	struct console_logdir *logdir = open_logdir();
	const char *live = test_path("board/console.log"), *aside = test_path("aside");
	char piece[CAP_BYTES / 8];
	struct error err;

	memset(piece, 'x', sizeof(piece));
	for (int i = 0; i < 2; i++)
		assert_ok(console_logdir_append(logdir, piece, sizeof(piece), &err), &err);
	assert_int_equal(rename(live, aside), 0);
	assert_int_equal(mkdir(live, 0700), 0);
	for (int i = 0; i < 200; i++)
		assert_false(console_logdir_append(logdir, "lost", 4, &err));
	assert_contains(err.text, "console.log: Is a directory");
	assert_int_equal(rmdir(live), 0);
	assert_int_equal(rename(aside, live), 0);
	assert_ok(console_logdir_append(logdir, "new", 3, &err), &err);
	console_logdir_close(logdir);
	read_whole_log(&kept);
	assert_int_equal(kept.len, 2 * sizeof(piece) + 3);
}

static void output_that_outruns_the_disk_is_counted(void **state)
{
	SCOPED(buf_free) struct buf kept = { 0 };
	SCOPED(freep) char *newlines = memset(xmalloc(CAP_BYTES), '\n', CAP_BYTES);
	size_t lines = 0;
	struct error err;

	console_logdir_close(open_logdir());
	struct console_log *log = console_log_open(test_path("board"), CAP_BYTES, &err);

	assert_ok(log, &err);
	console_log_add(log, newlines, CAP_BYTES);
	console_log_close(log);
	read_whole_log(&kept);
	for (const char *at = buf_str(&kept); (at = strstr(at, "Z \n")); at++)
		lines++;
	SCOPED(freep) char *note = xasprintf("[labfuzz: %zu bytes came too fast to be logged]\n", CAP_BYTES - lines);

	assert_contains(buf_str(&kept), note);
}

static void a_flood_of_noise_blocks_nothing_and_fills_no_disk(void **state)
{
	SCOPED(buf_free) struct buf kept = { 0 };
	struct rng rng = { test_seed() };
	uint64_t idle_cursor = 0, noise[8192];
	struct error err;

	open_tcp(&console_tcp_ops, "console.log-size=64K");
	serve();
	for (size_t sent = 0; sent < CONSOLE_RING_BYTES * 3 / 2; sent += sizeof(noise)) {
		for (size_t i = 0; i < ARRAY_LEN(noise); i++)
			noise[i] = rng_next(&rng);
		assert_true(file_write_all(peer, noise, sizeof(noise)));
		assert_ok(console_write(con, "x", 1, &err), &err);
		expect_typed("x");
	}
	say("the very end");
	expect("the very end");
	assert_int_equal(console_read(con, &idle_cursor, &kept, 0), CONSOLE_RING_BYTES);
	close_console();
	assert_in_range(folder_bytes(), CAP_BYTES / 2, CAP_BYTES);
}

static void an_endless_flood_is_read_at_a_bounded_rate_and_can_be_closed(void **state)
{
	uint64_t start_ms = clock_ms();

	open_console(&console_command_ops, section_parse("console.command=cat /dev/zero\nconsole.log-size=64K"));
	while (console_position(con) < 2000000) {
		assert_true(clock_ms() - start_ms < PATIENCE_MS);
		clock_sleep_ms(10);
	}
	assert_true(clock_ms() - start_ms >= 390);
	close_console();
	assert_in_range(folder_bytes(), 1, CAP_BYTES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(lines_have_times_and_survive_a_restart, clean_up),
		cmocka_unit_test_teardown(the_newest_output_is_kept_whole_within_the_cap, clean_up),
		cmocka_unit_test_teardown(a_failed_rotation_loses_nothing_that_was_stored, clean_up),
		cmocka_unit_test_teardown(output_that_outruns_the_disk_is_counted, clean_up),
		cmocka_unit_test_teardown(a_flood_of_noise_blocks_nothing_and_fills_no_disk, clean_up),
		cmocka_unit_test_teardown(an_endless_flood_is_read_at_a_bounded_rate_and_can_be_closed, clean_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
