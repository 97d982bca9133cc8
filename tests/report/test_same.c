/* Which crashes are one bug, and what the kernel is good for after each. */
#include "tests/report/crashes.h"

#define F "+0x10/0x20\n"
#define ENTRY " __x64_sys_ioctl" F " do_syscall_64" F

static struct crash *parse(const char *log)
{
	struct report_parser *parser = report_parser_new();
	struct crash *crash = first_crash(parser, log);

	report_parser_free(parser);
	return crash;
}

static struct crash *parse_log(const char *arch, const char *name)
{
	SCOPED(freep) char *path = xasprintf(LOGS "%s/%s.log", arch, name);

	return parse(test_read(path));
}

static void a_bug_is_itself_on_both_architectures_and_no_other(void **state)
{
	/* The first three have another title on each architecture. */
	static const char *const names[] = {
		"planted-race", "write-ro",    "exception",	   "planted-error-path",   "planted-magic",
		"hung-task",	"double-free", "planted-sequence", "planted-two-programs", "planted-use-after-free",
	};
	struct crash *x86[ARRAY_LEN(names)], *arm[ARRAY_LEN(names)];

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		x86[i] = parse_log("x86_64", names[i]);
		arm[i] = parse_log("arm64", names[i]);
		assert_int_equal(strcmp(x86[i]->title, arm[i]->title) != 0, i < 3);
	}
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		for (size_t j = 0; j < ARRAY_LEN(names); j++)
			if (crash_same_bug(x86[i], arm[j]) != (i == j) || crash_same_bug(arm[j], x86[i]) != (i == j))
				test_fail("\"%s\" against \"%s\"", x86[i]->title, arm[j]->title);
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		crash_free(x86[i]);
		crash_free(arm[i]);
	}
}

static void frames_leave_out_helpers_and_entry_code(void **state)
{
	static const char *const arches[] = { "x86_64", "arm64" };

	for (size_t i = 0; i < ARRAY_LEN(arches); i++) {
		struct crash *crash = parse_log(arches[i], "planted-use-after-free");

		assert_int_equal(crash->frames.count, 3);
		assert_string_equal(crash->frames.at[0], "planted_get_status");
		assert_string_equal(crash->frames.at[1], "planted_ioctl");
		assert_string_equal(crash->frames.at[2], "sys_ioctl");
		crash_free(crash);
	}
}

static void damaged_and_inlined_stacks_are_compared(void **state)
{
#define WARNING(function) "WARNING: CPU: 0 PID: 7 at cam.c:5 " function F "Call Trace:\n"
#define GARBLED "WARNING: CPU: 0 PI\nCall Trace:\n"
#define OUTER " cam_ioctl" F " v4l2_ioctl" F ENTRY
	static const struct {
		const char *log;
		bool same;
	} cases[] = {
		{ GARBLED " cam_op" F " cam_setup" F OUTER, true },
		{ GARBLED " cam_setup" F " v4l2_ioctl" F ENTRY, true },
		/* Only what many bugs share is left. */
		{ GARBLED OUTER, false },
		{ GARBLED " cam_setup" F, false },
		{ GARBLED " a" F " b" F " c" F " cam_setup" F OUTER, false },
		/* A clean report means what it says. */
		{ WARNING("cam_stop") " cam_setup" F OUTER, false },
		{ WARNING("cam_setup") OUTER, false },
		{ "WARNING: CPU: 0 PID: 7 at cam.c:5 cam_open drivers/cam.c:5 [inline]\n" WARNING("cam_setup") OUTER,
		  true },
	};
	struct crash *clean = parse(WARNING("cam_open") " cam_setup" F OUTER);

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct crash *crash = parse(cases[i].log);

		if (crash_same_bug(crash, clean) != cases[i].same || crash_same_bug(clean, crash) != cases[i].same)
			test_fail("case %zu, \"%s\"", i, crash->title);
		crash_free(crash);
	}
	crash_free(clean);
}

static void reports_say_whether_a_boot_is_needed(void **state)
{
	static const struct {
		const char *name;
		bool survived;
		enum crash_rearm rearm;
	} cases[] = {
		{ "planted-sequence", true, REARM_WARN_ONCE }, { "read-after-free", true, REARM_MULTI_SHOT },
		{ "array-bounds", true, REARM_BOOT },	       { "hung-task", true, REARM_BOOT },
		{ "panic-on-warn", false, REARM_BOOT },	       { "planted-race", false, REARM_BOOT },
		{ "soft-lockup", false, REARM_BOOT },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct crash *crash = parse_log("x86_64", cases[i].name);

		if (crash->survived != cases[i].survived || crash->rearm != cases[i].rearm)
			test_fail("%s: survived %d, rearm %d", cases[i].name, crash->survived, crash->rearm);
		crash_free(crash);
	}
}

static void a_report_of_overwritten_memory_is_not_harmless(void **state)
{
	static const struct {
		const char *name;
		bool harmless;
	} cases[] = {
		{ "planted-sequence", true },  { "read-after-free", true },	  { "panic-on-warn", true },
		{ "double-free", true },       { "slab-linear-overflow", false }, { "refcount-underflow", false },
		{ "corrupt-list-add", false }, { "corrupt-list-del", false },	  { "array-bounds", false },
		{ "planted-race", false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct crash *crash = parse_log("x86_64", cases[i].name);

		if (crash->harmless != cases[i].harmless)
			test_fail("%s: harmless %d", cases[i].name, crash->harmless);
		crash_free(crash);
	}
}

static void a_module_is_named_with_or_without_its_build_id(void **state)
{
	static const struct {
		const char *tag;
		bool names;
	} cases[] = {
		{ "[cam]", true },
		{ "[cam 0123456789abcdef0123456789abcdef01234567]", true },
		{ "[camera]", false },
		{ "[cam added]", false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(freep)
		char *log =
			xasprintf("kernel BUG at a.c:1!\nCall Trace:\n cam_read+0x10/0x20 %s\n" ENTRY, cases[i].tag);
		struct crash *crash = parse(log);

		if (crash_names_module(crash, "cam") != cases[i].names)
			test_fail("%s", cases[i].tag);
		crash_free(crash);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bug_is_itself_on_both_architectures_and_no_other),
		cmocka_unit_test(frames_leave_out_helpers_and_entry_code),
		cmocka_unit_test(damaged_and_inlined_stacks_are_compared),
		cmocka_unit_test(reports_say_whether_a_boot_is_needed),
		cmocka_unit_test(a_report_of_overwritten_memory_is_not_harmless),
		cmocka_unit_test(a_module_is_named_with_or_without_its_build_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
