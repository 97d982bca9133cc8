/* What the files of the agent share. */
#ifndef BOARD_AGENTS_AGENT_PRIVATE_H
#define BOARD_AGENTS_AGENT_PRIVATE_H

#include "base/map.h"
#include "board-agents/emulated/snapshot.h"
#include "board-agents/fit.h"
#include "board-agents/incident.h"
#include "board-agents/launch.h"
#include "board-agents/pump.h"

#include <pthread.h>
#include <stdatomic.h>

/* The agent's part in its board's snapshot. */
struct restorer {
	struct snapshot snapshot;
	uint64_t image_hash;						/* or 0 until it is needed */
	bool gave_up;							/* until the next agent_start() */
	enum { RESTORER_OUT, RESTORER_SAVING, RESTORER_RESTORED } role; /* in this boot */
	bool each_program;						/* likewise */
	bool tried_spare;						/* for the next program */
};

/* What the agent has heard from executors, beside results. */
struct hearing {
	const struct kit *harness; /* of this executor, or NULL */
	struct crash *deaths[16];  /* that the client has yet to be told of, oldest first */
	size_t ndeaths;
	struct map told_ms; /* when it was last told of each, by the title's hash */
	bool refused;
	struct error refusal;
	struct map shown; /* the hashes of the lines in the daemon's log, since agent_start() */
	bool complained;  /* of the inbox, likewise */
};

struct agent {
	pthread_mutex_t control; /* held through agent_stop() */
	pthread_mutex_t opening; /* held while the rig is opened */
	pthread_t thread;
	atomic_bool stopping; /* whoever has the board should give it up */

	pthread_mutex_t lock; /* for these, and for setting dut.rig */
	pthread_cond_t given_back;
	enum { HOLDER_NONE, HOLDER_CALLER, HOLDER_THREAD } holder;
	struct agent_status status;
	struct reset_cost costs[RESETS];

	struct record *record;
	struct watch *watch;
	struct observer observer;

	/* The holder has the rest to itself. */
	struct dut dut;
	struct image image; /* as this board can boot it */
	struct fitting fitting;
	bool console_doubted; /* the last proof failed, so the console may be another board's or kernel's */
	struct pump pump;
	struct link *link;
	unsigned executor_starts;     /* in this boot */
	bool warned;		      /* of what the executor lacks on this image */
	bool has_pstore;	      /* in this boot */
	enum survival survival;	      /* likewise */
	bool multi_shot;	      /* likewise: see rearm.h */
	enum survival asked_survival; /* a board that is restored does without */
	bool staged_plain;	      /* the deployed command line is that of SURVIVE_NOTHING */
	bool reboot_asked;
	enum damage damage; /* of this boot */
	enum reset reset;   /* the last that was begun */
	uint64_t reset_us;  /* when that was */
	uint64_t boot_ms;   /* how long the last whole boot took */
	struct restorer restorer;
	struct hearing hearing;
	const char *cmdline; /* the image's own */
	char *forgiving_cmdline;
	struct launch launch;
	struct evidence evidence;
	enum trouble trouble;
	struct error trouble_cause;
};

/* The dut's interrupt: a stop or a kernel report ends any wait. */
bool agent_may_go_on(void *ctx, struct error *err);
/*
 * Lends an idle agent's dut to the calling thread, with the rig open. image is NULL, or lasts until
 * agent_give_back(), which must follow a success. agent_interrupt() and agent_stop() set agent->stopping.
 */
MUST_CHECK bool agent_borrow(struct agent *agent, const struct image *image, struct error *err);
/* Closes agent->link and the connection. The power stays as it is. */
void agent_give_back(struct agent *agent);
/* Any thread. */
MUST_CHECK bool agent_open_rig(struct agent *agent, struct error *err);
void agent_show_state(struct agent *agent, enum agent_state state);
void agent_set_image(struct agent *agent, const struct image *image);
/* Chooses the kind of the next boot. */
void agent_set_survival(struct agent *agent, enum survival survival);

/*
 * The holder's steps up to a proved boot, in order. They are the dut's, and also keep agent->watch on the
 * kernel under test. Once it has a report, the dut's waits fail until it is taken or the power goes off.
 */
MUST_CHECK bool agent_step_power_off(struct agent *agent, struct error *err);
MUST_CHECK bool agent_step_deploy(struct agent *agent, struct error *err);
/* Leads the board up to its kernel, too. */
MUST_CHECK bool agent_step_power_on(struct agent *agent, struct error *err);
MUST_CHECK bool agent_step_log_in(struct agent *agent, struct error *err);
MUST_CHECK bool agent_step_prove(struct agent *agent, struct error *err);
/* Has agent->watch follow the kernel that has just started. */
void agent_watch_kernel(struct agent *agent);
/* After a failed step: where a kernel report or a stop was behind it, err says so instead. */
void agent_explain(struct agent *agent, struct error *err);

/* The board's settings with the client's wishes for the next executor. It sets hearing.harness. */
struct settings agent_wanted_settings(struct agent *agent);

/* agent_reset.c: the ladder. */
/* What the open incident says of the boot. */
void reset_assess(struct agent *agent);
/* The cheapest that is sound now. With new_kernel, it is one that boots. */
enum reset reset_choose(struct agent *agent, bool new_kernel);
void reset_begin(struct agent *agent, enum reset reset);
/* failure is NULL once the board runs again. */
void reset_end(struct agent *agent, const struct error *failure);
void reset_count(struct agent *agent, enum reset reset, uint64_t took_us);
/* In place of agent_step_power_on(), for RESET_KEXEC and RESET_WARM. */
MUST_CHECK bool reset_restart(struct agent *agent, struct error *err);

/* agent_notes.c: the dut's note taker. */
bool notes_take(void *agent, const struct note *note, struct error *err);

/* agent_restore.c: snapshots. */
bool restore_is_wanted(const struct agent *agent);
/*
 * With the board deployed and off. Where there is a sound snapshot, restores and proves it and sets agent->link.
 * Otherwise it readies the boot to come for restore_save(). Fails only on an interrupt.
 */
MUST_CHECK bool restore_or_prepare(struct agent *agent, struct error *err);
/* With that boot's first executor ready: replaces it with its restored copy. After a failure the board is off. */
MUST_CHECK bool restore_save(struct agent *agent);
/* While a program runs: readies a spare machine for restore_again(). */
void restore_ahead(struct agent *agent);
/* Ends the spare, which would share the console with a board that is being looked into. */
void restore_not_ahead(struct agent *agent);
/* Between two programs. After a failure the boot is over. */
MUST_CHECK bool restore_again(struct agent *agent);
/* The boot has ended. */
void restore_abandon(struct agent *agent);

/* agent_states.c and agent_running.c: the states, and what they share. */
enum agent_state agent_run(struct agent *agent);
enum agent_state agent_recover(struct agent *agent);
void agent_set_cause(struct agent *agent, const char *cause, bool failed_attempt);
void agent_end_executor(struct agent *agent);
/* For a short cut that has failed without counting against the board. What the kernel reported still counts. */
enum agent_state agent_fall_back(struct agent *agent);
/* Neither the board nor the kernel is at fault, and another attempt would end in the same way. */
enum agent_state agent_refuse(struct agent *agent);

/* Puts an event on record. */
void agent_note(struct agent *agent, const char *event);
/* Runs the state machine until agent->stopping is set. */
void *agent_thread(void *arg);

#endif
