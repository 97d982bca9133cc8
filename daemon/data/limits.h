/* The keys of [lab] that bound what the lab keeps, and the one rule by which things give way. */
#ifndef DAEMON_DATA_LIMITS_H
#define DAEMON_DATA_LIMITS_H

#include "base/conf.h"

extern const struct conf_key limits_lab_keys[];

/* Whether a key of [lab] is one of those. A reload puts them in force. */
bool limits_has_key(const char *name);
/* 0 where it is left to the size of the disk. */
uint64_t limits_min_free_bytes(const struct conf_section *lab);

struct limits {
	int64_t oldest_date; /* 0 for no limit */
	uint64_t max_bytes;
};

/* kind is logs, builds, snapshots or samples. With a date of 0, ages do not count. */
struct limits limits_of(const struct conf_section *lab, const char *kind, int64_t date);

/* One thing that the lab keeps. */
struct holding {
	int64_t date;
	uint64_t bytes;
	bool needed; /* it counts towards the size, and stays */
	bool goes;
	const void *what; /* the caller's */
};

void limits_sort(struct holding *holdings, size_t count);
/* Marks those that are too old, and then the oldest until the rest fit. They are in order, the newest first. */
void limits_apply(const struct limits *limits, struct holding *holdings, size_t count);

/* What has been removed. A zeroed struct is nothing. */
struct removed {
	size_t count;
	uint64_t bytes;
};

void removed_add(struct removed *removed, const struct holding *holding);

#endif
