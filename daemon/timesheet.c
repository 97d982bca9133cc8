#include "daemon/timesheet.h"

#include "daemon/json.h"

static const char *const names[ACTIVITIES] = {
	[ACTIVITY_FUZZING] = "fuzzing",
	[ACTIVITY_REPRODUCING] = "reproducing",
	[ACTIVITY_RETESTING] = "retesting",
	[ACTIVITY_BOOTING] = "booting",
	[ACTIVITY_RECOVERING] = "recovering",
	[ACTIVITY_FAILING] = "failing",
	[ACTIVITY_HELD] = "held",
	[ACTIVITY_LENT] = "lent",
	[ACTIVITY_WAITING] = "waiting",
};

enum activity activity_of_agent(const struct agent_status *status)
{
	if (status->state == AGENT_RUNNING)
		return ACTIVITY_FUZZING;
	if (status->failures)
		return ACTIVITY_FAILING;
	return status->state == AGENT_RECOVERING ? ACTIVITY_RECOVERING : ACTIVITY_BOOTING;
}

json_t *timesheet_describe(const struct timesheet *sheet)
{
	json_t *json = json_object();

	for (int i = 0; i < ACTIVITIES; i++)
		json_object_set_new(json, names[i], json_seconds(sheet->ms[i]));
	return json;
}

struct timesheet timesheet_read(const json_t *json)
{
	struct timesheet sheet;

	for (int i = 0; i < ACTIVITIES; i++)
		sheet.ms[i] = json_read_ms(json, names[i]);
	return sheet;
}
