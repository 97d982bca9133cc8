/* The demo lab from end to end: it fuzzes, files bugs, is killed in mid-campaign, and resumes. */
#include "base/file.h"
#include "tests/support/background.h"
#include "tests/support/procfs.h"
#include "tests/support/stored.h"

#include <signal.h>
#include <zstd.h>

#define STATE_NAME "demo, with 'odd' characters"
#define BOARDS 2
#define MAX_RECORD_BYTES (256 << 20)

static const char *state_dir, *config_path;

/* The demo's own lab, with most calls left out so that a planted bug comes soon on any machine. */
static int write_lab(void **state)
{
	struct outcome demo =
		run_labfuzz(NULL, "demo", "--state", state_dir, "--listen", "127.0.0.1:0", "--duration", "1s");
	SCOPED(freep) char *demo_path = xasprintf("%s/lab.conf", state_dir);
	SCOPED(freep)
	char *text = xasprintf("%s\n[campaign narrow]\nkernels = demo-x86_64 demo-arm64\n"
			       "boards = qemu-x86_64 qemu-arm64\nrepro.share = 0\n"
			       "disable = [!io]* i[!o]* io[!c]* ioctl$[!P]*\n",
			       test_read(demo_path));

	assert_int_equal(demo.status, 3);
	assert_contains(demo.err, "ran no program");
	config_path = test_write(STATE_NAME "/narrow.conf", text);
	return 0;
}

/* Each board has hit a bug, booted again, and run programs since, and there is a corpus to lose. */
static bool boards_went_on(const json_t *status)
{
	static double programs_at_reboot[BOARDS];
	size_t i, went_on = 0;
	json_t *board;

	json_array_foreach(json_at(status, "boards"), i, board) {
		assert_in_range(i, 0, BOARDS - 1);
		if (!programs_at_reboot[i] && number_at(board, "crashes") >= 1 && number_at(board, "boots") >= 2)
			programs_at_reboot[i] = number_at(board, "programs");
		went_on += programs_at_reboot[i] && number_at(board, "programs") > programs_at_reboot[i];
	}
	return went_on == BOARDS && number_at(status, "campaigns.0.corpus") >= 20;
}

static bool boards_run(const json_t *status)
{
	return number_at(status, "boards.0.programs") > 0 && number_at(status, "boards.1.programs") > 0;
}

#define PROGRAMS "SELECT build || program || hex(signal) FROM corpus"
#define BUGS "SELECT id || title || first_seen FROM bugs"

static void a_killed_lab_resumes_with_every_program_and_bug(void **state)
{
	struct background demo = background_labfuzz("campaign", "run", "narrow", "-c", config_path);
	json_auto_t *status = background_await(&demo, state_dir, boards_went_on);
	struct outcome second = run_labfuzz(NULL, "demo", "--state", state_dir, "--listen", "127.0.0.1:0");

	assert_int_equal(second.status, 3);
	assert_contains(second.err, state_dir);
	assert_true(procfs_count_naming(state_dir) > 1);
	assert_int_equal(background_finish(&demo, SIGKILL).status, 128 + SIGKILL);
	procfs_await_none_naming(state_dir);

	json_auto_t *health = stored_rows(state_dir, "PRAGMA integrity_check");
	json_auto_t *programs = stored_rows(state_dir, PROGRAMS);
	json_auto_t *bugs = stored_rows(state_dir, BUGS);

	assert_non_null(json_object_get(health, "ok"));
	assert_true(json_object_size(programs) >= number_at(status, "campaigns.0.corpus"));
	assert_true(json_object_size(bugs) >= number_at(status, "bugs"));

	demo = background_labfuzz("demo", "--state", state_dir, "--listen", "127.0.0.1:0", "--json");
	json_decref(background_await(&demo, state_dir, boards_run));

	struct outcome stopped = background_finish(&demo, SIGTERM);
	json_auto_t *summary = outcome_json(stopped);
	json_auto_t *states = stored_rows(state_dir, "SELECT id || ' ' || (summary ->> 'state') FROM campaigns");

	assert_in_range(stopped.status, 0, 1);
	assert_int_equal(procfs_count_naming(state_dir), 0);
	assert_non_null(json_object_get(states, "2 interrupted"));
	assert_non_null(json_object_get(states, "3 stopped"));
	assert_true(number_at(summary, "corpus") >= json_object_size(programs));
	assert_true(number_at(summary, "timeline.0.coverage") >= number_at(status, "campaigns.0.coverage"));
	stored_assert_kept(state_dir, PROGRAMS, programs);
	stored_assert_kept(state_dir, BUGS, bugs);
}

static char *unpack(const char *name)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", state_dir, name);
	SCOPED(buf_free) struct buf packed = { 0 };
	struct buf text = { 0 };
	struct error err;

	assert_ok(file_read(path, MAX_RECORD_BYTES, &packed, &err), &err);
	size_t len = ZSTD_getFrameContentSize(packed.data, packed.len);

	assert_in_range(len, 1, MAX_RECORD_BYTES);
	assert_int_equal(ZSTD_decompress(buf_reserve(&text, len), len, packed.data, packed.len), len);
	text.len = len;
	return buf_take(&text);
}

static void a_bug_has_its_report_program_and_record(void **state)
{
	json_auto_t *ids = stored_rows(
		state_dir, "SELECT min(bug) FROM samples WHERE report LIKE '%[planted]%' AND program NOTNULL");
	const char *id = json_object_iter_key(json_object_iter(ids));
	json_auto_t *bug = outcome_json(run_labfuzz(NULL, "bug", "show", id, "--state", state_dir, "--json"));
	size_t i, checked = 0;
	json_t *sample;

	assert_contains(run_labfuzz(NULL, "bug", "list", "--state", state_dir).out, text_at(bug, "title"));
	json_array_foreach(json_at(bug, "samples"), i, sample) {
		if (json_is_null(json_at(sample, "program")))
			continue;
		SCOPED(freep) char *record = unpack(text_at(sample, "record_file"));
		const char *arch = strstr(text_at(sample, "kernel"), "arm64") ? "arm64" : "x86_64";

		assert_contains(text_at(sample, "program"), "$planted");
		assert_contains(text_at(sample, "log"), "[planted]");
		assert_contains(strstr(record, "named in the report"), text_at(sample, "program"));
		assert_contains(record, " console: ");
		assert_int_equal(run_labfuzz(record, "prog", "fmt", "--arch", arch, "-").status, 0);
		checked++;
	}
	assert_true(checked > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_killed_lab_resumes_with_every_program_and_bug),
		cmocka_unit_test(a_bug_has_its_report_program_and_record),
	};

	state_dir = test_path(STATE_NAME);
	return cmocka_run_group_tests(tests, write_lab, NULL);
}
