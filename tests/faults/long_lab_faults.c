/* Faults of the wiring and the hardware, one after another on one board. None may become a bug. */
#include "base/file.h"
#include "board-agents/rig.h"
#include "daemon/kernels/identify.h"
#include "tests/support/demo.h"
#include "tests/support/expect.h"
#include "tests/support/fault_lab.h"
#include "tests/support/workbench.h"

#define MAX_KERNEL_BYTES (1U << 30)

static const char *const keys[] = { QUICK_VERDICTS, "boot-timeout", "90s", "quarantine.attempts", "1", NULL };

static struct image image;

static int setup(void **state)
{
	static struct file_facts facts;
	struct error err;

	image = *demo_image(ARCH_ARM64, false);
	assert_ok(identify_file(image.kernel, &facts, &err), &err);
	image.banner = facts.banner;
	fault_lab_setup(state);
	workbench_open();
	fault_lab_start(workbench_section(false, true, keys), &image, false);
	fault_lab_await_running();
	return 0;
}

static int teardown(void **state)
{
	fault_lab_teardown(state);
	workbench_close();
	return 0;
}

/* As the next campaign would. */
static void boot_again(void)
{
	client_stop(fault_lab_victim());
	client_restart(fault_lab_victim());
}

static void await_quarantine(const char *cause)
{
	assert_contains(fault_lab_await(VERDICT_LAB_FAULT, NULL).detail, cause);
	client_await_failures(fault_lab_victim(), 1);
	struct agent_status status = client_status(fault_lab_victim());

	assert_true(status.quarantined);
	assert_contains(status.cause, cause);
}

static void mend(void)
{
	workbench_set_fault(WORKBENCH_SOUND);
	workbench_force_kernel(NULL);
	fault_lab_await_running();
}

static void wiring_relay_stuck(void **state)
{
	workbench_set_fault(WORKBENCH_RELAY_WELDED);
	boot_again();
	await_quarantine("the power switch did not move");
	mend();
}

static void wiring_adapter_unplugged(void **state)
{
	workbench_set_fault(WORKBENCH_ADAPTER_OUT);
	await_quarantine("the console is away");
	mend();
}

static void wiring_power_cut(void **state)
{
	workbench_set_fault(WORKBENCH_POWER_CUT);
	assert_contains(fault_lab_await(VERDICT_LAB_FAULT, NULL).detail, "the switch reads off");
	client_await_results(fault_lab_victim(), 1);
	fault_lab_await_running();
}

static void proof_consoles_crossed(void **state)
{
	struct conf_section *section = workbench_section(true, false, NULL);
	struct error err;
	struct rig *neighbour = rig_open(section, test_path("neighbour"), &err);

	assert_ok(neighbour, &err);
	workbench_set_fault(WORKBENCH_CABLES_CROSSED);
	boot_again();
	await_quarantine(
		"crossed consoles: a kernel message written over SSH appeared on the console of board neighbour");
	mend();
	rig_close(neighbour);
	conf_section_free(section);
}

/* An arm64 Image is not compressed, so its build ID and its banner can be changed in place. */
static const char *make_other_build(void)
{
	SCOPED(buf_free) struct buf kernel = { 0 };
	SCOPED(buf_free) struct buf id = { 0 };
	const char *path = test_path("old-kernel");
	struct error err;

	for (const char *digit = image.build_id; *digit; digit += 2)
		buf_putc(&id, (int)strtoul((char[]){ digit[0], digit[1], '\0' }, NULL, 16));
	assert_ok(file_read(image.kernel, MAX_KERNEL_BYTES, &kernel, &err), &err);
	char *found = memmem(buf_str(&kernel), kernel.len, buf_str(&id), id.len);

	if (!found)
		test_fail("%s does not hold its build ID", image.kernel);
	memset(found, 0xab, 4);
	found = memmem(buf_str(&kernel), kernel.len, image.banner, strlen(image.banner));
	if (!found)
		test_fail("%s does not hold its banner", image.kernel);
	found[strlen("Linux version ")] = '0';
	assert_ok(file_write(path, kernel.data, kernel.len, 0600, &err), &err);
	return path;
}

static void proof_stale_kernel(void **state)
{
	workbench_force_kernel(make_other_build());
	boot_again();
	await_quarantine("stale kernel: the board runs build ID abababab");
	mend();
}

static void proof_stale_kernel_that_panics(void **state)
{
	workbench_force_kernel(make_other_build());
	client_stop(fault_lab_victim());
	image.cmdline = "rdinit=/missing";
	client_restart(fault_lab_victim());
	await_quarantine("stale kernel: the console shows another build: Linux version 0.");
	image.cmdline = NULL;
	workbench_force_kernel(NULL);
	boot_again();
	fault_lab_await_running();
}

static void wiring_cable_pulled_where_nothing_echoes(void **state)
{
	workbench_set_fault(WORKBENCH_DEAF);
	boot_again();
	fault_lab_await_running();
	workbench_set_fault(WORKBENCH_DEAF_AND_UNPLUGGED);
	fault_lab_await(VERDICT_NETWORK_DEAD, NULL);
	client_await_results(fault_lab_victim(), 1);
	mend();
}

static void board_that_never_returns(void **state)
{
	workbench_set_fault(WORKBENCH_BOARD_DEAD);
	await_quarantine("the board fell silent and did not come back");
	mend();
}

/* The workbench goes on booting what was deployed last, whose root has no module. */
static void own_root_gets_its_modules_uploaded(void **state)
{
	struct client *victim =
		fault_lab_start(workbench_section(false, false, keys), demo_image(ARCH_ARM64, true), false);
	uint64_t cursor = 0;
	struct error err;

	fault_lab_await_running();
	client_type(victim, "cat /sys/module/planted/initstate /tmp/labfuzz/planted.ko >/dev/null; echo status=$?");
	assert_ok(console_expect(agent_console(client_agent(victim), &err), &cursor, "status=0", 120000, &err), &err);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wiring_relay_stuck),
		cmocka_unit_test(wiring_adapter_unplugged),
		cmocka_unit_test(wiring_power_cut),
		cmocka_unit_test(proof_consoles_crossed),
		cmocka_unit_test(proof_stale_kernel),
		cmocka_unit_test(proof_stale_kernel_that_panics),
		cmocka_unit_test(wiring_cable_pulled_where_nothing_echoes),
		cmocka_unit_test(board_that_never_returns),
		cmocka_unit_test(own_root_gets_its_modules_uploaded),
	};

	/* An argument picks tests by a pattern with * and ?. */
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, setup, teardown);
}
