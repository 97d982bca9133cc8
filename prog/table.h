/* What generation asks of a call table. Only prog/ includes this. */
#ifndef PROG_TABLE_H
#define PROG_TABLE_H

#include "prog/prog.h"

const struct sys *call_table_sys(const struct call_table *table);
bool call_table_generates(const struct call_table *table, const struct syscall *call);
/* One of the board's paths for a pattern, without a NUL; empty where there is none. */
struct bytes call_table_glob(const struct call_table *table, struct rng *rng, const char *pattern);

/* Each picks among the calls that may be generated. All but the first return NULL where none fits. */
const struct syscall *call_table_any(const struct call_table *table, struct rng *rng);
const struct syscall *call_table_maker(const struct call_table *table, struct rng *rng, const struct resource *kind);
/* A call that takes this resource: more likely one made for its kind than one that takes any ancestor. */
const struct syscall *call_table_user(const struct call_table *table, struct rng *rng, const struct resource *kind);
/* A call made for this kind, or if there is none, for its nearest ancestor that has one. */
const struct syscall *call_table_own_user(const struct call_table *table, struct rng *rng, const struct resource *kind);
/* A call that shares a struct, a set of flags, file names or mappings with this one. */
const struct syscall *call_table_relative(const struct call_table *table, struct rng *rng, const struct syscall *call);

#endif
