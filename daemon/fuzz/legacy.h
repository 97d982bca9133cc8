/*
 * The programs that a build has yet to try: those of earlier builds, then the imported ones. Boards that run the
 * same calls share the work, and boards that run other calls try them all again. Any thread may take programs.
 */
#ifndef DAEMON_FUZZ_LEGACY_H
#define DAEMON_FUZZ_LEGACY_H

#include "daemon/store/store.h"
#include "prog/prog.h"

struct legacy;

/* store and sys must outlive it. */
struct legacy *legacy_new(struct store *store, const struct sys *sys, const struct build_row *build);
void legacy_free(struct legacy *legacy);

/* Before any is taken: adds a stored program, repaired where it must be, unless nothing of it fits. */
void legacy_add(struct legacy *legacy, const char *text);
size_t legacy_count(const struct legacy *legacy);
/* The next program for the boards whose set of calls has this hash, or NULL. */
struct prog *legacy_take(struct legacy *legacy, uint64_t calls_hash);

#endif
