/*
 * The lab's database. Any thread may call these.
 *
 * A store_put_*() copies its row and returns at once; one writer commits what has gathered in a
 * single transaction. Reads see what has been committed, so store_flush() comes before telling
 * anyone that something is stored.
 */
#ifndef DAEMON_STORE_STORE_H
#define DAEMON_STORE_STORE_H

#include "base/error.h"

#include <jansson.h>

/* In the state directory. */
#define DATABASE_FILE "lab.db"
#define DATABASE_ADVICE "check it with 'labfuzz db verify', and restore a backup"

struct store;

/* Creates or upgrades the database in state_dir. One process at a time may do so. */
struct store *store_open(const char *state_dir, struct error *err);
/*
 * For reading, beside a writer or without one. A lab that has never run reads as empty, and an older database through
 * an upgraded copy.
 */
struct store *store_open_readonly(const char *state_dir, struct error *err);
/* Waits until all that was put is on disk. Rows that could not be written stay queued. */
MUST_CHECK bool store_flush(struct store *store, struct error *err);
/* Flushes and frees. Takes NULL. */
bool store_close(struct store *store, struct error *err);

struct build_row {
	const char *identity, *kernel, *arch, *build_id;
};

struct corpus_row {
	uint64_t hash; /* of program */
	const char *program;
	const void *signal;
	size_t signal_len;
	uint64_t finders; /* a bit for each call that showed some of the signal */
	unsigned run_us;
};

typedef void corpus_visitor(void *ctx, const struct corpus_row *row);

/* Notes that the build is in use now. */
void store_put_build(struct store *store, const struct build_row *build);
void store_put_entry(struct store *store, const char *identity, const struct corpus_row *row);
/* Oldest first. */
MUST_CHECK bool store_each_entry(struct store *store, const char *identity, corpus_visitor *visit, void *ctx,
				 struct error *err);
/*
 * The programs of the kernel's latest other build, and of its largest, so that one short night strands nothing.
 * Those with the most signal come first.
 */
MUST_CHECK bool store_each_earlier_entry(struct store *store, const struct build_row *build, corpus_visitor *visit,
					 void *ctx, struct error *err);

struct bug_row {
	int64_t id;
	const char *title, *kind;
	uint64_t crashes;
	const char *traits; /* a JSON object, or NULL */
};

/* Text is valid UTF-8. */
struct sample_row {
	uint64_t number; /* which of its bug's crashes this is, from 1 */
	int64_t campaign;
	const char *board, *kernel, *identity;
	bool corrupted;
	bool in_tree; /* the build is of a developer's working tree */
	const char *report, *log;
	const char *program, *record_file; /* or NULL */
	const char *details;		   /* a JSON object with further keys, or NULL */
};

/* Adds or updates the bug, adds the sample, and drops the sample numbered `replaces` (0 for none). */
void store_put_crash(struct store *store, const struct bug_row *bug, const struct sample_row *sample,
		     uint64_t replaces);
MUST_CHECK bool store_each_bug(struct store *store, void (*visit)(void *ctx, const struct bug_row *bug), void *ctx,
			       struct error *err);
/* As lab_bug() gives it, less its inquiries. With the second, each sample's log is "". */
json_t *store_get_bug(struct store *store, int64_t id, struct error *err);
json_t *store_get_bug_without_logs(struct store *store, int64_t id, struct error *err);

/* repro is as lab_bug() gives it under that key, and replaces the bug's. */
void store_put_repro(struct store *store, int64_t bug, const json_t *repro);
/* An array of objects with the keys bug and repro, by bug. */
json_t *store_get_repros(struct store *store, struct error *err);

/* summary is as lab_campaign() gives it, and replaces the one with its id. */
void store_put_campaign(struct store *store, const json_t *summary);
/* Of the runs that an earlier process left unended, it queues a daemon's and marks the rest as interrupted. */
void store_put_interrupted(struct store *store);
json_t *store_get_campaign(struct store *store, int64_t id, struct error *err);
MUST_CHECK bool store_last_campaign_id(struct store *store, int64_t *id, struct error *err);

/* Text is valid UTF-8, and dates are seconds since 1970. */
struct hold_row {
	const char *holder, *reason;
	int64_t since, until;
};

/* NULL removes the board's hold. */
void store_put_hold(struct store *store, const char *board, const struct hold_row *hold);
/* Visits the board's hold if it has one, expired or not. */
MUST_CHECK bool store_get_hold(struct store *store, const char *board,
			       void (*visit)(void *ctx, const struct hold_row *hold), void *ctx, struct error *err);

/* Replaces what was last probed on the board. */
void store_put_calls(struct store *store, const char *board, const char *kernel, const json_t *calls);
/* An object with `kernel`, `date` and `calls`. */
json_t *store_get_calls(struct store *store, const char *board, struct error *err);

struct boot_row {
	const char *board, *model, *image;
};

struct boot_history {
	bool model_booted_image;
	bool board_booted_any;
	bool board_is_broken;
};

/* Also clears the board's mark as broken. */
void store_put_boot(struct store *store, const struct boot_row *boot);
/* Marks the board as broken, or with a NULL cause clears the mark. */
void store_put_broken(struct store *store, const char *board, const char *cause);
/* Sets *cause, which the caller frees, if the board has the mark. */
MUST_CHECK bool store_get_broken(struct store *store, const char *board, char **cause, struct error *err);
MUST_CHECK bool store_get_boot_history(struct store *store, const struct boot_row *boot, struct boot_history *history,
				       struct error *err);

#endif
