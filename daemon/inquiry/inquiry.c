#include "daemon/inquiry/inquiry.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/inquiry/bisection.h"
#include "daemon/inquiry/patch_test.h"
#include "daemon/json.h"
#include "daemon/kernels/mirror.h"
#include "daemon/kernels/settings.h"
#include "daemon/store/inquiry_rows.h"
#include "sys/sys.h"

#include <inttypes.h>

char *inquiry_dir(const char *state_dir, int64_t id)
{
	return xasprintf("%s/" INQUIRIES_DIR "/%" PRId64, state_dir, id);
}

void inquiry_save(struct inquiry *inquiry)
{
	struct error err;

	if (inquiry->start_ms)
		json_object_set_new(
			inquiry->record, "seconds",
			json_tenths(inquiry->ran_seconds + (double)(clock_ms() - inquiry->start_ms) / 1000));
	store_put_inquiry(inquiry->store, inquiry->record);
	if (!store_flush(inquiry->store, &err))
		log_error("bug %" JSON_INTEGER_FORMAT ": %s", field_integer(inquiry->record, "bug"), err.text);
}

void inquiry_note(struct inquiry *inquiry, const char *format, ...)
{
	SCOPED(buf_free) struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	json_set_text(inquiry->record, "activity", buf_str(&text));
	inquiry_save(inquiry);
}

const json_t *inquiry_add_step(struct inquiry *inquiry, json_t *step)
{
	json_array_append_new(json_object_get(inquiry->record, "steps"), step);
	inquiry_save(inquiry);
	return step;
}

json_t *inquiry_conclude(struct inquiry *inquiry, const char *verdict, const char *format, ...)
{
	SCOPED(buf_free) struct buf summary = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&summary, format, args);
	va_end(args);
	json_object_set_new(inquiry->record, "result",
			    json_pack("{s:s, s:o, s:[], s:i}", "verdict", verdict, "summary",
				      json_text(buf_str(&summary)), "commits", "count", 0));
	return json_object_get(inquiry->record, "result");
}

const char *inquiry_asked(const struct inquiry *inquiry, const char *key)
{
	return json_string_value(json_object_get(json_object_get(inquiry->record, "request"), key));
}

bool inquiry_fetch(struct inquiry *inquiry, bool update, struct error *err)
{
	inquiry_note(inquiry, "fetching %s", inquiry->component);
	inquiry->git.repository = workshop_repository(inquiry->workshop, inquiry->kernel, inquiry->component, update,
						      &inquiry->interrupt, err);
	return inquiry->git.repository;
}

bool inquiry_tip(struct inquiry *inquiry, struct git_hash *commit, struct error *err)
{
	SCOPED(freep) char *revision = mirror_revision(kernel_source(inquiry->kernel, inquiry->component));

	return git_resolve(&inquiry->git, revision, commit, err);
}

/* The HEAD of the lab's copy is whichever branch git init gave it. */
bool inquiry_resolve(struct inquiry *inquiry, const char *revision, struct git_hash *commit, struct error *err)
{
	size_t len = strcspn(revision, "~^");
	struct git_hash tip;

	if (len != strlen("HEAD") || strncmp(revision, "HEAD", len) != 0)
		return git_resolve(&inquiry->git, revision, commit, err);
	if (!inquiry_tip(inquiry, &tip, err))
		return false;
	SCOPED(freep) char *from_tip = xasprintf("%s%s", tip.text, revision + len);

	return git_resolve(&inquiry->git, from_tip, commit, err);
}

/* A whole report counts for more than a damaged one, and committed sources for more than a developer's tree. */
static int weigh(const struct inquiry *inquiry, const json_t *sample)
{
	struct error err;
	json_int_t id = field_integer(sample, "build");
	json_auto_t *build = id ? workshop_describe(inquiry->workshop, id, &err) : NULL;

	return 1 + !field_is_true(sample, "corrupted") + 2 * !field_is_true(build, "trial");
}

const json_t *inquiry_sample(const struct inquiry *inquiry)
{
	const json_t *sample, *best = NULL;
	int most = 0;
	size_t i;

	json_array_foreach(json_object_get(inquiry->bug, "samples"), i, sample) {
		int weight = field_is(sample, "kernel", inquiry->kernel->name) ? weigh(inquiry, sample) : 0;

		if (weight > most) {
			best = sample;
			most = weight;
		}
	}
	return best;
}

const char *inquiry_commit_in(const struct inquiry *inquiry, const json_t *build)
{
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(build, "parts"), i, part)
		if (field_is(part, "component", inquiry->component))
			return json_string_value(json_object_get(part, "commit"));
	return NULL;
}

/* lab.conf may have changed since the request. */
static bool prepare(struct inquiry *inquiry, struct error *err)
{
	const struct config *config = lab_config(inquiry->lab);
	const char *kernel = field_text(inquiry->record, "kernel");

	inquiry->component = field_text(inquiry->record, "component");
	for (size_t i = 0; i < config->nkernels; i++)
		if (strcmp(config->kernels[i].name, kernel) == 0)
			inquiry->kernel = &config->kernels[i];
	if (!inquiry->kernel || !kernel_source(inquiry->kernel, inquiry->component))
		return error_set(err, ERROR_INPUT, "lab.conf no longer has %s",
				 inquiry->kernel ? inquiry->component : kernel);
	inquiry->bug = store_get_bug(inquiry->store, field_integer(inquiry->record, "bug"), err);
	inquiry->reproducer = json_object_get(json_object_get(inquiry->bug, "repro"), "reproducer");
	if (inquiry->bug)
		inquiry->sys =
			sys_load(config->descriptions, config->extra_descriptions, inquiry->kernel->arch, NULL, err);
	return inquiry->sys;
}

bool inquiry_run(struct inquiry *inquiry, struct error *err)
{
	inquiry->ran_seconds = json_number_value(json_object_get(inquiry->record, "seconds"));
	inquiry->start_ms = clock_ms();
	inquiry->site = (struct tool_site){ .log_fd = -1, .interrupt = inquiry->interrupt };
	inquiry->git = (struct git){ .site = &inquiry->site };

	bool ended = prepare(inquiry, err) && (field_is(inquiry->record, "kind", "test") ? patch_test_run(inquiry, err)
											 : bisection_run(inquiry, err));

	free((char *)inquiry->git.repository);
	sys_free(inquiry->sys);
	json_decref(inquiry->bug);
	return ended;
}
