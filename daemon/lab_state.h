/* A lab's insides, shared by the lab*.c files. Locks are taken in the order lab, campaign, seat, board. */
#ifndef DAEMON_LAB_STATE_H
#define DAEMON_LAB_STATE_H

#include "daemon/campaign.h"
#include "daemon/lab.h"

#include <pthread.h>

enum lab_mode { LAB_WHOLE, LAB_FOR_BOARDS, LAB_STORED };

struct lab_run {
	struct campaign *campaign;
	const struct campaign_config *selection; /* its section as lab.conf last had it, for the boards */
};

struct lab {
	enum lab_mode mode;
	bool is_daemon;
	const struct config *first_config; /* its [lab] section stays in force, but for the limits */
	int lock_fd;			   /* -1 where the lab is opened for reading only */
	struct store *store;
	struct triage triage;
	struct targets *targets;
	struct operations *operations;
	struct workshop *workshop;
	struct upkeep *upkeep;
	struct brake *brake; /* NULL unless the lab is whole */
	struct notifier *notifier;
	struct hub *hub;
	struct inquiries *inquiries;

	pthread_mutex_t reloading; /* held through a reload, and before the lock */
	/* Agents, campaigns and kernels point into the config that they began with, so all stay until the end. */
	struct config **reloaded;
	size_t nreloaded;

	/* The lock guards the rest, and is never held while waiting for a board. */
	pthread_mutex_t lock;
	const struct config *config;
	json_t *last_reload;
	struct board **boards; /* every one that the lab has had; only a reload adds to them */
	size_t nboards;
	/*
	 * In the order of the queue. One that has ended stays until the next starts, so that its end can be read even
	 * if it was not stored.
	 */
	struct lab_run *runs;
	size_t nruns;
	json_t *dormant_runs; /* the summaries of those that wait for a daemon */
	pthread_t queue_thread;
	pthread_cond_t queue_changed;
	bool queue_is_open;
	int64_t last_campaign_id;
	struct errands *errands; /* NULL until a reproducer is asked for */
};

/* A part of the lab, in lab_NAME.c. Each hook may be NULL, and none is called with the lock. */
struct lab_service {
	/* In every mode, once the store and the boards are there. */
	bool (*open)(struct lab *lab, struct error *err);
	/* After a reload has put new settings in force. */
	void (*reload)(struct lab *lab);
	/* Ends its threads and gives back its boards. All stop before any closes, even those that never opened. */
	void (*stop)(struct lab *lab);
	void (*close)(struct lab *lab);
};

extern const struct lab_service lab_kernels_service, lab_upkeep_service, lab_bugs_service, lab_notices_service,
	lab_hub_service, lab_inquiries_service, lab_campaigns_service;
/* In the order of opening, then NULL. They stop and close in reverse. */
extern const struct lab_service *const lab_services[];

/* Fails for a lab that is open for reading only. */
MUST_CHECK bool lab_check_writable(const struct lab *lab, struct error *err);

/* Has requests for reproducers served from now on. */
MUST_CHECK bool errands_start(struct lab *lab, struct error *err);
/* Stops their boards. Takes NULL. */
void errands_close(struct errands *errands);

/* Starts and ends the thread that allots boards. The second does nothing unless the first succeeded. */
MUST_CHECK bool queue_open(struct lab *lab, struct error *err);
void queue_close(struct lab *lab);
/* The first interrupts the campaigns, or in a daemon suspends them. The second waits for that. */
void campaigns_recall(struct lab *lab);
void campaigns_free(struct lab *lab);

/* These need the lock. */
void queue_add(struct lab *lab, struct campaign *campaign);
/* Whether one has not ended. */
bool queue_has_runs(const struct lab *lab);
void queue_allot(struct lab *lab);
/* NULL unless the board is on an errand. */
json_t *errands_describe_board(const struct errands *errands, const struct board *board);
struct board *lab_find_board(const struct lab *lab, const char *name);
struct board *lab_add_board(struct lab *lab, const struct board_config *config, struct error *err);
struct campaign *lab_find_campaign(const struct lab *lab, int64_t id);

#endif
