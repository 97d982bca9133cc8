/* The records of kernel builds. The rules of store.h hold. */
#ifndef DAEMON_STORE_KERNEL_ROWS_H
#define DAEMON_STORE_KERNEL_ROWS_H

#include "daemon/page.h"
#include "daemon/store/store.h"

struct kernel_build_row {
	int64_t id;
	const char *kernel;
	const char *inputs;   /* a hash, by which the same build is found again */
	const char *identity; /* NULL for one that failed */
	bool trial;
	int64_t use; /* grows with each order */
	const json_t *record;
};

void store_put_kernel_build(struct store *store, const struct kernel_build_row *row);
void store_put_kernel_build_use(struct store *store, int64_t id, int64_t use);
void store_put_kernel_build_boot(struct store *store, int64_t id, bool passed, const char *cause);
void store_put_kernel_build_pruned(struct store *store, int64_t id);

MUST_CHECK bool store_last_kernel_build(struct store *store, int64_t *id, int64_t *use, struct error *err);
/* Among those that have their files; *id is 0 if there is none. */
MUST_CHECK bool store_find_kernel_build(struct store *store, const char *kernel, const char *inputs, bool trial,
					int64_t *id, struct error *err);
/* The record, with id, kernel, identity, state, trial, boot and boot_error. ERROR_INPUT if there is none. */
json_t *store_get_kernel_build(struct store *store, int64_t id, struct error *err);
/* An array of them, by their last use, newest first. A NULL kernel stands for all. */
json_t *store_get_kernel_builds(struct store *store, const char *kernel, struct error *err);
/* The same by id, newest first, under `builds`. */
json_t *store_list_kernel_builds(struct store *store, const char *kernel, struct page page, struct error *err);
/* What workshop_pick() reads of a kernel's records, and their identities. */
json_t *store_get_kernel_build_states(struct store *store, const char *kernel, struct error *err);

#endif
