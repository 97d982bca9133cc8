/* Makes the programs that explore, and learns from their results which kinds pay. One thread uses a breeder. */
#ifndef DAEMON_FUZZ_BREEDER_H
#define DAEMON_FUZZ_BREEDER_H

#include "daemon/fuzz/lineage.h"
#include "daemon/fuzz/vetting.h"
#include "prog/havoc.h"

struct breeder;

/* strategies_off is a set of strategies. sys, corpus and focus (or NULL) must outlive it. */
struct breeder *breeder_new(const struct sys *sys, struct corpus *corpus, const struct signal *focus,
			    unsigned strategies_off, uint64_t seed);
void breeder_free(struct breeder *breeder);
/* For input_sys(), before anything else: it then makes a harness's inputs. havoc must outlive it. */
void breeder_use_havoc(struct breeder *breeder, const struct havoc *havoc);
/* Says which strategies the board's CPUs and kernel allow. */
void breeder_meet(struct breeder *breeder, const struct executor_info *info);

/* The caller frees the result, which may hold corpus calls that table lacks. */
NEVER_NULL struct prog *breeder_next(struct breeder *breeder, const struct call_table *table, struct lineage *lineage);
/* Each program from breeder_next() comes back here, unchanged where lineage->flags is set. result is NULL for none. */
void breeder_result(struct breeder *breeder, const struct lineage *lineage, const struct prog *prog,
		    const struct run_result *result);
/* A run of prog for the vetting of one of its programs, and what that put into the corpus. */
void breeder_vetted(struct breeder *breeder, const struct lineage *lineage, const struct prog *prog,
		    const struct run_result *result, const struct admission *admission);

/* Whether the program has a call that has lately made all its programs slow. */
bool breeder_expects_slow(const struct breeder *breeder, const struct prog *prog);
const struct schedule *breeder_schedule(const struct breeder *breeder);
/* See chores_put_off(). */
void breeder_put_off(struct breeder *breeder, const struct lineage *lineage, const struct prog *prog);

#endif
