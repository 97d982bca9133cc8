/* What a live console does to reports: other CPUs, resets, lost lines and noise. */
#include "base/rng.h"
#include "base/text.h"
#include "report/match.h"
#include "tests/report/crashes.h"

#define USE_AFTER_FREE LOGS "x86_64/planted-use-after-free.log"
#define USE_AFTER_FREE_TITLE "KASAN: slab-use-after-free Read in planted_get_status"
#define BUG_ON LOGS "x86_64/bug.log"
#define BUG_ON_TITLE "kernel BUG in lkdtm_BUG"

/* The log up to the start of the line that holds word. */
static char *cut_before(const char *log, const char *word)
{
	const char *at = strstr(log, word);

	assert_non_null(at);
	while (at > log && at[-1] != '\n')
		at--;
	return xstrndup(log, at - log);
}

static void feed_line(struct report_parser *parser, struct span line)
{
	report_parser_feed(parser, line.at, line.len);
	report_parser_feed(parser, "\n", 1);
}

static void caller_ids_keep_interleaved_reports_apart(void **state)
{
	const char *logs[] = { test_read(USE_AFTER_FREE), test_read(BUG_ON) };
	struct crash *alone[] = { first_crash(*state, logs[0]), first_crash(*state, logs[1]) };
	struct span rest[] = { { logs[0], strlen(logs[0]) }, { logs[1], strlen(logs[1]) } }, line;
	struct rng rng = { test_seed() };
	static const char chatter[] = "[    9.000000][    C1] eth0: link is up";

	/* Its header comes first, so it is the first crash although it is the longer one. */
	for (int i = 0; i < 2 && span_take_line(&rest[0], &line); i++)
		feed_line(*state, line);
	/* The turns are short, since a "cut here" line is given up once 16 others stand between it and its header. */
	for (size_t turn = 0; rest[0].len || rest[1].len; turn++) {
		for (uint64_t left = 1 + rng_below(&rng, 3); left && span_take_line(&rest[turn % 2], &line); left--) {
			feed_line(*state, line);
			feed_line(*state, (struct span){ chatter, strlen(chatter) });
		}
	}
	for (size_t i = 0; i < ARRAY_LEN(alone); i++) {
		struct crash *crash = report_parser_take(*state);

		assert_non_null(crash);
		assert_string_equal(crash->title, alone[i]->title);
		assert_string_equal(crash->text, alone[i]->text);
		assert_false(crash->corrupted);
		crash_free(crash);
		crash_free(alone[i]);
	}
}

static void damage_is_marked(void **state)
{
	static const struct {
		const char *before, *insert;
		bool resume;
		const char *titles;
	} cases[] = {
		{ "Call Trace:", "", false, USE_AFTER_FREE_TITLE " (corrupted)\n" },
		{ "Freed by task", "U-Boot 2023.01\n[    0.000000][    T0] Linux version 6.12.122\n", false,
		  USE_AFTER_FREE_TITLE " (corrupted)\n" },
		{ "print_report", "** 14 printk messages dropped **\n", true, USE_AFTER_FREE_TITLE " (corrupted)\n" },
		{ "print_report", "labfuzz shell\n[    7.346500][    C0] hrtimer: interrupt took 23 ns\n", true,
		  USE_AFTER_FREE_TITLE "\n" },
	};
	const char *log = test_read(USE_AFTER_FREE);

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(freep) char *head = cut_before(log, cases[i].before);
		SCOPED(freep)
		char *damaged = xasprintf("%s%s%s", head, cases[i].insert, cases[i].resume ? log + strlen(head) : "");

		expect_titles(*state, damaged, cases[i].titles);
	}
}

static void a_cut_off_report_does_not_take_the_next_ones_stack(void **state)
{
	expect_titles(
		*state,
		"kernel BUG at drivers/cam/read.c:5!\n"
		"WARNING: CPU: 0 PID: 7 at drivers/cam/open.c:9 cam_open+0x1/0x2\nCall Trace:\n vfs_open+0x1/0x2\n",
		"kernel BUG in corrupted (corrupted)\nWARNING in cam_open\n");
}

static void another_tasks_dump_without_caller_ids_is_damage(void **state)
{
	expect_titles(*state,
		      "kernel BUG at drivers/cam/read.c:5!\nFAULT_INJECTION: forcing a failure.\n"
		      "Call Trace:\n pipe_write+0x1/0x2\n",
		      "kernel BUG in pipe_write (corrupted)\n");
}

static void a_report_is_ready_at_its_end_marker(void **state)
{
	const char *log = test_read(LOGS "arm64/panic-on-oops.log");
	SCOPED(freep) char *head = cut_before(log, "---[ end trace");
	const char *marker = log + strlen(head), *rest = strchr(marker, '\n') + 1;

	report_parser_feed(*state, head, strlen(head));
	assert_true(report_parser_busy(*state));
	assert_null(report_parser_take(*state));
	report_parser_feed(*state, marker, rest - marker);
	assert_false(report_parser_busy(*state));
	struct crash *crash = report_parser_take(*state);

	assert_non_null(crash);
	crash_free(crash);

	assert_contains(rest, "Kernel panic - not syncing");
	report_parser_flush(*state);
	report_parser_feed(*state, rest, strlen(rest));
	report_parser_flush(*state);
	assert_null(report_parser_take(*state));
	/* After a reboot, the same panic is all that is left of a report. */
	expect_titles(*state, rest, "kernel panic: Fatal exception (corrupted)\n");
}

static void an_unrelated_panic_is_a_crash_of_its_own(void **state)
{
	SCOPED(freep) char *log = xasprintf("%s%s", test_read(BUG_ON), test_read(LOGS "x86_64/panic.log"));

	expect_titles(*state, log, BUG_ON_TITLE "\nkernel panic: dumptest\n");
}

static void the_text_has_the_message_before_the_header(void **state)
{
	struct crash *crash = first_crash(*state, test_read(LOGS "x86_64/refcount-inc-zero.log"));

	assert_true(text_starts_with(crash->text, "------------[ cut here ]------------\nrefcount_t: addition on 0"));
	crash_free(crash);
}

static void a_stall_takes_in_the_backtraces_of_other_cpus(void **state)
{
	struct crash *crash = first_crash(*state, "[C0] rcu: INFO: rcu_sched detected stalls on CPUs/tasks:\n"
						  "[T9] usb 1-1: new device\n"
						  "[C1] NMI backtrace for cpu 1\n"
						  "[C1] Call Trace:\n"
						  "[C1]  asm_sysvec_apic_timer_interrupt+0x1/0x2\n"
						  "[C1]  cam_poll+0x1/0x2\n"
						  "[C1]  cam_work+0x1/0x2\n"
						  "[C1]  process_one_work+0x1/0x2\n");

	assert_string_equal(crash->title, "INFO: rcu detected stall in cam_work");
	assert_null(strstr(crash->text, "usb 1-1"));
	crash_free(crash);
}

static void a_boards_bytes_come_out_as_text(void **state)
{
	struct crash *crash = first_crash(*state, "Kernel panic - not syncing: \033]0;x\aa\xff\x7f\xc2\x9b!\n"
						  "CPU: 0 PID: 7 Comm: b\xfe c Not tainted 6.12\n");

	assert_string_equal(crash->title, "kernel panic: a\\xff\\x7f\\xc2\\x9b!");
	assert_string_equal(crash->task, "b\\xfe c");
	assert_contains(crash->text, "a\\xff\\x7f\\xc2\\x9b!\n");
	crash_free(crash);
}

static void noise_and_endless_lines_hide_no_report(void **state)
{
	struct rng rng = { test_seed() };
	char noise[4096];

	for (int round = 0; round < 512; round++) {
		for (size_t i = 0; i < sizeof(noise); i++)
			noise[i] = round < 256 ? (char)rng_next(&rng) : "[ 0.\033B"[rng_below(&rng, 6)];
		report_parser_feed(*state, noise, sizeof(noise));
	}
	/* The report's first line is glued to the endless one. */
	const char *log = strstr(test_read(USE_AFTER_FREE), "\n") + 1;

	report_parser_feed(*state, "  x", 3);
	struct crash *crash = first_crash(*state, log);

	assert_string_equal(crash->title, USE_AFTER_FREE_TITLE);
	assert_false(crash->corrupted);
	crash_free(crash);
}

static void endless_reports_are_cut(void **state)
{
	static const char header[] = "kernel BUG at a.c:1!\nCall Trace:\n", frame[] = " cam_recurse+0x10/0x20\n";
	size_t taken = 0;

	report_parser_feed(*state, header, strlen(header));
	for (int i = 0; i < 20000; i++)
		report_parser_feed(*state, frame, strlen(frame));
	assert_false(report_parser_busy(*state));
	for (int task = 1; task <= 100; task++) {
		SCOPED(freep) char *line = xasprintf("[T%d] kernel BUG at a.c:1!\n", task);

		report_parser_feed(*state, line, strlen(line));
	}
	for (struct crash *crash; (crash = report_parser_take(*state)); crash_free(crash))
		taken++;
	assert_in_range(taken, 80, 100);
}

static void lost_characters_never_lose_a_whole_log(void **state)
{
	const char *log = test_read(LOGS "x86_64/panic-on-warn.log");
	struct rng rng = { test_seed() };

	for (int round = 0; round < 200; round++) {
		SCOPED(freep) char *damaged = xstrdup(log);
		size_t len = strlen(log), lost = 1 + rng_below(&rng, 200), at = rng_below(&rng, len - lost);

		memmove(damaged + at, damaged + at + lost, len - at - lost + 1);
		expect_titles(*state, "", "");
		crash_free(first_crash(*state, damaged));
		for (struct crash *crash; (crash = report_parser_take(*state));)
			crash_free(crash);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		parser_test(caller_ids_keep_interleaved_reports_apart),
		parser_test(damage_is_marked),
		parser_test(a_cut_off_report_does_not_take_the_next_ones_stack),
		parser_test(another_tasks_dump_without_caller_ids_is_damage),
		parser_test(a_report_is_ready_at_its_end_marker),
		parser_test(an_unrelated_panic_is_a_crash_of_its_own),
		parser_test(the_text_has_the_message_before_the_header),
		parser_test(a_stall_takes_in_the_backtraces_of_other_cpus),
		parser_test(a_boards_bytes_come_out_as_text),
		parser_test(noise_and_endless_lines_hide_no_report),
		parser_test(endless_reports_are_cut),
		parser_test(lost_characters_never_lose_a_whole_log),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
