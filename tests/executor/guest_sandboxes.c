/* The three sandboxes: what each allows, what a board can list, and that none reaches the board. */
#include "tests/executor/fences.h"

#define LISTED_FILE "/sys/module/rcupdate/parameters/rcu_cpu_stall_suppress"
#define RAW_SOCKET "socket(0x11, 0x3, 0x0)"
/* Making it the top of the real-time class needs CAP_SYS_ADMIN outside any user namespace. */
#define REAL_ROOT_ONLY "ioprio_set(0x1, 0x0, 0x2000)"

static void each_sandbox_has_its_rights(void **state)
{
	static const struct {
		enum wire_sandbox sandbox;
		const char *script;
	} cases[] = {
		{ WIRE_SANDBOX_DEFAULT, RAW_SOCKET " => EPERM" },
		{ WIRE_SANDBOX_USER, MOUNT(".", "tmpfs", "0x0") " => EPERM\n" REAL_ROOT_ONLY " => EPERM" },
		{ WIRE_SANDBOX_NAMESPACE, RAW_SOCKET "\n" MOUNT(".", "tmpfs", "0x0") "\n" REAL_ROOT_ONLY " => EPERM" },
		{ WIRE_SANDBOX_ROOT, RAW_SOCKET "\n" MOUNT(".", "tmpfs", "0x0") "\n" REAL_ROOT_ONLY },
		{ WIRE_SANDBOX_DEFAULT, RAW_SOCKET " => EPERM" },
	};
	struct guest_program programs[ARRAY_LEN(cases)];

	assert_int_equal(guest_start_executor(guest, NULL)->sandbox, WIRE_SANDBOX_USER);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		programs[i] = script_compile(ARCH_X86_64, cases[i].script,
					     WIRE_RUN_ALL_CALLS | WIRE_RUN_SANDBOX(cases[i].sandbox));
	/* Sent together, each still gets its own. */
	const struct run_result *results = guest_run_many(guest, programs, ARRAY_LEN(programs));
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		script_expect(&results[i], cases[i].script);
}

/* clang-format off */
static void use_what_is_listed(enum wire_sandbox sandbox)
{
	script_check(guest,
		OPEN("/dev/loop2", WRITING) "\n"
		"syz_open_dev$number(0xb, 0x7, 0x3)\n"
		OPEN("/dev/loop4", WRITING) " => ENOENT\n"
		OPEN("/dev/extra/deep/zero", WRITING) "\n"
		OPEN("/dev/extra/log", WRITING) " => ENOENT\n"
		OPEN("/dev/extra/port", WRITING) " => ENOENT\n"
		/* The sandbox's own loop device is not the board's of that name. */
		OPEN("/dev/loop0", WRITING) "\n"
		"syz_open_dev$number(0xb, 0x7, 0x0) => ENOENT\n"
		"r0 = " OPEN(LISTED_FILE, WRITING) "\n"
		"write(r0, &AUTO='1', 0x1)\n"
		OPEN("/sys/module/rcupdate/parameters/rcu_cpu_stall_timeout", WRITING) " => failure\n",
		WIRE_RUN_SANDBOX(sandbox));
	assert_string_equal(guest_output(guest, "cat " LISTED_FILE "; echo 0 >" LISTED_FILE), "1\n");
}
/* clang-format on */

static void a_user_reaches_only_what_is_listed(void **state)
{
	use_what_is_listed(WIRE_SANDBOX_USER);
	reach_for_the_board(WIRE_SANDBOX_USER);
}

static void a_namespace_reaches_only_what_is_listed(void **state)
{
	use_what_is_listed(WIRE_SANDBOX_NAMESPACE);
	reach_for_the_board(WIRE_SANDBOX_NAMESPACE);
}

static void root_reaches_only_what_is_listed(void **state)
{
	use_what_is_listed(WIRE_SANDBOX_ROOT);
	reach_for_the_board_as_root(state);
}

static bool has_path(const struct glob_matches *matches, const char *path)
{
	for (size_t i = 0; i < matches->npaths; i++)
		if (!strcmp(matches->paths[i], path))
			return true;
	return false;
}

static void globs_match_what_the_sandbox_has(void **state)
{
	static const char *const globs[] = { "/dev/**/*:-/dev/null", "/proc/sys/kernel/host*:/dev/ram0:/dev/full",
					     "nonsense", NULL };

	guest_dut(guest)->settings.globs = globs;
	const struct executor_info *info = guest_start_executor(guest, NULL);
	assert_int_equal(info->nglobs, 3);
	assert_true(has_path(&info->globs[0], "/dev/zero") && has_path(&info->globs[0], "/dev/extra/deep/zero"));
	assert_false(has_path(&info->globs[0], "/dev/null") || has_path(&info->globs[0], "/dev/extra"));
	assert_int_equal(info->globs[1].npaths, 2);
	assert_true(has_path(&info->globs[1], "/proc/sys/kernel/hostname") && has_path(&info->globs[1], "/dev/full"));
	assert_true(!info->globs[0].truncated && !info->globs[2].npaths);
	assert_contains(disabled_reason(info, "syz_mount_image"), "needs sandbox = namespace");
}

static void root_is_refused_where_it_cannot_be_fenced(void **state)
{
	struct error err;

	guest_output(guest, "echo 0 >/proc/sys/user/max_pid_namespaces");
	guest_start_executor(guest, NULL);
	assert_int_equal(script_run(guest, "getpid()", WIRE_RUN_SANDBOX(WIRE_SANDBOX_ROOT))->outcome, WIRE_REFUSED);
	script_check(guest, ORDINARY_PROGRAM, 0);
	guest_dut(guest)->settings.sandbox = WIRE_SANDBOX_ROOT;
	assert_null(guest_try_executor(guest, NULL, &err));
	assert_contains(err.text, "as root without PID");

	guest_output(guest, "echo 1000 >/proc/sys/user/max_pid_namespaces; echo 0 >/proc/sys/user/max_user_namespaces");
	const struct executor_info *info = guest_start_executor(guest, NULL);
	assert_contains(info->missing_fences[0], "cannot be locked");
	assert_contains(disabled_reason(info, "umount2"), "no user namespace");
	assert_int_equal(script_run(guest, MOUNT("/sys", "", "0x1020"), 0)->outcome, WIRE_REFUSED);
}

static void prepare(void)
{
	set_canaries();
	guest_output(
		guest,
		"mkdir -p /dev/extra/deep && mknod /dev/extra/deep/zero c 1 5 && mknod /dev/extra/log c 1 11 && mknod /dev/extra/port c 4 64");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_sandbox_has_its_rights),
		cmocka_unit_test(a_user_reaches_only_what_is_listed),
		cmocka_unit_test(a_namespace_reaches_only_what_is_listed),
		cmocka_unit_test(root_reaches_only_what_is_listed),
		cmocka_unit_test(globs_match_what_the_sandbox_has),
		cmocka_unit_test(root_is_refused_where_it_cannot_be_fenced),
		cmocka_unit_test(the_canaries_are_untouched),
	};

	boot_options.keys = (const char *[]){ ONE_WORKER,
					      "sandbox",
					      "user",
					      "devices",
					      "/dev/loop[23] /dev/extra",
					      "writable-sysfs",
					      "/sys/module/rcu*/parameters/rcu_cpu_stall_suppress",
					      NULL };
	after_boot = prepare;
	return RUN_ON(tests, ARCH_X86_64);
}
