/* Getting into a base system, and out of it again. */
#include "board-agents/deploy/base_system.h"

#include "base/clock.h"
#include "base/rng.h"
#include "board-agents/listener.h"
#include "board-agents/ssh/shell.h"
#include "power/pause.h"

#include <stdio.h>
#include <string.h>

#define RETRY_MS 500
#define FIRST_GREETING_MS 1500
#define LAST_GREETING_MS 10000
#define NONCE_TIMEOUT_MS 10000
#define DEPARTURE_CHECK_MS 2000

void *base_system_open(const struct deploy_setup *setup, struct error *err)
{
	const char *option = conf_has(setup->conf, "deploy.key") ? "deploy.key" : "ssh.key";
	const char *path = conf_text(setup->conf, option);
	SCOPED(freep) char *keys_dir = xasprintf("%s/../../keys", setup->dir);
	struct base_system base = { .setup = *setup };

	base.key = path ? key_load(path, err) : key_load_or_make(keys_dir, "lab", err);
	if (!base.key && path)
		error_format_prefix(err, "%s", option);
	return base.key ? xmemdup(&base, sizeof(base)) : NULL;
}

void base_system_distrust(void *base)
{
	((struct base_system *)base)->rewrite = true;
}

void base_system_close(void *base)
{
	ssh_key_free(((struct base_system *)base)->key);
	free(base);
}

static bool may_go_on(void *base, struct error *err)
{
	return power_pause(((struct base_system *)base)->setup.stop_fd, 0, err);
}

static struct remote_options login_options(struct base_system *base)
{
	const struct conf_section *conf = base->setup.conf;

	return (struct remote_options){
		.host = conf_has(conf, "deploy.host") ? conf_text(conf, "deploy.host") : rig_ssh_host(base->setup.rig),
		.port = conf_has(conf, "deploy.port") ? conf_number(conf, "deploy.port")
						      : rig_ssh_port(base->setup.rig),
		.user = conf_text(conf, "deploy.user"),
		.key = base->key,
		.fingerprint = base->fingerprint[0] ? base->fingerprint : NULL,
		.greeting_ms = FIRST_GREETING_MS,
		.deadline_ms = base->deadline_ms,
		.interrupt = { may_go_on, base },
	};
}

static bool await_login(struct base_system *base, struct error *err)
{
	struct remote_options options = login_options(base);
	enum remote_failure failure;

	for (;; options.turn++) {
		uint64_t start_ms = clock_ms();

		base->remote = remote_connect(&options, &failure, err);
		if (base->remote)
			return true;
		if (failure == REMOTE_WRONG_HOST_KEY)
			return error_prefix(err, "deploy.host-key");
		if (failure == REMOTE_DENIED)
			return error_prefix(err, "check deploy.user and its authorized_keys");
		/* An attempt that is given up may still reach the server, and load a slow board. */
		if (clock_ms() - start_ms >= options.greeting_ms)
			options.greeting_ms = MIN(2 * options.greeting_ms, LAST_GREETING_MS);
		if (!power_pause(base->setup.stop_fd, RETRY_MS, err))
			return false;
		if (clock_ms() >= base->deadline_ms)
			return error_prefix(err, "no login within deploy.timeout");
	}
}

static bool read_boot_id(struct remote *remote, uint64_t deadline_ms, char boot_id[BOOT_ID_SIZE], struct error *err)
{
	SCOPED(buf_free) struct buf line = { 0 };

	if (!shell_run(remote, "exec cat /proc/sys/kernel/random/boot_id", &line, deadline_ms, err))
		return false;
	if (line.len != BOOT_ID_SIZE)
		return error_set(err, ERROR_LAB,
				 "its boot_id is no UUID; do the shell's start-up files print something?");
	snprintf(boot_id, BOOT_ID_SIZE, "%s", buf_str(&line));
	return true;
}

static bool prove_console(struct base_system *base, struct error *err)
{
	char nonce[LISTENER_NONCE_SIZE];

	rng_system_hex(nonce, sizeof(nonce));
	struct listener listener = listener_at(base->setup.console, console_position(base->setup.console), nonce);
	SCOPED(freep) char *command = xasprintf("echo '<0>labfuzz: base system %s' >/dev/kmsg", nonce);

	if (!base_system_run(base, command, NULL, err))
		return error_prefix(err, "write to /dev/kmsg");
	for (uint64_t deadline_ms = clock_ms() + NONCE_TIMEOUT_MS; !listener_wait(&listener, INTERRUPT_POLL_MS);) {
		if (!may_go_on(base, err))
			return false;
		if (clock_ms() >= deadline_ms)
			return error_set(
				err, ERROR_LAB,
				"its kernel messages do not appear on this board's console, so it may be another "
				"machine; give it a console=, or set deploy.host-key to its fingerprint");
	}
	return true;
}

/* A wrong address must not get some other machine restarted. */
static bool enter(struct base_system *base, struct error *err)
{
	const char *host_key = conf_text(base->setup.conf, "deploy.host-key");
	bool pinned = strcmp(host_key, "per-boot") != 0;
	char host_boot_id[BOOT_ID_SIZE];

	snprintf(base->fingerprint, sizeof(base->fingerprint), "%s", pinned ? host_key : "");
	if (!proof_read_host_boot_id(host_boot_id, err) || !await_login(base, err) ||
	    !read_boot_id(base->remote, base->deadline_ms, base->boot_id, err))
		return false;
	snprintf(base->fingerprint, sizeof(base->fingerprint), "%s", remote_fingerprint(base->remote));
	if (strcmp(base->boot_id, host_boot_id) == 0)
		return error_set(err, ERROR_LAB, "SSH leads to the lab host itself, not to a board");
	return pinned || prove_console(base, err);
}

bool base_system_visit(struct base_system *base, const struct boot_files *files,
		       bool (*work)(struct base_system *base, const struct boot_files *files, struct error *err),
		       struct error *err)
{
	base->deadline_ms = clock_ms() + conf_number(base->setup.conf, "deploy.timeout");
	bool done = enter(base, err) && work(base, files, err);

	remote_close(base->remote);
	base->remote = NULL;
	if (done) {
		base->rewrite = false;
		return true;
	}
	if (err->kind == ERROR_KERNEL)
		err->kind = ERROR_LAB;
	return error_prefix(err, "base system");
}

struct departure {
	struct base_system *base;
	struct listener banner;
};

static bool no_kernel_yet(void *ctx, struct error *err)
{
	struct departure *departure = ctx;

	return may_go_on(departure->base, err) &&
	       (!listener_wait(&departure->banner, 0) || error_set(err, ERROR_LAB, "a new kernel has started"));
}

/* A kexec closes no connection, so this tries a new one. */
static bool still_runs(struct departure *departure)
{
	struct remote_options options = login_options(departure->base);
	enum remote_failure failure;
	char boot_id[BOOT_ID_SIZE];
	struct error ignored;

	options.greeting_ms = LAST_GREETING_MS;
	options.deadline_ms = clock_ms() + 2ULL * LAST_GREETING_MS;
	options.interrupt = (struct interrupt){ no_kernel_yet, departure };
	struct remote *remote = remote_connect(&options, &failure, &ignored);
	bool runs = remote && read_boot_id(remote, options.deadline_ms, boot_id, &ignored) &&
		    strcmp(boot_id, departure->base->boot_id) == 0;

	remote_close(remote);
	return runs;
}

/* Whether the next kernel boots is not judged here: a failure to is that kernel's. */
bool base_system_leave(struct base_system *base, const char *command, struct error *err)
{
	struct console *console = base->setup.console;
	struct departure departure = { base, listener_at(console, console_position(console), "Linux version ") };
	SCOPED(freep) char *script = xasprintf(SHELL_SYSTEM_PATH "trap '' HUP; sync; %s", command);
	struct error ignored;

	rig_note_handover(base->setup.rig);
	/* The system may be gone before it has confirmed the command. */
	SCOPED(exec_closep)
	struct exec *channel = exec_start(base->remote, script, clock_ms() + LAST_GREETING_MS, &ignored);

	for (;;) {
		for (uint64_t until_ms = clock_ms() + DEPARTURE_CHECK_MS;
		     clock_ms() < until_ms && no_kernel_yet(&departure, &ignored);)
			if (!remote_poll(base->remote, INTERRUPT_POLL_MS, &ignored))
				clock_sleep_ms(INTERRUPT_POLL_MS);
		if (departure.banner.heard || !still_runs(&departure))
			return may_go_on(base, err);
		if (channel && exec_status(channel) > 0)
			return exec_failed(channel, err) || error_prefix(err, "restart");
		if (clock_ms() >= base->deadline_ms)
			return error_set(err, ERROR_LAB, "it was told to restart, and still ran after deploy.timeout");
	}
}
