/* Git repositories for tests, each in test_path(name). Results last until the program ends. Main thread only. */
#ifndef TESTS_SUPPORT_REPOSITORY_H
#define TESTS_SUPPORT_REPOSITORY_H

#include "tests/support/test.h"

/* Runs git there, which must succeed, and returns its first line. */
#define repository_git(name, ...) repository_run(name, (const char *const[]){ __VA_ARGS__, NULL })
const char *repository_run(const char *name, const char *const *args);

/* An empty one, on the branch main. */
void repository_init(const char *name);
void repository_write(const char *name, const char *file, const char *text);
/* Writes one file, commits all that has changed, and returns the hash. */
const char *repository_commit(const char *name, const char *file, const char *text, const char *title);

#endif
