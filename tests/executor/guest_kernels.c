/* The executor on kernels that lack something, with modules in other places, and without its proof of boot. */
#include "base/clock.h"
#include "tests/executor/boots.h"
#include "tests/executor/cases.h"

/* PLANTED_GET_STATUS */
#define MODULE_PROGRAM "r0 = " OPEN("/dev/planted", WRITING) "\nioctl(r0, 0x8014b900, &AUTO=\"00\"/64)"
#define MODULE_ADDRESS "awk '$1 == \"planted\" { print $6 }' /proc/modules"

static void it_runs_nothing_without_the_proof_of_boot(void **state)
{
	struct dut *dut = guest_dut(guest);
	struct dut proved = *dut;
	struct error err;

	dut->boot_id[0] = dut->boot_id[0] == '0' ? '1' : '0';
	assert_null(guest_try_executor(guest, NULL, &err));
	assert_contains(err.text, "not the one that was proved");
	memcpy(dut->boot_id, proved.boot_id, BOOT_ID_SIZE);

	memcpy(dut->host_boot_id, dut->boot_id, BOOT_ID_SIZE);
	assert_null(guest_try_executor(guest, NULL, &err));
	assert_contains(err.text, "this machine is the lab host");
	dut->host_boot_id[0] = '\0';
	assert_null(guest_try_executor(guest, NULL, &err));
	assert_contains(err.text, "did not give its own boot_id");
	memcpy(dut->host_boot_id, proved.host_boot_id, BOOT_ID_SIZE);
}

static void a_missing_namespace_disables_what_it_would_fence(void **state)
{
	static const struct {
		const char *kind, *sentence, *call, *script;
	} cases[] = {
		{ "net", "no network namespace", "socket", TCP_SOCKET },
		{ "pid", "no PID namespace", "kill", "kill(0x1, 0x0)" },
		{ "ipc", "no IPC namespace", "msgget", "msgget(0x7, 0x3ff)" },
		{ "uts", "no UTS namespace", "sethostname", "sethostname(&AUTO='x', 0x1)" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		guest_output(guest, "echo 0 >/proc/sys/user/max_%s_namespaces", cases[i].kind);
		const struct executor_info *info = guest_start_executor(guest, NULL);
		guest_output(guest, "echo 1000 >/proc/sys/user/max_%s_namespaces", cases[i].kind);

		assert_int_equal(info->nmissing_fences, 1);
		assert_contains(info->missing_fences[0], cases[i].sentence);
		for (size_t j = 0; j < ARRAY_LEN(cases); j++)
			assert_int_equal(disabled_reason(info, cases[j].call)[0] != '\0', i == j);
		assert_int_equal(script_run(guest, cases[i].script, 0)->outcome, WIRE_REFUSED);
		/* Clearing up after a dead worker must spare the rest of the board. */
		assert_int_equal(script_run(guest, "exit_group(0x0)", 0)->outcome, WIRE_WORKER_DIED);
		script_check(guest, ORDINARY_PROGRAM, 0);
	}
}

static void without_user_namespaces_programs_keep_their_network(void **state)
{
	guest_output(guest, "echo 0 >/proc/sys/user/max_user_namespaces");
	const struct executor_info *info = guest_start_executor(guest, NULL);

	assert_int_equal(info->nmissing_fences, 1);
	assert_contains(info->missing_fences[0], "no user namespace");
	script_check(guest,
		     "r0 = socket(0x11, 0x3, 0x0)\n"
		     "ioctl(r0, 0x8914, &AUTO='eth0\\x00'/40) => ENODEV\n"
		     "ioctl(r0, 0x8914, &AUTO='lo\\x00'/40)\n"
		     "unshare(0x20000) => EPERM\n"
		     "reboot(0xfee1dead, 0x28121969, 0x1234567, 0x0) => EPERM\n" OPEN("/proc/sys/kernel/printk",
										      "0x1") " => EACCES\n",
		     0);
	script_check(guest, "r0 = " TCP_SOCKET "\nconnect(r0, " LOOPBACK ") => ECONNREFUSED", 0);
	guest_output(guest, "echo 1000 >/proc/sys/user/max_user_namespaces");
}

static void it_needs_no_call_newer_than_linux_5_4(void **state)
{
	guest_upload(guest, "build/x86_64/tests/executor/old-kernel", "/old-kernel");
	const struct executor_info *info = guest_start_executor(guest, "exec /old-kernel");

	assert_int_equal(info->nmissing_fences, 0);
	assert_contains(disabled_reason(info, "close_range"), "built without");
	assert_true(script_check(guest, "dup3(0x0, 0x32, 0x0)", 0)->in_place);
	script_check(guest, "close(0x32) => EBADF", 0);
	script_check(guest, ORDINARY_PROGRAM, WIRE_RUN_FRESH);
}

static void a_quiet_executor_sends_heartbeats(void **state)
{
	const struct run_result *result;
	struct error err;

	guest_start_executor(guest, NULL);
	struct link *link = guest_link(guest);
	uint64_t heard_ms = link_heard_ms(link);
	while (link_heard_ms(link) == heard_ms) {
		assert_true(clock_ms() < heard_ms + 30000);
		assert_ok(link_exchange(link, 100, &err) && link_take(link, &result, &err), &err);
		assert_null(result);
	}
}

static void a_long_wait_is_no_spin_while_another_worker_is_busy(void **state)
{
	enum { COUNT = 4000 };
	SCOPED(freep) struct guest_program *programs = xcalloc(COUNT, sizeof(*programs));
	const char *script = "nanosleep$awaited(&AUTO=[0x2, 0x0], 0x0)";

	guest_dut(guest)->settings.workers_per_cpu = 2;
	guest_start_executor(guest, NULL);
	programs[0] = script_compile(ARCH_X86_64, script, WIRE_RUN_ALL_CALLS);
	programs[1] = script_compile(ARCH_X86_64, "getppid() (rerun: 128)", 0);
	for (size_t i = 2; i < COUNT; i++)
		programs[i] = programs[1];
	const struct run_result *results = guest_run_many(guest, programs, COUNT);
	script_expect(&results[0], script);
	assert_int_not_equal(results[0].worker, results[100].worker);
	guest_dut(guest)->settings.workers_per_cpu = 1;
	guest_stop_executor(guest);
}

static void add_module_signal(struct buf *signal)
{
	const struct run_result *result = script_check(guest, MODULE_PROGRAM, WIRE_RUN_FRESH);

	for (size_t i = 0; i < result->ncalls; i++)
		for (size_t j = 0; j < result->calls[i].nsignal; j++)
			if (result->calls[i].signal[j] >> 32 == wire_module_hash("planted"))
				buf_printf(signal, "%zu:%x ", i, (uint32_t)result->calls[i].signal[j]);
}

static void module_signal_is_the_same_on_the_next_boot(void **state)
{
	SCOPED(buf_free) struct buf first = { 0 };
	SCOPED(buf_free) struct buf second = { 0 };
	SCOPED(freep) char *address = xstrdup(guest_output(guest, MODULE_ADDRESS));

	add_module_signal(&first);
	assert_contains(buf_str(&first), " 1:");
	guest_close(guest);
	guest = NULL;

	/* The last test needs this boot's other differences. */
	guest = guest_boot(
		&(struct guest_options){ ARCH_X86_64, .with_module = true, .cmdline = "cgroup_disable=memory",
					 .keys = (const char *[]){ "qemu.cpus", "2", "workers-per-cpu", "2", NULL } });
	/* A copy under another name takes the module's place. */
	guest_output(guest, "cd /lib/modules/labfuzz && sed s/planted/plantex/g *planted.ko >/copy.ko && "
			    "rmmod planted && insmod /copy.ko && insmod *planted.ko");
	assert_string_not_equal(guest_output(guest, MODULE_ADDRESS), address);
	add_module_signal(&second);
	assert_string_equal(buf_str(&first), buf_str(&second));
}

static void several_workers_share_two_cpus_without_a_memory_cgroup(void **state)
{
	const struct executor_info *info = guest_start_executor(guest, NULL);
	struct guest_program programs[64];
	unsigned workers = 0, woken = 0;

	assert_int_equal(info->cpus, 2);
	assert_int_equal(info->workers, 4);
	assert_int_equal(info->nmissing_fences, 1);
	assert_contains(info->missing_fences[0], "no memory cgroup");
	assert_int_equal(script_run(guest, "memfd_create(" PATH("m") ", 0x0)", 0)->outcome, WIRE_REFUSED);

	for (size_t i = 0; i < ARRAY_LEN(programs); i++)
		programs[i] = script_compile(ARCH_X86_64,
					     PIPE READ_PIPE
					     " (async)\nnanosleep$awaited(&AUTO=[0x0, 0x2faf080], 0x0)\n" WRITE_PIPE,
					     WIRE_RUN_ALL_SIGNAL);
	const struct run_result *results = guest_run_many(guest, programs, ARRAY_LEN(programs));
	for (size_t i = 0; i < ARRAY_LEN(programs); i++) {
		assert_int_equal(results[i].ncalls, 4);
		woken += results[i].calls[1].returned;
		workers |= 1U << results[i].worker;
	}
	assert_int_equal(workers, 0xf);
	assert_int_equal(woken, ARRAY_LEN(programs));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_runs_nothing_without_the_proof_of_boot),
		cmocka_unit_test(a_missing_namespace_disables_what_it_would_fence),
		cmocka_unit_test(without_user_namespaces_programs_keep_their_network),
		cmocka_unit_test(it_needs_no_call_newer_than_linux_5_4),
		cmocka_unit_test(a_quiet_executor_sends_heartbeats),
		cmocka_unit_test(a_long_wait_is_no_spin_while_another_worker_is_busy),
		cmocka_unit_test(module_signal_is_the_same_on_the_next_boot),
		cmocka_unit_test(several_workers_share_two_cpus_without_a_memory_cgroup),
	};

	boot_options = (struct guest_options){ .with_module = true, .keys = (const char *[]){ ONE_WORKER, NULL } };
	return RUN_ON(tests, ARCH_X86_64);
}
