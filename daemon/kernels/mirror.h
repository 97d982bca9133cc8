/*
 * The lab's copy of a source, as a bare git repository. Folders, archives and patches become commits in it too, so
 * that one hash names the files of any build. An open mirror is locked, and is one thread's.
 */
#ifndef DAEMON_KERNELS_MIRROR_H
#define DAEMON_KERNELS_MIRROR_H

#include "daemon/config.h"
#include "daemon/kernels/git.h"

/* In the workshop's folder. */
#define MIRRORS_DIR "repositories"
/* In the repository. Whoever changes that holds its flock(). */
#define MIRROR_LOCK_FILE "labfuzz-lock"
/* Also there. Opening and closing the mirror remove it. */
#define MIRROR_SCRATCH_DIR "labfuzz-scratch"
/* Git's index files there, which are made again if missing. */
#define MIRROR_INDEX_PREFIX "index-"

/* Set with mirror_open(), and closed whether that succeeded or not. */
struct mirror {
	char *path;
	int lock_fd;
	struct git git;
};

/* Where the mirror of a component's source is, below the workshop's folder. The caller frees it. */
char *mirror_name(const char *component, const struct source_config *source);
/* What a source from git names in its mirror, for git_resolve(). The caller frees it. */
char *mirror_revision(const struct source_config *source);
MUST_CHECK bool mirror_open(struct mirror *mirror, const char *workshop_dir, const char *name,
			    const struct tool_site *site, struct error *err);
void mirror_close(struct mirror *mirror);

/* Brings every branch and tag. Unless `again`, it does nothing where that was done before. */
MUST_CHECK bool mirror_fetch(struct mirror *mirror, const struct source_config *source, bool again, struct error *err);
/* Fetches likewise, and gives the commit that the source names. */
MUST_CHECK bool mirror_follow(struct mirror *mirror, const struct source_config *source, bool again,
			      struct git_hash *commit, struct error *err);
/* Brings one branch, tag or full hash from anywhere, and keeps it. */
MUST_CHECK bool mirror_fetch_one(struct mirror *mirror, const char *url, const char *ref, struct git_hash *commit,
				 struct error *err);
/* Keeps a commit for good, even once a rebase has dropped it. */
MUST_CHECK bool mirror_keep(struct mirror *mirror, const struct git_hash *commit, struct error *err);

#endif
