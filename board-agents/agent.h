/*
 * One agent keeps one board running programs: power, deploy, boot, proof of boot, executor,
 * recovery. It has a thread of its own, which asks the client for work and tells it the results.
 * The other functions may be called from any thread, except where noted.
 */
#ifndef BOARD_AGENTS_AGENT_H
#define BOARD_AGENTS_AGENT_H

#include "base/buf.h"
#include "base/conf.h"
#include "board-agents/harness/kit.h"
#include "board-agents/image.h"
#include "board-agents/ladder.h"
#include "board-agents/observer.h"
#include "board-agents/record.h"
#include "board-agents/run.h"
#include "board-agents/survival.h"
#include "console/console.h"
#include "power/power.h"
#include "report/report.h"

enum agent_state {
	AGENT_IDLE,
	AGENT_POWERING_OFF,
	AGENT_DEPLOYING,
	AGENT_BOOTING,
	AGENT_PROVING,
	AGENT_UPLOADING,
	AGENT_RUNNING,
	AGENT_RECOVERING,  /* gathering evidence */
	AGENT_FAILED,	   /* waiting to try again */
	AGENT_QUARANTINED, /* it failed too often, and is only probed from time to time */
};

const char *agent_state_name(enum agent_state state);

struct agent_status {
	enum agent_state state;
	char cause[512];   /* of the last failure; empty once the board runs again */
	uint64_t boots;	   /* proved boots since agent_start(); a restore counts, but not one between programs */
	unsigned failures; /* attempts in a row that did not get as far as running */
	/* At most one is set. They stay set through further attempts, until one gets as far as running. */
	bool quarantined, kernel_blamed;
	bool refused; /* the harness or the focus cannot work, as the cause says; no further attempt is made */
};

/* Why a board stopped running programs. */
enum verdict {
	VERDICT_REPORT,	       /* the kernel printed a crash report, or a harness crashed */
	VERDICT_SILENT,	       /* no answer over SSH or on the console */
	VERDICT_RESET,	       /* it restarted unasked */
	VERDICT_STUCK,	       /* programs get no answer though the kernel lives */
	VERDICT_NETWORK_DEAD,  /* the console answers and SSH does not */
	VERDICT_EXECUTOR_DEAD, /* the executor ended, or broke the protocol */
	VERDICT_LAB_FAULT,     /* never the kernel's fault */
};

const char *verdict_name(enum verdict verdict);

/* Valid during the callback only. */
struct incident {
	enum verdict verdict;
	const char *detail;	   /* one line */
	const struct crash *crash; /* with VERDICT_REPORT, else NULL */
	const char *console;	   /* the last output, raw */
	size_t console_len;
	const char *pstore; /* what pstore held after a warm reset, raw; it is on the record too */
	size_t pstore_len;
	struct record *record;
	uint64_t named_seq;	    /* the program that the report's task name gives, or 0 */
	const uint64_t *unanswered; /* sequence numbers, ascending */
	size_t nunanswered;
	uint64_t last_seq;	   /* of the last program that was sent */
	uint64_t boot_ms;	   /* how long the board's last boot or restore took, up to running */
	const struct kit *harness; /* or NULL; with one, the programs on record are its inputs */
	bool survivable;	   /* the agent will try to go on with this boot, unless agent_reboot() is called */
};

struct job {
	struct buf *wire; /* the agent's, empty: append the encoded program */
	size_t board_len; /* how many of those bytes go to the board; all of them go on record */
	unsigned flags;	  /* enum wire_run_flag */
	/* Optional, where the program is one input of a harness: its bytes, which travel more cheaply. */
	const void *input;
	size_t input_len;
	void *tag; /* comes back in exactly one result() or lost() */
};

/* Called on the agent's thread, one at a time. */
struct agent_client {
	/* Optional. The patterns that the next executor is to expand, then NULL. */
	const char *const *(*globs)(void *ctx);
	/* Optional. The next executor's sandbox in place of the board's own, or 0. */
	enum wire_sandbox (*sandbox)(void *ctx);
	/* Optional. The harness that the next executor is to run, or NULL. It must last until agent_stop(). */
	const struct kit *(*harness)(void *ctx);
	/* Optional. What ftrace is to follow, if it is used: see struct hello. */
	const char *const *(*traced)(void *ctx);
	/* An executor has started, and knows no signal. info is valid during the call. */
	void (*ready)(void *ctx, const struct executor_info *info);
	/* Fills in the next job. After false, the agent asks again shortly. */
	bool (*next)(void *ctx, struct job *job);
	/* Results may come in any order, and are valid during the call. */
	void (*result)(void *ctx, void *tag, const struct run_result *result);
	/* Comes before the lost() calls that it causes. */
	void (*incident)(void *ctx, const struct incident *incident);
	/* The job will get no answer: the executor is gone, or the agent is stopping. */
	void (*lost)(void *ctx, void *tag);
	/*
	 * Optional. Asked in place of each quarantine, where the kernel did not come up and the lab shows
	 * no fault. True puts the blame on the kernel: the board is tried again slowly and not quarantined.
	 */
	bool (*blame_kernel)(void *ctx);
	/*
	 * Optional. Comes before each attempt to boot. After a report that the boot is to survive, the agent re-arms
	 * the kernel and starts a new executor instead of rebooting, unless it has a snapshot to restore. With
	 * SURVIVE_ALL, programs keep their effect on later ones even where the board is restored before each.
	 */
	enum survival (*booting)(void *ctx);
	/*
	 * For agent_launch(): the file has ended or was killed at its limit. complaint is NULL, or says how it failed.
	 * An incident or a reboot ends the file without this call.
	 */
	void (*launched)(void *ctx, const char *complaint);
	/* Optional. A printable line that the harness has logged. */
	void (*logged)(void *ctx, const char *line);
	/* Optional. The harness or the focus cannot work. True has the agent boot again, for other work. */
	bool (*refused)(void *ctx, const char *cause);
};

struct agent;

/* Declares every key of a [board] section but `arch`, `tags` and `template`. Touches no hardware. */
void agent_declare(struct conf_section *board, struct conf_problems *problems);

/* Of a declared board: whether a snapshot takes the place of its boots, and whether one comes before every program. */
bool agent_restores(const struct conf_section *board);
bool agent_restores_each_program(const struct conf_section *board);

/*
 * The agent starts idle and leaves the board alone. board must outlive it. state_dir is the lab's.
 * Each use of the board opens its rig unless it is open, and it then stays open until agent_free().
 */
struct agent *agent_new(const struct conf_section *board, const char *state_dir, struct error *err);
/* Before any other call. */
void agent_observe(struct agent *agent, struct observer observer);
/* Stops it first. */
void agent_free(struct agent *agent);

/* Has an idle agent boot image and run the client's jobs, through any failure, until agent_stop(). */
void agent_start(struct agent *agent, const struct image *image, const struct agent_client *client, void *ctx);
/*
 * Returns within seconds, with the agent idle and every tag given back. It also cuts a call for idle agents
 * short. An emulated board is switched off; a physical board's power stays as it is. Not from a callback.
 */
void agent_stop(struct agent *agent);
void agent_status(struct agent *agent, struct agent_status *status);
/* Since agent_new(). */
void agent_reset_costs(struct agent *agent, struct reset_cost costs[RESETS]);

/*
 * From ready(), next() and result() only. Tells the executor, ahead of later jobs, to keep quiet
 * about this signal (known) or to report it again (!known). The elements ascend.
 */
void agent_set_known(struct agent *agent, const uint64_t *signal, size_t count, bool known);

/* From the client's callbacks only. Whether a report has begun, so that a result may be that of its culprit. */
bool agent_has_report(struct agent *agent);
/* From the client's callbacks only. Gives up this boot as soon as the callback returns. */
void agent_reboot(struct agent *agent);
/*
 * Has a started agent end its work, and does not wait; agent_stop() must still come. From booting(), the board stays
 * switched off.
 */
void agent_retire(struct agent *agent);
/*
 * From next() only, one at a time. Uploads a static executable and runs it as root for at most limit_ms, beside
 * the executor and under the same watch. Nothing fences it but what it builds itself.
 */
void agent_launch(struct agent *agent, const void *binary, size_t len, unsigned limit_ms);

enum agent_power_action { AGENT_POWER_ON, AGENT_POWER_OFF, AGENT_POWER_CYCLE, AGENT_POWER_RESET };

/*
 * Calls for idle agents. They run on the caller's thread and fail while the agent is started. Each waits
 * for the one before it, as agent_start() does. The first only moves the switch and leads no boot.
 */
MUST_CHECK bool agent_power(struct agent *agent, enum agent_power_action action, struct error *err);
/* Boots the image from power-off, proves the boot and leaves the board up. Later calls do not need the image. */
MUST_CHECK bool agent_deploy(struct agent *agent, const struct image *image, struct error *err);
/* Makes the call for idle agents that is in progress, if any, fail soon. It does not wait, or affect later calls. */
void agent_interrupt(struct agent *agent);

/* Reads the switch. While the agent is started or in another call, gives the last known state at once. */
MUST_CHECK bool agent_power_state(struct agent *agent, enum power_state *state, struct error *err);
/* For reading and typing at any time, until agent_free(). During a stop or an interrupt, reads do not wait. */
struct console *agent_console(struct agent *agent, struct error *err);

/* The board's wiring, or NULL until the agent has opened it. */
struct rig *agent_rig(struct agent *agent);

#endif
