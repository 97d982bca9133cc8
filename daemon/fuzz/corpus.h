/*
 * The programs that reach a kernel build's signal, shared by every board that runs the build.
 * Any thread may call these.
 *
 * An element is free, claimed (being vetted), set aside (it did not repeat) or covered (a stored
 * entry has shown it). Only covered elements count as coverage.
 */
#ifndef DAEMON_FUZZ_CORPUS_H
#define DAEMON_FUZZ_CORPUS_H

#include "daemon/fuzz/entries.h"
#include "daemon/fuzz/legacy.h"
#include "daemon/store/store.h"
#include "prog/prog.h"

struct corpus;

/* Loads what is stored for the build. store and sys must outlive it. */
struct corpus *corpus_open(struct store *store, const struct sys *sys, const struct build_row *build,
			   struct error *err);
void corpus_close(struct corpus *corpus);

struct corpus_size {
	size_t entries, coverage;
	size_t harness_coverage; /* of a harness's own code, which the other leaves out */
};
struct corpus_size corpus_size(struct corpus *corpus);

/* Keeps only the free elements of signal, and claims them. A claim that stays open for too long lapses. */
void corpus_claim(struct corpus *corpus, struct signal *signal, uint64_t now_ms);
/* Removes from signal what is covered by now. */
void corpus_drop_covered(struct corpus *corpus, struct signal *signal);
/* The claimed elements become free again after a wait that grows each time. */
void corpus_set_aside(struct corpus *corpus, const struct signal *signal, uint64_t now_ms);
/* Those of the elements that have been set aside before. The caller frees them. */
struct signal corpus_doubted(struct corpus *corpus, const struct signal *signal);
/* The claimed elements become free at once. */
void corpus_release(struct corpus *corpus, const struct signal *signal);

/* Stores the program, unless it adds nothing or is there already. */
bool corpus_add(struct corpus *corpus, const struct corpus_find *find);

/* These give a copy of an entry, or NULL while there is none. See entries.h for how it is chosen. */
struct prog *corpus_entry(struct corpus *corpus, size_t entry);
struct prog *corpus_pick(struct corpus *corpus, struct picker *picker, size_t *entry, uint64_t *finders);
struct prog *corpus_take_chore(struct corpus *corpus, struct picker *picker, enum chore chore, size_t *entry,
			       size_t *call);
void corpus_pass_chore(struct corpus *corpus, struct picker *picker, enum chore chore, size_t entry, size_t call);
/* Counts the board's time that an entry's children took, and the signal that they found. */
void corpus_charge(struct corpus *corpus, size_t entry, double spent_us, size_t found);
/* How much of the signal is covered. */
size_t corpus_count_covered(struct corpus *corpus, const struct signal *signal);
/* It belongs to the corpus. */
struct legacy *corpus_legacy(struct corpus *corpus);

/* How far one executor has followed the corpus. Zero it for a new executor. */
struct corpus_cursor {
	size_t covered, freed;
};
/* Gives what has been covered, and what has become free again, since the cursor. The caller frees both. */
void corpus_follow(struct corpus *corpus, struct corpus_cursor *cursor, uint64_t now_ms, struct signal *covered,
		   struct signal *freed);

#endif
