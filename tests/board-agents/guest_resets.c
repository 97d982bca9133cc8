/* Snapshots and the ladder of resets, on real guests. */
#include "tests/support/agent_client.h"
#include "tests/support/demo.h"
#include "tests/support/guest.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#define TITLE "KASAN: slab-use-after-free Read in lkdtm_READ_AFTER_FREE"

static struct client *start(void **state, const char *name, enum arch arch, const char *key, const char *value)
{
	*state = client_start(guest_board_section(name, arch, (const char *[]){ key, value, NULL }),
			      demo_image(arch, false));
	client_await_results(*state, 3);
	return *state;
}

static struct seen_incident crash_and_come_back(struct client *client)
{
	client_type(client, "echo READ_AFTER_FREE >/sys/kernel/debug/provoke-crash/DIRECT");
	struct seen_incident seen = client_await_incident(client, VERDICT_REPORT);

	assert_string_equal(seen.title, TITLE);
	client_await_results(client, 100);
	return seen;
}

static void restores_follow_crashes(void **state, enum arch arch)
{
	struct client *client = start(state, "first", arch, "qemu.snapshot", "crash");

	crash_and_come_back(client);
	const char *record = crash_and_come_back(client).recorded_text;

	assert_int_equal(client_resets(client, RESET_POWER), 1);
	assert_int_equal(client_resets(client, RESET_SNAPSHOT), 2);
	assert_contains(record, "snapshot restored");
	assert_null(strstr(strstr(record, "Performing direct entry") + 1, "Performing direct entry"));
	client_stop(client);
}

static void a_crashed_board_is_restored(void **state)
{
	restores_follow_crashes(state, ARCH_X86_64);
}

static void so_is_an_arm64_board(void **state)
{
	restores_follow_crashes(state, ARCH_ARM64);
}

static void another_board_uses_that_snapshot(void **state)
{
	struct client *client = start(state, "second", ARCH_X86_64, "qemu.snapshot", "crash");

	assert_int_equal(client_resets(client, RESET_POWER), 0);
	assert_int_equal(client_resets(client, RESET_SNAPSHOT), 1);
}

static void a_board_is_restored_before_each_program(void **state)
{
	struct client *client = start(state, "exact", ARCH_X86_64, "qemu.snapshot", "program");

	client_await_results(client, 10);
	client_stop(client);
	assert_int_equal(client_resets(client, RESET_POWER), 1);
	/* The first program's machine is that boot's. */
	assert_true(client_resets(client, RESET_SNAPSHOT) + 1 >= client_results(client));
}

static void a_damaged_snapshot_is_made_again(void **state)
{
	glob_t found;

	assert_int_equal(glob(test_path("state/snapshots/*/memory"), 0, NULL, &found), 0);
	assert_int_equal(found.gl_pathc, 1);
	int fd = open(found.gl_pathv[0], O_WRONLY);

	assert_int_equal(pwrite(fd, "damage", 6, 32 << 20), 6);
	close(fd);
	globfree(&found);
	struct client *client = start(state, "first", ARCH_X86_64, "qemu.snapshot", "crash");

	assert_int_equal(client_resets(client, RESET_POWER), 1);
	crash_and_come_back(client);
	assert_int_equal(client_resets(client, RESET_SNAPSHOT), 1);
}

static void kexec_serves_a_sound_kernel_and_a_warm_reset_a_corrupted_one(void **state)
{
	struct client *client = start(state, "racked", ARCH_X86_64, "resets", "kexec warm");

	client_reboot(client);
	client_await_results(client, 100);
	assert_int_equal(client_resets(client, RESET_KEXEC), 1);
	crash_and_come_back(client);
	assert_int_equal(client_resets(client, RESET_KEXEC), 1);
	assert_int_equal(client_resets(client, RESET_WARM), 1);
	assert_int_equal(client_resets(client, RESET_POWER), 1);
	assert_int_equal(client_pending_incidents(client), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_crashed_board_is_restored, client_teardown),
		cmocka_unit_test_teardown(another_board_uses_that_snapshot, client_teardown),
		cmocka_unit_test_teardown(a_damaged_snapshot_is_made_again, client_teardown),
		cmocka_unit_test_teardown(a_board_is_restored_before_each_program, client_teardown),
		cmocka_unit_test_teardown(so_is_an_arm64_board, client_teardown),
		cmocka_unit_test_teardown(kexec_serves_a_sound_kernel_and_a_warm_reset_a_corrupted_one,
					  client_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
