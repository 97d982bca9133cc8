/*
 * Keeps a known crash from eating the night. After a crash, programs lose the call that completes
 * the pattern which its title's culprits share. The hold lapses now and then, to probe the bug.
 * Any thread may call these.
 */
#ifndef DAEMON_FUZZ_BACKOFF_H
#define DAEMON_FUZZ_BACKOFF_H

#include "daemon/fuzz/corpus.h"

#include <jansson.h>

/* What a crash costs where it takes only a new executor, or a snapshot and the emulator's warm-up. */
#define LEAST_CRASH_MS 2500

struct backoff;

/* kernel names the kernel in messages. corpus, its programs that do not crash, must outlive it. */
struct backoff *backoff_new(const char *kernel, struct corpus *corpus);
void backoff_free(struct backoff *backoff);

/* What is known of a crash. */
struct lesson {
	const char *title;
	const char *syscall; /* on its stack, or NULL */
	const struct prog *culprit;
	bool stands_in;	  /* the report names no program, and the culprit is the bug's reproducer */
	uint64_t boot_ms; /* the boot that each repeat costs, or 0 if it needs none */
};

void backoff_learn(struct backoff *backoff, const struct lesson *lesson, uint64_t now_ms);
/* Whether prog has a pattern that is being held. If so, *call is the one to remove. */
bool backoff_match(struct backoff *backoff, const struct prog *prog, uint64_t now_ms, size_t *call);
/* Appends an object for each pattern that is being held. */
void backoff_list(struct backoff *backoff, uint64_t now_ms, json_t *array);

#endif
