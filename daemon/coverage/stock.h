/* A build's stored corpus, read in order to be replayed, and what happened to it on the board. One thread uses it. */
#ifndef DAEMON_COVERAGE_STOCK_H
#define DAEMON_COVERAGE_STOCK_H

#include "base/arena.h"
#include "daemon/coverage/replay.h"
#include "daemon/harness.h"
#include "daemon/operation.h"

struct stock_entry {
	uint64_t hash;
	const char *program;
	struct signal claimed;
	enum replay_outcome trouble; /* the last outcome other than REPLAY_RAN, if it has had one */
};

/* A zeroed struct is empty. */
struct stock {
	struct arena arena;
	struct harness *harness; /* or NULL; set before stock_load(), it becomes the stock's */
	struct sys *descriptions;
	const struct sys *sys;	     /* of its programs */
	const char *identity;	     /* under which it is stored */
	struct stock_entry *entries; /* oldest first */
	size_t count;
	enum wire_sandbox sandbox; /* to replay in, or 0 for the board's own */
	json_t *crashes;
	size_t replayed, planned; /* for the progress; a user may plan ahead */
};

/* An entry that the descriptions no longer fit, or that has become harmful, claims nothing. It fails if all do. */
MUST_CHECK bool stock_load(struct stock *stock, struct store *store, const struct config *config,
			   const struct kernel_build *build, struct error *err);
void stock_free(struct stock *stock);

typedef void stock_visitor(void *ctx, size_t entry, const struct signal *shown);

/* Runs these entries on a fresh boot. visit is called on the agent's thread, for those that ran. */
MUST_CHECK bool stock_replay(struct stock *stock, const struct operation_site *site, const size_t *entries,
			     size_t count, stock_visitor *visit, void *ctx, struct error *err);
/* The keys that an audit's result and a minimization's share. */
json_t *stock_describe(const struct stock *stock);

#endif
