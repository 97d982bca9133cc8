/*
 * A board's wiring: its power switch, console and deploy method, as its [board] section names
 * them. Emulated and physical boards look the same from here. One thread uses a rig at a time.
 */
#ifndef BOARD_AGENTS_RIG_H
#define BOARD_AGENTS_RIG_H

#include "base/conf.h"
#include "base/map.h"
#include "board-agents/image.h"
#include "board-agents/observer.h"
#include "console/console.h"
#include "power/power.h"

struct rig;

/* Declares `power`, `console`, `deploy`, the SSH address, the drivers' keys and retry.h's. Touches no hardware. */
void rig_declare(struct conf_section *board, struct conf_problems *problems);
/* Reports a declared board that names the same switch or SSH address as an earlier one. It notes them in taken. */
void rig_check_apart(const struct conf_section *board, struct map *taken, struct conf_problems *problems);

/* Whether a declared board may lose the state of its power once its rig closes. */
bool rig_needs_holder(const struct conf_section *board);

/* dir is a private folder for this board's files. The console is listened to from here on. */
struct rig *rig_open(const struct conf_section *board, const char *dir, struct error *err);
/* Ends an emulated board. A physical board's power stays as it is. Takes NULL. */
void rig_close(struct rig *rig);

static inline void rig_closep(struct rig **rig)
{
	rig_close(*rig);
}

/* It is told of each move of the switch. */
void rig_observe(struct rig *rig, struct observer observer);
struct console *rig_console(struct rig *rig);
/* For emulated/machine.h. NULL unless the board is emulated. */
struct machine *rig_machine(struct rig *rig);

/* What one boot takes, as files on the lab host. */
struct boot_files {
	enum arch arch;
	const char *kernel;
	const char *dtb;     /* or NULL */
	const char *initrd;  /* or NULL */
	const char *cmdline; /* the rig puts the deploy method's and the board's part in front */
};

/* A boot is rig_power(off), rig_stage(), rig_power(on), rig_boot(). */
MUST_CHECK bool rig_power(struct rig *rig, bool on, struct error *err);
/* Puts the files where the board will find them. */
MUST_CHECK bool rig_stage(struct rig *rig, const struct boot_files *files, struct error *err);
/* Leads the powered board's firmware up to the kernel, where the method has to. */
MUST_CHECK bool rig_boot(struct rig *rig, const struct boot_files *files, struct error *err);
/* Restarts the powered board with its RAM intact, where the power driver can. rig_boot() comes next. */
MUST_CHECK bool rig_reset(struct rig *rig, struct error *err);
bool rig_can_reset(const struct rig *rig);
/* For an emulated board: as machine_restore(), or with NULL files as machine_take_spare(). */
MUST_CHECK bool rig_restore(struct rig *rig, const char *memory_file, const char *devices_file, struct error *err);
/* Call before the board is restarted by other means, such as SysRq. rig_boot() comes next. */
void rig_note_restart(struct rig *rig);
/* Reads the switch back where it can be; otherwise gives what was last set. */
MUST_CHECK bool rig_power_state(struct rig *rig, enum power_state *state, struct error *err);
/* Any thread: what the switch was last set to or read as. */
enum power_state rig_last_power_state(struct rig *rig);
/* The last boot did not come up as the staged kernel, so the next one deploys it afresh. */
void rig_distrust(struct rig *rig);
/* False, with the cause, where the rig knows that the lab and not the kernel has failed. */
MUST_CHECK bool rig_healthy(struct rig *rig, struct error *err);

/* False where the board finds its kernel and root by itself. */
bool rig_passes_files(const struct rig *rig);
/* Whether the board gets to its kernel only through rig_boot(). */
bool rig_leads_boot(const struct rig *rig);
/*
 * For a deploy method that boots another system first: call it just before that system starts the
 * kernel under test or reboots into it. What the console has shown so far is then not that kernel's.
 */
void rig_note_handover(struct rig *rig);
/* The console position of this boot's handover, or else of its start. */
uint64_t rig_handover(const struct rig *rig);

/* Where the board's SSH server listens. It may change with each power-on. */
const char *rig_ssh_host(const struct rig *rig);
unsigned rig_ssh_port(const struct rig *rig);

/* Any thread: makes waits in this rig fail promptly until rig_resume(). */
void rig_interrupt(struct rig *rig);
void rig_resume(struct rig *rig);

#endif
