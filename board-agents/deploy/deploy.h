/* How a kernel gets onto a board: what a deploy method provides, and how one is run. One thread at a time. */
#ifndef BOARD_AGENTS_DEPLOY_DEPLOY_H
#define BOARD_AGENTS_DEPLOY_DEPLOY_H

#include "board-agents/rig.h"

/* What it points to outlives the method. */
struct deploy_setup {
	const struct conf_section *conf;
	const char *dir; /* the board's private folder */
	struct rig *rig; /* for the SSH address */
	struct console *console;
	struct power *power;
	int stop_fd;   /* readable once waits should give up; poll it, never read it */
	void *machine; /* what the drivers of an emulated board share, else NULL */
};

/* All but the name are optional. The files, with the whole command line, are valid during the call. */
struct deploy_ops {
	const char *name; /* as spelled in lab.conf */
	const struct conf_key *keys;
	/* Rules that span several keys. */
	void (*check)(const struct conf_section *conf, struct conf_problems *problems);
	void *(*open)(const struct deploy_setup *setup, struct error *err);
	/* What only the method knows of the kernel's command line. */
	const char *(*cmdline)(void *state);
	/* While the board is off. */
	bool (*stage)(void *state, const struct boot_files *files, struct error *err);
	/* Once it is on. What the console has said since then starts at cursor. */
	bool (*boot)(void *state, const struct boot_files *files, uint64_t cursor, struct error *err);
	/* The last boot did not come up as the staged kernel: forget what the board was thought to hold. */
	void (*distrust)(void *state);
	void (*close)(void *state);
};

extern const struct deploy_ops deploy_command_ops;

/* The methods for hardware, then NULL. */
extern const struct deploy_ops *const deploy_methods[];

struct deploy;

/* Declares the keys that all methods have, and this one's. */
void deploy_declare(const struct deploy_ops *ops, struct conf_section *conf, struct conf_problems *problems);
struct deploy *deploy_open(const struct deploy_ops *ops, const struct deploy_setup *setup, struct error *err);
/* Takes NULL. */
void deploy_close(struct deploy *deploy);

MUST_CHECK bool deploy_stage(struct deploy *deploy, const struct boot_files *files, struct error *err);
MUST_CHECK bool deploy_boot(struct deploy *deploy, const struct boot_files *files, uint64_t cursor, struct error *err);
void deploy_distrust(struct deploy *deploy);

#endif
