/* Files what stopped a board as a crash of a bug. Crashes with one title are one bug. Any thread may call these. */
#ifndef DAEMON_TRIAGE_BUGS_H
#define DAEMON_TRIAGE_BUGS_H

#include "board-agents/agent.h"
#include "daemon/store/store.h"
#include "prog/prog.h"

struct bugs;

/* store and state_dir must outlive it. */
struct bugs *bugs_open(struct store *store, const char *state_dir, struct error *err);
void bugs_close(struct bugs *bugs);
size_t bugs_count(struct bugs *bugs);

/* Where an incident happened. */
struct scene {
	int64_t campaign;
	const char *board, *kernel, *identity;
	const struct sys *sys;
	const struct prog *culprit; /* or NULL */
};

struct filing {
	int64_t bug;
	const char *title; /* lasts until bugs_close() */
	bool is_new;
};

/* Returns false, and files nothing, for a verdict that does not accuse the kernel. */
MUST_CHECK bool bugs_file(struct bugs *bugs, const struct incident *incident, const struct scene *scene,
			  struct filing *filing);

#endif
