/* Finds the files that a pattern names. */
#ifndef EXECUTOR_RUNTIME_PATHS_H
#define EXECUTOR_RUNTIME_PATHS_H

#include <stdbool.h>

/* Returns false to end the search. */
typedef bool paths_visitor(const char *path, bool is_folder, void *arg);

/*
 * Visits each match of an absolute pattern. A part is matched as by fnmatch(), except that two
 * stars stand for any number of folders, among which links are not followed. False if it was ended.
 */
bool paths_match(const char *pattern, paths_visitor *visit, void *arg);
/* The same for a board's lists, in which a folder stands for everything in it. Visits no folder. */
bool paths_match_listed(const char *pattern, paths_visitor *visit, void *arg);

#endif
