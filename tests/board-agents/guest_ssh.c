/* The SSH layer and the steps of a boot, against dropbear in a guest. */
#include "base/clock.h"
#include "base/rng.h"
#include "board-agents/ssh/shell.h"
#include "tests/support/guest.h"

#include <dirent.h>

#define PATIENCE_MS 60000

static int boot(void **state)
{
	*state = guest_boot(&(struct guest_options){ .arch = ARCH_X86_64, .with_module = true, .cmdline = "marker=7" });
	return 0;
}

static int shut_down(void **state)
{
	guest_close(*state);
	return 0;
}

static void a_command_gives_its_streams_and_status(void **state)
{
	struct outcome outcome = guest_shell(*state, "echo out; echo err >&2; exit 7");

	assert_string_equal(outcome.out, "out\n");
	assert_string_equal(outcome.err, "err\n");
	assert_int_equal(outcome.status, 7);
	assert_int_equal(guest_shell(*state, "kill -9 $$").status, -1);
}

static void the_board_is_prepared(void **state)
{
	assert_contains(guest_output(*state, "cat /proc/cmdline"), "marker=7");
	assert_contains(guest_output(*state, "cat /proc/modules"), "planted");
	assert_string_equal(guest_output(*state, "cd /proc/sys/kernel; cat panic_on_warn panic_on_oops watchdog_thresh "
						 "hung_task_timeout_secs ../debug/exception-trace"),
			    "1\n1\n20\n60\n0\n");
}

static void an_upload_arrives_whole_under_any_name(void **state)
{
	static const char path[] = "/tmp/it's a $(folder)/`file`;\n*";
	struct remote *remote = guest_dut(*state)->remote;
	SCOPED(buf_free) struct buf data = { 0 };
	SCOPED(buf_free) struct buf command = { 0 };
	SCOPED(buf_free) struct buf back = { 0 };
	struct rng rng = { test_seed() };
	struct error err;

	/* More than the window of either side. */
	while (data.len < 3 << 20)
		buf_put_varint(&data, rng_next(&rng));
	assert_ok(shell_upload(remote, path, "old", 3, 0600, clock_ms() + PATIENCE_MS, &err), &err);
	assert_ok(shell_upload(remote, path, data.data, data.len, 0600, clock_ms() + PATIENCE_MS, &err), &err);
	buf_puts(&command, "cat ");
	shell_add_quoted(&command, path);
	assert_ok(shell_run(remote, buf_str(&command), &back, clock_ms() + PATIENCE_MS, &err), &err);
	assert_int_equal(back.len, data.len);
	assert_memory_equal(back.data, data.data, data.len);

	assert_false(
		shell_upload(remote, "/proc/none/file", data.data, data.len, 0600, clock_ms() + PATIENCE_MS, &err));
	assert_contains(err.text, "upload /proc/none/file: exit status 1: mkdir");
}

static void a_deadline_ends_a_wait_and_the_connection_lives_on(void **state)
{
	struct remote *remote = guest_dut(*state)->remote;
	struct error err;

	assert_false(shell_run(remote, "sleep 1000", NULL, clock_ms() + 1000, &err));
	assert_contains(err.text, "no answer in time");
	for (int pings = 0; pings < 3; pings++)
		for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; !remote_ping(remote);)
			assert_ok(remote_wait(remote, deadline_ms, &err), &err);
	assert_string_equal(guest_output(*state, "echo alive"), "alive\n");
}

static void a_command_runs_while_an_abandoned_one_ends(void **state)
{
	struct error err;

	for (int round = 0; round < 60; round++) {
		struct exec *abandoned =
			exec_start(guest_dut(*state)->remote, "exec cat", clock_ms() + PATIENCE_MS, &err);

		assert_ok(abandoned, &err);
		/* Each round, the command is at another point of its life. */
		clock_sleep_ms(round);
		exec_close(abandoned);
		assert_string_equal(guest_output(*state, "echo alive"), "alive\n");
	}
}

static size_t count_descriptors(void)
{
	DIR *dir = opendir("/proc/self/fd");
	size_t count = 0;

	assert_non_null(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

static void a_login_is_refused_with_its_cause(void **state)
{
	struct dut *dut = guest_dut(*state);
	size_t descriptors = count_descriptors();
	enum remote_failure failure;
	struct error err;
	SCOPED(key_freep) ssh_key stranger = key_load_or_make(test_path("keys"), "stranger", &err);
	struct remote_options options = {
		.host = rig_ssh_host(dut->rig),
		.port = rig_ssh_port(dut->rig),
		.user = "root",
		.key = stranger,
		.greeting_ms = PATIENCE_MS,
		.deadline_ms = clock_ms() + PATIENCE_MS,
	};

	assert_null(remote_connect(&options, &failure, &err));
	assert_int_equal(failure, REMOTE_DENIED);
	assert_contains(err.text, "does not accept the key for user root");

	options.key = dut->login_key;
	options.fingerprint = "SHA256:other";
	assert_null(remote_connect(&options, &failure, &err));
	assert_int_equal(failure, REMOTE_WRONG_HOST_KEY);
	assert_contains(err.text, dut->fingerprint);
	assert_int_equal(count_descriptors(), descriptors);
}

static void a_board_that_did_not_restart_is_not_proved_again(void **state)
{
	struct error err;

	assert_false(dut_prove(guest_dut(*state), &err));
	assert_contains(err.text, "did not restart");
}

static void modules_are_uploaded_to_a_board_with_its_own_root(void **state)
{
	struct dut *dut = guest_dut(*state);
	const struct image *booted = dut->image;
	struct image rootless = *booted;
	struct error err;

	guest_output(*state, "rmmod planted && rm -r /lib/modules");
	rootless.root = NULL;
	dut->image = &rootless;
	bool prepared = dut_prepare(dut, SURVIVE_NOTHING, &err);

	dut->image = booted;
	assert_ok(prepared, &err);
	assert_contains(guest_output(*state, "cat /proc/modules"), "planted");
}

static void a_console_that_does_not_show_the_nonce_fails_the_proof(void **state)
{
	struct dut *dut = guest_dut(*state);
	struct error err;

	guest_output(*state, "rm /dev/kmsg && ln -s null /dev/kmsg");
	dut->boot_id[0] = '\0';
	assert_false(dut_prove(dut, &err));
	assert_int_equal(err.kind, ERROR_LAB);
	assert_contains(err.text, "crossed cables");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_command_gives_its_streams_and_status),
		cmocka_unit_test(the_board_is_prepared),
		cmocka_unit_test(an_upload_arrives_whole_under_any_name),
		cmocka_unit_test(a_deadline_ends_a_wait_and_the_connection_lives_on),
		cmocka_unit_test(a_command_runs_while_an_abandoned_one_ends),
		cmocka_unit_test(a_login_is_refused_with_its_cause),
		cmocka_unit_test(a_board_that_did_not_restart_is_not_proved_again),
		cmocka_unit_test(modules_are_uploaded_to_a_board_with_its_own_root),
		cmocka_unit_test(a_console_that_does_not_show_the_nonce_fails_the_proof),
	};

	return cmocka_run_group_tests(tests, boot, shut_down);
}
