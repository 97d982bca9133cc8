#include "tests/support/crowd.h"

#include "base/clock.h"
#include "daemon/json.h"
#include "daemon/store/inquiry_rows.h"
#include "daemon/store/kernel_rows.h"
#include "daemon/store/life_rows.h"
#include "daemon/timesheet.h"
#include "tests/support/stored_run.h"

#include <math.h>

/* As daemon/triage/sample.c keeps them. */
#define FIRST_SAMPLES 3
#define LATEST_SAMPLES 5
#define FRAMES 24
#define LOG_LINES 200
#define FLUSH_EVERY 20000
#define DAY_SECONDS 86400
#define RUN_SECONDS 28800
#define RUN_POINTS 360
#define MOST_BUGS_OF_A_RUN 150

static const char *const areas[] = { "usb", "sensor", "spi", "tty", "ext4", "netlink", "v4l2" };
static const char *const deeds[] = { "read", "release", "ioctl", "probe", "poll" };
static const char *const faults[] = { "KASAN: slab-use-after-free Read", "WARNING", "general protection fault",
				      "possible deadlock" };

static char *title_of(unsigned bug)
{
	return xasprintf("%s in %s_%s_%u", faults[bug % ARRAY_LEN(faults)], areas[bug % ARRAY_LEN(areas)],
			 deeds[bug % ARRAY_LEN(deeds)], bug);
}

/* In the text, ' stands for ". */
PRINTF_LIKE(1, 2) static json_t *object_of(const char *format, ...)
{
	SCOPED(buf_free) struct buf text = { 0 };
	json_t *object = json_object();
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	stored_run_set(object, buf_str(&text));
	return object;
}

static char *text_of(json_t *object)
{
	char *text = json_dumps(object, JSON_COMPACT);

	json_decref(object);
	return text;
}

char *crowd_sections(const struct crowd *crowd)
{
	struct buf out = { 0 };

	for (unsigned i = 1; i <= crowd->boards; i++)
		buf_printf(&out, "@b%u\n", i);
	buf_puts(&out, "[campaign night]\nkernels = k\nboards = tag:mock\nduration = 8h\nretest.budget = 0s\n");
	return buf_take(&out);
}

static void put_crashes(struct store *store, const struct crowd *crowd, unsigned id, unsigned count)
{
	SCOPED(freep) char *title = title_of(id);
	SCOPED(buf_free) struct buf report = { 0 }, log = { 0 }, frames = { 0 };
	static unsigned unflushed;
	struct error err;

	buf_printf(&report, "BUG: %s\nCall Trace:\n", title);
	for (unsigned i = 0; i < FRAMES; i++) {
		buf_printf(&report, " caller_%u+0x1c/0x90 drivers/%s/core.c:%u\n", id + i, areas[id % ARRAY_LEN(areas)],
			   40 * i + 7);
		buf_printf(&frames, "%s'caller_%u'", i ? ", " : "", id + i);
	}
	for (unsigned i = 0; i < LOG_LINES; i++)
		buf_printf(&log, "[%5u.000000] a line of the console before the crash\n", i);

	SCOPED(freep)
	char *traits = text_of(object_of("{'alt_titles': [], 'frames': [%s], 'guilty_file': 'drivers/%s/core.c'}",
					 buf_str(&frames), areas[id % ARRAY_LEN(areas)]));

	for (unsigned number = 1; number <= count; number++) {
		unsigned run = 1 + (id + number) % crowd->runs;
		bool is_kept = number <= FIRST_SAMPLES || number + LATEST_SAMPLES > count;
		SCOPED(freep)
		char *board = xasprintf("b%u", 1 + (id + number) % crowd->boards), *identity = xasprintf("%016x", run);
		SCOPED(freep)
		char *details =
			!is_kept
				? xasprintf("{\"build\": %u}", run)
				: text_of(object_of(
					  "{'model': 'mock', 'arch': 'arm64', 'build_id': '00', 'banner': null, 'commit': '" STORED_COMMIT
					  "',"
					  " 'title': '%s', 'unsymbolized': null, 'guilty_file': 'drivers/%s/core.c', 'syscall': 'ioctl',"
					  " 'frames': [%s], 'maintainers': [], 'lists': [], 'config_file': null, 'build': %u, 'parts': []}",
					  title, areas[id % ARRAY_LEN(areas)], buf_str(&frames), run));
		const struct sample_row sample = {
			.number = number,
			.campaign = run,
			.board = board,
			.kernel = "k",
			.identity = identity,
			.report = is_kept ? buf_str(&report) : "",
			.log = is_kept ? buf_str(&log) : "",
			.details = details,
		};

		store_put_crash(store, &(struct bug_row){ id, title, "KASAN", number, traits }, &sample,
				number > FIRST_SAMPLES + LATEST_SAMPLES ? number - LATEST_SAMPLES : 0);
		if (++unflushed % FLUSH_EVERY == 0)
			assert_ok(store_flush(store, &err), &err);
	}
}

static void put_reproducer(struct store *store, unsigned id)
{
	json_auto_t *repro = object_of(
		"{'state': 'done', 'requested': false, 'attempts': 1, 'model': 'mock', 'kernel': 'k', 'board': 'b1',"
		" 'stage': null, 'seconds': 40, 'boots': 2, 'result': 'c', 'note': null, 'progress': null, 'replays': [],"
		" 'reproducer': {'kind': 'c', 'program': 'getpid()\\n', 'c': 'int main(void)\\n{\\n%*s\\n}\\n', 'hits': 3,"
		"  'tries': 3, 'sandbox': 'user', 'fenced': false, 'seconds': 40, 'boots': 2, 'model': 'mock', 'board': 'b1',"
		"  'arch': 'arm64', 'kernel': 'k', 'build_id': '00', 'date': 1700000000}}",
		2000, "return 0;");
	json_auto_t *bisection = object_of(
		"{'id': %u, 'bug': %u, 'kind': 'cause', 'state': 'done', 'kernel': 'k', 'component': 'k', 'request': {},"
		" 'started': %lld, 'seconds': 900, 'steps': [{'role': null, 'commit': '" STORED_COMMIT
		"', 'title': 'A change',"
		"  'result': 'fires', 'tries': 1, 'hits': 1, 'note': null, 'reused': false}],"
		" 'result': {'verdict': 'commit', 'summary': 'the first commit with the bug is 0123456789ab', 'count': 1,"
		"  'commits': [{'commit': '" STORED_COMMIT "', 'title': 'A change'}]}}",
		id / 4, id, (long long)clock_date());

	store_put_repro(store, id, repro);
	store_put_inquiry(store, bisection);
}

static void put_life(struct store *store, unsigned id)
{
	bool is_duplicate = id % 33 == 0, has_returned = !is_duplicate && id % 25 == 0;
	json_auto_t *life = object_of(
		"{'substate': %s, 'fix': null, 'fixed': null, 'returned': %s, 'only_in_trees': false, 'retests': [],"
		" 'sightings': [{'kernel': 'k', 'build': 1, 'identity': '0', 'has_fix': false, 'date': 1700000000,"
		"  'eluded': 0, 'stopped': false}]}",
		has_returned ? "'regression'" : "null", has_returned ? "true" : "false");
	const char *state = is_duplicate ? "duplicate" : !has_returned && id % 10 == 0 ? "fixed" : "open";

	store_put_life(store, &(struct life_row){ id, state, is_duplicate ? id - 1 : 0, life }, NULL, 0);
}

static json_t *put_build(struct store *store, unsigned id, int64_t date, bool has_failed)
{
	SCOPED(freep) char *identity = xasprintf("%016x", id);
	json_t *record = object_of(
		"{'arch': 'arm64', 'workspace': null, 'date': %lld, 'seconds': 612, 'build_id': '00', 'compiler': 'gcc 12',"
		" 'stage': null, 'fault': null, 'error': null, 'log_tail': null, 'missing': [], 'lost': [], 'fragment': null,"
		" 'parts': [{'component': 'k', 'kind': 'kernel', 'git': '/srv/git/linux', 'branch': 'master', 'tag': null,"
		"  'folder': null, 'url': null, 'commit': '%08x%.32s', 'title': 'The merges of night %u', 'tree': null, 'patches': [],"
		"  'modules': [], 'compiler': null, 'repository': null, 'built': null, 'changes': null, 'compiled_in': null,"
		"  'product': null}]}",
		(long long)date, id * 2654435761U, STORED_COMMIT, id);

	if (has_failed)
		stored_run_set(record,
			       "{'stage': 'compile', 'fault': 'kernel', 'error': 'k: compile: make exited with 2',"
			       " 'log_tail': 'core.c:7:1: error: expected declaration\\n'}");
	store_put_kernel_build(store, &(struct kernel_build_row){ id, "k", identity, has_failed ? NULL : identity,
								  false, id, record });
	if (!has_failed)
		store_put_kernel_build_boot(store, id, true, NULL);
	json_object_update_new(record,
			       object_of("{'id': %u, 'kernel': 'k', 'state': 'built', 'trial': false, 'identity': '%s',"
					 " 'config': null, 'log': null, 'boot': 'passed', 'boot_error': null}",
					 id, identity));
	return record;
}

static json_t *board_of_run(unsigned number, unsigned run)
{
	SCOPED(freep) char *name = xasprintf("b%u", number);
	json_t *board = json_board(&(struct board_config){ .name = name, .arch = ARCH_ARM64 });
	struct timesheet sheet = { 0 };

	sheet.ms[ACTIVITY_BOOTING] = 1000 * (600 + 37 * (number * run % 50));
	sheet.ms[ACTIVITY_REPRODUCING] = 1000 * 900 * (number % 3);
	sheet.ms[ACTIVITY_FUZZING] = 1000 * RUN_SECONDS - sheet.ms[ACTIVITY_BOOTING] - sheet.ms[ACTIVITY_REPRODUCING];
	json_object_update_new(
		board,
		object_of(
			"{'kernel': 'k', 'campaign': %u, 'boots': 21, 'crashes': 20, 'programs': 5000000,"
			" 'calls': 20000000, 'reproducing': null, 'reproducing_seconds': 0, 'ignored_crashes': 0, 'loan': null,"
			" 'fuzzing_seconds': %llu}",
			run, (unsigned long long)sheet.ms[ACTIVITY_FUZZING] / 1000));
	json_object_set_new(board, "time", timesheet_describe(&sheet));
	for (int i = 0; i < 14; i++)
		json_array_append_new(
			json_at(board, "strategies"),
			object_of("{'name': 'strategy %d', 'programs': 1000, 'seconds': 10.5, 'found': 7}", i));
	return board;
}

static void put_run(struct store *store, const struct crowd *crowd, unsigned id)
{
	int64_t started = clock_date() - (int64_t)(crowd->runs - id) * DAY_SECONDS - 2 * RUN_SECONDS;
	unsigned coverage = 60000 + 150 * id;
	json_auto_t *run = object_of(
		"{'id': %u, 'name': 'night', 'state': 'done', 'phase': 'ended', 'waiting_for': null, 'error': null, 'fault': null,"
		" 'started': %lld, 'updated': %lld, 'ended': %lld, 'end': null, 'restarts': 0, 'priority': 50, 'sandbox': null,"
		" 'tree': null, 'previous': null, 'coverage_change': null, 'fixed_bugs': [], 'quiet_bugs': [], 'failed_fixes': [],"
		" 'seconds': %d, 'duration_seconds': %d, 'programs': %llu, 'calls': 0, 'programs_per_second': 0, 'coverage': %u,"
		" 'corpus': 9000, 'timeline': [], 'boards': [], 'backoffs': [], 'bugs': [], 'kernels': [{'name': 'k', 'arch': 'arm64',"
		"  'build_id': '00', 'boot_test': 'passed', 'fell_back': false, 'failure': null, 'retests': {'done': 0, 'left': 0},"
		"  'error': null, 'fault': null, 'programs': 1, 'previous_coverage': null, 'coverage': %u, 'corpus': 9000, 'focus': null}]}",
		id, (long long)started, (long long)started + RUN_SECONDS, (long long)started + RUN_SECONDS, RUN_SECONDS,
		RUN_SECONDS, 5000000ULL * crowd->boards, coverage, coverage);

	json_object_set_new(json_at(run, "kernels.0"), "build", put_build(store, id, started, false));
	if (id > 1)
		json_object_update_new(
			run,
			object_of(
				"{'coverage_change': 150, 'previous': {'id': %u, 'started': 0, 'coverage': %u, 'corpus': 0, 'programs': 0}}",
				id - 1, coverage - 150));
	for (unsigned i = 0; i <= RUN_POINTS; i++)
		json_array_append_new(json_at(run, "timeline"),
				      object_of("{'seconds': %u, 'programs': %.0f, 'calls': 0, 'coverage': %.0f}",
						i * (RUN_SECONDS / RUN_POINTS),
						5e6 * crowd->boards * (i + sin(i * id / 20.0) / id) / RUN_POINTS,
						coverage * pow((double)i / RUN_POINTS, 0.3 / (1 + id % 3))));
	for (unsigned i = 1; i <= crowd->boards; i++)
		json_array_append_new(json_at(run, "boards"), board_of_run(i, id));
	for (unsigned bug = id; bug <= crowd->bugs && bug < id + MIN(MOST_BUGS_OF_A_RUN, crowd->bugs / 10); bug++) {
		SCOPED(freep) char *title = title_of(bug);

		json_array_append_new(
			json_at(run, "bugs"),
			object_of(
				"{'id': %u, 'title': '%s', 'new': false, 'status': '%s', 'kernels': ['k'],"
				" 'boards': ['b1', 'b2'], 'crashes': 4, 'found_seconds': 700, 'repro_seconds': null, 'reproducer': null}",
				bug, title, (bug + id) % 5 ? "known" : "new"));
	}
	store_put_campaign(store, run);
}

void crowd_fill(struct store *store, const struct crowd *crowd)
{
	unsigned left = crowd->crashes - crowd->bugs;
	double harmonic = 0;
	struct error err;

	for (unsigned id = 1; id <= crowd->bugs; id++)
		harmonic += 1.0 / id;
	for (unsigned id = crowd->bugs; id > 0; id--) {
		unsigned more = id > 1 ? (unsigned)((crowd->crashes - crowd->bugs) / harmonic / id) : left;

		put_crashes(store, crowd, id, 1 + more);
		left -= more;
	}
	for (unsigned id = 1; id <= crowd->bugs; id++) {
		put_life(store, id);
		if (id % 4 == 0)
			put_reproducer(store, id);
	}
	for (unsigned id = 1; id <= crowd->runs; id++)
		put_run(store, crowd, id);
	json_decref(put_build(store, crowd->runs + 1, clock_date(), true));
	assert_ok(store_flush(store, &err), &err);
}
