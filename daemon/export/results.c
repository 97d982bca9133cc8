/* What a run showed about a kernel, as tests that passed, failed or could not be done. */
#include "daemon/export/formats.h"

#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/triage/bundle.h"

struct result {
	const char *test, *status;
	const char *kind, *message, *log; /* or NULL */
	const json_t *bug;		  /* or NULL */
};

static void add(json_t *results, struct result result)
{
	json_array_append_new(
		results, json_pack("{s:s, s:s, s:s?, s:O?, s:O?, s:o, s:s?}", "test", result.test, "status",
				   result.status, "kind", result.kind, "bug", json_object_get(result.bug, "id"),
				   "title", json_object_get(result.bug, "title"), "message", json_text(result.message),
				   "log", result.log && result.log[0] ? result.log : NULL));
}

/* For a failure, a kernel or a run: each has an error and says whose fault it is. */
static struct result blame(const char *test, const json_t *failed)
{
	return (struct result){
		.test = test,
		.status = field_is(failed, "fault", "kernel") ? RESULT_FAIL : RESULT_MISS,
		.kind = field_text(failed, "fault")[0] ? field_text(failed, "fault") : "lab",
		.message = field_text(failed, "error"),
		.log = field_text(failed, "log_tail"),
	};
}

static struct result miss(const char *test, const char *why)
{
	return (struct result){ .test = test, .status = RESULT_MISS, .kind = "lab", .message = why };
}

static struct result pass(const char *test)
{
	return (struct result){ .test = test, .status = RESULT_PASS };
}

/* Why the kernel's night does not count, or NULL. The run's error may be another kernel's. */
static const char *trouble_of(const json_t *run, const json_t *kernel)
{
	const json_t *other;
	size_t i;

	if (field_text(kernel, "error")[0])
		return field_text(kernel, "error");
	if (field_is(run, "state", "interrupted"))
		return "the run was interrupted";
	if (field_is(run, "state", "failed")) {
		bool explained = false;

		json_array_foreach(json_object_get(run, "kernels"), i, other)
			explained |= field_text(other, "error")[0] != '\0';
		if (!explained)
			return field_text(run, "error");
	}
	return field_integer(kernel, "programs") ? NULL : "the run ended before a program had run";
}

/* All three speak of the newest build, and not of one that the run fell back to. */
static void add_stages(json_t *results, const json_t *run, const json_t *kernel)
{
	const json_t *failure = json_object_get(kernel, "failure");
	const char *trouble = trouble_of(run, kernel);
	bool failed = json_is_object(failure), at_boot = field_is(failure, "stage", "boot");

	if (failed && !at_boot)
		add(results, blame("build", failure));
	else
		add(results, at_boot || field_text(kernel, "build_id")[0] ? pass("build") : miss("build", trouble));

	if (at_boot && field_is(kernel, "boot_test", "undecided"))
		add(results, miss("boot", field_text(failure, "error")));
	else if (failed)
		add(results, at_boot ? blame("boot", failure) : miss("boot", "there was no new build to boot"));
	else if (field_integer(kernel, "programs") || field_is(kernel, "boot_test", "passed"))
		add(results, pass("boot"));
	else
		add(results, field_text(kernel, "error")[0] ? blame("boot", kernel) : miss("boot", trouble));

	add(results, trouble ? miss("fuzz", trouble) : pass("fuzz"));
}

static bool fired_on(const json_t *bug, const char *kernel)
{
	const json_t *kernels = json_object_get(bug, "kernels"), *name;
	size_t i;

	json_array_foreach(kernels, i, name)
		if (json_is_string(name) && strcmp(json_string_value(name), kernel) == 0)
			return true;
	return !json_array_size(kernels);
}

static const char *report_of(const json_t *bug, const char *kernel)
{
	const json_t *details = json_object_get(bug, "details"), *sample;
	size_t i;

	json_array_foreach(json_object_get(details, "samples"), i, sample)
		if (field_is(sample, "kernel", kernel) && !field_is_true(sample, "corrupted"))
			return field_text(sample, "report");
	return field_text(bundle_sample(details), "report");
}

static void add_crash(json_t *results, const json_t *bug, const char *kernel)
{
	const char *kind = field_text(bug, "status")[0] ? field_text(bug, "status") : "known";
	SCOPED(buf_free) struct buf message = { 0 };
	const json_t *board;
	size_t i;

	buf_printf(&message, "%s bug %" JSON_INTEGER_FORMAT ", crashes: %" JSON_INTEGER_FORMAT, kind,
		   field_integer(bug, "id"), field_integer(bug, "crashes"));
	json_array_foreach(json_object_get(bug, "boards"), i, board)
		buf_printf(&message, "%s%s", i ? ", " : ", on ", json_is_string(board) ? json_string_value(board) : "");
	add(results, (struct result){ "bug", RESULT_FAIL, kind, buf_str(&message), report_of(bug, kernel), bug });
}

static bool has_result(const json_t *results, const json_t *bug)
{
	const json_t *result;
	size_t i;

	json_array_foreach(results, i, result)
		if (field_integer(result, "bug") == field_integer(bug, "id"))
			return true;
	return false;
}

/* A bug that was found fixed and then fired in the same run has its result already. */
static void add_retested(json_t *results, const json_t *bugs, const char *kernel, struct result result)
{
	size_t i;

	json_array_foreach(bugs, i, result.bug)
		if (field_is(result.bug, "kernel", kernel) && !has_result(results, result.bug))
			add(results, result);
}

json_t *results_of_kernel(const json_t *run, const json_t *kernel)
{
	const char *name = field_text(kernel, "name");
	json_t *results = json_array();
	const json_t *bug;
	size_t i;

	if (!field_is(run, "state", "running") && !field_is(run, "state", "queued"))
		add_stages(results, run, kernel);
	json_array_foreach(json_object_get(run, "bugs"), i, bug)
		if (fired_on(bug, name))
			add_crash(results, bug, name);
	add_retested(results, json_object_get(run, "fixed_bugs"), name,
		     (struct result){ .test = "bug", .status = RESULT_PASS, .kind = "fixed" });
	add_retested(results, json_object_get(run, "quiet_bugs"), name,
		     (struct result){ .test = "bug",
				      .status = RESULT_SKIP,
				      .kind = "quiet",
				      .message = "it no longer reproduces, and no fix is known to be in the build" });
	return results;
}
