/* A run as a KCIDB 5.3 report. No key is null there: what is not known is left out. */
#include "daemon/export/formats.h"

#include "base/text.h"
#include "base/utf8.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>
#include <xxhash.h>

#define MAX_EXCERPT_BYTES 16384
#define COMMIT_DIGITS 40

/* One kernel's part of the report. */
struct scope {
	json_t *report;
	const char *origin;
	const json_t *run, *kernel;
	const char *stem; /* of its ids */
};

/* Appends an object to the report's array, and returns it. */
static json_t *add_object(const struct scope *scope, const char *array, const char *id)
{
	json_t *object = json_pack("{s:s, s:s}", "id", id, "origin", scope->origin);

	json_array_append_new(json_object_get(scope->report, array), object);
	return object;
}

static void set_text(json_t *object, const char *key, const char *text)
{
	if (text[0])
		json_set_text(object, key, text);
}

static void set_date(json_t *object, const char *key, time_t date)
{
	char text[32];
	struct tm utc;

	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&date, &utc));
	set_text(object, key, text);
}

static void set_outcome(json_t *object, const json_t *result)
{
	const char *log = field_text(result, "log");
	SCOPED(freep) char *status = xstrdup(field_text(result, "status"));
	SCOPED(buf_free) struct buf excerpt = { 0 };

	for (char *at = status; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	set_text(object, "status", status);
	set_text(object, "comment", field_text(result, "message"));
	text_add_printable(&excerpt, log, strlen(log), true);
	excerpt.len = utf8_fit(buf_str(&excerpt), MAX_EXCERPT_BYTES);
	if (excerpt.len)
		json_object_set_new(object, "log_excerpt", json_string(buf_str(&excerpt)));
}

/* KCIDB takes only https URLs. One with a user or a query might hold a secret. */
static bool is_public_url(const char *url)
{
	for (const char *at = url; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("-._~:/+", *at))
			return false;
	return text_starts_with(url, "https://");
}

static void describe_source(json_t *checkout, const json_t *part)
{
	const char *commit = field_text(part, "commit");

	if (is_public_url(field_text(part, "git")))
		set_text(checkout, "git_repository_url", field_text(part, "git"));
	if (strlen(commit) == COMMIT_DIGITS && strspn(commit, "0123456789abcdef") == COMMIT_DIGITS)
		set_text(checkout, "git_commit_hash", commit);
	/* An empty hash says that the commit was built as it is. Without the key, nobody takes that for granted. */
	if (commit[0] && !json_array_size(json_object_get(part, "patches")) && !field_text(part, "tree")[0])
		json_object_set_new(checkout, "patchset_hash", json_string(""));
	set_text(checkout, "git_commit_name", field_text(part, "tag"));
	set_text(checkout, "git_repository_branch", field_text(part, "branch"));
	set_text(checkout, "comment", field_text(part, "title"));
}

static json_t *describe_modules(const json_t *parts)
{
	json_t *modules = json_array();

	for (size_t i = 1; i < json_array_size(parts); i++) {
		json_t *module = json_object();

		set_text(module, "name", field_text(json_array_get(parts, i), "component"));
		describe_source(module, json_array_get(parts, i));
		json_array_append_new(modules, module);
	}
	return modules;
}

/* Adds a checkout and its build, both with that id. record is the workshop's, or NULL. Returns the build. */
static json_t *add_build(const struct scope *scope, const char *id, const json_t *record)
{
	const json_t *parts = json_object_get(record, "parts");
	json_t *checkout = add_object(scope, "checkouts", id), *build = add_object(scope, "builds", id);
	json_t *misc = json_object();

	set_text(checkout, "tree_name", field_text(scope->kernel, "name"));
	set_date(checkout, "start_time", field_integer(scope->run, "started"));
	describe_source(checkout, json_array_get(parts, 0));
	json_object_set_new(checkout, "misc",
			    json_pack("{s:o, s:b}", "modules", describe_modules(parts), "working_tree",
				      field_text(scope->run, "tree")[0] != '\0'));
	set_text(build, "checkout_id", id);
	set_text(build, "architecture", field_text(scope->kernel, "arch"));
	set_text(build, "compiler", field_text(record, "compiler"));
	if (field_integer(record, "date"))
		set_date(build, "start_time", field_integer(record, "date"));
	if (json_is_number(json_object_get(record, "seconds")))
		json_object_set(build, "duration", json_object_get(record, "seconds"));
	set_text(misc, "build_id", field_text(record, "build_id"));
	json_object_set_new(build, "misc", misc);
	return build;
}

static json_t *describe_environment(const struct scope *scope)
{
	SCOPED(buf_free) struct buf names = { 0 };
	json_t *environment = json_object();
	const json_t *board;
	size_t i;

	json_array_foreach(json_object_get(scope->run, "boards"), i, board)
		if (field_is(board, "kernel", field_text(scope->kernel, "name")))
			buf_printf(&names, "%s%s", names.len ? ", " : "", field_text(board, "name"));
	set_text(environment, "comment", buf_str(&names));
	return environment;
}

static json_t *add_test(const struct scope *scope, const char *build, const char *path)
{
	SCOPED(freep) char *id = xasprintf("%s/%s", build, path);
	json_t *test = add_object(scope, "tests", id);

	set_text(test, "build_id", build);
	set_text(test, "path", path);
	set_date(test, "start_time", field_integer(scope->run, "started"));
	json_object_set_new(test, "environment", describe_environment(scope));
	return test;
}

/* A bug's number differs from lab to lab and its title does not, so the issue holds nothing else. */
static void add_issue(const struct scope *scope, const char *id, const char *title)
{
	json_t *issue;
	size_t i;

	json_array_foreach(json_object_get(scope->report, "issues"), i, issue)
		if (field_is(issue, "id", id))
			return;
	issue = add_object(scope, "issues", id);
	json_object_update_new(issue, json_pack("{s:i, s:{s:b, s:b, s:b}}", "version", 1, "culprit", "code", true,
						"tool", false, "harness", false));
	set_text(issue, "report_subject", title);
	set_text(issue, "comment", title);
}

static void add_bug(const struct scope *scope, const char *build, const json_t *result)
{
	const char *title = field_text(result, "title");
	uint64_t hash = XXH64(title, strlen(title), 0);
	SCOPED(freep) char *path = xasprintf("labfuzz.bugs.%016" PRIx64, hash);
	SCOPED(freep) char *issue = xasprintf("%s:bug/%016" PRIx64, scope->origin, hash);
	json_t *test = add_test(scope, build, path);
	const char *test_id = field_text(test, "id");

	set_outcome(test, result);
	set_text(test, "comment", title);
	json_object_set_new(
		test, "misc",
		json_pack("{s:I, s:s}", "bug", field_integer(result, "bug"), "kind", field_text(result, "kind")));
	if (field_is(result, "status", RESULT_SKIP))
		return;
	add_issue(scope, issue, title);
	json_object_update_new(add_object(scope, "incidents", test_id),
			       json_pack("{s:s, s:i, s:s, s:b}", "issue_id", issue, "issue_version", 1, "test_id",
					 test_id, "present", field_is(result, "status", RESULT_FAIL)));
}

static bool has_crashed(const json_t *kernel)
{
	const json_t *result;
	size_t i;

	json_array_foreach(json_object_get(kernel, "results"), i, result)
		if (field_is(result, "test", "bug") && field_is(result, "status", RESULT_FAIL))
			return true;
	return false;
}

/* Completes the test of the build that was fuzzed. */
static void add_figures(const struct scope *scope, const char *build, json_t *fuzz)
{
	if (has_crashed(scope->kernel))
		set_text(fuzz, "status", "FAIL");
	if (!field_integer(scope->kernel, "programs"))
		return;
	json_object_set_new(fuzz, "duration", json_real(json_number_value(json_object_get(scope->run, "seconds"))));
	json_object_set_new(fuzz, "misc",
			    json_pack("{s:I, s:I}", "programs", field_integer(scope->kernel, "programs"), "corpus",
				      field_integer(scope->kernel, "corpus")));
	json_object_update_new(add_test(scope, build, "labfuzz.coverage"),
			       json_pack("{s:s, s:{s:I, s:s}}", "status", "DONE", "number", "value",
					 field_integer(scope->kernel, "coverage"), "unit", "PC"));
}

/* The stages belong to the newest build. What was fuzzed in its place is a second one. */
static void add_kernel(const struct scope *scope)
{
	const json_t *failure = json_object_get(scope->kernel, "failure"),
		     *ran = json_object_get(scope->kernel, "build");
	bool fell_back = field_is_true(scope->kernel, "fell_back");
	SCOPED(freep) char *fuzzed = xasprintf("%s%s", scope->stem, fell_back ? "/last-good" : "");
	json_t *build =
		add_build(scope, scope->stem, json_is_object(failure) ? json_object_get(failure, "build") : ran);
	json_t *fuzz = NULL;
	const json_t *result;
	size_t i;

	json_array_foreach(json_object_get(scope->kernel, "results"), i, result) {
		if (field_is(result, "test", "build"))
			set_outcome(build, result);
		else if (field_is(result, "test", "boot"))
			set_outcome(add_test(scope, scope->stem, "boot"), result);
		else if (field_is(result, "test", "fuzz"))
			set_outcome(fuzz = add_test(scope, scope->stem, "labfuzz.fuzz"), result);
		else
			add_bug(scope, fuzzed, result);
	}
	if (fell_back) {
		set_text(add_build(scope, fuzzed, ran), "status", "PASS");
		fuzz = add_test(scope, fuzzed, "labfuzz.fuzz");
		set_text(fuzz, "status", field_integer(scope->kernel, "programs") ? "DONE" : "MISS");
	}
	add_figures(scope, fuzzed, fuzz);
}

json_t *kcidb_make(const json_t *run, const char *origin)
{
	json_t *report = json_pack("{s:{s:i, s:i}, s:[], s:[], s:[], s:[], s:[]}", "version", "major", 5, "minor", 3,
				   "checkouts", "builds", "tests", "issues", "incidents");
	const json_t *kernel;
	size_t i;

	json_array_foreach(json_object_get(run, "kernels"), i, kernel) {
		SCOPED(freep)
		char *stem = xasprintf("%s:%s/%" JSON_INTEGER_FORMAT "-%" JSON_INTEGER_FORMAT "/%s", origin,
				       field_text(run, "name"), field_integer(run, "id"), field_integer(run, "started"),
				       field_text(kernel, "name"));

		add_kernel(&(struct scope){ report, origin, run, kernel, stem });
	}
	return report;
}
