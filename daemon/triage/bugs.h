/* Files what stopped a board as a crash of a bug. Any thread may call these. */
#ifndef DAEMON_TRIAGE_BUGS_H
#define DAEMON_TRIAGE_BUGS_H

#include "board-agents/agent.h"
#include "daemon/store/store.h"
#include "daemon/triage/origin.h"
#include "prog/prog.h"

struct bugs;

/* store and state_dir must outlive it. */
struct bugs *bugs_open(struct store *store, const char *state_dir, struct error *err);
void bugs_close(struct bugs *bugs);
/* Before the first incident. The patterns are fnmatch's, end with NULL and must outlive it. */
void bugs_set_ignored(struct bugs *bugs, const char *const *patterns);
size_t bugs_count(struct bugs *bugs);

/* Where an incident happened. */
struct scene {
	int64_t campaign;
	const char *board, *kernel, *identity;
	const struct sys *sys;
	/* Each of these may be NULL. */
	const char *model;
	const struct prog *culprit;
	struct origin *origin;
	int64_t retested; /* the bug whose reproducer was running, or 0 */
	bool in_tree;	  /* the build is of a developer's working tree; life_file() sets it */
};

struct filing {
	int64_t bug;
	const char *title; /* lasts until bugs_close() */
	const char *board; /* the scene's */
	bool is_first;	   /* the bug's first crash */
	bool is_new;	   /* it had not crashed before, unless in a working tree */
	bool is_clean;	   /* its title is to be trusted */
	/* life_file() sets these. */
	bool is_regression, is_invalid;
};

/* The crash's title, or that of the verdict. NULL for a verdict that does not accuse the kernel. */
const char *bugs_title_of(const struct incident *incident);
/* The descriptions of the programs on its record: these, unless they are a harness's inputs. */
const struct sys *bugs_sys_of(const struct incident *incident, const struct sys *descriptions);
bool bugs_ignores(const struct bugs *bugs, const struct incident *incident);
/* The bug on file that the incident belongs to, or 0. */
int64_t bugs_match(struct bugs *bugs, const struct incident *incident);
/* 0 makes it a bug of its own again. The caller keeps these free of cycles, and stores them. */
void bugs_set_duplicate(struct bugs *bugs, int64_t id, int64_t original);
/* The end of the bug's chain of duplicates, which may be itself. */
int64_t bugs_original(struct bugs *bugs, int64_t id);
/* It lasts until bugs_close(). NULL if there is no such bug. */
const char *bugs_title(struct bugs *bugs, int64_t id);

/* Returns false, and files nothing, for a verdict that does not accuse the kernel or an ignored title. */
MUST_CHECK bool bugs_file(struct bugs *bugs, const struct incident *incident, const struct scene *scene,
			  struct filing *filing);

#endif
