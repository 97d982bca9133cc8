#include "daemon/json.h"

#include "base/text.h"
#include "board-agents/agent.h"
#include "daemon/timesheet.h"

#include <math.h>
#include <string.h>

json_t *json_text(const char *text)
{
	SCOPED(buf_free) struct buf printable = { 0 };

	if (!text || !text[0])
		return json_null();
	text_add_printable(&printable, text, strlen(text), false);
	return json_string(buf_str(&printable));
}

void json_set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_text(text));
}

json_t *json_tenths(double value)
{
	return json_real(round(value * 10) / 10);
}

json_t *json_seconds(uint64_t ms)
{
	return json_tenths((double)ms / 1000);
}

uint64_t json_read_ms(const json_t *object, const char *key)
{
	return (uint64_t)llround(json_number_value(json_object_get(object, key)) * 1000);
}

json_t *json_board(const struct board_config *board)
{
	json_t *json =
		json_pack("{s:s, s:s, s:s, s:n, s:n, s:n, s:n, s:n, s:n, s:b, s:b}", "name", board->name, "arch",
			  arch_names[board->arch], "state", agent_state_name(AGENT_IDLE), "cause", "campaign", "kernel",
			  "hold", "operation", "reproducing", "quarantined", false, "kernel_at_fault", false);

	json_object_update_new(json, json_pack("{s:i, s:i, s:i, s:f, s:i, s:i}", "boots", 0, "programs", 0, "calls", 0,
					       "programs_per_second", 0.0, "crashes", 0, "ignored_crashes", 0));
	json_object_update_new(json, json_pack("{s:f, s:f, s:o, s:[], s:[], s:[]}", "fuzzing_seconds", 0.0,
					       "reproducing_seconds", 0.0, "time",
					       timesheet_describe(&(struct timesheet){ 0 }), "missing_fences",
					       "strategies", "tags"));
	return json;
}
