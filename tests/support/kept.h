/* What a lab keeps, put straight into its state directory, for tests of backups and retention. */
#ifndef TESTS_SUPPORT_KEPT_H
#define TESTS_SUPPORT_KEPT_H

#include "daemon/store/store.h"
#include "tests/support/test.h"

#define DAY_SECONDS (24 * 3600)

/* A path that lasts until the program ends. */
const char *kept_path(const char *dir, const char *name);
bool kept_has(const char *dir, const char *name);

/* Stores the bug's crash of that number as the lab does, with a record file and a kernel's configuration. */
void kept_crash(struct store *store, const char *state_dir, int64_t bug, uint64_t number);
/* Runs a script on the database, beside the store or without one. */
void kept_change(const char *state_dir, const char *sql);
/* The first value that a query gives, as text that lasts until the program ends. */
const char *kept_ask(const char *state_dir, const char *sql);

/* Writes a file of that size, making folders as needed, and dates it and its folder back. */
void kept_file(const char *dir, const char *name, size_t bytes, unsigned age_days);
/* Inverts some bytes of a file. */
void kept_damage(const char *path, long offset, size_t len);
/* The names and checksums of the files below a folder. It lasts until the program ends. */
const char *kept_fingerprint(const char *dir);

/* Fails the test unless the command had that exit status. */
struct outcome kept_expect(int status, struct outcome run);

#endif
