/* Which reproducers a build has yet to have, and in what order. */
#include "daemon/life/life_state.h"

#include "daemon/fields.h"

struct candidate {
	json_t *row;
	bool awaits_fix;
	int64_t last_date;
};

static bool is_due(const struct dossier *dossier, const struct kernel_build *build)
{
	const json_t *reproducer = json_object_get(dossier->row, "reproducer");
	const json_t *last = dossier_entry(dossier, "retests", build->image.name);

	if (build->trial || !json_is_object(reproducer) || (dossier->state != BUG_OPEN && dossier->state != BUG_FIXED))
		return false;
	/* The search has just shown that it fires there. */
	if (field_integer(reproducer, "build") == build->id && !dossier_get(dossier, "fix"))
		return false;
	return !last || field_is_true(last, "due") || field_is(last, "result", "unable") ||
	       field_integer(last, "build") != build->id ||
	       field_integer(last, "date") < field_integer(reproducer, "date");
}

/* Someone waits to hear about a named fix. The rest take turns, so that a short budget gets round to all. */
static int by_urgency(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->awaits_fix != b->awaits_fix)
		return b->awaits_fix - a->awaits_fix;
	if (a->last_date != b->last_date)
		return a->last_date < b->last_date ? -1 : 1;
	return field_integer(a->row, "id") < field_integer(b->row, "id") ? -1 : 1;
}

/* A quiet run on hardware where it never fired would say nothing. */
static json_t *models_of(const json_t *row)
{
	json_t *models = json_pack("{s:b}", field_text(json_object_get(row, "reproducer"), "model"), true);
	const json_t *replay;
	size_t i;

	json_array_foreach(json_object_get(row, "replays"), i, replay)
		if (field_is(replay, "result", "fires"))
			json_object_set_new(models, field_text(replay, "model"), json_true());
	return models;
}

json_t *life_due_retests(struct life *life, const struct kernel_build *build, struct error *err)
{
	json_auto_t *rows = store_flush(life->store, err) ? store_get_lives(life->store, 0, err) : NULL;
	SCOPED(freep) struct candidate *candidates = NULL;
	size_t count = 0, i;
	json_t *row;

	if (!rows)
		return NULL;
	json_array_foreach(rows, i, row) {
		SCOPED(dossier_free) struct dossier dossier = { 0 };

		dossier_of_row(&dossier, row);

		const struct candidate candidate = {
			row,
			dossier.state == BUG_OPEN && dossier_get(&dossier, "fix"),
			field_integer(dossier_entry(&dossier, "retests", build->image.name), "date"),
		};

		if (is_due(&dossier, build))
			PUSH(candidates, count, candidate);
	}
	if (count)
		qsort(candidates, count, sizeof(*candidates), by_urgency);

	json_t *due = json_array();

	for (i = 0; i < count; i++)
		json_array_append_new(due, json_pack("{s:I, s:o}", "bug", field_integer(candidates[i].row, "id"),
						     "models", models_of(candidates[i].row)));
	return due;
}
