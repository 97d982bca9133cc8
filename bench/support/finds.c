#include "bench/support/finds.h"

#include "tests/support/background.h"

#include <math.h>

double finds_seconds(const json_t *summary, const struct planted_bug *planted)
{
	double seconds = INFINITY;
	json_t *bug;
	size_t i;

	json_array_foreach(json_at(summary, "bugs"), i, bug)
		if (strstr(text_at(bug, "title"), planted->function))
			seconds = fmin(seconds, number_at(bug, "found_seconds"));
	return seconds;
}

double finds_all_seconds(const json_t *summary)
{
	double seconds = 0;

	for (const struct planted_bug *planted = planted_bugs; planted->name; planted++)
		seconds = fmax(seconds, finds_seconds(summary, planted));
	return seconds;
}
