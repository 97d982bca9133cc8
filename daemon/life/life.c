#include "daemon/life/life_state.h"

#include "base/lock.h"
#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/life/evidence.h"

#include <inttypes.h>

static void follow(struct life *life, const struct dossier *dossier)
{
	bugs_set_duplicate(life->bugs, dossier->bug, dossier->duplicate_of);
	desk_shelve(life->desk, dossier->bug, dossier->state != BUG_OPEN);
}

struct life *life_open(struct store *store, struct bugs *bugs, struct desk *desk, struct error *err)
{
	json_auto_t *rows = store_get_lives(store, 0, err);
	json_t *row;
	size_t i;

	if (!rows)
		return NULL;
	struct life *life = xmalloc(sizeof(*life));

	*life = (struct life){ store, bugs, desk, fix_finder_new(), PTHREAD_MUTEX_INITIALIZER };
	json_array_foreach(rows, i, row) {
		SCOPED(dossier_free) struct dossier dossier = { 0 };

		dossier_of_row(&dossier, row);
		follow(life, &dossier);
	}
	return life;
}

void life_close(struct life *life)
{
	if (!life)
		return;
	fix_finder_free(life->finder);
	free(life);
}

bool life_save(struct life *life, struct dossier *dossier, struct error *err)
{
	/* Rows that cannot be written stay queued, so the change holds either way. */
	follow(life, dossier);
	return dossier_write(dossier, life->store, err);
}

/* One look at a bug on one build. It holds the life's lock from hearing_open() until hearing_close(). */
struct hearing {
	struct life *life;
	struct dossier dossier;
	struct ground ground;
};

static bool complain(int64_t bug, const struct error *err)
{
	log_error("bug %" PRId64 ": %s", bug, err->text);
	return false;
}

static bool has_dropped_fix(const json_t *fixed, const struct ground *ground)
{
	const struct kernel_build *build = ground->build;

	return ground->fix == FIX_ABSENT && field_is(fixed, "kernel", build->image.name) &&
	       build->id > field_integer(fixed, "build") && !fix_is_ahead_of(json_object_get(fixed, "commits"), build);
}

/* The history is searched without the lock, and again if someone has named another fix meanwhile. */
static bool hearing_open(struct hearing *hearing, struct life *life, int64_t bug, const struct kernel_build *build,
			 int64_t campaign)
{
	struct dossier *dossier = &hearing->dossier;
	json_auto_t *searched = json_null();
	struct error err;

	*hearing = (struct hearing){ .life = life, .ground = { .build = build } };
	for (;;) {
		pthread_mutex_lock(&life->lock);
		if (!dossier_read(dossier, life->store, bug, &err))
			return complain(bug, &err);
		json_t *fix = json_object_get(dossier->life, "fix");

		if (json_equal(fix, searched))
			break;
		json_decref(searched);
		searched = json_incref(fix);

		json_auto_t *fixed = json_incref(dossier_get(dossier, "fixed"));

		dossier_free(dossier);
		pthread_mutex_unlock(&life->lock);
		hearing->ground.fix = fix_find(life->finder, searched, build);
		hearing->ground.dropped_fix = has_dropped_fix(fixed, &hearing->ground);
	}
	dossier->campaign = campaign;
	dossier->kernel = build->image.name;
	return true;
}

static void hearing_close(struct hearing *hearing)
{
	dossier_free(&hearing->dossier);
	pthread_mutex_unlock(&hearing->life->lock);
}

static bool hearing_save(struct hearing *hearing)
{
	struct error err;

	return life_save(hearing->life, &hearing->dossier, &err) || complain(hearing->dossier.bug, &err);
}

static void hear_crash(struct hearing *hearing, struct filing *filing)
{
	struct dossier *dossier = &hearing->dossier;
	bool in_tree = hearing->ground.build->trial;
	bool only_in_trees = filing->is_first || field_is_true(dossier->life, "only_in_trees");

	filing->is_invalid = dossier->state == BUG_INVALID;
	filing->is_new = only_in_trees && dossier->state == BUG_OPEN;
	/* A damaged report may carry a wrong title. */
	filing->is_regression =
		dossier->state == BUG_FIXED && filing->is_clean && evidence_would_regress(dossier, &hearing->ground);
	if (in_tree && !filing->is_first)
		return;
	json_object_set_new(dossier->life, "only_in_trees", json_boolean(in_tree));
	if (!in_tree && filing->is_clean)
		evidence_crashed(dossier, &hearing->ground);
	hearing_save(hearing);
}

/* A working tree's time goes only to the bugs that nothing else has shown. */
static void queue_search(struct hearing *hearing, const struct scene *scene)
{
	const struct dossier *dossier = &hearing->dossier;
	const struct kernel_build *build = hearing->ground.build;

	if (dossier->state == BUG_OPEN && (!build->trial || field_is_true(dossier->life, "only_in_trees")))
		desk_note_crash(hearing->life->desk, dossier->bug,
				&(struct applicant){ .model = scene->model,
						     .kernel = scene->kernel,
						     .trial_build = build->trial ? build->id : 0 });
}

bool life_file(struct life *life, const struct incident *incident, const struct scene *scene,
	       const struct kernel_build *build, struct filing *filing)
{
	struct scene marked = *scene;

	marked.in_tree = build->trial;
	if (!bugs_file(life->bugs, incident, &marked, filing))
		return false;
	int64_t crashed = filing->bug;

	filing->bug = bugs_original(life->bugs, crashed);
	filing->title = bugs_title(life->bugs, filing->bug);
	filing->is_clean |= filing->bug == scene->retested;

	SCOPED(hearing_close) struct hearing hearing;

	if (!hearing_open(&hearing, life, filing->bug, build, scene->campaign))
		return true;
	hear_crash(&hearing, filing);
	if (filing->is_clean && filing->bug == crashed)
		queue_search(&hearing, scene);
	return true;
}

bool life_wants_retest(struct life *life, int64_t bug, const struct kernel_build *build)
{
	SCOPED(hearing_close) struct hearing hearing;

	if (!hearing_open(&hearing, life, bug, build, 0))
		return false;
	return hearing.dossier.state == BUG_OPEN ||
	       (hearing.dossier.state == BUG_FIXED && evidence_would_regress(&hearing.dossier, &hearing.ground));
}

bool life_note_retest(struct life *life, int64_t bug, const struct site *site, int64_t campaign,
		      const struct assay_result *result)
{
	enum assay_verdict verdict = result->verdict;

	if (site->build->trial || verdict == ASSAY_NO_BOOT || verdict == ASSAY_LAB_FAULT ||
	    verdict == ASSAY_INTERRUPTED)
		return false;

	SCOPED(hearing_close) struct hearing hearing;

	if (!hearing_open(&hearing, life, bug, site->build, campaign) ||
	    (verdict == ASSAY_QUIET && hearing.ground.fix == FIX_UNANSWERED))
		return false;
	evidence_retested(&hearing.dossier, &hearing.ground, site->board->name, result);
	return hearing_save(&hearing);
}
