/* Console logs of the demo kernels under QEMU: LKDTM's crashes and the planted bugs. */
#include "base/rng.h"
#include "report/match.h"
#include "report/saved.h"
#include "tests/report/crashes.h"

#include <zlib.h>

#define BOTH(name, ...) \
	{ "x86_64/" name, __VA_ARGS__ }, \
	{ \
		"arm64/" name, __VA_ARGS__ \
	}
#define LKDTM .task = "sh", .syscall = "write"
#define PLANTED .task = "poke", .syscall = "ioctl"
#define LKDTM_FILE .file = "drivers/misc/lkdtm/bugs.c"

/* clang-format off */
static const struct fixture {
	const char *name, *title, *kind, *task, *syscall, *file;
	bool corrupted;
	bool open_ended;  /* the kernel prints no end marker */
	const char *next; /* the title of a second crash */
} fixtures[] = {
	BOTH("array-bounds", "UBSAN: array-index-out-of-bounds in lkdtm_ARRAY_BOUNDS", "UBSAN", LKDTM, LKDTM_FILE),
	BOTH("bug", "kernel BUG in lkdtm_BUG", "BUG", LKDTM, LKDTM_FILE),
	BOTH("corrupt-list-add", "WARNING in lkdtm_CORRUPT_LIST_ADD", "WARNING", LKDTM),
	BOTH("hung-task", "INFO: task hung in lkdtm_HUNG_TASK", "HANG", LKDTM, .open_ended = true),
	BOTH("panic", "kernel panic: dumptest", "PANIC", LKDTM),
	BOTH("panic-on-warn", "WARNING in lkdtm_WARNING", "WARNING", LKDTM, LKDTM_FILE),
	BOTH("rcu-stall", "INFO: rcu detected stall in direct_entry", "HANG", LKDTM, .open_ended = true),
	BOTH("refcount-inc-zero", "WARNING: refcount bug in lkdtm_REFCOUNT_INC_ZERO", "WARNING", LKDTM),
	BOTH("slab-linear-overflow", "KASAN: slab-out-of-bounds Write in lkdtm_SLAB_LINEAR_OVERFLOW", "KASAN", LKDTM),
	BOTH("soft-lockup", "BUG: soft lockup in direct_entry", "HANG", LKDTM),
	BOTH("corrupt-list-del", "WARNING in lkdtm_CORRUPT_LIST_DEL", "WARNING", LKDTM),
	BOTH("double-free", "KASAN: invalid-free in lkdtm_SLAB_FREE_DOUBLE", "KASAN", LKDTM),
	BOTH("read-after-free", "KASAN: slab-use-after-free Read in lkdtm_READ_AFTER_FREE", "KASAN", LKDTM),
	BOTH("read-page-after-free", "KASAN: use-after-free Read in lkdtm_READ_BUDDY_AFTER_FREE", "KASAN", LKDTM),
	BOTH("refcount-underflow", "WARNING: refcount bug in lkdtm_REFCOUNT_SUB_AND_TEST_NEGATIVE", "WARNING", LKDTM),
	{ "x86_64/exception", "general protection fault in lkdtm_EXCEPTION", "OOPS", LKDTM },
	{ "arm64/exception", "BUG: unable to handle kernel paging request in lkdtm_EXCEPTION", "OOPS", LKDTM },
	{ "x86_64/exec-data", "BUG: unable to handle kernel paging request in data_area", "OOPS", LKDTM },
	{ "arm64/exec-data", "BUG: unable to handle kernel execute from non-executable memory in data_area", "OOPS", LKDTM },
	{ "x86_64/exec-null", "BUG: unable to handle kernel NULL pointer dereference in execute_location", "OOPS", LKDTM },
	{ "arm64/exec-null", "BUG: unable to handle kernel NULL pointer dereference in lkdtm_EXEC_NULL", "OOPS", LKDTM },
	{ "x86_64/panic-on-oops", "general protection fault in lkdtm_ACCESS_NULL", "OOPS", LKDTM },
	{ "arm64/panic-on-oops", "BUG: unable to handle kernel paging request in lkdtm_ACCESS_NULL", "OOPS", LKDTM },
	{ "x86_64/write-ro", "BUG: unable to handle kernel paging request in lkdtm_WRITE_RO", "OOPS", LKDTM },
	{ "arm64/write-ro", "BUG: unable to handle kernel write to read-only memory in lkdtm_WRITE_RO", "OOPS", LKDTM },
	{ "arm64/exhaust-stack", "KASAN: slab-out-of-bounds Write in corrupted", "KASAN", "sh", .corrupted = true },

	BOTH("planted-error-path", "KASAN: invalid-free in planted_resize_buffer", "KASAN", PLANTED),
	BOTH("planted-sequence", "WARNING in planted_resume", "WARNING", PLANTED, .file = "demo/driver/stream.c"),
	BOTH("planted-two-programs", "KASAN: slab-out-of-bounds Write in planted_apply_calibration", "KASAN",
	     .task = "lf.2", .syscall = "ioctl"),
	BOTH("planted-use-after-free", "KASAN: slab-use-after-free Read in planted_get_status", "KASAN", PLANTED),
	{ "x86_64/planted-race", "general protection fault in planted_finish_frame", "OOPS", PLANTED },
	{ "arm64/planted-race", "BUG: unable to handle kernel paging request in planted_finish_frame", "OOPS", PLANTED },
	{ "x86_64/planted-magic", "kernel BUG in planted_set_vendor_register", "BUG", PLANTED,
	  .file = "demo/driver/device.c" },
	{ "arm64/planted-magic", "kernel BUG in planted_set_vendor_register", "BUG", PLANTED,
	  .file = "demo/driver/device.c", .next = "WARNING in ct_kernel_exit" },
};
/* clang-format on */

static const char *read_log(const char *name)
{
	SCOPED(freep) char *path = xasprintf(LOGS "%s.log", name);

	return test_read(path);
}

/* Takes the parser's crashes and checks them. The caller frees the first one's text. */
static char *check(struct report_parser *parser, const struct fixture *wanted, const char *how)
{
	report_parser_flush(parser);
	struct crash *crash = report_parser_take(parser), *next = report_parser_take(parser);

	if (!crash)
		test_fail("%s, %s: no crash", wanted->name, how);
	if (strcmp(crash->title, wanted->title) != 0 || strcmp(crash->kind, wanted->kind) != 0 ||
	    crash->corrupted != wanted->corrupted || strcmp(or_dash(crash->task), or_dash(wanted->task)) != 0 ||
	    strcmp(or_dash(crash->syscall), or_dash(wanted->syscall)) != 0 ||
	    strcmp(or_dash(crash->guilty_file), or_dash(wanted->file)) != 0)
		test_fail("%s, %s: got \"%s\", kind %s, corrupted %d, task %s, call %s, file %s", wanted->name, how,
			  crash->title, crash->kind, crash->corrupted, or_dash(crash->task), or_dash(crash->syscall),
			  or_dash(crash->guilty_file));
	if (strcmp(next ? next->title : "-", or_dash(wanted->next)) != 0 || report_parser_take(parser))
		test_fail("%s, %s: then got \"%s\"", wanted->name, how, next ? next->title : "-");
	char *text = xstrdup(crash->text);

	crash_free(crash);
	crash_free(next);
	return text;
}

/* Every log follows a boot, as on a console. */
static void feed_boot(struct report_parser *parser)
{
	static const char banner[] = "[    0.000000][    T0] Linux version 6.12.122\n";

	report_parser_feed(parser, banner, strlen(banner));
}

static char *parse_whole(struct report_parser *parser, const struct fixture *fixture, const char *log, const char *how)
{
	feed_boot(parser);
	report_parser_feed(parser, log, strlen(log));
	if (report_parser_busy(parser) != fixture->open_ended)
		test_fail("%s, %s: the report has%s ended", fixture->name, how, fixture->open_ended ? "" : " not");
	return check(parser, fixture, how);
}

static void logs_give_their_crashes_and_end_by_themselves(void **state)
{
	for (size_t i = 0; i < ARRAY_LEN(fixtures); i++) {
		SCOPED(freep) char *text = parse_whole(*state, &fixtures[i], read_log(fixtures[i].name), "whole");

		assert_contains(text, "\nCall ");
		assert_null(strstr(text, "][ "));
	}
}

static void a_boot_is_no_crash(void **state)
{
	expect_titles(*state, read_log("x86_64/boot"), "");
	expect_titles(*state, read_log("arm64/boot"), "");
}

/* Rewrites each line as format says: T is its timestamp, C its caller ID and M its message, each after a %. */
static char *reformat(const char *log, const char *format)
{
	struct span rest = { log, strlen(log) }, line;
	struct buf out = { 0 };

	while (span_take_line(&rest, &line)) {
		const char *caller = strchr(line.at, ']') + 1, *message = strchr(caller, ']') + 2;

		for (const char *at = format; *at; at++) {
			if (*at != '%')
				buf_putc(&out, *at);
			else if (*++at == 'T')
				buf_add(&out, line.at, caller - line.at);
			else if (*at == 'C')
				buf_add(&out, caller, message - 1 - caller);
			else
				buf_add(&out, message, line.at + line.len - message);
		}
	}
	return buf_take(&out);
}

static void saved_forms_read_the_same(void **state)
{
	static const char *const forms[] = {
		"%T%C %M\r\n",
		"%T%C %M\r\r\n",
		"%T%C %M\n\r",
		"%T%C %M\r",
		"%T %M\n",
		"%C %M\n",
		"%M\n",
		"\033[32m%T \033[0m\033[1;31m%M\033[0m\n",
		"%T %C %M\n",
		"<4>%T%C %M\n",
		"<4>%M\n",
		"kern  :warn  : %T %M\n",
		"4,812,7344065,-,caller=T55;%M\n",
		"[Fri Dec 25 08:03:25 2026] %M\n",
		"[Fri Dec 25 08:03:25 2026] %C %M\n",
		"[  +0.000123] %M\n",
		"[Dec25 08:03] %M\n",
		"2026-12-25T08:03:25,123456+00:00 %M\n",
		"Dec 25 08:03:25 rpi4-a kernel: %M\n",
		"Dec  5 08:03:25 rpi4-a kernel: %T %M\n",
		"Dec 25 08:03:25 rpi4-a kern.warn kernel: %T%C %M\n",
		"2026-12-25T08:03:25.123456+01:00 rpi4-a kernel: %M\n",
		"Fri 2026-12-25 08:03:25 UTC rpi4-a kernel: %M\n",
		"%T rpi4-a kernel: %M\n",
		"[2026-12-25 08:03:25.123] %T%C %M\r\n",
		"[08:03:25.123] %M\r\n",
		"08:03:25.123 -> %M\n",
		"[12.000345 0.000012] %T%C %M\n",
		"[1798185805.123456] %T%C %M\n",
		"> %T%C %M\n",
		">\xc2\xa0%C\xc2\xa0%M\n",
		"> > %M\n",
		">> Dec 25 08:03:25 rpi4-a kernel: %M\n",
	};

	for (size_t i = 0; i < ARRAY_LEN(fixtures); i++) {
		const char *log = read_log(fixtures[i].name);
		SCOPED(freep) char *clean = parse_whole(*state, &fixtures[i], log, "whole");

		for (size_t j = 0; j < ARRAY_LEN(forms); j++) {
			SCOPED(freep) char *saved = reformat(log, forms[j]);
			SCOPED(freep) char *text = parse_whole(*state, &fixtures[i], saved, forms[j]);

			if (strcmp(text, clean) != 0)
				test_fail("%s, %s: the text differs:\n%s", fixtures[i].name, forms[j], text);
		}
	}
}

static void add_crash(void *context, struct crash *crash)
{
	buf_printf(context, "%s\n%s", crash->title, crash->text);
}

static char *read_saved(const char *path)
{
	struct buf crashes = { 0 };
	struct error err;

	assert_ok(report_read_saved(path, add_crash, &crashes, &err), &err);
	return buf_take(&crashes);
}

/* All the logs are in one file, since opening a file costs more than reading a log. */
static void encodings_change_nothing(void **state)
{
	SCOPED(buf_free) struct buf all = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(fixtures); i++)
		buf_printf(&all, "Linux version 6.12.122\n%s", read_log(fixtures[i].name));
	SCOPED(freep) char *clean = read_saved(test_write("clean.log", all.data));

	for (size_t i = 0; i < ARRAY_LEN(fixtures); i++)
		assert_contains(clean, fixtures[i].title);
	/* Bytes for each character, and which of them holds it. Mode T writes without compression. */
	static const struct {
		size_t width, place;
		const char *mode;
	} forms[] = { { 1, 0, "wb1" }, { 2, 0, "wbT" }, { 2, 1, "wbT" }, { 2, 0, "wb1" } };

	for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
		SCOPED(freep) char *bytes = xcalloc(all.len, forms[i].width);
		gzFile file = gzopen(test_path("saved"), forms[i].mode);

		for (size_t at = 0; at < all.len; at++)
			bytes[at * forms[i].width + forms[i].place] = all.data[at];
		assert_int_equal(gzwrite(file, bytes, all.len * forms[i].width), all.len * forms[i].width);
		assert_int_equal(gzclose(file), Z_OK);
		SCOPED(freep) char *crashes = read_saved(test_path("saved"));

		assert_true(strcmp(crashes, clean) == 0);
	}
}

static void splits_change_nothing(void **state)
{
	static const size_t longest[] = { 1, 7, 300 };
	struct rng rng = { test_seed() };

	for (size_t i = 0; i < ARRAY_LEN(fixtures); i++) {
		SCOPED(freep) char *log = reformat(read_log(fixtures[i].name), "\033[0m%T%C %M\r\n");
		SCOPED(freep) char *whole = parse_whole(*state, &fixtures[i], log, "whole");

		for (size_t j = 0; j < ARRAY_LEN(longest); j++) {
			feed_boot(*state);
			for (size_t at = 0, len = strlen(log), part; at < len; at += part) {
				part = 1 + rng_below(&rng, MIN(longest[j], len - at));
				report_parser_feed(*state, log + at, part);
			}
			SCOPED(freep) char *text = check(*state, &fixtures[i], "split");

			assert_string_equal(text, whole);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		parser_test(logs_give_their_crashes_and_end_by_themselves),
		parser_test(a_boot_is_no_crash),
		parser_test(saved_forms_read_the_same),
		cmocka_unit_test(encodings_change_nothing),
		parser_test(splits_change_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
