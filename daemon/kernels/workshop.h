/*
 * Fetches, builds and keeps the lab's kernels and modules, under kernels/ in the state directory. Any thread may call
 * these, and none should hold the lab's lock: a build takes as long as it takes, on the caller's thread.
 *
 * A kernel_config must outlive the builds opened from it. Each build is the caller's until workshop_release(), and
 * its files stay at least that long. Prebuilt files are used where they are, so a build of those is gone once they
 * are replaced.
 */
#ifndef DAEMON_KERNELS_WORKSHOP_H
#define DAEMON_KERNELS_WORKSHOP_H

#include "daemon/config.h"
#include "daemon/data/brake.h"
#include "daemon/data/limits.h"
#include "daemon/kernels/build.h"
#include "daemon/kernels/git.h"
#include "daemon/page.h"
#include "daemon/store/store.h"

#include <limits.h>

struct workshop;

/* One that is not writable opens stored builds and makes none. */
struct workshop *workshop_open(struct store *store, const char *state_dir, bool writable, struct error *err);
/* Before the first order. While the brake is on, an order waits unless all its files are prebuilt. */
void workshop_heed(struct workshop *workshop, struct brake *brake);
/* Interrupts the builds that are running and all later ones. */
void workshop_stop(struct workshop *workshop);
/* Every build must have been released. Takes NULL. */
void workshop_close(struct workshop *workshop);

enum build_stage { BUILD_FETCH, BUILD_PATCH, BUILD_CONFIGURE, BUILD_COMPILE, BUILD_INSPECT };
extern const char *const build_stage_names[];

/* With only a kernel, it asks for the newest of what lab.conf names, which becomes the kernel's current build. */
struct build_order {
	const struct kernel_config *kernel;
	struct interrupt interrupt;
	/* Optional. Told of each step as it begins, with the ctx of the interrupt. */
	void (*on_step)(void *ctx, const char *component, enum build_stage stage);

	/*
	 * Any of the rest makes a trial, which is never the current or the last good build. A workspace has work trees
	 * of its own, and is named with letters, digits and '-'. NULL is one that all other trials share.
	 */
	const char *workspace;
	int64_t base; /* a stored build, even a pruned one, whose sources the other components keep; 0 fetches them */
	const char *component;	    /* what the next three apply to; NULL for the kernel, or for what tree holds */
	const char *revision;	    /* as for git_resolve(), among what has been fetched; NULL is as for the others */
	const char *tree;	    /* or a developer's working tree, with its uncommitted files; it is only read */
	const char *const *patches; /* files for git apply, after those of lab.conf, then NULL; may be NULL */
};

/* More about a build that failed. */
struct build_failure {
	enum build_stage stage;
	bool interrupted;
	int64_t id;	    /* of its record, or 0 where it has none */
	char log[PATH_MAX]; /* or "" */
	char tail[4096];    /* the log's last lines, as printable UTF-8 */
};

/*
 * Builds what the cache lacks. failure may be NULL. The error names the component, the stage and the cause, and is
 * ERROR_INPUT for a mistake in the order (its revision, tree or patches) or in the files that lab.conf names,
 * ERROR_KERNEL where the source cannot be patched as lab.conf says, configured or compiled,
 * ERROR_LAB for an unreachable repository, a missing tool, a full disk, or an interrupt.
 */
struct kernel_build *workshop_build(struct workshop *workshop, const struct build_order *order,
				    struct build_failure *failure, struct error *err);

enum build_choice {
	BUILD_NEWEST,	 /* what the last order without a trial gave */
	BUILD_CURRENT,	 /* the newest that has not failed its boot test, or else the newest */
	BUILD_LAST_GOOD, /* the newest that has passed it */
};

/* The id of that build in what workshop_history() gave, or 0. */
int64_t workshop_pick(const json_t *history, enum build_choice choice);
/* Neither fetches nor builds; a kernel that is all prebuilt needs no earlier order. ERROR_INPUT if there is none. */
struct kernel_build *workshop_choose(struct workshop *workshop, const struct kernel_config *kernel,
				     enum build_choice choice, struct error *err);
/* ERROR_INPUT if it is not one of this kernel's, or its files are gone. */
struct kernel_build *workshop_reopen(struct workshop *workshop, const struct kernel_config *kernel, int64_t id,
				     struct error *err);
/* Takes NULL. */
void workshop_release(struct workshop *workshop, struct kernel_build *build);

enum build_boot { BUILD_BOOT_UNTESTED, BUILD_BOOT_PASSED, BUILD_BOOT_FAILED };

enum build_boot workshop_boot_result(struct workshop *workshop, const struct kernel_build *build);
/* Stores a boot test's result; a NULL cause is a pass. console may be NULL, and is added to the build's log. */
void workshop_note_boot(struct workshop *workshop, const struct kernel_build *build, const char *cause,
			const char *console);

/*
 * The record of a build, as docs/kernels.md gives it: id, kernel, state ("built", "failed" or "pruned"), trial,
 * identity, build_id, date, boot, boot_error, stage, error, log, parts: [{component, commit, title, ...}] and more.
 */
json_t *workshop_describe(struct workshop *workshop, int64_t id, struct error *err);
/* An array of a kernel's records, the one that was last made or ordered again first. NULL is all kernels. */
json_t *workshop_history(struct workshop *workshop, const char *kernel, struct error *err);
/* The same by id, newest first, under `builds`. */
json_t *workshop_list(struct workshop *workshop, const char *kernel, struct page page, struct error *err);
/* The id and identity of the kernel's current build, or null. It opens no file, so it misses replaced prebuilt ones. */
json_t *workshop_current(struct workshop *workshop, const char *kernel, struct error *err);
/* Its identity likewise, but that of prebuilt files where they can be opened. It stores nothing. */
json_t *workshop_look(struct workshop *workshop, const struct kernel_config *kernel, struct error *err);

enum build_has { BUILD_HAS_NOT, BUILD_HAS, BUILD_HAS_NO_HISTORY };

/* Whether a part of the build has the commit, as git_find() takes it. On a whole kernel a title may take a minute. */
MUST_CHECK bool build_has_commit(const struct kernel_build *build, const char *wanted, enum build_has *has,
				 struct error *err);

/*
 * The lab's copy of a component's repository, with all its branches and tags, as a path that the caller frees. Only
 * read it. It is fetched first if asked, or if it never was. ERROR_INPUT for a component that is not from git.
 */
char *workshop_repository(struct workshop *workshop, const struct kernel_config *kernel, const char *component,
			  bool fetch, const struct interrupt *interrupt, struct error *err);
/* Brings a branch, tag or full hash of another repository into that copy, and gives its commit. */
MUST_CHECK bool workshop_fetch_from(struct workshop *workshop, const struct kernel_config *kernel,
				    const char *component, const char *url, const char *ref,
				    const struct interrupt *interrupt, struct git_hash *commit, struct error *err);
/* Removes a workspace's work trees, and those of its builds that nothing needs. No order may be running in it. */
void workshop_drop_workspace(struct workshop *workshop, const struct kernel_config *kernel, const char *workspace);
/* Removes the files of the builds that are past the limits, and that nothing needs. */
MUST_CHECK bool workshop_retain(struct workshop *workshop, const struct config *config, const struct limits *limits,
				struct removed *removed, struct error *err);
/*
 * Removes the work trees and repositories that have not been used within the limits' age, unless a build that has its
 * files came from them or lab.conf names their source. It does nothing while an order runs.
 */
MUST_CHECK bool workshop_sweep(struct workshop *workshop, const struct config *config, const struct limits *limits,
			       struct removed *removed, struct error *err);

#endif
