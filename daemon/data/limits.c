#include "daemon/data/limits.h"

#include <string.h>

/* The minimums refuse `6m` meant as months, and a zero meant as no limit. */
#define DAY_MS (24 * 3600 * 1000)
#define MEGABYTE (1 << 20)

const struct conf_key limits_lab_keys[] = {
	{ .name = "logs.max-age", .type = CONF_DURATION, .fallback = "90d", .min = DAY_MS },
	{ .name = "logs.max-size", .type = CONF_SIZE, .fallback = "4G", .min = MEGABYTE },
	{ .name = "builds.max-age", .type = CONF_DURATION, .fallback = "90d", .min = DAY_MS },
	{ .name = "builds.max-size", .type = CONF_SIZE, .fallback = "50G", .min = MEGABYTE },
	{ .name = "snapshots.max-age", .type = CONF_DURATION, .fallback = "14d", .min = DAY_MS },
	{ .name = "snapshots.max-size", .type = CONF_SIZE, .fallback = "8G", .min = MEGABYTE },
	{ .name = "samples.max-age", .type = CONF_DURATION, .fallback = "365d", .min = DAY_MS },
	{ .name = "samples.max-size", .type = CONF_SIZE, .fallback = "4G", .min = MEGABYTE },
	{ .name = "disk.min-free", .type = CONF_SIZE, .min = MEGABYTE },
	{ 0 },
};

bool limits_has_key(const char *name)
{
	for (const struct conf_key *key = limits_lab_keys; key->name; key++)
		if (strcmp(key->name, name) == 0)
			return true;
	return false;
}

uint64_t limits_min_free_bytes(const struct conf_section *lab)
{
	return conf_number(lab, "disk.min-free");
}

struct limits limits_of(const struct conf_section *lab, const char *kind, int64_t date)
{
	SCOPED(freep) char *age = xasprintf("%s.max-age", kind), *size = xasprintf("%s.max-size", kind);

	return (struct limits){ MAX(date - (int64_t)(conf_number(lab, age) / 1000), 0), conf_number(lab, size) };
}

static int newest_first(const void *a, const void *b)
{
	int64_t left = ((const struct holding *)a)->date, right = ((const struct holding *)b)->date;

	return (left < right) - (left > right);
}

void limits_sort(struct holding *holdings, size_t count)
{
	if (count)
		qsort(holdings, count, sizeof(*holdings), newest_first);
}

void limits_apply(const struct limits *limits, struct holding *holdings, size_t count)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++) {
		holdings[i].goes = !holdings[i].needed && limits->oldest_date && holdings[i].date < limits->oldest_date;
		bytes += holdings[i].goes ? 0 : holdings[i].bytes;
	}
	for (size_t i = count; i-- > 0 && bytes > limits->max_bytes;) {
		if (holdings[i].needed || holdings[i].goes)
			continue;
		holdings[i].goes = true;
		bytes -= holdings[i].bytes;
	}
}

void removed_add(struct removed *removed, const struct holding *holding)
{
	removed->count++;
	removed->bytes += holding->bytes;
}
