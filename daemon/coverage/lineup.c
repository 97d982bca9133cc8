#include "daemon/coverage/lineup.h"

/* Even a program that runs alone, or is named, may be the victim of an earlier one. So no single loss is enough. */
#define MAX_STRIKES 3
#define STRIKES_IF_NAMED 2

struct lineup lineup_new(size_t count)
{
	return (struct lineup){ .count = count, .strikes = xcalloc(count, sizeof(uint8_t)) };
}

void lineup_free(struct lineup *lineup)
{
	free(lineup->strikes);
	free(lineup->again);
}

bool lineup_next(struct lineup *lineup, size_t *index)
{
	if (lineup->sent < lineup->count)
		*index = lineup->sent++;
	else if (!lineup->in_flight && lineup->resent < lineup->nagain)
		*index = lineup->again[lineup->resent++];
	else
		return false;
	lineup->in_flight++;
	return true;
}

void lineup_answered(struct lineup *lineup)
{
	lineup->in_flight--;
}

bool lineup_lost(struct lineup *lineup, size_t index, bool named)
{
	lineup->in_flight--;
	lineup->strikes[index] += named ? STRIKES_IF_NAMED : 1;
	if (lineup->strikes[index] >= MAX_STRIKES)
		return false;
	PUSH(lineup->again, lineup->nagain, index);
	return true;
}
