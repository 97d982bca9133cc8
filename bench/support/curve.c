#include "bench/support/curve.h"

#include <math.h>

void curve_note(struct map *firsts, const struct signal *signal, uint64_t second)
{
	for (size_t i = 0; i < signal->len; i++) {
		const uint64_t *first = map_find(firsts, signal->elements[i]);

		if (!first || second < *first)
			*map_put(firsts, signal->elements[i]) = second;
	}
}

json_t *curve_make(const struct map *firsts, uint64_t last_second)
{
	SCOPED(freep) json_int_t *gains = xcalloc(last_second + 1, sizeof(*gains));
	json_t *curve = json_array();
	json_int_t coverage = 0;
	size_t cursor = 0;

	for (const struct map_entry *entry; (entry = map_next(firsts, &cursor));)
		if (entry->value <= last_second)
			gains[entry->value]++;
	for (uint64_t second = 0; second <= last_second; second++)
		json_array_append_new(curve, json_integer(coverage += gains[second]));
	return curve;
}

double curve_final(const json_t *curve)
{
	return json_number_value(json_array_get(curve, json_array_size(curve) - 1));
}

double curve_reaches(const json_t *curve, double coverage)
{
	for (size_t second = 0; second < json_array_size(curve); second++)
		if (json_number_value(json_array_get(curve, second)) >= coverage)
			return (double)second;
	return INFINITY;
}
