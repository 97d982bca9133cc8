/* A set of signal elements (see executor/wire.h) as an ascending array. A zeroed struct is empty. */
#ifndef DAEMON_FUZZ_SIGNAL_H
#define DAEMON_FUZZ_SIGNAL_H

#include "base/buf.h"
#include "board-agents/run.h"

struct signal {
	uint64_t *elements;
	size_t len;
};

/* A copy of elements, which may be in any order and may repeat. */
struct signal signal_from(const uint64_t *elements, size_t len);
/* NULL if the result has nothing on the call at index. */
const struct call_result *run_find_call(const struct run_result *result, size_t index);
/* What all the calls of a run reached. */
struct signal signal_of_run(const struct run_result *result);
/* What one call reached. This one is borrowed from result: neither change nor free it. */
struct signal signal_of_call(const struct run_result *result, size_t index);
void signal_free(struct signal *signal);
/* Frees *signal and puts another in its place. */
void signal_replace(struct signal *signal, struct signal with);

struct signal signal_common(const struct signal *a, const struct signal *b);
struct signal signal_union(const struct signal *a, const struct signal *b);
size_t signal_count_common(const struct signal *a, const struct signal *b);
/* Quick where few is much the smaller. */
bool signal_overlaps(const struct signal *few, const struct signal *many);
/* A bit for each of the first ncalls calls that was the first to show one of the elements. */
uint64_t signal_finders(const struct run_result *result, const struct signal *signal, size_t ncalls);
void signal_subtract(struct signal *from, const struct signal *other);

/* The stored form. */
void signal_encode(const struct signal *signal, struct buf *out);
MUST_CHECK bool signal_decode(const void *data, size_t len, struct signal *signal);

#endif
