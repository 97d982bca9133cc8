/*
 * Running git. Any thread. A repository is the absolute path of a git directory, such as build_part.repository. Nothing
 * prompts, no hook runs, and the caller's GIT_DIR and its like have no effect. Errors are ERROR_LAB and quote git,
 * unless stated.
 */
#ifndef DAEMON_KERNELS_GIT_H
#define DAEMON_KERNELS_GIT_H

#include "daemon/kernels/tool.h"

/* A full hash in hexadecimal, or "". */
struct git_hash {
	char text[65];
};

/* Only the repository is needed. */
struct git {
	const char *repository;
	const char *work_tree, *index;
	const struct tool_site *site; /* without one, a command has ten minutes */
};

/* args start with the subcommand; put "--end-of-options" or "--" before a user's text. out may be NULL. */
MUST_CHECK bool git_run(const struct git *git, const char *const *args, struct buf *out, struct error *err);
/* For a command that answers no with exit status 1. */
MUST_CHECK bool git_ask(const struct git *git, const char *const *args, struct buf *out, bool *yes, struct error *err);
/* For a command that prints one hash. */
MUST_CHECK bool git_get_hash(const struct git *git, const char *const *args, struct git_hash *hash, struct error *err);

/* The commit that a branch, tag, hash or expression such as v6.12~3 names. ERROR_INPUT where it names none. */
MUST_CHECK bool git_resolve(const struct git *git, const char *revision, struct git_hash *commit, struct error *err);
/* The same, but commit is then "". */
MUST_CHECK bool git_look_up(const struct git *git, const char *revision, struct git_hash *commit, struct error *err);
/* A commit is its own ancestor. */
MUST_CHECK bool git_is_ancestor(const struct git *git, const char *ancestor, const char *commit, bool *yes,
				struct error *err);
/* One fact of a commit in the format of git log, such as "%s" or "%an <%ae>". The caller frees it. */
char *git_show(const struct git *git, const char *commit, const char *format, struct error *err);
/* The hash that text starts with. */
struct git_hash git_hash_at(const char *text);
/* Whether text could be a hash, in full or cut to seven digits or more. */
bool git_is_hash(const char *text);
/*
 * Looks in the history of head for a commit, given by its hash or its whole title. A hash that the repository knows
 * also matches a commit that was rebased or picked from it, by title and author. found is "" if there is none.
 */
MUST_CHECK bool git_find(const struct git *git, const char *head, const char *wanted, struct git_hash *found,
			 struct error *err);

#endif
