/* The trusted system that a board powers on into, for methods that start the kernel under test from there. */
#ifndef BOARD_AGENTS_DEPLOY_BASE_SYSTEM_H
#define BOARD_AGENTS_DEPLOY_BASE_SYSTEM_H

#include "board-agents/deploy/deploy.h"
#include "board-agents/proof.h"

/* For a method's table of keys. */
#define BASE_SYSTEM_KEYS \
	{ .name = "deploy.host" }, { .name = "deploy.port", .type = CONF_NUMBER, .min = 1, .max = 65535 }, \
		{ .name = "deploy.user", .fallback = "root" }, { .name = "deploy.key", .type = CONF_PATH }, \
		{ .name = "deploy.host-key", .fallback = "per-boot", .check = settings_check_own_host_key }, \
	{ \
		.name = "deploy.timeout", .type = CONF_DURATION, .fallback = "5m", .min = 1, .max = 24 * 3600 * 1000 \
	}

struct base_system {
	struct deploy_setup setup;
	ssh_key key;
	bool rewrite; /* files are written even where the board has them */

	/* Of one visit. */
	struct remote *remote;
	uint64_t deadline_ms;
	char fingerprint[KEY_FINGERPRINT_SIZE], boot_id[BOOT_ID_SIZE];
};

/* Ops for a method whose state is a struct base_system. */
void *base_system_open(const struct deploy_setup *setup, struct error *err);
void base_system_distrust(void *base);
void base_system_close(void *base);

/*
 * Waits for the base system, logs in, makes sure that it is this board's, and calls work(), all within
 * deploy.timeout. No failure here is the fault of the kernel under test.
 */
MUST_CHECK bool base_system_visit(struct base_system *base, const struct boot_files *files,
				  bool (*work)(struct base_system *base, const struct boot_files *files,
					       struct error *err),
				  struct error *err);

/* The rest is for work(). */

/* Runs shell text that stops at its first failure and may call "die MESSAGE". out may be NULL. */
MUST_CHECK bool base_system_run(struct base_system *base, const char *script, struct buf *out, struct error *err);
/* Writes dir/name, for root alone, unless it has these contents already. */
MUST_CHECK bool base_system_put(struct base_system *base, const char *dir, const char *name, const struct buf *contents,
				struct error *err);
/* Puts those of "kernel", "initrd" and "dtb" that the boot has into dir. */
MUST_CHECK bool base_system_put_files(struct base_system *base, const char *dir, const struct boot_files *files,
				      struct error *err);
/* Runs the command that ends the base system, and waits until it has gone. */
MUST_CHECK bool base_system_leave(struct base_system *base, const char *command, struct error *err);

#endif
