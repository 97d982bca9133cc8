/* Copying and checking a state directory's database, beside a writer or without one. Any thread may call these. */
#ifndef DAEMON_STORE_UPKEEP_H
#define DAEMON_STORE_UPKEEP_H

#include "base/interrupt.h"
#include "daemon/store/store.h"

/* Writes it into another folder as of one moment. Without builds, the copy has those with files as pruned. */
MUST_CHECK bool store_copy(const char *state_dir, const char *to_dir, bool with_builds, struct error *err);

/* Reads all of it, and appends a text to the array `damage` for each fault. False if it could not be examined. */
MUST_CHECK bool store_check(const char *state_dir, const struct interrupt *interrupt, json_t *damage,
			    struct error *err);

/*
 * What the rows refer to in the state directory: an array of objects with `path`, `kind`, `needed_by` (a text, or null
 * for what may be missing) and `within` (whether another of them holds it). The kinds are file, folder, record, config
 * and repository.
 */
json_t *store_get_files(struct store *store, struct error *err);

#endif
