/* The self-test on emulated boards, and the RAM root that it boots. */
#include "tests/board-agents/root_parts.h"
#include "tests/board-agents/selftest_log.h"
#include "tests/support/guest.h"

#include <unistd.h>

struct board {
	struct conf_section *section;
	struct agent *agent;
};

static int free_board(void **state)
{
	struct board *board = *state;

	if (board) {
		agent_free(board->agent);
		conf_section_free(board->section);
	}
	free(board);
	return 0;
}

static struct agent *open_board(void **state, const char *const *keys)
{
	struct board *board = *state = xcalloc(1, sizeof(*board));
	struct error err;

	board->section = guest_board_section("rack-1", ARCH_X86_64, keys);
	board->agent = agent_new(board->section, test_path("state"), &err);
	assert_ok(board->agent, &err);
	return board->agent;
}

static void a_sound_board_passes_on_the_stock_root(void **state)
{
	/* Saved on Windows, and it leaves a process behind. */
	const char *setup =
		test_write("setup", "\xef\xbb\xbf#!/bin/sh\r\nsleep 1000 &\r\n"
				    "echo \"<0>$LABFUZZ_BOARD: $(cat /etc/note) $(cat /lib/firmware/nic.bin) "
				    "$(cut -d ' ' -f 1 /proc/modules)\" >/dev/kmsg\r\n");
	const char *const keys[] = { "setup",	  setup,	 "overlay", make_late_network_overlay(),
				     "qemu.args", OTHER_NETWORK, NULL };
	struct agent *agent = open_board(state, keys);
	struct image image = *demo_image(ARCH_X86_64, false);
	SCOPED(buf_free) struct buf console = { 0 };
	uint64_t cursor = 0;
	enum power_state power;
	struct error err;

	test_write("overlay/etc/note", "overlaid");
	test_write("firmware/vendor/nic-2.bin", "microcode");
	assert_int_equal(symlink("vendor/nic-2.bin", test_path("firmware/nic.bin")), 0);
	image.root = NULL;
	image.stock_root = true;
	image.firmware = test_path("firmware");
	image.module_tree = make_module_tree();
	struct selftest_log log = run_selftest(agent, &image);

	assert_string_equal(log.results, "ppppppppp");
	assert_true(log.passed);
	assert_contains(log.text, "the sandbox has every fence");
	assert_contains(log.text, "sysrq triggered crash");
	console_read(agent_console(agent, &err), &cursor, &console, 0);
	assert_contains(buf_str(&console), "rack-1: overlaid microcode planted");
	assert_contains(buf_str(&console), "network is up: eth1 10.9.9.15");
	assert_ok(agent_power_state(agent, &power, &err), &err);
	assert_int_equal(power, POWER_OFF);
}

static void a_stale_kernel_fails_the_proof(void **state)
{
	struct image image = *demo_image(ARCH_X86_64, false);

	image.build_id = "0123abcd";
	struct selftest_log log = run_selftest(open_board(state, NULL), &image);

	assert_string_equal(log.results, "ppppfssss");
	assert_false(log.passed);
	assert_contains(log.text, "expected 0123abcd | Check that");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_sound_board_passes_on_the_stock_root, free_board),
		cmocka_unit_test_teardown(a_stale_kernel_fails_the_proof, free_board),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
