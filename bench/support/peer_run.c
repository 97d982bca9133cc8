#include "bench/support/peer_run.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "bench/support/bench.h"
#include "daemon/fuzz/corpus_db.h"
#include "tests/support/http.h"

#include <curl/curl.h>
#include <signal.h>
#include <string.h>
#include <xxhash.h>

#define LOOK_EVERY_MS 2000
#define STARTUP_LIMIT_MS (20 * MINUTE_MS)
#define PATIENCE_MS 60000L
#define MAX_DB_BYTES (1U << 30)

struct peer_run {
	struct process *process;
	char *log_path, *db_path;
	unsigned port;
	uint64_t duration_ms, launch_ms, looked_ms;
	uint64_t start_ms; /* 0 until it has a program */
	double programs_at_start;
	uint64_t db_hash;
	struct map seen;
	json_t *corpus;
};

struct peer_run *peer_start(const struct peer *peer, const char *dir, struct cores cores, uint64_t duration_ms)
{
	struct peer_run *run = xcalloc(1, sizeof(*run));
	SCOPED(closep) int held = test_hold_port(&run->port);
	SCOPED(freep) char *config = peer_prepare(peer, dir, run->port);
	SCOPED(freep) char *manager = xasprintf("%s/" PEER_MANAGER, peer->tree);

	run->log_path = xasprintf("%s/manager.log", dir);
	run->db_path = xasprintf("%s/workdir/corpus.db", dir);
	run->duration_ms = duration_ms;
	run->corpus = json_array();
	closep(&held);
	held = -1;
	run->process = pinned_start(cores, (const char *const[]){ manager, "-config", config, NULL }, run->log_path,
				    run->log_path);
	run->launch_ms = run->looked_ms = clock_ms();
	return run;
}

static size_t receive(char *data, size_t size, size_t count, void *page)
{
	buf_add(page, data, size * count);
	return size * count;
}

/* The caller frees the page. */
static char *fetch(const struct peer_run *run, const char *path)
{
	SCOPED(freep) char *url = xasprintf("http://127.0.0.1:%u%s", run->port, path);
	struct buf page = { 0 };
	CURL *curl = curl_easy_init();

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
	curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, PATIENCE_MS);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &page);

	CURLcode code = curl_easy_perform(curl);

	curl_easy_cleanup(curl);
	if (code != CURLE_OK)
		pinned_fail(run->log_path, xasprintf("%s: %s", url, curl_easy_strerror(code)));
	return buf_take(&page);
}

static double metric(const char *metrics, const char *name)
{
	SCOPED(freep) char *label = xasprintf("\n%s ", name);
	const char *line = strstr(metrics, label);

	if (!line)
		bench_fail("syz-manager's /metrics has no %s", name);
	return strtod(line + strlen(label), NULL);
}

/* Its front page links to the commit that it was built from. */
static json_t *revision(const struct peer_run *run)
{
	static const char link[] = "/syzkaller/commits/";
	SCOPED(freep) char *page = fetch(run, "/");
	const char *found = strstr(page, link), *hash = found ? found + strlen(link) : "";
	size_t len = strspn(hash, "0123456789abcdef");

	return len ? json_stringn(hash, len) : json_string("unknown");
}

/* A program counts from the look before the one that found it. */
static bool note_program(void *ctx, size_t offset, const char *text, size_t len, struct error *err)
{
	struct peer_run *run = ctx;
	uint64_t *seen = map_put(&run->seen, XXH3_64bits(text, len));
	uint64_t at_ms = run->start_ms ? run->looked_ms - MIN(run->start_ms, run->looked_ms) : 0;

	if (*seen || !len)
		return true;
	*seen = true;
	if (json_array_append_new(run->corpus, json_pack("[I, s%]", (json_int_t)(at_ms / 1000), text, len)) != 0)
		bench_fail("%s: the program at byte %zu is not text", run->db_path, offset);
	return true;
}

/* This fails while the manager is in the middle of a write. */
static bool read_corpus(struct peer_run *run, struct error *err)
{
	SCOPED(buf_free) struct buf db = { 0 };
	uint64_t now_ms = clock_ms();

	if (!file_read(run->db_path, MAX_DB_BYTES, &db, err))
		return false;
	uint64_t hash = XXH3_64bits(db.data, db.len);

	if (hash != run->db_hash && !corpus_db_read(db.data, db.len, note_program, run, err))
		return error_prefix(err, "%s", run->db_path);
	run->db_hash = hash;
	run->looked_ms = now_ms;
	return true;
}

static json_t *finish(struct peer_run *run)
{
	SCOPED(freep) char *metrics = fetch(run, "/metrics");
	double seconds = (double)(clock_ms() - run->start_ms) / 1000;
	json_t *result = json_pack("{s:o, s:f, s:f, s:f, s:f, s:f, s:o}", "corpus", run->corpus, "seconds", seconds,
				   "startup_seconds", (double)(run->start_ms - run->launch_ms) / 1000, "programs",
				   metric(metrics, "syz_exec_total") - run->programs_at_start, "coverage",
				   metric(metrics, "syz_corpus_cover"), "crashes", metric(metrics, "syz_crash_total"),
				   "revision", revision(run));
	struct error err;

	kill(process_id(run->process), SIGINT);
	process_wait(run->process, PATIENCE_MS, NULL);
	process_close(run->process);
	run->looked_ms = MIN(run->looked_ms, run->start_ms + run->duration_ms);
	bench_check(read_corpus(run, &err), &err);
	map_free(&run->seen);
	free(run->log_path);
	free(run->db_path);
	free(run);
	return result;
}

json_t *peer_poll(struct peer_run *run)
{
	struct error err = { .text = "its corpus.db is empty" };
	int status;

	if (process_wait(run->process, 0, &status))
		pinned_fail(run->log_path, xasprintf("syz-manager ended early, with status %d", status));
	if (run->start_ms && clock_ms() >= run->start_ms + run->duration_ms)
		return finish(run);
	if (clock_ms() < run->looked_ms + LOOK_EVERY_MS)
		return NULL;
	if (read_corpus(run, &err) && !run->start_ms && json_array_size(run->corpus)) {
		SCOPED(freep) char *metrics = fetch(run, "/metrics");

		run->programs_at_start = metric(metrics, "syz_exec_total");
		run->start_ms = clock_ms();
	}
	if (!run->start_ms && clock_ms() > run->launch_ms + STARTUP_LIMIT_MS)
		pinned_fail(run->log_path, xasprintf("syz-manager has found no program: %s", err.text));
	return NULL;
}
