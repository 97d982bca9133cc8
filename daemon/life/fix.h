/* The commit that a person names as a bug's fix, and whether a build has it. Any thread may call these. */
#ifndef DAEMON_LIFE_FIX_H
#define DAEMON_LIFE_FIX_H

#include "daemon/kernels/build.h"

#include <jansson.h>

/*
 * Takes a hash, a title, or both as a Fixes: tag writes them. Gives an object with commit and title,
 * of which one may be null.
 */
json_t *fix_parse(const char *text, struct error *err);
/* As a person would write it. The caller frees it. */
char *fix_name(const json_t *fix);

enum fix_presence {
	FIX_UNNAMED,
	FIX_PRESENT,
	FIX_ABSENT,
	FIX_UNTRACEABLE, /* no part of the build has a history */
	FIX_UNANSWERED,	 /* git failed, which has been logged */
};

/* Remembers answers, since a search of a kernel's history is slow. */
struct fix_finder;

struct fix_finder *fix_finder_new(void);
void fix_finder_free(struct fix_finder *finder);
/* fix may be NULL or null. */
enum fix_presence fix_find(struct fix_finder *finder, const json_t *fix, const struct kernel_build *build);

/* An object with the commit of each component that has one. */
json_t *fix_commits_of(const struct kernel_build *build);
/* Whether the build has only moved back from those commits, and has nothing that they lack. It runs git. */
bool fix_is_ahead_of(const json_t *commits, const struct kernel_build *build);

#endif
