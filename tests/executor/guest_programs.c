/* What programs see and what the host is told: results, sleeping calls, signal, and a clean start for each. */
#include "tests/executor/boots.h"
#include "tests/executor/cases.h"

#include <stdio.h>

static void check_in_place_and_fresh(const char *script)
{
	assert_true(script_check(guest, script, 0)->in_place);
	assert_false(script_check(guest, script, WIRE_RUN_FRESH)->in_place);
}

/* clang-format off */
static void results_and_resources_pass_between_calls(void **state)
{
	check_in_place_and_fresh(PIPE WRITE_PIPE "\n" READ_PIPE "\n"
		"write(r0, &AUTO='x', 0x1) => EBADF\n"
		"r2 = " OPEN("missing", READING) " => ENOENT\n"
		"close(r2) => EBADF\n"
		"close(r1)\n"
		"close(r1) => EBADF\n");
}

static void pseudo_calls_open_what_they_name(void **state)
{
	check_in_place_and_fresh("r0 = " OPEN("/dev/ptmx", "0x102") "\n"
		"ioctl(r0, 0x40045431, &AUTO=\"00000000\")\n" /* TIOCSPTLCK */
		"syz_open_pts(r0, 0x102)\n"
		"syz_open_dev(" PATH("/dev/pts/#") ", 0xa, 0x102)\n"
		"syz_open_dev(" PATH("/dev/pts/#") ", 0x9, 0x102) => ENOENT\n"
		"r1 = syz_open_dev$number(0xc, 0x1, 0x7)\n"
		"write(r1, &AUTO='x', 0x1) => ENOSPC\n"
		"syz_open_procfs(0x0, " PATH("maps") ")\n"
		"syz_open_procfs(0xffffffffffffffff, " PATH("net/dev") ")\n"
		"syz_open_dev(0x0, 0x0, 0x0) => EFAULT\n");
}

static void numbers_become_text_and_checksums_at_run_time(void **state)
{
	/* The descriptor is 3. The header is RFC 1071's example, whose sum is ddf2, and then an odd byte. */
	script_check(guest, "r0 = " OPEN("/dev/ram0", WRITING) "\n"
		"write$spelled(r0, &AUTO={r0, 0xfedcba9876543210, 0xffffffffffffffff}, 0x3d)\n"
		"write$summed(r0, &AUTO={0x0, r0, \"0001f203f4f5f6f701\"}, 0xf)\n", 0);
	assert_string_equal(guest_output(guest, "head -c 61 /dev/ram0"),
			    "00000000000000000003" "0xfedcba9876543210" "01777777777777777777777");
	assert_string_equal(guest_output(guest, "od -An -tx1 -j61 -N2 /dev/ram0"), " 1e 0d\n");
}
/* clang-format on */

static void a_fault_fails_its_own_call_only(void **state)
{
	assert_true(guest_start_executor(guest, NULL)->features & WIRE_HAS_FAULTS);
	for (unsigned flags = 0; flags <= WIRE_RUN_FRESH; flags += WIRE_RUN_FRESH) {
		const struct run_result *result = script_check(guest,
							       "eventfd2(0x0, 0x0) (fail_nth: 1) => ENOMEM\n"
							       "getpid() (fail_nth: 2)\n"
							       "eventfd2(0x0, 0x0)\n"
							       "close_range(0x3, 0x40, 0x0) (fail_nth: 3)\n"
							       "eventfd2(0x0, 0x0) (fail_nth: 1000)\n",
							       flags);

		for (size_t i = 0; i < result->ncalls; i++)
			assert_int_equal(result->calls[i].fault_injected, i == 0);
	}
	for (int round = 0; round < 2; round++)
		assert_true(script_run(guest, "eventfd2(0x0, 0x0) (fail_nth: 1)", WIRE_RUN_ALL_CALLS)
				    ->calls[0]
				    .fault_injected);
}

static void a_call_is_rerun(void **state)
{
	/* Three bytes go in. The rerun of a read that finds none is left behind, and the first gives the result. */
	check_in_place_and_fresh(PIPE WRITE_PIPE " (rerun: 2)\n" READ_PIPE "\n" READ_PIPE "\n" READ_PIPE
						 " (rerun: 5)\n" READ_PIPE " => asleep\n");
}

static bool compares(const struct call_result *call, uint64_t constant, uint64_t value)
{
	for (const struct comparison *item = call->comparisons; item < call->comparisons + call->ncomparisons; item++)
		if (item->is_const && item->size == 4 && item->first == constant && item->second == value)
			return true;
	return false;
}

static void comparisons_take_the_place_of_signal(void **state)
{
	const char *script = "ioctl(0x0, 0x12345678, &AUTO) => ENOTTY\nioctl(0x0, 0x87654321, &AUTO) => ENOTTY";
	const uint64_t fionread = 0x541b;

	const struct run_result *result = script_check(guest, script, WIRE_RUN_COMPARISONS);
	assert_true(compares(&result->calls[0], fionread, 0x12345678) && !result->calls[0].nsignal);
	assert_true(compares(&result->calls[1], fionread, 0x87654321));
	assert_false(compares(&result->calls[1], fionread, 0x12345678));

	result = script_check(guest, script, WIRE_RUN_COMPARISONS | WIRE_RUN_ONLY_CALL(1));
	assert_true(!result->calls[0].ncomparisons && compares(&result->calls[1], fionread, 0x87654321));
	result = script_check(guest, script, WIRE_RUN_ONLY_CALL(0));
	assert_true(result->calls[0].nsignal && !result->calls[0].ncomparisons && !result->calls[1].nsignal);
}

static void a_later_call_wakes_one_that_sleeps(void **state)
{
	check_in_place_and_fresh(PIPE READ_PIPE "\n" WRITE_PIPE "\n");
	check_in_place_and_fresh(PIPE READ_PIPE " (async)\n" WRITE_PIPE "\n");
	/* The second round also shows that the first one's port is free again. */
	check_in_place_and_fresh("r0 = " TCP_SOCKET "\n"
				 "bind(r0, " LOOPBACK ")\n"
				 "listen(r0, 0x1)\n"
				 "r1 = accept4(r0, 0x0, 0x0, 0x0)\n"
				 "r2 = " TCP_SOCKET "\n"
				 "connect(r2, " LOOPBACK ")\n"
				 "write(r1, &AUTO='x', 0x1)\n"
				 "close(r1)\n");
}

static void calls_that_sleep_for_ever_are_left_behind(void **state)
{
#define SLEEPER READ_PIPE " => asleep\n"
	check_in_place_and_fresh(PIPE SLEEPER);
	/* More of them than a worker has threads, and one that blocks every signal. */
	check_in_place_and_fresh(PIPE SLEEPER SLEEPER SLEEPER SLEEPER SLEEPER SLEEPER
				 "rt_sigsuspend(&AUTO=[0xffffffffffffffff], 0x8) => asleep\n"
				 "getpid()\n");
}

static void a_call_with_a_timeout_is_waited_for(void **state)
{
	check_in_place_and_fresh("nanosleep(&AUTO=[0x3c, 0x0], 0x0) => asleep\n"
				 "nanosleep$awaited(&AUTO=[0x0, 0x5f5e100], 0x0)\n");
}

static void a_program_leaves_nothing_for_the_next(void **state)
{
#define CHDIR_AT_START "chdir(&(0x7f0000000000)='.\\x00')"
	static const struct {
		const char *leaves, *finds;
	} cases[] = {
		{ "dup3(0x0, 0x32, 0x0)", "close(0x32) => EBADF" },
		{ "close(0x1)", "write(0x1, &AUTO='x', 0x1)" },
		{ "mkdirat(" CWD ", " PATH("a") ", 0x1ff)\n" OPEN("a/b", CREATING) "\n"
										   "fchmodat(" CWD
										   ", " PATH("a") ", 0x0)",
		  "faccessat(" CWD ", " PATH("a") ", 0x0) => ENOENT" },
		{ "chdir(" PATH("/dev") ")", OPEN("file", CREATING) },
		{ "setxattr(" PATH(".") ", " PATH("user.a") ", &AUTO='x', 0x1, 0x0)",
		  "getxattr(" PATH(".") ", " PATH("user.a") ", 0x0, 0x0) => ENODATA" },
		{ "mmap$at(0x300000000000, 0x1000, 0x3, 0x32, 0xffffffffffffffff, 0x0)",
		  "mmap$at(0x300000000000, 0x1000, 0x3, 0x100022, 0xffffffffffffffff, 0x0)" },
		{ "munmap(&(0x7f0000000000/0x4000)=nil, 0x4000)\n" CHDIR_AT_START " => EFAULT", CHDIR_AT_START },
		{ "rt_sigprocmask(0x0, &AUTO=[0x200], 0x0, 0x8)\nr0 = getpid()\nkill(r0, 0xa)",
		  "r0 = getpid()\nkill(r0, 0xa)\nrt_sigtimedwait(&AUTO=[0x200], 0x0, &AUTO=[0x0, 0x0], 0x8) => EAGAIN" },
		{ "rt_sigaction(0xa, &AUTO=[0x0, 0x0, 0x0, 0x0], 0x0, 0x8)", "r0 = getpid()\nkill(r0, 0xa)" },
		{ "setitimer(0x0, &AUTO=[0x0, 0x4e20, 0x0, 0x4e20], 0x0)",
		  "nanosleep$awaited(&AUTO=[0x0, 0x5f5e100], 0x0)" },
		{ "timer_create(0x1, 0x0, &AUTO)", "timer_getoverrun(0x0) => EINVAL" },
		{ "mkdirat(" CWD ", " PATH("m") ", 0x1ff)\n" MOUNT("m", "tmpfs", "0x0"),
		  "chdir(" PATH("m") ") => ENOENT" },
		/* LOOP_SET_FD, of descriptor 3, and LOOP_GET_STATUS64. */
		{ OPEN("image", CREATING) "\nr0 = " OPEN("/dev/loop0", WRITING) "\nioctl$number(r0, 0x4c00, 0x3)",
		  "r0 = " OPEN("/dev/loop0", WRITING) "\nioctl(r0, 0x4c05, &AUTO=\"00\"/232) => ENXIO" },
		{ "msgget(0x7, 0x3ff)", "msgget(0x7, 0x0) => ENOENT" },
		{ "mq_open(" PATH("q") ", 0x42, 0x1ff, 0x0)", "mq_open(" PATH("q") ", 0x2, 0x0, 0x0) => ENOENT" },
		{ "add_key(" PATH("user") ", " PATH("k") ", &AUTO='x', 0x1, 0xfffffffffffffffd)",
		  "request_key(" PATH("user") ", " PATH("k") ", 0x0, 0x0) => ENOKEY" },
		/* SIOCSIFFLAGS takes the loopback interface down. */
		{ "r0 = " TCP_SOCKET "\nioctl(r0, 0x8914, &AUTO='lo\\x00'/40)",
		  "r0 = " TCP_SOCKET "\nconnect(r0, " LOOPBACK ") => ECONNREFUSED" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		for (unsigned flags = 0; flags <= WIRE_RUN_FRESH; flags += WIRE_RUN_FRESH) {
			script_check(guest, cases[i].leaves, flags);
			script_check(guest, cases[i].finds, 0);
		}
	}
}

static void a_fresh_or_clean_run_gets_a_network_as_new(void **state)
{
	static const unsigned asks[] = { WIRE_RUN_FRESH, WIRE_RUN_CLEAN };

	for (size_t i = 0; i < ARRAY_LEN(asks); i++) {
		/* SIOCSIFADDR gives lo:1 the address 10.9.9.9. */
		script_check(guest,
			     "r0 = " TCP_SOCKET "\n"
			     "ioctl(r0, 0x8916, &AUTO=\"6c6f3a31000000000000000000000000020000000a090909\"/40)\n"
			     "connect(r0, " ADDRESS("0a090909") ") => ECONNREFUSED\n",
			     0);
		script_check(guest, "r0 = " TCP_SOCKET "\nconnect(r0, " ADDRESS("0a090909") ") => ENETUNREACH",
			     asks[i]);
	}
	check_in_place_and_fresh(ORDINARY_PROGRAM);
}

static void known_signal_is_reported_once(void **state)
{
	const char *script = "getppid()";
	const struct run_result *whole = script_check(guest, "getpid()\ngetppid()", 0);
	uint64_t entry = 0;

	/* The PC that is nearest past the system call's entry, counted from _stext. */
	const char *symbols = guest_output(guest, "grep -m2 -E ' (_stext|__(x64|arm64)_sys_getppid)$' /proc/kallsyms");
	uint64_t offset = strtoull(strchr(symbols, '\n'), NULL, 16) - strtoull(symbols, NULL, 16);
	for (size_t i = whole->calls[1].nsignal; i-- && whole->calls[1].signal[i] >= offset;)
		entry = whole->calls[1].signal[i];
	assert_in_range(entry, offset, offset + 64);
	for (size_t i = 0; i < whole->calls[0].nsignal; i++)
		assert_int_not_equal(whole->calls[0].signal[i], entry);

	assert_true(reports(script_run(guest, script, 0), entry));
	assert_false(reports(script_run(guest, script, 0), entry));
	assert_true(reports(script_check(guest, script, 0), entry));
	guest_set_known(guest, &entry, 1, false);
	assert_true(reports(script_run(guest, script, WIRE_RUN_FRESH), entry));
	guest_set_known(guest, &entry, 1, false);
	guest_set_known(guest, &entry, 1, true);
	assert_false(reports(script_run(guest, script, 0), entry));
}

static void a_malformed_program_is_refused(void **state)
{
	struct guest_program whole = script_compile(guest_dut(guest)->image->arch, ORDINARY_PROGRAM, 0);
	SCOPED(freep) struct guest_program *cut = xcalloc(whole.len, sizeof(*cut));
	SCOPED(freep) char *huge = xcalloc(WIRE_MAX_PROGRAM_BYTES + 1, 1);

	for (size_t len = 0; len < whole.len; len++)
		cut[len] = (struct guest_program){ whole.wire, len, 0 };
	const struct run_result *results = guest_run_many(guest, cut, whole.len);
	for (size_t len = 0; len < whole.len; len++)
		assert_int_equal(results[len].outcome, WIRE_REFUSED);
	assert_int_equal(guest_run(guest, huge, WIRE_MAX_PROGRAM_BYTES + 1, 0)->outcome, WIRE_REFUSED);
}

static void more_programs_than_the_queue_holds_are_all_answered(void **state)
{
	enum { COUNT = 9000 };
	SCOPED(freep) struct guest_program *programs = xcalloc(COUNT, sizeof(*programs));

	programs[0] = script_compile(guest_dut(guest)->image->arch, "getpid()", 0);
	for (size_t i = 1; i < COUNT; i++)
		programs[i] = programs[0];
	const struct run_result *results = guest_run_many(guest, programs, COUNT);
	for (size_t i = 0; i < COUNT; i++)
		assert_true(results[i].outcome == WIRE_DONE && results[i].calls_started == 1);
}

static void each_thread_that_makes_a_call_is_named_after_the_program(void **state)
{
	char name[32];

	/* A thread keeps its name until its next program. */
	uint64_t seq = script_check(guest, PIPE READ_PIPE "\n" WRITE_PIPE "\n", 0)->seq;
	snprintf(name, sizeof(name), WIRE_TASK_PREFIX "%llu", (unsigned long long)seq);
	assert_string_equal(guest_output(guest, "cat /proc/[0-9]*/task/*/comm 2>/dev/null | grep -cx %s", name), "2\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(results_and_resources_pass_between_calls),
		cmocka_unit_test(pseudo_calls_open_what_they_name),
		cmocka_unit_test(numbers_become_text_and_checksums_at_run_time),
		cmocka_unit_test(a_fault_fails_its_own_call_only),
		cmocka_unit_test(a_call_is_rerun),
		cmocka_unit_test(comparisons_take_the_place_of_signal),
		cmocka_unit_test(a_later_call_wakes_one_that_sleeps),
		cmocka_unit_test(calls_that_sleep_for_ever_are_left_behind),
		cmocka_unit_test(a_call_with_a_timeout_is_waited_for),
		cmocka_unit_test(a_program_leaves_nothing_for_the_next),
		cmocka_unit_test(a_fresh_or_clean_run_gets_a_network_as_new),
		cmocka_unit_test(known_signal_is_reported_once),
		cmocka_unit_test(a_malformed_program_is_refused),
		cmocka_unit_test(more_programs_than_the_queue_holds_are_all_answered),
		cmocka_unit_test(each_thread_that_makes_a_call_is_named_after_the_program),
	};

	boot_options.keys = (const char *[]){ ONE_WORKER, "devices", "/dev/ram0", NULL };
	return RUN_ON_BOTH(tests);
}
