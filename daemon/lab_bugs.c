/* What may be asked of a lab's bugs. */
#include "daemon/lab_bugs.h"

#include "daemon/fields.h"
#include "daemon/kernels/workshop.h"
#include "daemon/lab_state.h"
#include "daemon/repro/settings.h"
#include "daemon/store/inquiry_rows.h"
#include "daemon/triage/bundle.h"

#include <inttypes.h>

bool lab_bugs_check_state(const char *word, struct error *err)
{
	const char *const *const lists[] = { bug_state_names, bug_substate_names };
	SCOPED(buf_free) struct buf names = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		for (const char *const *name = lists[i]; *name; name++) {
			if (strcmp(*name, word) == 0)
				return true;
			buf_printf(&names, "%s%s", names.len ? ", " : "", *name);
		}
	}
	return error_set(err, ERROR_INPUT, "'%.64s' is not a bug's state; those are %s", word, buf_str(&names));
}

json_t *lab_bugs(struct lab *lab, const struct bug_filter *filter, struct page page, struct error *err)
{
	SCOPED(freep) char *states = filter->states ? xstrdup(filter->states) : NULL;

	for (char *rest = states, *word; (word = strsep(&rest, ","));)
		if (!lab_bugs_check_state(word + strspn(word, " "), err))
			return NULL;
	return store_find_bugs(lab->store, filter, page, err);
}

/* It takes bug, which may be NULL. */
static json_t *with_inquiries(struct lab *lab, json_t *bug, struct error *err)
{
	if (bug &&
	    json_object_set_new(bug, "inquiries", store_get_inquiries(lab->store, field_integer(bug, "id"), err)) == 0)
		return bug;
	json_decref(bug);
	return NULL;
}

json_t *lab_bug(struct lab *lab, int64_t id, struct error *err)
{
	return with_inquiries(lab, store_get_bug(lab->store, id, err), err);
}

json_t *lab_bug_without_logs(struct lab *lab, int64_t id, struct error *err)
{
	return with_inquiries(lab, store_get_bug_without_logs(lab->store, id, err), err);
}

static bool find_newest_build(struct lab *lab, int64_t *newest, struct error *err)
{
	const struct config *config = lab_config(lab);

	for (size_t i = 0; i < config->nkernels; i++) {
		json_auto_t *builds = workshop_history(lab->workshop, config->kernels[i].name, err);
		const json_t *build;
		size_t at;

		if (!builds)
			return false;
		json_array_foreach(builds, at, build)
			*newest = MAX(*newest, field_integer(build, "id"));
	}
	return true;
}

bool lab_bug_set(struct lab *lab, int64_t id, struct life_change change, struct error *err)
{
	if (!lab_check_writable(lab, err))
		return false;
	return find_newest_build(lab, &change.newest_build, err) && life_set(lab->triage.life, id, &change, err);
}

bool lab_bug_bundle(struct lab *lab, int64_t id, struct buf *out, struct error *err)
{
	json_auto_t *bug = lab_bug(lab, id, err);

	return bug && bundle_write(bug, lab->first_config->state_dir, out, err);
}

/* The named board, or one of the model that crashed, with the kernel that crashed if it can run that. */
static const struct kernel_config *choose_site(const struct config *config, const json_t *sample, const char *name,
					       const char **model, struct error *err)
{
	for (size_t i = 0; i < config->nboards; i++) {
		const struct board_config *board = &config->boards[i];

		if (name ? strcmp(board->name, name) != 0 : !field_is(sample, "model", repro_model(board)))
			continue;
		const struct kernel_config *kernel =
			operation_choose_kernel(config, board, field_text(sample, "kernel"), err);

		*model = repro_model(board);
		return kernel || !name ? kernel : operation_choose_kernel(config, board, NULL, err);
	}
	error_format(err, ERROR_INPUT, "lab.conf no longer has a board like %s, which crashed; name another",
		     field_text(sample, "board"));
	return NULL;
}

bool lab_bug_reproduce(struct lab *lab, int64_t id, const char *board, struct error *err)
{
	json_auto_t *bug = lab_bug(lab, id, err);
	const json_t *sample;
	size_t i;

	if (!bug || (board && !lab_board(lab, board, err)))
		return false;
	if (field_is(bug, "kind", "corrupted"))
		return error_set(err, ERROR_INPUT, "bug %" PRId64 " gathers damaged reports, which have no one cause",
				 id);
	if (field_is(bug, "state", "invalid"))
		return error_set(err, ERROR_INPUT,
				 "bug %" PRId64 " is marked as invalid; 'labfuzz bug set %" PRId64 " open' reopens it",
				 id, id);
	if (!lab_check_writable(lab, err))
		return false;
	error_format(err, ERROR_INPUT, "no crash of bug %" PRId64 " has a record of what the board ran", id);
	json_array_foreach(json_object_get(bug, "samples"), i, sample) {
		const char *model = NULL;
		const struct kernel_config *kernel = field_text(sample, "record_file")[0]
							     ? choose_site(lab_config(lab), sample, board, &model, err)
							     : NULL;

		if (!kernel)
			continue;
		if (!errands_start(lab, err))
			return false;
		desk_request(lab->triage.desk, id, model, kernel->name);
		return store_flush(lab->store, err);
	}
	return false;
}

static bool open_life(struct lab *lab, struct error *err)
{
	struct triage *triage = &lab->triage;

	return lab->mode == LAB_STORED || (triage->life = life_open(lab->store, triage->bugs, triage->desk, err));
}

static void close_life(struct lab *lab)
{
	life_close(lab->triage.life);
}

const struct lab_service lab_bugs_service = { .open = open_life, .close = close_life };
