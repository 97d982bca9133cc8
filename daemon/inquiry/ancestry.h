/* What a bisection asks of a git repository. It only reads. Commits are full hashes; results belong to the caller. */
#ifndef DAEMON_INQUIRY_ANCESTRY_H
#define DAEMON_INQUIRY_ANCESTRY_H

#include "daemon/kernels/git.h"

#include <jansson.h>

struct commit {
	char id[65];
	unsigned split; /* from ancestry_between(): the commits that trying it rules out at least */
};

/* A zeroed struct is empty. */
struct commits {
	struct commit *list;
	size_t count;
};

struct commit commit_of(const char *id);
void commits_add(struct commits *commits, const char *id);
bool commits_have(const struct commits *commits, const char *id);
void commits_free(struct commits *commits);

/* These append to out. */
MUST_CHECK bool ancestry_parents(const struct git *git, const char *commit, struct commits *out, struct error *err);
/* None where the two share no history. */
MUST_CHECK bool ancestry_merge_bases(const struct git *git, const char *a, const char *b, struct commits *out,
				     struct error *err);
/* The commit and its first parents, back to a root. */
MUST_CHECK bool ancestry_mainline(const struct git *git, const char *commit, struct commits *out, struct error *err);
MUST_CHECK bool ancestry_tagged(const struct git *git, struct commits *out, struct error *err);
/* What tip has and none of olds has, children before parents. Without olds it is tip's mainline. */
MUST_CHECK bool ancestry_between(const struct git *git, const struct commits *olds, const char *tip,
				 struct commits *out, struct error *err);

/* Whether the repository has the commit, and tip is it or descends from it. */
MUST_CHECK bool ancestry_contains(const struct git *git, const char *tip, const char *commit, bool *contains,
				  struct error *err);
/* An object with commit, title, author and date. */
json_t *ancestry_describe(const struct git *git, const char *commit, struct error *err);

#endif
