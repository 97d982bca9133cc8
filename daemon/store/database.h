/* The database as a file, for the store's own files. Each connection is the caller's to close. */
#ifndef DAEMON_STORE_DATABASE_H
#define DAEMON_STORE_DATABASE_H

#include "base/error.h"

#include <sqlite3.h>

/* The caller frees it. */
char *database_path(const char *state_dir);
/* Whether SQLite's write-ahead log lies beside it. */
bool database_has_log(const char *path);

sqlite3 *database_connect(const char *path, int flags, struct error *err);
/* Also on a file system that is read-only. */
sqlite3 *database_connect_readonly(const char *path, struct error *err);
void database_closep(sqlite3 **db);

/* A copy as of one moment. With a path of "" it is temporary. */
sqlite3 *database_clone(sqlite3 *db, const char *path, struct error *err);
/* Puts such a copy at path, whole or not at all, after running the script `change` on it. */
MUST_CHECK bool database_save(sqlite3 *db, const char *path, const char *change, struct error *err);

#endif
