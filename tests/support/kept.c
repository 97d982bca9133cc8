#include "tests/support/kept.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "daemon/store/sql.h"
#include "daemon/triage/sample.h"
#include "daemon/triage/timeline.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static struct arena strings;

const char *kept_path(const char *dir, const char *name)
{
	return arena_printf(&strings, "%s/%s", dir, name);
}

bool kept_has(const char *dir, const char *name)
{
	return access(kept_path(dir, name), F_OK) == 0;
}

/* Returns the file's folder. */
static const char *write_file(const char *dir, const char *name, const void *data, size_t len)
{
	const char *path = kept_path(dir, name), *parent = dirname(arena_strdup(&strings, path));
	struct error err;

	assert_ok(file_make_dirs(parent, 0755, &err) && file_write(path, data, len, 0600, &err), &err);
	return parent;
}

void kept_crash(struct store *store, const char *state_dir, int64_t bug, uint64_t number)
{
	SCOPED(buf_free) struct buf config = { 0 }, programs = { 0 };
	SCOPED(sample_free) struct sample sample = { 0 };

	buf_puts(&config, "CONFIG_KCOV=y\n");
	SCOPED(freep) char *config_file = origin_config_name(&config);

	if (!kept_has(state_dir, config_file))
		write_file(state_dir, config_file, config.data, config.len);
	buf_printf(&programs, "# 1.000 program %" PRIu64 "\ngetpid()\n", number);
	timeline_pack(&programs, &sample.timeline);
	sample.details = xasprintf("{\"config_file\": \"%s\"}", config_file);
	sample.row = (struct sample_row){ .campaign = 1,
					  .board = "a",
					  .kernel = "k",
					  .identity = "0",
					  .report = "the report\n",
					  .log = "the console\n",
					  .details = sample.details };
	sample_store(
		&sample, store, state_dir,
		&(struct bug_row){ bug, arena_printf(&strings, "WARNING in f%" PRId64, bug), "warning", number, NULL });
}

static char *run_sql(const char *state_dir, const char *sql, bool is_query)
{
	char *answer = NULL;
	struct error err;
	sqlite3 *db;

	assert_int_equal(sqlite3_open(kept_path(state_dir, DATABASE_FILE), &db), SQLITE_OK);
	sqlite3_busy_timeout(db, 60000);
	assert_ok(is_query ? sql_run(db, &(struct statement){ .sql = sql }, sql_take_text, &answer, &err)
			   : sql_script(db, sql, &err),
		  &err);
	sqlite3_close(db);
	return answer;
}

void kept_change(const char *state_dir, const char *sql)
{
	free(run_sql(state_dir, sql, false));
}

const char *kept_ask(const char *state_dir, const char *sql)
{
	SCOPED(freep) char *answer = run_sql(state_dir, sql, true);

	return arena_strdup(&strings, answer ? answer : "");
}

void kept_file(const char *dir, const char *name, size_t bytes, unsigned age_days)
{
	SCOPED(freep) char *data = memset(xmalloc(bytes + 1), 'x', bytes);
	const struct timespec date = { .tv_sec = clock_date() - (int64_t)age_days * DAY_SECONDS };
	const char *parent = write_file(dir, name, data, bytes);

	assert_int_equal(utimensat(AT_FDCWD, kept_path(dir, name), (const struct timespec[]){ date, date }, 0), 0);
	assert_int_equal(utimensat(AT_FDCWD, parent, (const struct timespec[]){ date, date }, 0), 0);
}

void kept_damage(const char *path, long offset, size_t len)
{
	SCOPED(closep) int fd = open(path, O_RDWR | O_CLOEXEC);
	SCOPED(freep) char *bytes = xmalloc(len);

	assert_int_equal(pread(fd, bytes, len, offset), len);
	for (size_t i = 0; i < len; i++)
		bytes[i] = (char)~bytes[i];
	assert_int_equal(pwrite(fd, bytes, len, offset), len);
}

/* SQLite's index of its log holds no data, and even a reader writes to it. */
const char *kept_fingerprint(const char *dir)
{
	static const char script[] =
		"cd \"$0\" && find . -type f -size +0 ! -name '*-shm' -exec cksum {} + | sort -k 3";

	return kept_expect(0, test_run(NULL, (const char *const[]){ "sh", "-c", script, dir, NULL })).out;
}

struct outcome kept_expect(int status, struct outcome run)
{
	if (run.status != status)
		test_fail("exit status %d, not %d: %s%s", run.status, status, run.err, run.out);
	return run;
}
