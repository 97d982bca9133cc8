/*
 * What the programs behind one crash have in common: some calls, and traits of those calls such as their order,
 * a value, a bit or a size. One thread changes a pattern at a time.
 */
#ifndef DAEMON_FUZZ_PATTERN_H
#define DAEMON_FUZZ_PATTERN_H

#include "daemon/fuzz/corpus.h"

struct pattern {
	const struct syscall **calls; /* never empty */
	size_t ncalls;
	/* The IDs of other calls that made their resources in every culprit. If there are any, a match has one. */
	struct signal makers;
	size_t spare;	       /* how many of the calls a program may lack and still match, whatever its traits */
	struct signal shared;  /* hashes of the traits that every culprit had */
	struct signal telling; /* those of them that a program needs in order to match */
};

/*
 * syscall is the one on the crash's stack, or NULL. Where the culprit has it, other system calls are left out, or
 * become makers.
 */
struct pattern pattern_of(const struct prog *culprit, const char *syscall);
void pattern_free(struct pattern *pattern);

size_t pattern_count_calls_in(const struct pattern *pattern, const struct prog *prog);
/* Keeps only what culprit has too, which must include one of the calls. */
void pattern_widen(struct pattern *pattern, const struct prog *culprit);
/*
 * Chooses up to `most` telling traits: those that best set the culprits apart from the corpus's programs with the same
 * calls, which are known not to crash. Where the corpus has none, and most is not 0, every shared trait is telling.
 */
void pattern_sharpen(struct pattern *pattern, struct corpus *corpus, size_t most);
/* If prog matches, *last is the last of its calls that the pattern has. */
bool pattern_matches(const struct pattern *pattern, const struct prog *prog, size_t *last);

#endif
