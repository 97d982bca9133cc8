/* What may be asked of a lab's bugs. */
#include "daemon/lab_state.h"

#include "daemon/fields.h"
#include "daemon/repro/settings.h"
#include "daemon/triage/bundle.h"

#include <inttypes.h>

json_t *lab_bugs(struct lab *lab, struct error *err)
{
	return store_get_bugs(lab->store, err);
}

json_t *lab_bug(struct lab *lab, int64_t id, struct error *err)
{
	return store_get_bug(lab->store, id, err);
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
	if (lab->mode == LAB_STORED)
		return error_set(err, ERROR_LAB, "the lab is open for reading only");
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

const struct lab_service lab_bugs_service = { 0 };
