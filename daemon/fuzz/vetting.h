/*
 * Takes a program that showed new signal into the corpus. An entry is stored with the new signal that a
 * fresh run of that very program showed again, and what a smaller program loses is tried with the original.
 * It asks for one run at a time, so that many vettings can wait on a board at once.
 * One thread uses a vetting at a time.
 */
#ifndef DAEMON_FUZZ_VETTING_H
#define DAEMON_FUZZ_VETTING_H

#include "daemon/fuzz/corpus.h"

struct vetting;

struct discovery {
	struct prog *prog;
	struct prog *with_history; /* prog after its worker's preceding programs, or NULL */
	struct signal claimed;	   /* from corpus_claim() */
	uint64_t finders;	   /* a bit for each call that showed some of it */
};

/* What an answer put into the corpus. prog lasts until the vetting's next question. */
struct admission {
	const struct prog *prog; /* NULL for nothing */
	uint64_t finders;
	size_t found;
	bool minimized; /* so the finder needs every call before it */
};

/* Takes over what the discovery holds. */
struct vetting *vetting_new(struct corpus *corpus, struct discovery discovery);
/* Releases what it still claims. */
void vetting_free(struct vetting *vetting);

/* How many elements are still at stake. */
size_t vetting_worth(const struct vetting *vetting);
/* The program to run and its wire_run_flags, or NULL once finished. Without an answer it asks the same again. */
const struct prog *vetting_question(struct vetting *vetting, unsigned *flags);
/* result is NULL where the program cannot be run, which counts as showing nothing. */
struct admission vetting_answer(struct vetting *vetting, const struct run_result *result, uint64_t now_ms);

#endif
