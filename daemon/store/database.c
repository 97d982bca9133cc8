/* The database as a file: connecting to it, and copying it. */
#include "daemon/store/database.h"

#include "base/buf.h"
#include "base/file.h"
#include "daemon/store/sql.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define BUSY_TIMEOUT_MS 10000
/* The index of the log, which every connection needs, is at least this large. */
#define LOG_INDEX_BYTES 32768

char *database_path(const char *state_dir)
{
	return xasprintf("%s/" DATABASE_FILE, state_dir);
}

sqlite3 *database_connect(const char *path, int flags, struct error *err)
{
	sqlite3 *db = NULL;

	/* SQLite would let every user read a new file. If it cannot be made, SQLite says why. */
	if (flags & SQLITE_OPEN_CREATE)
		mknod(path, S_IFREG | 0640, 0);
	if (sqlite3_open_v2(path, &db, flags, NULL) != SQLITE_OK) {
		sql_describe(db, path, err);
		sqlite3_close(db);
		return NULL;
	}
	sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
	return db;
}

bool database_has_log(const char *path)
{
	SCOPED(freep) char *log = xasprintf("%s-wal", path);

	return access(log, F_OK) == 0;
}

static off_t size_beside(const char *path, const char *ending)
{
	SCOPED(freep) char *file = xasprintf("%s%s", path, ending);
	struct stat info;

	return stat(file, &info) == 0 ? info.st_size : 0;
}

/* Whether no connection can be open or be made. One that failed for lack of room leaves stubs of the log's files. */
static bool lacks_room_for_log(const char *path)
{
	struct statvfs disk;

	return statvfs(path, &disk) == 0 && disk.f_blocks &&
	       (geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize < LOG_INDEX_BYTES &&
	       !size_beside(path, "-wal") && size_beside(path, "-shm") < LOG_INDEX_BYTES;
}

/* SQLite reads in WAL mode only if it can make its log. Without one, nobody writes and the file has everything. */
sqlite3 *database_connect_readonly(const char *path, struct error *err)
{
	SCOPED(freep) char *dir = xstrdup(path);
	SCOPED(buf_free) struct buf uri = { 0 };

	if ((access(dirname(dir), W_OK) == 0 || database_has_log(path)) && !lacks_room_for_log(path))
		return database_connect(path, SQLITE_OPEN_READONLY, err);
	buf_puts(&uri, "file:");
	for (const char *at = path; *at; at++)
		buf_printf(&uri, "%%%02x", (unsigned char)*at);
	buf_puts(&uri, "?immutable=1");

	sqlite3 *db = access(path, R_OK) == 0
			      ? database_connect(buf_str(&uri), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, err)
			      : NULL;

	if (!db)
		error_format_errno(err, ERROR_LAB, "%s", path);
	return db;
}

void database_closep(sqlite3 **db)
{
	sqlite3_close(*db);
}

/* One step is one read transaction, which no writer waits for. */
sqlite3 *database_clone(sqlite3 *db, const char *path, struct error *err)
{
	sqlite3 *clone = database_connect(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err);

	if (!clone)
		return NULL;
	sqlite3_backup *backup = sqlite3_backup_init(clone, "main", db, "main");
	int status = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;

	sqlite3_backup_finish(backup);
	if (status == SQLITE_DONE)
		return clone;
	sql_describe(clone, *path ? path : "a temporary file", err);
	error_format_prefix(err, "cannot copy %s", sqlite3_db_filename(db, "main"));
	sqlite3_close(clone);
	return NULL;
}

static bool write_copy(sqlite3 *db, const char *path, const char *change, struct error *err)
{
	SCOPED(database_closep) sqlite3 *copy = database_clone(db, path, err);

	return copy && sql_script(copy, "PRAGMA journal_mode = DELETE", err) && sql_script(copy, change, err);
}

static void remove_database(const char *path)
{
	for (const char *const *ending = (const char *const[]){ "-journal", "-wal", "-shm", "", NULL }; *ending;
	     ending++) {
		SCOPED(freep) char *file = xasprintf("%s%s", path, *ending);

		unlink(file);
	}
}

static bool publish(const char *draft, const char *path, struct error *err)
{
	return file_rename(draft, path) || error_errno(err, ERROR_LAB, "cannot create %s", path);
}

bool database_save(sqlite3 *db, const char *path, const char *change, struct error *err)
{
	SCOPED(freep) char *draft = xasprintf("%s.new", path);

	remove_database(draft);
	if (write_copy(db, draft, change, err) && publish(draft, path, err))
		return true;
	remove_database(draft);
	return false;
}
