#include "daemon/life/evidence.h"

#include "base/clock.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <inttypes.h>

/* As in "build 12 of kernel next (cam at 0123456789ab)". */
static char *name_of(const struct kernel_build *build)
{
	struct buf name = { 0 };
	size_t commits = 0;

	buf_printf(&name, "build %" PRId64 " of kernel %s", build->id, build->image.name);
	for (size_t i = 0; i < build->nparts; i++)
		if (build->parts[i].commit)
			buf_printf(&name, "%s%s at %.12s", commits++ ? ", " : " (", build->parts[i].component,
				   build->parts[i].commit);
	buf_puts(&name, commits ? ")" : "");
	return buf_take(&name);
}

static json_t *describe(const struct ground *ground)
{
	const struct kernel_build *build = ground->build;

	return json_pack("{s:o, s:I, s:s, s:b, s:I}", "kernel", json_text(build->image.name), "build",
			 (json_int_t)build->id, "identity", build->identity, "has_fix", ground->fix == FIX_PRESENT,
			 "date", (json_int_t)clock_date());
}

static json_t *sighting_on(const struct dossier *dossier, const struct ground *ground)
{
	return dossier_entry(dossier, "sightings", ground->build->image.name);
}

static bool has_prebuilt_part(const struct kernel_build *build)
{
	for (size_t i = 0; i < build->nparts; i++)
		if (!build->parts[i].repository)
			return true;
	return false;
}

bool evidence_would_regress(const struct dossier *dossier, const struct ground *ground)
{
	const struct kernel_build *build = ground->build;
	const json_t *fixed = dossier_get(dossier, "fixed");
	const json_t *retest = dossier_entry(dossier, "retests", build->image.name);

	if (ground->fix == FIX_PRESENT || ground->dropped_fix)
		return true;
	/* A fix that only a person has vouched for may be in a part whose history is not known. */
	if (ground->fix == FIX_ABSENT && (!field_is(fixed, "by", "hand") || !has_prebuilt_part(build)))
		return false;
	if (json_array_size(dossier_get(dossier, "sightings")) && !sighting_on(dossier, ground))
		return false;
	return build->id >= field_integer(fixed, "build") ||
	       (field_is(retest, "result", "quiet") && field_integer(retest, "build") == build->id &&
		build->id > field_integer(sighting_on(dossier, ground), "build"));
}

/* Once for each kernel, or a stable branch would add a line every night. */
static void note_unfixed_build(struct dossier *dossier, const struct ground *ground)
{
	json_t *lacking = json_object_get(dossier_get(dossier, "fixed"), "lacking");
	SCOPED(freep) char *build = name_of(ground->build);
	const json_t *kernel;
	size_t i;

	json_array_foreach(lacking, i, kernel)
		if (strcmp(json_string_value(kernel), ground->build->image.name) == 0)
			return;
	json_array_append_new(lacking, json_text(ground->build->image.name));
	dossier_tell(dossier, "lacks-fix", "It crashed in %s, which %s. That is no regression.", build,
		     ground->fix == FIX_ABSENT ? "lacks the fix" : "is not known to have the fix");
}

static void regress(struct dossier *dossier, const struct ground *ground)
{
	SCOPED(freep) char *build = name_of(ground->build);
	SCOPED(freep) char *fix = fix_name(dossier_get(dossier, "fix"));
	const char *relation = ground->fix == FIX_PRESENT ? ", which has the fix "
			       : ground->dropped_fix	  ? ", which has lost the fix "
							  : "";

	dossier->state = BUG_OPEN;
	json_object_set_new(dossier->life, "fixed", json_null());
	json_object_set_new(dossier->life, "returned", json_true());
	dossier_tell(dossier, EVENT_REGRESSION, "It was fixed, and fires again in %s%s%s.", build, relation,
		     relation[0] ? fix : "");
}

static void note_crash_while_open(struct dossier *dossier, const struct ground *ground)
{
	const json_t *last = sighting_on(dossier, ground);
	bool told = field_is_true(last, "has_fix") && field_integer(last, "build") == ground->build->id;
	SCOPED(freep) char *build = name_of(ground->build);
	SCOPED(freep) char *fix = fix_name(dossier_get(dossier, "fix"));

	if (field_is_true(last, "stopped"))
		dossier_tell(dossier, EVENT_RESUMED, "It fires again, in %s.", build);
	if (ground->fix == FIX_PRESENT && !told && !field_is_true(dossier->life, "returned"))
		dossier_tell(dossier, EVENT_FIX_FAILS, "The named fix %s is in %s, and the bug still fires.", fix,
			     build);
}

/* When the bug last crashed in a build where its reproducer had been quiet, or 0. */
static json_int_t note_eluding(struct dossier *dossier, const struct ground *ground)
{
	const json_t *retest = dossier_entry(dossier, "retests", ground->build->image.name);
	json_int_t earlier = field_integer(sighting_on(dossier, ground), "eluded");

	if (!field_is(retest, "result", "quiet") || field_integer(retest, "build") != ground->build->id ||
	    earlier > field_integer(json_object_get(dossier->row, "reproducer"), "date"))
		return earlier;
	dossier_tell(
		dossier, "eluded",
		"The reproducer was quiet in this build, so its quiet counts no more; 'labfuzz bug repro' looks for another.");
	return clock_date();
}

void evidence_crashed(struct dossier *dossier, const struct ground *ground)
{
	if (dossier->state == BUG_FIXED && !evidence_would_regress(dossier, ground)) {
		note_unfixed_build(dossier, ground);
		return;
	}
	/* A campaign that has fallen back to an older build says nothing new. */
	bool is_stale = ground->build->id < field_integer(sighting_on(dossier, ground), "build");

	if (dossier->state == BUG_FIXED)
		regress(dossier, ground);
	else if (dossier->state == BUG_OPEN && !is_stale)
		note_crash_while_open(dossier, ground);
	else
		return;
	json_t *sighting = describe(ground);

	json_object_set_new(sighting, "stopped", json_false());
	json_object_set_new(sighting, "eluded", json_integer(note_eluding(dossier, ground)));
	dossier_put_entry(dossier, "sightings", sighting);
}

/* Quiet means nothing in the code that has crashed or an older build, nor from a reproducer that the bug eludes. */
static bool is_past_the_crash(const struct dossier *dossier, const struct ground *ground)
{
	const json_t *sighting = sighting_on(dossier, ground);

	return field_integer(sighting, "eluded") <=
		       field_integer(json_object_get(dossier->row, "reproducer"), "date") &&
	       ground->build->id > field_integer(sighting, "build") &&
	       !field_is(sighting, "identity", ground->build->identity);
}

static void mark_fixed(struct dossier *dossier, const struct ground *ground, const char *proof)
{
	SCOPED(freep) char *build = name_of(ground->build);
	SCOPED(freep) char *fix = fix_name(dossier_get(dossier, "fix"));

	dossier->state = BUG_FIXED;
	json_object_set_new(dossier->life, "returned", json_false());
	json_object_set_new(dossier->life, "fixed",
			    json_pack("{s:s, s:I, s:o, s:I, s:o, s:[]}", "by", "retest", "date",
				      (json_int_t)clock_date(), "kernel", json_text(ground->build->image.name), "build",
				      (json_int_t)ground->build->id, "commits", fix_commits_of(ground->build),
				      "lacking"));
	dossier_tell(dossier, EVENT_FIXED, "Fixed by %s: %s has it, and %s.", fix, build, proof);
}

static const char *why_not_fixed(const struct ground *ground)
{
	switch (ground->fix) {
	case FIX_UNNAMED:
		return "no fix has been named";
	case FIX_PRESENT:
		return "another kernel crashes with the named fix";
	case FIX_ABSENT:
		return "the named fix is not in the build";
	default:
		return "the build has no commits in which to find the named fix";
	}
}

static void note_quiet(struct dossier *dossier, const struct ground *ground, const struct assay_result *result)
{
	json_t *sighting = sighting_on(dossier, ground);
	bool was_stopped = field_is_true(sighting, "stopped");
	SCOPED(freep) char *build = name_of(ground->build);
	SCOPED(freep) char *proof = xasprintf("the reproducer was quiet in %u tries", result->tries);

	if (dossier->state != BUG_OPEN || !is_past_the_crash(dossier, ground))
		return;
	/* A kernel that never had the bug may lack the driver, or the sanitizer. */
	if (!sighting && json_array_size(dossier_get(dossier, "sightings")))
		return;
	json_object_set_new(sighting, "stopped", json_true());
	if (ground->fix == FIX_PRESENT && !dossier_fix_fails(dossier, ground->build->image.name))
		mark_fixed(dossier, ground, proof);
	else if (sighting && !was_stopped)
		dossier_tell(dossier, EVENT_STOPPED, "It stopped reproducing in %s: %s. It stays open, since %s.",
			     build, proof, why_not_fixed(ground));
}

void evidence_retested(struct dossier *dossier, const struct ground *ground, const char *board,
		       const struct assay_result *result)
{
	json_t *retest = describe(ground);

	json_object_update_new(retest, assay_describe(result));
	json_set_text(retest, "board", board);
	json_object_set_new(retest, "due", json_false());
	if (result->verdict == ASSAY_QUIET)
		note_quiet(dossier, ground, result);
	if (result->verdict == ASSAY_FIRES) {
		evidence_crashed(dossier, ground);
		json_object_set_new(sighting_on(dossier, ground), "eluded", json_integer(0));
	}
	dossier_put_entry(dossier, "retests", retest);
}
