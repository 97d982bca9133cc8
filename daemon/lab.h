/*
 * The lab: its state directory, boards and campaigns. Any thread may call these.
 * JSON results belong to the caller and hold only valid UTF-8; docs/api.md gives their keys.
 */
#ifndef DAEMON_LAB_H
#define DAEMON_LAB_H

#include "daemon/operation.h"
#include "daemon/page.h"

#include <jansson.h>

/* Where the state directory's holder says how it can be reached. Each new holder starts without. */
#define LAB_URL_FILE "api.url"

struct lab;

/* Whether a process holds the state directory. */
bool lab_is_held(const char *state_dir);

/* Takes the state directory, creating it if need be; a second taker gets ERROR_LAB. config must outlive the lab. */
struct lab *lab_open(const struct config *config, struct error *err);
/* The same, and it resumes the campaigns of the last daemon and leaves its own to the next. */
struct lab *lab_open_daemon(const struct config *config, struct error *err);
/* The same for a command on single boards: a board's equipment is opened only when used, and no campaign may start. */
struct lab *lab_open_for_boards(const struct config *config, struct error *err);
/* Opens the stored bugs and campaigns for reading only, without taking the directory. */
struct lab *lab_open_stored(const struct config *config, struct error *err);
/* Stops or suspends the campaigns and writes everything out. False if something could not be stored. */
bool lab_close(struct lab *lab, struct error *err);

/* The settings in force. They stay valid, though maybe not in force, until the lab closes. */
const struct config *lab_config(struct lab *lab);
/* Reads lab.conf again, and returns once the boards have followed it. The outcome is logged and shown in the status. */
void lab_reload(struct lab *lab);

/* A board of the settings in force. It stays valid until the lab closes. */
struct board *lab_board(struct lab *lab, const char *name, struct error *err);
struct operations *lab_operations(struct lab *lab);

struct campaign_order {
	const char *name; /* NULL for the only one */
	/* Either replaces both the duration and the end of the campaign's section. 0 and NULL for none. */
	uint64_t duration_ms;
	const char *end;
	const char *tree; /* the absolute path of a working tree, in UTF-8, or NULL */
};

/* Starts a run of the campaign and returns its id, or 0. It neither builds nor waits for boards. */
int64_t lab_campaign_start(struct lab *lab, const struct campaign_order *order, struct error *err);
/* Whether a run of this process has yet to end. */
bool lab_has_campaigns(struct lab *lab);
/* Asks the run to end, and does not wait for it. A run that has ended is no error. */
MUST_CHECK bool lab_campaign_stop(struct lab *lab, int64_t id, struct error *err);

/* These return NULL with ERROR_INPUT for an id that does not exist. */
json_t *lab_status(struct lab *lab, struct error *err);
json_t *lab_board_calls(struct lab *lab, const struct board *board, struct error *err);
/* A NULL event or name stands for all. */
json_t *lab_board_events(struct lab *lab, const struct board *board, const char *event, struct page page,
			 struct error *err);
json_t *lab_campaigns(struct lab *lab, const char *name, struct page page, struct error *err);
json_t *lab_campaign(struct lab *lab, int64_t id, struct error *err);
json_t *lab_bug(struct lab *lab, int64_t id, struct error *err);

/* Appends the bug's bundle, a gzipped tar archive. */
MUST_CHECK bool lab_bug_bundle(struct lab *lab, int64_t id, struct buf *out, struct error *err);
/* Asks for a reproducer ahead of fuzzing, and does not wait. board is NULL, or names one of the model to search on. */
MUST_CHECK bool lab_bug_reproduce(struct lab *lab, int64_t id, const char *board, struct error *err);

#endif
