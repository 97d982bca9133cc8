/* How a board is doing, also between campaigns and across restarts. */
#include "daemon/board_state.h"

#include "base/lock.h"
#include "daemon/blame.h"
#include "daemon/json.h"

bool board_load_quarantine(struct board *board, struct error *err)
{
	return store_get_broken(board->store, board->name, &board->quarantine, err);
}

void board_set_quarantine(struct board *board, const char *cause)
{
	LOCKED(&board->lock);
	if (!cause && !board->quarantine)
		return;
	free(board->quarantine);
	board->quarantine = cause ? xstrdup(cause) : NULL;
	store_put_broken(board->store, board->name, cause);
}

void board_note_boot(struct board *board, const struct kernel_build *build)
{
	blame_note_boot(board->store, board_config(board), build);
	board_set_quarantine(board, NULL);
}

/* While a campaign has the board, its agent knows better. */
static void add_trouble(const struct board *board, json_t *json)
{
	if (board->user == BOARD_IN_CAMPAIGN)
		return;
	if (board->quarantine) {
		json_set_text(json, "state", agent_state_name(AGENT_QUARANTINED));
		json_set_text(json, "cause", board->quarantine);
		json_object_set_new(json, "quarantined", json_true());
	} else if (board->fault.text[0] && !(board->agent && agent_rig(board->agent))) {
		json_set_text(json, "state", agent_state_name(AGENT_FAILED));
		json_set_text(json, "cause", board->fault.text);
	}
}

static json_t *describe_resets(struct agent *agent)
{
	struct reset_cost costs[RESETS] = { 0 };
	json_t *resets = json_array();

	if (agent)
		agent_reset_costs(agent, costs);
	for (enum reset reset = 0; reset < RESETS; reset++) {
		const struct reset_cost *cost = &costs[reset];

		if (cost->count || cost->failures)
			json_array_append_new(
				resets,
				json_pack("{s:s, s:I, s:I, s:o}", "kind", reset_names[reset], "count",
					  (json_int_t)cost->count, "failures", (json_int_t)cost->failures, "mean_ms",
					  cost->count ? json_integer((json_int_t)(cost->total_us / cost->count / 1000))
						      : json_null()));
	}
	return resets;
}

json_t *board_describe(struct board *board)
{
	LOCKED(&board->lock);
	json_t *json = json_board(board->config);

	for (const char *const *tag = conf_words(board->config->section, "tags"); *tag; tag++)
		json_array_append_new(json_object_get(json, "tags"), json_text(*tag));
	json_object_set_new(json, "resets", describe_resets(board->agent));
	add_trouble(board, json);
	json_set_text(json, "loan", board->loan);
	if (board->user == BOARD_ON_LOAN)
		json_set_text(json, "state", "lent");
	if (board_hold_stands(board)) {
		json_set_text(json, "state", "held");
		json_object_set_new(json, "hold", board_describe_hold(board));
	}
	if (board->operation)
		json_object_set_new(
			json, "operation",
			json_pack("{s:I, s:s}", "id", (json_int_t)board->operation, "kind", board->operation_name));
	return json;
}
