/* What a crash report says about the calls behind it. One thread uses it at a time. */
#ifndef DAEMON_TRIAGE_CLUES_H
#define DAEMON_TRIAGE_CLUES_H

#include "prog/prog.h"
#include "report/report.h"

struct clues;

/* Reads the crash's syscall, frames and text. culprit is the program that its task name gives, or NULL. */
struct clues *clues_new(const struct sys *sys, const struct crash *crash, const struct prog *culprit);
/* Takes NULL. */
void clues_free(struct clues *clues);

static inline void clues_freep(struct clues **clues)
{
	clues_free(*clues);
}

/* How well a call fits the report: by the system call on its stack, and by the words of the call's name. 0 is not at
 * all. */
unsigned clues_fit(struct clues *clues, const struct syscall *call);
/* Whether a call works on a kind of resource that the culprit's best-fitting calls work on. */
bool clues_are_akin(const struct clues *clues, const struct syscall *call);
/* Fills order with the indexes of the program's calls, likeliest first, each after the makers of its resources. */
void clues_order_calls(struct clues *clues, const struct prog *prog, size_t *order);

#endif
