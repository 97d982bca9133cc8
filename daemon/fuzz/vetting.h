/*
 * Takes a program that showed new signal into the corpus: confirms it in a fresh process, shrinks
 * it around each call that found something, and measures each entry as it will be stored.
 * It asks for one run at a time, so that many vettings can wait on a board at once.
 * One thread uses a vetting at a time.
 */
#ifndef DAEMON_FUZZ_VETTING_H
#define DAEMON_FUZZ_VETTING_H

#include "daemon/fuzz/corpus.h"

struct vetting;

/*
 * Takes over prog, with_history and claimed, which came from corpus_claim(). with_history, if not
 * NULL, is prog with its worker's preceding programs in front, to try if prog alone shows nothing.
 */
struct vetting *vetting_new(struct corpus *corpus, struct prog *prog, struct prog *with_history, struct signal claimed);
/* Releases what it still claims. */
void vetting_free(struct vetting *vetting);

/* How many elements are still at stake. */
size_t vetting_worth(const struct vetting *vetting);
/* The program to run and its wire_run_flags, or NULL once finished. Without an answer it asks the same again. */
const struct prog *vetting_question(struct vetting *vetting, unsigned *flags);
/* result is NULL where the program cannot be run, which counts as showing nothing. */
void vetting_answer(struct vetting *vetting, const struct run_result *result, uint64_t now_ms);

#endif
