#include "tests/support/stored_run.h"

#include "base/file.h"

struct mock_lab empty_lab_new(const char *name)
{
	struct mock_lab lab = mock_lab_new(name);
	struct error err;

	assert_ok(file_remove_tree(lab.state_dir, &err) && file_make_dirs(lab.state_dir, 0700, &err), &err);
	return lab;
}

void stored_bug(struct store *store, int64_t id, int64_t run, const char *title, const char *report)
{
	const struct bug_row bug = { .id = id, .title = title, .kind = "warning", .crashes = 1 };
	const struct sample_row sample = {
		.number = 1,
		.campaign = run,
		.board = HOSTILE_TEXT,
		.kernel = "k",
		.identity = "0",
		.report = report,
		.log = "the console\n",
		.details = "{\"arch\": \"arm64\", \"maintainers\": [\"maintainer@example.org\"]}",
	};

	store_put_crash(store, &bug, &sample, 0);
}

void stored_run_set(json_t *object, const char *text)
{
	SCOPED(freep) char *quoted = xstrdup(text);
	json_error_t error;

	for (char *at = quoted; (at = strchr(at, '\''));)
		*at = '"';
	if (json_object_update_new(object, json_loads(quoted, 0, &error)) != 0)
		test_fail("%s: %s", quoted, error.text);
}

json_t *stored_run_new(int64_t id, const char *state)
{
	json_t *run = json_pack("{s:I, s:s}", "id", (json_int_t)id, "state", state);

	stored_run_set(
		run,
		"{'name': 'night', 'error': null, 'fault': null, 'tree': null, 'started': 1700000000, 'seconds': 3600.5,"
		" 'programs': 5000, 'corpus': 40, 'coverage': 900, 'coverage_change': -12, 'previous': {'id': 7},"
		" 'timeline': [], 'bugs': [], 'fixed_bugs': [], 'quiet_bugs': [],"
		" 'boards': [{'kernel': 'k', 'programs': 5000, 'boots': 2, 'crashes': 1,"
		"  'time': {'fuzzing': 3540.5, 'booting': 60, 'held': 0}}],"
		" 'kernels': [{'name': 'k', 'arch': 'arm64', 'build_id': 'ab12', 'programs': 5000, 'corpus': 40,"
		"  'coverage': 900, 'fell_back': false, 'failure': null, 'error': null, 'fault': null,"
		"  'build': {'id': 3, 'date': 1699999000, 'seconds': 61.5, 'compiler': 'gcc 12', 'build_id': 'ab12', 'parts': ["
		"   {'component': 'k', 'git': 'https://git.example.org/linux.git', 'commit': '" STORED_COMMIT
		"'}]}}]}");
	json_object_set_new(json_at(run, "boards.0"), "name", json_string(HOSTILE_TEXT));
	json_object_set_new(json_at(run, "kernels.0.build.parts.0"), "branch", json_string(HOSTILE_TEXT));
	return run;
}

void stored_run_add_bug(json_t *run, int64_t id, const char *title, const char *status)
{
	json_array_append_new(json_object_get(run, "bugs"),
			      json_pack("{s:I, s:s, s:s, s:i, s:[s], s:[s]}", "id", (json_int_t)id, "title", title,
					"status", status, "crashes", 1, "kernels", "k", "boards", HOSTILE_TEXT));
}

void stored_run_put(struct store *store, json_t *run)
{
	struct error err;

	store_put_campaign(store, run);
	json_decref(run);
	assert_ok(store_flush(store, &err), &err);
}
