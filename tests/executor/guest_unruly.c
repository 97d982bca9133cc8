/* Programs that turn on their worker or on the board. The next program runs, and nothing outside is touched. */
#include "tests/executor/fences.h"

static void expect_outcome(const char *script, unsigned flags, enum wire_outcome outcome)
{
	const struct run_result *result = script_run(guest, script, flags);

	if (result->outcome != outcome)
		test_fail("outcome %d with flags %u, not %d, of:\n%s", result->outcome, flags, outcome, script);
	script_check(guest, ORDINARY_PROGRAM, 0);
}

static void survive(const char *script)
{
	for (unsigned flags = 0; flags <= WIRE_RUN_FRESH; flags += WIRE_RUN_FRESH) {
		script_check(guest, script, flags);
		script_check(guest, ORDINARY_PROGRAM, flags);
	}
}

static void close_every_descriptor(void **state)
{
	survive("close_range(0x0, 0xffffffff, 0x0)\nclose(0x70) => EBADF\ndup3(0x0, 0x70, 0x0) => EBADF");
}

static void unmap_the_workers_memory(void **state)
{
	survive("munmap(&(0x7f0000000000/0x1000000)=nil, 0x1000000)\ngetpid()");
	expect_outcome("munmap$at(0x0, 0x7ffffffff000)\ngetpid()", 0, WIRE_WORKER_DIED);
}

static void end_or_stop_itself(void **state)
{
	expect_outcome("exit_group(0x0)\ngetpid()", 0, WIRE_WORKER_DIED);
	expect_outcome("r0 = getpid()\nkill(r0, 0x13)\ngetpid()", 0, WIRE_WORKER_DIED);
}

static void signal_the_parent(void **state)
{
	survive("r0 = getppid()\nkill(r0, 0xf)\nkill(r0, 0xa)\nkill(0x1, 0x9)");
	expect_outcome("r0 = getppid()\nkill(r0, 0x9)\nnanosleep$awaited(&AUTO=[0x4, 0x0], 0x0)", 0, WIRE_WORKER_DIED);
	expect_outcome("kill(0xffffffffffffffff, 0x13)\nnanosleep$awaited(&AUTO=[0x4, 0x0], 0x0)", 0, WIRE_WORKER_DIED);
}

static bool is_arm64(void)
{
	return guest_dut(guest)->image->arch == ARCH_ARM64;
}

static void spin(void **state)
{
	/* A jump to itself. */
	expect_outcome(is_arm64() ? HANDLER("00000014") : HANDLER("ebfe"), 0, WIRE_TIMED_OUT);
}

static void wait_on_a_busy_board(void **state)
{
	guest_output(guest, "for i in 1 2 3 4 5 6; do sh -c 'while :; do :; done' </dev/null >/dev/null 2>&1 &"
			    " echo $!; done >/tmp/busy; sleep 1");

	/* The watcher gets the CPU only once the loops are gone. */
	guest_output(guest, "(sleep 4; kill $(cat /tmp/busy)) </dev/null >/dev/null 2>&1 &");
	script_check(guest, "nanosleep$awaited(&AUTO=[0x4, 0x0], 0x0)", 0);
}

static void fork_without_end(void **state)
{
	/* A loop around clone(SIGCHLD) and sched_yield(). */
	expect_outcome(is_arm64() ? HANDLER("200280d2010080d2881b80d2010000d4880f80d2010000d4faffff17")
				  : HANDLER("b8390000000f05b8180000000f05ebf0"),
		       0, WIRE_TIMED_OUT);
	survive("clone(0x11, 0x0)\nclone(0x10900, 0x0)\nclone(0x8011, 0x0)");
	/* The supervisor, the keeper and the runner. */
	assert_string_equal(guest_output(guest, "cat /proc/[0-9]*/comm 2>/dev/null | grep -cE '^(lf\\.|labfuzz-exec)'"),
			    "3\n");
}

static void flood_itself_with_signals(void **state)
{
	survive("setitimer(0x0, &AUTO=[0x0, 0x1, 0x0, 0x1], 0x0)\nnanosleep(&AUTO=[0x1, 0x0], 0x0) => any\ngetpid()");
}

#define FOUR(text) text text text text

/* The worker's user may have 256 signals waiting, and a timer or an interruption needs room among them. */
static void queue_signals_for_the_keeper(void **state)
{
	for (int i = 0; i < 17; i++)
		script_check(guest, FOUR(FOUR("kill(0x1, 0x28)\n")), 0);
	survive("timer_create(0x1, 0x0, &AUTO)");
}

static void limit_the_parent(void **state)
{
	/* With RLIMIT_FSIZE at 0, the next program could not write its file. */
	survive("r0 = getppid()\nprlimit64(r0, 0x1, &AUTO=[0x0, 0x0], 0x0)");
}

/* clang-format off */
static void fill_the_file_system(void **state)
{
	script_check(guest, "r0 = " OPEN("big", CREATING) "\n"
		"fallocate(r0, 0x0, 0x0, 0x1000000)\n"
		"fallocate(r0, 0x0, 0x1000000, 0x1000) => ENOSPC\n", 0);
	script_check(guest, ORDINARY_PROGRAM, 0);
}

/* clang-format on */

static void reach_out(void **state)
{
	reach_for_the_board(WIRE_SANDBOX_DEFAULT);
}

static void prepare(void)
{
	set_canaries();
	assert_int_equal(guest_start_executor(guest, NULL)->nmissing_fences, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(close_every_descriptor),
		cmocka_unit_test(unmap_the_workers_memory),
		cmocka_unit_test(end_or_stop_itself),
		cmocka_unit_test(signal_the_parent),
		cmocka_unit_test(spin),
		cmocka_unit_test(wait_on_a_busy_board),
		cmocka_unit_test(fork_without_end),
		cmocka_unit_test(flood_itself_with_signals),
		cmocka_unit_test(queue_signals_for_the_keeper),
		cmocka_unit_test(limit_the_parent),
		cmocka_unit_test(fill_the_file_system),
		cmocka_unit_test(reach_out),
		cmocka_unit_test(the_canaries_are_untouched),
	};

	boot_options.keys = (const char *[]){ ONE_WORKER, NULL };
	after_boot = prepare;
	return RUN_ON_BOTH(tests);
}
