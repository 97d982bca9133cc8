/* The self-test's steps that check the lab's side: power, console, deploy, SSH and the proof of boot. */
#include "board-agents/selftest_private.h"

#include "base/clock.h"
#include "board-agents/pulse.h"
#include "board-agents/ssh/shell.h"

#include <ctype.h>
#include <inttypes.h>

/* A board is off once it has been quiet for the first, and may take the second to get there. */
#define QUIET_MS 2500
#define DYING_MS 10000
#define PROBE_MS 2000
/* Noise from a wrong baud rate hardly ever holds this many printable bytes in a row. */
#define READABLE_RUN 16

#define FIX_SWITCH "Check the board's power.* keys, and that the switch is attached and has its own supply."
#define FIX_STILL_ON \
	"Check that the switch is this board's and is not inverted (power.active-low, the relay's NO contact), " \
	"that no USB cable feeds the board, and that the console and ssh.host are this board's."

static bool await_silence(struct selftest *test)
{
	struct console *console = rig_console(test->dut->rig);
	uint64_t cursor = console_position(console), heard_ms = clock_ms(), deadline_ms = heard_ms + DYING_MS;

	while (clock_ms() - heard_ms < QUIET_MS) {
		SCOPED(buf_free) struct buf output = { 0 };

		if (!interrupt_check(&test->dut->interrupt, &test->detail))
			return false;
		if (console_read(console, &cursor, &output, INTERRUPT_POLL_MS))
			heard_ms = clock_ms();
		if (heard_ms > deadline_ms)
			return error_set(&test->detail, ERROR_LAB, "the console still talks %d s after power-off",
					 DYING_MS / 1000);
	}
	return true;
}

/* A server that refuses the key has answered too. */
static bool ssh_answers(struct dut *dut)
{
	struct remote_options options = {
		.host = rig_ssh_host(dut->rig),
		.port = rig_ssh_port(dut->rig),
		.user = dut->settings.user,
		.key = dut->login_key,
		.greeting_ms = PROBE_MS,
		.deadline_ms = clock_ms() + DYING_MS,
		.interrupt = dut->interrupt,
	};
	enum remote_failure failure;
	struct error ignored;
	struct remote *remote = remote_connect(&options, &failure, &ignored);
	bool answers = remote || failure != REMOTE_UNREACHABLE;

	remote_close(remote);
	return answers;
}

static bool await_no_ssh(struct selftest *test)
{
	/* An emulated board that is off has no address. */
	if (rig_machine(test->dut->rig))
		return true;
	for (uint64_t deadline_ms = clock_ms() + DYING_MS; ssh_answers(test->dut); clock_sleep_ms(PROBE_MS))
		if (clock_ms() > deadline_ms)
			return error_set(&test->detail, ERROR_LAB, "%s still answers SSH %d s after power-off",
					 rig_ssh_host(test->dut->rig), DYING_MS / 1000);
	return interrupt_check(&test->dut->interrupt, &test->detail);
}

enum selftest_result selftest_power(struct selftest *test)
{
	if (!agent_step_power_off(test->agent, &test->detail))
		return selftest_fail(test, FIX_SWITCH);
	if (!await_silence(test) || !await_no_ssh(test))
		return selftest_fail(test, FIX_STILL_ON);
	if (!agent_step_deploy(test->agent, &test->deploy_failure)) {
		selftest_say(test, "off silences the board; on was not tried");
		return SELFTEST_PASSED;
	}
	/* Firmware does not wait, so it is led to the kernel before anything else is looked at. */
	test->switched_on = true;
	test->deployed = agent_step_power_on(test->agent, &test->deploy_failure);
	if (!test->deployed && rig_last_power_state(test->dut->rig) != POWER_ON) {
		test->detail = test->deploy_failure;
		return selftest_fail(test, FIX_SWITCH);
	}
	selftest_say(test, "off silences the board, and the switch goes on");
	return SELFTEST_PASSED;
}

/* False if the wait was ended by anything but text or its deadline. */
static bool await_text(struct selftest *test, uint64_t deadline_ms, bool *readable)
{
	uint64_t cursor = test->dut->console_start;
	unsigned run = 0;

	do {
		SCOPED(buf_free) struct buf output = { 0 };

		console_read(rig_console(test->dut->rig), &cursor, &output, INTERRUPT_POLL_MS);
		for (size_t i = 0; i < output.len && run < READABLE_RUN; i++)
			run = isascii(output.data[i]) && isprint(output.data[i]) ? run + 1 : 0;
		*readable = run == READABLE_RUN;
		if (*readable)
			return true;
		if (!interrupt_check(&test->dut->interrupt, &test->detail) || !dut_check_rig(test->dut, &test->detail))
			return false;
	} while (clock_ms() < deadline_ms);
	return true;
}

enum selftest_result selftest_console(struct selftest *test)
{
	static const char fix_device[] = "Check the board's console.* keys, and that its adapter is plugged in.";
	struct dut *dut = test->dut;
	bool readable;

	if (!console_healthy(rig_console(dut->rig), &test->detail))
		return selftest_fail(test, fix_device);
	if (!test->switched_on) {
		selftest_say(test, "nothing could be deployed, so the board stayed off");
		return SELFTEST_SKIPPED;
	}
	if (!await_text(test, clock_ms() + (test->deployed ? dut->settings.boot_timeout_ms : 0), &readable))
		return selftest_fail(test, fix_device);
	uint64_t bytes = console_position(rig_console(dut->rig)) - dut->console_start;

	if (readable) {
		selftest_say(test, "readable text came after power-on");
		return SELFTEST_PASSED;
	}
	if (bytes >= READABLE_RUN) {
		selftest_say(test, "%" PRIu64 " bytes came after power-on, but no readable text", bytes);
		return selftest_fail(test, "Set console.baud to the board's rate, and check the ground wire.");
	}
	if (ssh_answers(dut)) {
		selftest_say(test, "the board answers SSH, but its console is silent");
		return selftest_fail(test, "Put the board's console= in deploy.cmdline. Check that the console is this "
					   "board's, and that TX goes to RX.");
	}
	selftest_say(test, "no text came after power-on, and SSH does not answer%s%s", test->deployed ? "" : "; ",
		     test->deployed ? "" : test->deploy_failure.text);
	return selftest_fail(test, "See whether the board really has power. If so, check that the console is this "
				   "board's, that TX goes to RX, and that deploy.cmdline has its console=.");
}

enum selftest_result selftest_deploy(struct selftest *test)
{
	if (!test->deployed) {
		test->detail = test->deploy_failure;
		return selftest_fail(test, test->switched_on
						   ? "Read the console log for where the boot stopped, and check the "
						     "board's deploy.* keys against it."
						   : "Check the kernel's files, and the board's deploy.* keys.");
	}
	if (rig_passes_files(test->dut->rig))
		selftest_say(test, "kernel %s went out by deploy = %s", test->dut->image->name,
			     conf_text(test->dut->board, "deploy"));
	else
		selftest_say(test, "the board finds its kernel by itself");
	return SELFTEST_PASSED;
}

static const char *login_fix(struct dut *dut)
{
	struct listener kernel = listener_at(rig_console(dut->rig), dut->kernel_start, KERNEL_BANNER);
	struct listener network = listener_at(rig_console(dut->rig), dut->kernel_start, NETWORK_IS_UP);

	if (ssh_answers(dut))
		return "Check that ssh.host is this board. A board with its own root needs ram-root = no, ssh.host-key, "
		       "and STATE/keys/lab.pub in its authorized_keys.";
	if (listener_wait(&network, 0))
		return "The console log shows the board's address after \"network is up\": make ssh.host lead there, "
		       "and check the firewall.";
	if (listener_wait(&kernel, 0))
		return "The kernel started, but no network came up. Build its network driver in or set module-tree and "
		       "firmware; check the cable, and DHCP or ip=. A slow board needs a longer boot-timeout.";
	return "The console shows no kernel banner. Check the image's format, dtb, and console= in deploy.cmdline.";
}

enum selftest_result selftest_ssh(struct selftest *test)
{
	struct dut *dut = test->dut;

	if (!agent_step_log_in(test->agent, &test->detail))
		return selftest_fail(test, login_fix(dut));
	selftest_say(test, "logged in as %s at %s port %u; host key %s", dut->settings.user, rig_ssh_host(dut->rig),
		     rig_ssh_port(dut->rig), dut->fingerprint);
	return SELFTEST_PASSED;
}

enum selftest_result selftest_proof(struct selftest *test)
{
	if (!agent_step_prove(test->agent, &test->detail))
		return selftest_fail(test,
				     "Check that the switch, the console and ssh.host all lead to this one board, "
				     "and that its firmware boots what labfuzz deploys and nothing before it.");
	selftest_say(test, "a new boot of build %s, whose messages reach this console", test->dut->image->build_id);
	return SELFTEST_PASSED;
}

static bool start_ticking(struct selftest *test)
{
	struct dut *dut = test->dut;
	struct console *console = rig_console(dut->rig);
	struct listener tick = listener_at(console, console_position(console), PULSE_TICK);
	uint64_t deadline_ms = clock_ms() + DUT_COMMAND_MS;

	if (!pulse_start_ticking(dut, 1, &test->detail))
		return false;
	while (!listener_wait(&tick, 0))
		if (!remote_wait(dut->remote, deadline_ms, &test->detail))
			return error_prefix(&test->detail, "wait for the board to write to its console");
	return true;
}

enum selftest_result selftest_power_cycle(struct selftest *test)
{
	struct agent *agent = test->agent;
	struct error *err = &test->detail;
	uint64_t start_ms = clock_ms();

	if (!agent_step_power_off(agent, err) || !agent_step_deploy(agent, err) || !agent_step_power_on(agent, err) ||
	    !agent_step_log_in(agent, err) || !agent_step_prove(agent, err) || !start_ticking(test))
		return selftest_fail(test,
				     "The first boot worked and the second did not. Raise power.off-time, and "
				     "check that no USB cable or serial adapter feeds the board while it is off.");
	uint64_t boot_ms = clock_ms() - start_ms;

	if (!agent_step_power_off(agent, err))
		return selftest_fail(test, FIX_SWITCH);
	if (!await_silence(test))
		return selftest_fail(test, FIX_STILL_ON);
	test->switched_on = false;
	selftest_say(test, "a power cycle led to a proved boot in %.1f s, and power-off silenced the running board",
		     (double)boot_ms / 1000);
	return SELFTEST_PASSED;
}
