/* The keys of a [board] section that the agent reads. docs/boards.md explains each. */
#ifndef BOARD_AGENTS_SETTINGS_H
#define BOARD_AGENTS_SETTINGS_H

#include "base/conf.h"

enum host_key_policy {
	HOST_KEY_LAB,	      /* labfuzz makes the key and ships it in the RAM root */
	HOST_KEY_PER_BOOT,    /* the first key after each power-on */
	HOST_KEY_FINGERPRINT, /* the key that lab.conf names */
};

/* Plain data. The strings belong to the section. */
struct settings {
	const char *user;
	const char *key_path; /* or NULL for the lab's own key */
	enum host_key_policy host_key_policy;
	const char *host_key; /* as written */
	const char *upload_dir;
	const char *const *devices;
	unsigned workers_per_cpu;
	unsigned boot_timeout_ms, silence_timeout_ms, lockup_timeout_ms, hung_task_timeout_ms;
	size_t record_bytes;
};

/* board has been through agent_declare(). */
struct settings settings_of(const struct conf_section *board);

#endif
