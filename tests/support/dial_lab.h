/*
 * A lab of one emulated x86_64 board that fuzzes "dial", a tiny module with a git history of its own and one shallow
 * bug. Results last until the program ends. Main thread only.
 */
#ifndef TESTS_SUPPORT_DIAL_LAB_H
#define TESTS_SUPPORT_DIAL_LAB_H

#include "tests/support/background.h"

/* What git, make and the shell must take as text. */
#define DIAL_BRANCH "night's/\"q\"$(id)`id`;&|#"
#define DIAL_TITLE "WARNING in dial_turn"

/* How the module treats a position that is too high. */
enum dial_form {
	DIAL_SOUND,
	DIAL_BUGGY,
	DIAL_WRONG_FIX,	  /* it checks something else */
	DIAL_OTHER_CRASH, /* it warns in another function */
	DIAL_BROKEN,	  /* it does not compile */
	DIAL_UNLOADABLE,
};

struct dial_lab {
	const char *conf, *state_dir, *repository;
	unsigned commits;
};

/* In test_path(name), with the campaign "nightly" and a repository that has no commits yet. */
struct dial_lab dial_lab_new(const char *name);
#define dial_run(lab, ...) run_labfuzz(NULL, __VA_ARGS__, "-c", (lab)->conf)

/* Runs git in the repository, and gives what it printed without the last newline. */
#define dial_git(lab, ...) dial_git_argv(lab, (const char *const[]){ __VA_ARGS__, NULL })
const char *dial_git_argv(const struct dial_lab *lab, const char *const *words);
/* Returns the hash. Each commit compiles to other code than the last. */
const char *dial_commit(struct dial_lab *lab, enum dial_form form, const char *title);
/* A file as git format-patch writes it, from the last commit to that form. The branch stays as it is. */
const char *dial_patch(struct dial_lab *lab, enum dial_form form, const char *name);

/* Checks the exit status of a command that printed JSON, and returns that. */
json_t *dial_expect(struct outcome outcome, int status);
/*
 * Runs the cron command, checks its exit status and returns its summary. A boot may take seconds or minutes, so the
 * night ends by a signal, once the board has crashed or has run some hundred programs.
 */
json_t *dial_night(const struct dial_lab *lab, const char *fail_on, int status);
/* Runs a night that must find the bug as bug 1, until it has a reproducer. */
void dial_find_bug(const struct dial_lab *lab);
/* The last step of the inquiry on that commit, or NULL. */
const json_t *dial_step(const json_t *inquiry, const char *commit);

#endif
