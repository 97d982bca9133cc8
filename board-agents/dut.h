/*
 * A board as the device under test: the steps that take it from no power to a ready executor. Which
 * step comes when, and what follows a failure, is the caller's business. One thread uses it at a time.
 */
#ifndef BOARD_AGENTS_DUT_H
#define BOARD_AGENTS_DUT_H

#include "base/embed.h"
#include "board-agents/link.h"
#include "board-agents/rig.h"
#include "board-agents/settings.h"
#include "board-agents/survival.h"

/* For one short command or a login, on a board that may be very busy. */
#define DUT_COMMAND_MS 60000
#define KERNEL_BANNER "Linux version "
/* What demo/root prints once SSH is worth trying. */
#define NETWORK_IS_UP "labfuzz: network is up"
/* In the board's upload-dir. */
#define DUT_EXECUTOR "labfuzz-executor"
/* A UUID and a NUL. */
#define BOOT_ID_SIZE 37

struct dut {
	/* These last from dut_init() to dut_free(). */
	const struct conf_section *board;
	struct settings settings;
	struct interrupt interrupt;
	char *state_dir, *dir, *initrd_path;
	ssh_key login_key, host_key; /* the second is NULL unless labfuzz makes it */
	char host_boot_id[BOOT_ID_SIZE];

	/* The caller sets these before the first step, and owns them. */
	struct rig *_Atomic rig; /* set once; whoever asks for an agent's console may do so while its thread runs */
	const struct image *image;
	struct note_taker note_taker; /* optional */

	char *cmdline;
	bool root_built;       /* for this image; the caller clears it with a new one */
	bool root_is_silent;   /* it did not say on the last boot when its network was up */
	unsigned address_turn; /* which of the host name's addresses answered last */

	/* Of this boot. */
	uint64_t console_start;
	uint64_t kernel_start;			/* where firmware and other systems had finished with the console */
	struct remote *remote;			/* or NULL */
	char fingerprint[KEY_FINGERPRINT_SIZE]; /* the host key to expect; empty takes any */
	char boot_id[BOOT_ID_SIZE];		/* of the last proved boot */
	bool proved;
	bool ticks;	       /* see pulse.h */
	uint64_t harness_hash; /* of the one that has been uploaded, or 0 */
	uint64_t rig_checked_ms;
};

/* Loads or makes the keys. Touches no hardware. Call dut_free() whether or not it works. */
MUST_CHECK bool dut_init(struct dut *dut, const struct conf_section *board, const char *state_dir,
			 struct interrupt interrupt, struct error *err);
void dut_free(struct dut *dut);

/* The steps, in order. Close links before the first, which drops the connection. */
MUST_CHECK bool dut_power_off(struct dut *dut, struct error *err);
MUST_CHECK bool dut_deploy(struct dut *dut, struct error *err);
/* Takes a board that has just been switched on or reset up to its kernel. */
MUST_CHECK bool dut_lead(struct dut *dut, struct error *err);
MUST_CHECK bool dut_log_in(struct dut *dut, struct error *err);
/* Shows that SSH leads to this board, freshly booted into the image. Until then nothing on it is changed. */
MUST_CHECK bool dut_prove(struct dut *dut, struct error *err);
/* Sets the kernel's reporting options and loads the modules. */
MUST_CHECK bool dut_prepare(struct dut *dut, enum survival survival, struct error *err);
MUST_CHECK bool dut_upload_executor(struct dut *dut, struct error *err);
/* wrapper is NULL, or shell text that gets the executor's path as its last word. */
struct link *dut_start_executor(struct dut *dut, const char *wrapper, struct error *err);

/* With no executor running: unloads the image's modules, loads them again, and repeats the setup script. */
MUST_CHECK bool dut_reload_modules(struct dut *dut, struct error *err);
const struct embedded *dut_find_executor(const struct dut *dut, struct error *err);
/* Copies a file of the lab host's into the upload-dir. */
MUST_CHECK bool dut_upload_file(struct dut *dut, const char *host_path, const char *name, struct error *err);

/* Call before the board is switched on or reset. */
void dut_forget_boot(struct dut *dut);

/* For a boot that did not get as far as its proof: false if the console shows that another kernel started. */
MUST_CHECK bool dut_check_banner(struct dut *dut, struct error *err);
/* rig_healthy() for loops: it asks the rig only now and then. */
MUST_CHECK bool dut_check_rig(struct dut *dut, struct error *err);
void dut_disconnect(struct dut *dut);
/* Replaces the connection, in one attempt. */
MUST_CHECK bool dut_reconnect(struct dut *dut, uint64_t deadline_ms, struct error *err);
MUST_CHECK bool dut_read_boot_id(struct dut *dut, char boot_id[BOOT_ID_SIZE], uint64_t deadline_ms, struct error *err);

#endif
