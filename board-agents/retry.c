#include "board-agents/retry.h"

#define FIRST_PAUSE_MS 1000ULL
#define DAY_MS (24ULL * 3600 * 1000)
/* Enough to pass any probe interval. */
#define MAX_DOUBLINGS 20U

static const struct conf_key keys[] = {
	{ "quarantine.attempts", CONF_NUMBER, .fallback = "5", .min = 1, .max = 1000 },
	{ "quarantine.probe-interval", CONF_DURATION, .fallback = "15m", .min = FIRST_PAUSE_MS, .max = DAY_MS },
	{ 0 },
};

void retry_declare(struct conf_section *board, struct conf_problems *problems)
{
	conf_declare(board, keys, problems);
}

bool retry_is_exhausted(const struct conf_section *board, unsigned failures)
{
	return failures >= conf_number(board, "quarantine.attempts");
}

uint64_t retry_pause_ms(const struct conf_section *board, unsigned failures)
{
	uint64_t probe_ms = conf_number(board, "quarantine.probe-interval");
	uint64_t doubled_ms = FIRST_PAUSE_MS << MIN(failures - 1, MAX_DOUBLINGS);

	return MIN(doubled_ms, probe_ms);
}
