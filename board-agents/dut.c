/* A board's keys, power, deployment and login. */
#include "board-agents/dut.h"

#include "base/clock.h"
#include "base/file.h"
#include "board-agents/listener.h"
#include "board-agents/proof.h"
#include "board-agents/ramroot.h"

#include <stdio.h>
#include <string.h>

/* Notices and worse: that keeps the boot short on a slow line, yet shows the kernel's banner and whole reports. */
#define QUIET_BOOT "loglevel=6"
/* A busy lab host stalls its guests, most of all while they boot. dut_prepare() sets the real limits. */
#define PATIENT_BOOT " watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=120 no_timer_check"
/* How often to try anyway, since another root may never say so. */
#define UNANNOUNCED_RETRY_MS 10000
#define RETRY_MS 100
#define RIG_CHECK_MS 1000
#define FIRST_GREETING_MS 1000
#define LAST_GREETING_MS 10000

static bool load_keys(struct dut *dut, const char *state_dir, struct error *err)
{
	SCOPED(freep) char *keys_dir = xasprintf("%s/keys", state_dir);
	const char *path = dut->settings.key_path;

	dut->login_key = path ? key_load(path, err) : key_load_or_make(keys_dir, "lab", err);
	if (!dut->login_key)
		return path ? error_prefix(err, "ssh.key") : false;
	if (dut->settings.host_key_policy != HOST_KEY_LAB)
		return true;
	dut->host_key = key_load_or_make(dut->dir, "host-key", err);
	return dut->host_key;
}

bool dut_init(struct dut *dut, const struct conf_section *board, const char *state_dir, struct interrupt interrupt,
	      struct error *err)
{
	const char *name = conf_name(board);

	*dut = (struct dut){ .board = board, .settings = settings_of(board), .interrupt = interrupt };
	if (!name[0] || name[0] == '.' || strchr(name, '/'))
		return error_set(err, ERROR_INPUT, "a board's name cannot be empty, start with a dot or hold a slash");
	dut->state_dir = xstrdup(state_dir);
	dut->dir = xasprintf("%s/boards/%s", state_dir, name);
	dut->initrd_path = xasprintf("%s/initrd", dut->dir);
	return proof_read_host_boot_id(dut->host_boot_id, err) && file_make_dirs(dut->dir, 0700, err) &&
	       load_keys(dut, state_dir, err);
}

void dut_free(struct dut *dut)
{
	dut_disconnect(dut);
	ssh_key_free(dut->login_key);
	ssh_key_free(dut->host_key);
	free(dut->state_dir);
	free(dut->dir);
	free(dut->initrd_path);
	free(dut->cmdline);
}

void dut_disconnect(struct dut *dut)
{
	remote_close(dut->remote);
	dut->remote = NULL;
}

bool dut_check_rig(struct dut *dut, struct error *err)
{
	if (clock_ms() - dut->rig_checked_ms < RIG_CHECK_MS)
		return console_healthy(rig_console(dut->rig), err);
	dut->rig_checked_ms = clock_ms();
	return rig_healthy(dut->rig, err);
}

void dut_forget_boot(struct dut *dut)
{
	dut_disconnect(dut);
	dut->proved = dut->ticks = false;
	dut->harness_hash = 0;
	dut->kernel_start = dut->console_start = console_position(rig_console(dut->rig));
}

bool dut_power_off(struct dut *dut, struct error *err)
{
	dut_forget_boot(dut);
	return rig_power(dut->rig, false, err);
}

static struct boot_files boot_files(const struct dut *dut)
{
	return (struct boot_files){
		.arch = dut->image->arch,
		.kernel = dut->image->kernel,
		.dtb = dut->image->dtb,
		.initrd = dut->image->root ? dut->initrd_path : NULL,
		.cmdline = dut->cmdline,
	};
}

static bool build_root(struct dut *dut, struct error *err)
{
	SCOPED(buf_free) struct buf root = { 0 };

	dut->root_built = ramroot_build(dut->image, dut->login_key, dut->host_key, &root, err) &&
			  file_write(dut->initrd_path, root.data, root.len, 0600, err);
	return dut->root_built || error_prefix(err, "build the RAM root");
}

bool dut_deploy(struct dut *dut, struct error *err)
{
	const char *extra = dut->image->cmdline ? dut->image->cmdline : "";

	/* Where the kernel meets a parameter twice, the later one counts. */
	free(dut->cmdline);
	dut->cmdline =
		xasprintf(QUIET_BOOT "%s%s%s", rig_machine(dut->rig) ? PATIENT_BOOT : "", extra[0] ? " " : "", extra);
	if (dut->image->root && !dut->root_built && !build_root(dut, err))
		return false;
	struct boot_files files = boot_files(dut);

	return rig_stage(dut->rig, &files, err);
}

static bool connect_once(struct dut *dut, unsigned turn, unsigned greeting_ms, uint64_t deadline_ms,
			 enum remote_failure *failure, struct error *err)
{
	struct remote_options options = {
		.host = rig_ssh_host(dut->rig),
		.port = rig_ssh_port(dut->rig),
		.turn = turn,
		.user = dut->settings.user,
		.key = dut->login_key,
		.fingerprint = dut->fingerprint[0] ? dut->fingerprint : NULL,
		.greeting_ms = greeting_ms,
		.deadline_ms = deadline_ms,
		.interrupt = dut->interrupt,
	};

	dut->remote = remote_connect(&options, failure, err);
	if (!dut->remote)
		return false;
	snprintf(dut->fingerprint, sizeof(dut->fingerprint), "%s", remote_fingerprint(dut->remote));
	dut->address_turn = turn;
	return true;
}

bool dut_reconnect(struct dut *dut, uint64_t deadline_ms, struct error *err)
{
	enum remote_failure failure;

	dut_disconnect(dut);
	return connect_once(dut, dut->address_turn, clock_left_ms(deadline_ms), deadline_ms, &failure, err);
}

static bool expect_host_key(struct dut *dut, struct error *err)
{
	bool named = dut->settings.host_key_policy == HOST_KEY_FINGERPRINT;

	snprintf(dut->fingerprint, sizeof(dut->fingerprint), "%s", named ? dut->settings.host_key : "");
	return !dut->host_key || key_fingerprint(dut->host_key, dut->fingerprint, err);
}

/* Waits until until_ms, or until the root says for the first time that its network is up. */
static bool await_next_attempt(struct dut *dut, struct listener *network, uint64_t until_ms, struct error *err)
{
	for (bool was_up = network->heard; network->heard == was_up;) {
		if (!interrupt_check(&dut->interrupt, err) || !dut_check_rig(dut, err))
			return false;
		if (clock_ms() >= until_ms)
			break;
		listener_wait(network, MIN(clock_left_ms(until_ms), INTERRUPT_POLL_MS));
	}
	return true;
}

static bool boot_timed_out(struct dut *dut, const struct error *last, struct error *err)
{
	SCOPED(buf_free) struct buf timeout = { 0 };
	bool mute = console_position(rig_console(dut->rig)) == dut->console_start;

	conf_add_duration(&timeout, dut->settings.boot_timeout_ms);
	return error_set(err, last->kind, "no login within the boot-timeout of %s%s: %s", buf_str(&timeout),
			 mute ? ", and nothing on the console" : "", last->text);
}

/*
 * A connection that is tried before the board's network is up may sit out TCP's retransmission
 * timer, and comes back later to load the board. So attempts wait for the root's word where it
 * gives one, and are short where it does not.
 */
static bool await_login(struct dut *dut, uint64_t deadline_ms, struct error *err)
{
	struct listener network = listener_at(rig_console(dut->rig), dut->kernel_start, NETWORK_IS_UP);
	bool announces = dut->image->root && !dut->root_is_silent;
	struct error last = { ERROR_KERNEL, "the board's network did not come up" };
	unsigned greeting_ms = FIRST_GREETING_MS;

	for (unsigned turn = dut->address_turn;; turn++) {
		uint64_t pause_ms = announces && !network.heard ? UNANNOUNCED_RETRY_MS : RETRY_MS;
		enum remote_failure failure;

		if (!await_next_attempt(dut, &network, MIN(clock_ms() + pause_ms, deadline_ms), err))
			return false;
		if (clock_ms() >= deadline_ms) {
			/* A kernel that has brought its network up has booted. */
			last.kind = network.heard ? ERROR_LAB : last.kind;
			return boot_timed_out(dut, &last, err);
		}
		uint64_t start_ms = clock_ms();

		if (connect_once(dut, turn, network.heard ? LAST_GREETING_MS : greeting_ms,
				 MIN(start_ms + DUT_COMMAND_MS, deadline_ms), &failure, &last))
			break;
		if (failure == REMOTE_WRONG_HOST_KEY && dut->host_key && !dut->image->root)
			return error_set(err, ERROR_INPUT, "%s; a board with its own root needs ssh.host-key",
					 last.text);
		if (failure != REMOTE_UNREACHABLE)
			return error_set(err, last.kind, "%s", last.text);
		/* A server that is merely slow gets its time in the end. */
		if (clock_ms() - start_ms >= greeting_ms)
			greeting_ms = MIN(greeting_ms + greeting_ms / 8, LAST_GREETING_MS);
	}
	dut->root_is_silent = !listener_wait(&network, 0);
	return true;
}

/* Where several kernels have announced themselves since the handover, the last is the one under test. */
static uint64_t find_kernel_start(struct dut *dut)
{
	SCOPED(buf_free) struct buf output = { 0 };
	uint64_t start = rig_handover(dut->rig), end = start;

	console_read(rig_console(dut->rig), &end, &output, 0);
	const char *text_end = buf_str(&output) + output.len;

	for (const char *at = output.data; (at = memmem(at, text_end - at, KERNEL_BANNER, strlen(KERNEL_BANNER))); at++)
		start = end - (text_end - at);
	return start;
}

bool dut_lead(struct dut *dut, struct error *err)
{
	struct boot_files files = boot_files(dut);

	if (!rig_boot(dut->rig, &files, err))
		return false;
	if (rig_leads_boot(dut->rig))
		dut->kernel_start = find_kernel_start(dut);
	return true;
}

bool dut_log_in(struct dut *dut, struct error *err)
{
	return expect_host_key(dut, err) && await_login(dut, clock_ms() + dut->settings.boot_timeout_ms, err);
}
