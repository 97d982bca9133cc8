/* The keys of a [board] section that the agent reads. docs/boards.md and docs/roots.md explain each. */
#ifndef BOARD_AGENTS_SETTINGS_H
#define BOARD_AGENTS_SETTINGS_H

#include "base/conf.h"
#include "executor/wire.h"

enum host_key_policy {
	HOST_KEY_LAB,	      /* labfuzz makes the key and ships it in the RAM root */
	HOST_KEY_PER_BOOT,    /* the first key after each power-on */
	HOST_KEY_FINGERPRINT, /* the key that lab.conf names */
};

struct kit;

/* Plain data. The strings belong to the section. */
struct settings {
	const char *user;
	const char *key_path; /* or NULL for the lab's own key */
	enum host_key_policy host_key_policy;
	const char *host_key;		   /* as written */
	bool ram_root, stock_root;	   /* whether it boots a kernel's RAM root, and labfuzz's for lack of one */
	const char *dtb, *overlay, *setup; /* or NULL; dtb is a path only if it starts with a slash */
	const char *upload_dir;
	const char *const *devices, *const *writable_sysfs;
	/* These three have no key: whoever starts an executor sets them, or leaves them NULL. */
	const char *const *globs, *const *traced;
	const struct kit *harness;
	enum wire_sandbox sandbox;
	unsigned workers_per_cpu;
	unsigned boot_timeout_ms, setup_timeout_ms, silence_timeout_ms, lockup_timeout_ms, hung_task_timeout_ms;
	size_t record_bytes;
};

/* Checks for conf_key. The second takes "per-boot" or a fingerprint. */
bool settings_check_board_path(const char *value, struct error *err);
bool settings_check_own_host_key(const char *value, struct error *err);

/* board has been through agent_declare(). */
struct settings settings_of(const struct conf_section *board);

#endif
