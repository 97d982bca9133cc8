/* `campaign export`, read back by xmllint and by Python's jsonschema. */
#include "daemon/fields.h"
#include "tests/support/broken_kernel.h"
#include "tests/support/mock_lab.h"
#include "tests/support/stored_run.h"

#include <signal.h>

#define XML_HOSTILE_LINE HOSTILE_START "\\xef\\xbf\\xbf" HOSTILE_END
#define REPORT_START "first <line> & ]]>\n\tsecond\\x1b\n"

static struct mock_lab lab;

/* Each is a run, from 2 on. Its kernel's and its own keys replace those of a quiet night. */
static const struct night {
	const char *state, *kernel, *run;
	const char *junit, *kcidb;
} nights[] = {
	{ "done", "{}", "{}", "", "PASS boot=PASS labfuzz.fuzz=PASS labfuzz.coverage=DONE" },
	{ "interrupted", "{}", "{}", "fuzz:error", "PASS boot=PASS labfuzz.fuzz=MISS labfuzz.coverage=DONE" },
	{ "failed", "{}", "{'error': 'the disk is full'}", "fuzz:error",
	  "PASS boot=PASS labfuzz.fuzz=MISS labfuzz.coverage=DONE" },
	{ "failed", "{'programs': 0, 'error': 'no power', 'fault': 'lab'}", "{}", "boot:error fuzz:error",
	  "PASS boot=MISS labfuzz.fuzz=MISS" },
	{ "failed", "{'programs': 0, 'error': 'does not boot', 'fault': 'kernel'}", "{}", "boot:failure fuzz:error",
	  "PASS boot=FAIL labfuzz.fuzz=MISS" },
	{ "stopped", "{'programs': 0, 'build': null, 'build_id': null}", "{}", "build:error boot:error fuzz:error",
	  "MISS boot=MISS labfuzz.fuzz=MISS" },
	{ "failed",
	  "{'programs': 0, 'build': null, 'build_id': null, 'error': 'unreachable', 'fault': 'lab',"
	  " 'failure': {'stage': 'fetch', 'fault': 'lab', 'error': 'unreachable', 'build': null}}",
	  "{}", "build:error boot:error fuzz:error", "MISS boot=MISS labfuzz.fuzz=MISS" },
	{ "failed",
	  "{'fell_back': true, 'error': 'broken', 'fault': 'kernel', 'failure': {'stage': 'compile', 'fault': 'kernel',"
	  " 'error': 'broken', 'log_tail': 'x.c:1: error', 'build': {'parts': [{'git': '/srv/git', 'commit': 'ab'}]}}}",
	  "{}", "build:failure boot:error fuzz:error",
	  "FAIL PASS boot=MISS labfuzz.fuzz=MISS labfuzz.fuzz=DONE labfuzz.coverage=DONE" },
	{ "failed",
	  "{'fell_back': true, 'error': 'silent', 'fault': 'kernel', 'failure': {'stage': 'boot', 'fault': 'kernel',"
	  " 'error': 'silent', 'build': {'parts': [{'git': 'https://u:s3cret@h/linux.git'}]}}}",
	  "{}", "boot:failure fuzz:error",
	  "PASS PASS boot=FAIL labfuzz.fuzz=MISS labfuzz.fuzz=DONE labfuzz.coverage=DONE" },
	{ "failed",
	  "{'programs': 0, 'fell_back': true, 'boot_test': 'undecided', 'error': 'silent', 'fault': 'kernel',"
	  " 'failure': {'stage': 'boot', 'fault': 'kernel', 'error': 'silent'}}",
	  "{}", "boot:error fuzz:error", "PASS PASS boot=MISS labfuzz.fuzz=MISS labfuzz.fuzz=MISS" },
};

/* Run 1: a new bug on two kernels, a returned one, a fixed one and a quiet one. */
static void put_eventful_run(struct store *store)
{
	SCOPED(buf_free) struct buf report = { 0 };
	json_t *run = stored_run_new(1, "done"), *second = json_deep_copy(json_at(run, "kernels.0"));

	buf_puts(&report, "first <line> & ]]>\n\tsecond\033\n");
	while (report.len < 60000)
		buf_puts(&report, "\xe2\x82\xac");
	stored_bug(store, 1, 1, HOSTILE_TEXT, buf_str(&report));
	stored_bug(store, 2, 1, "back again", "short\n");
	stored_run_add_bug(run, 1, HOSTILE_TEXT, "new");
	stored_run_add_bug(run, 2, "back again", "returned");
	stored_run_set(
		run,
		"{'name': 'day', 'quiet_bugs': [{'id': 4, 'title': 'silent', 'kernel': 'k'}], 'fixed_bugs':"
		" [{'id': 3, 'title': 'mended', 'kernel': 'k'}, {'id': 2, 'title': 'back again', 'kernel': 'k'}]}");
	stored_run_set(second, "{'name': 'other', 'arch': 'x86_64'}");
	stored_run_set(json_at(second, "build.parts.0"), "{'tag': 'v6.12', 'patches': ['local.patch']}");
	json_array_append_new(json_at(run, "kernels"), second);
	json_array_append_new(json_at(run, "bugs.0.kernels"), json_string("other"));
	stored_run_put(store, run);
}

static int store_runs(void **state)
{
	struct error err;

	lab = empty_lab_new("lab");
	mock_lab_write(&lab,
		       "@a\n[campaign night]\nkernels = k\nboards = a\n[campaign day]\nkernels = k\nboards = a\n");
	struct store *store = store_open(lab.state_dir, &err);

	assert_ok(store, &err);
	put_eventful_run(store);
	for (size_t i = 0; i < ARRAY_LEN(nights); i++) {
		json_t *run = stored_run_new((int64_t)i + 2, nights[i].state);

		stored_run_set(run, nights[i].run);
		stored_run_set(json_at(run, "kernels.0"), nights[i].kernel);
		stored_run_put(store, run);
	}
	assert_ok(store_close(store, &err), &err);
	return 0;
}

/* The environment may name the formats' own schemas in place of ours. */
static struct outcome validate(const char *format, const char *file)
{
	const char *xsd = getenv("LABFUZZ_JUNIT_SCHEMA"), *json = getenv("LABFUZZ_KCIDB_SCHEMA");

	if (strcmp(format, "junit") == 0)
		return test_run(NULL,
				(const char *const[]){ "xmllint", "--nonet", "--noout", "--schema",
						       xsd ? xsd : "tests/daemon/schemas/junit.xsd", file, NULL });
	return test_run(NULL, (const char *const[]){ "/usr/bin/python3", "-I", "-m", "jsonschema", "-i", file,
						     json ? json : "tests/daemon/schemas/kcidb.json", NULL });
}

static const char *export_valid(const char *run, const char *format)
{
	const char *file = test_path(format);
	struct outcome export = mock_lab_run(&lab, NULL, "campaign", "export", run, file, "--format", format);

	assert_string_equal(export.err, "");
	assert_int_equal(export.status, 0);

	struct outcome check = validate(format, file);

	if (check.status != 0)
		test_fail("run %s as %s: %.3000s", run, format, check.err);
	assert_null(strstr(test_read(file), "s3cret"));
	return file;
}

static const char *xpath(const char *file, const char *expression)
{
	struct outcome found = test_run(NULL, (const char *const[]){ "xmllint", "--xpath", expression, file, NULL });

	assert_int_equal(found.status, 0);
	return found.out;
}

static const json_t *find_by(const json_t *report, const char *array, const char *key, const char *text)
{
	const json_t *object, *found = NULL;
	size_t i;

	json_array_foreach(json_object_get(report, array), i, object) {
		if (field_is(object, key, text) && found)
			test_fail("two %s have the %s %s", array, key, text);
		found = field_is(object, key, text) ? object : found;
	}
	if (!found)
		test_fail("none of the %s has the %s %s", array, key, text);
	return found;
}

/* Beyond the schema, each id must be unique and each reference must lead somewhere. */
static json_t *export_kcidb(const char *run)
{
	static const char *const links[][3] = {
		{ "checkouts", "id", "checkouts" },
		{ "builds", "id", "builds" },
		{ "tests", "id", "tests" },
		{ "issues", "id", "issues" },
		{ "incidents", "id", "incidents" },
		{ "tests", "build_id", "builds" },
		{ "incidents", "test_id", "tests" },
		{ "incidents", "issue_id", "issues" },
		{ "builds", "checkout_id", "checkouts" },
	};
	json_t *report = json_load_file(export_valid(run, "kcidb"), 0, NULL);
	const json_t *object;
	size_t j;

	for (size_t i = 0; i < ARRAY_LEN(links); i++)
		json_array_foreach(json_object_get(report, links[i][0]), j, object)
			find_by(report, links[i][2], "id", text_at(object, links[i][1]));
	return report;
}

static void junit_has_a_case_for_each_bug_and_text_stays_text(void **state)
{
	static const char *const answers[][2] = {
		{ "concat(//@name, ' ', //@timestamp, ' ', //@tests, //@failures, //@errors, //@skipped)",
		  "day.k 2023-11-14T22:13:20 7201\n" },
		{ "concat(count(//testsuite[1]/testcase), count(//testsuite[2]/testcase/failure))", "71\n" },
		{ "string(//testcase[failure/@type = 'new']/@name)", XML_HOSTILE_LINE "\n" },
		{ "string(//failure/@message)", "new bug 1, crashes: 1, on " XML_HOSTILE_LINE "\n" },
		{ "string(//property[@name = 'source.k.branch']/@value)", XML_HOSTILE_LINE "\n" },
		{ "string(//testcase[@name = 'back again']/failure/@type)", "returned\n" },
		{ "concat(count(//testcase[@name = 'mended'][not(*)]), count(//testcase[@name = 'silent']/skipped))",
		  "11\n" },
	};
	const char *file = export_valid("day", "junit");

	for (size_t i = 0; i < ARRAY_LEN(answers); i++)
		assert_string_equal(xpath(file, answers[i][0]), answers[i][1]);
	assert_contains(xpath(file, "string(//failure)"), "\n\n" REPORT_START "\xe2\x82\xac");
}

static void kcidb_has_an_incident_for_each_bug_and_text_stays_text(void **state)
{
	json_auto_t *report = export_kcidb("1");
	const json_t *crash = find_by(report, "tests", "id", text_at(report, "incidents.0.test_id"));
	const json_t *mended = find_by(report, "tests", "comment", "mended");

	assert_string_equal(text_at(report, "checkouts.0.id"), "labfuzz:day/1-1700000000/k");
	assert_string_equal(text_at(report, "checkouts.0.git_commit_hash"), STORED_COMMIT);
	assert_string_equal(text_at(report, "checkouts.0.git_repository_url"), "https://git.example.org/linux.git");
	assert_string_equal(text_at(report, "checkouts.0.git_repository_branch"), HOSTILE_LINE);
	assert_string_equal(
		text_at(find_by(report, "tests", "id", "labfuzz:day/1-1700000000/k/labfuzz.fuzz"), "status"), "FAIL");
	assert_string_equal(text_at(report, "checkouts.0.patchset_hash"), "");
	assert_null(json_at(report, "checkouts.1.patchset_hash"));
	assert_string_equal(text_at(crash, "status"), "FAIL");
	assert_string_equal(text_at(crash, "environment.comment"), HOSTILE_LINE);
	assert_contains(text_at(crash, "log_excerpt"), REPORT_START "\xe2\x82\xac");
	assert_string_equal(text_at(report, "issues.0.report_subject"), HOSTILE_LINE);
	assert_true(json_is_true(json_at(report, "incidents.0.present")));
	assert_string_equal(text_at(mended, "status"), "PASS");
	assert_true(json_is_false(json_at(find_by(report, "incidents", "test_id", text_at(mended, "id")), "present")));
	assert_string_equal(text_at(find_by(report, "tests", "comment", "silent"), "status"), "SKIP");
	assert_int_equal(json_array_size(json_at(report, "issues")), 3);
	assert_int_equal(json_array_size(json_at(report, "incidents")), 4);
}

static void a_fault_of_the_lab_is_never_a_failure_of_the_kernel(void **state)
{
	for (size_t i = 0; i < ARRAY_LEN(nights); i++) {
		SCOPED(freep) char *id = xasprintf("%zu", i + 2);
		SCOPED(buf_free) struct buf junit = { 0 };
		SCOPED(buf_free) struct buf kcidb = { 0 };
		json_auto_t *report = export_kcidb(id);
		const char *file = export_valid(id, "junit");
		const json_t *object;
		size_t j;

		for (j = 1; j <= 3; j++) {
			SCOPED(freep)
			char *query = xasprintf("concat(//testcase[%zu]/@name, ':', name(//testcase[%zu]/*))", j, j);
			const char *found = xpath(file, query);

			if (!strstr(found, ":\n"))
				buf_printf(&junit, "%s%.*s", junit.len ? " " : "", (int)strlen(found) - 1, found);
		}
		json_array_foreach(json_at(report, "builds"), j, object)
			buf_printf(&kcidb, "%s%s", j ? " " : "", text_at(object, "status"));
		json_array_foreach(json_at(report, "tests"), j, object)
			buf_printf(&kcidb, " %s=%s", text_at(object, "path"), text_at(object, "status"));
		if (strcmp(buf_str(&junit), nights[i].junit) != 0 || strcmp(buf_str(&kcidb), nights[i].kcidb) != 0)
			test_fail("run %s gave \"%s\" and \"%s\"", id, buf_str(&junit), buf_str(&kcidb));
	}
}

static void the_validators_can_fail(void **state)
{
	assert_int_equal(validate("junit", test_write("bad.xml", "<testsuites><testsuite/></testsuites>")).status, 3);
	assert_contains(validate("kcidb", test_write("bad.json", "{\"builds\": [{}]}")).err, "is a required property");
}

static void json_is_the_summary_with_its_bugs(void **state)
{
	json_auto_t *run = outcome_json(mock_lab_run(&lab, NULL, "campaign", "export", "day"));

	assert_string_equal(text_at(run, "bugs.0.title"), HOSTILE_TEXT);
	assert_string_equal(text_at(run, "bugs.1.details.samples.0.report"), "short\n");
	assert_string_equal(text_at(run, "kernels.0.results.4.kind"), "returned");
	assert_true(number_at(run, "coverage") == 900);
}

static void what_cannot_be_exported_is_said(void **state)
{
	static const char *const cases[][4] = {
		{ "99", "--format=junit", "-", "there is no run 99" },
		{ "nigth", "--format=junit", "-", "nigth" },
		{ "1", "--format=xml", "-", "choose json, junit or kcidb" },
		{ "1", "--format=kcidb", "--origin=My Lab&x", "small letters, digits and '_'" },
		{ "1", "--format=junit", "--origin=lab", "only the format kcidb takes an origin" },
		{ "1", "--format=junit", "--json", "give only one" },
		{ "1", "--format=junit", "no/such/folder.xml", "cannot write no/such/folder.xml" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome run =
			mock_lab_run(&lab, NULL, "campaign", "export", cases[i][0], cases[i][1], cases[i][2]);

		assert_contains(run.err, cases[i][3]);
		assert_int_equal(run.status, 2);
	}
}

static void a_daemon_gives_the_same_and_a_real_run_validates(void **state)
{
	const char *alone =
		mock_lab_run(&lab, NULL, "campaign", "export", "1", "--format=kcidb", "--origin=my_lab").out;

	assert_contains(alone, "\"my_lab:day/1-1700000000/k\"");
	mock_lab_start(&lab);
	assert_string_equal(
		mock_lab_run(&lab, NULL, "campaign", "export", "1", "--format=kcidb", "--origin=my_lab").out, alone);

	struct background run = mock_lab_background(&lab, "campaign", "run", "night");

	mock_lab_expect(&lab, "campaigns.0.state", "\"running\"");

	struct outcome early = mock_lab_run(&lab, NULL, "campaign", "export", "night", "--format=junit");

	assert_contains(early.err, "is still running");
	assert_int_equal(early.status, 3);
	background_finish(&run, SIGTERM);

	json_auto_t *report = export_kcidb("night");

	assert_string_equal(text_at(find_by(report, "tests", "path", "labfuzz.fuzz"), "status"), "MISS");
	assert_string_equal(xpath(export_valid("night", "junit"), "concat(count(//testcase), count(//failure))"),
			    "30\n");
	mock_lab_stop(&lab);
}

static void a_broken_build_fails_with_its_log(void **state)
{
	SCOPED(freep) char *sections = xasprintf("@a\n%s", broken_kernel_sections());

	mock_lab_write(&lab, sections);
	assert_int_equal(mock_lab_run(&lab, NULL, "campaign", "run", "broken").status, 3);

	json_auto_t *report = export_kcidb("broken");

	assert_string_equal(text_at(report, "checkouts.0.git_repository_branch"), BROKEN_BRANCH);
	assert_string_equal(text_at(report, "builds.0.status"), "FAIL");
	assert_contains(text_at(report, "builds.0.log_excerpt"), "\n" BROKEN_ERROR "\n");
	assert_contains(xpath(export_valid("broken", "junit"), "string(//testcase[@name = 'build']/failure)"),
			"\n" BROKEN_ERROR "\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(junit_has_a_case_for_each_bug_and_text_stays_text),
		cmocka_unit_test(kcidb_has_an_incident_for_each_bug_and_text_stays_text),
		cmocka_unit_test(a_fault_of_the_lab_is_never_a_failure_of_the_kernel),
		cmocka_unit_test(the_validators_can_fail),
		cmocka_unit_test(json_is_the_summary_with_its_bugs),
		cmocka_unit_test(what_cannot_be_exported_is_said),
		cmocka_unit_test(a_daemon_gives_the_same_and_a_real_run_validates),
		cmocka_unit_test(a_broken_build_fails_with_its_log),
	};

	return cmocka_run_group_tests(tests, store_runs, NULL);
}
