/* Tells whether two crashes are one bug. */
#include "report/report.h"

#include <string.h>

/* Fewer functions than this are found in too many stacks to tell one from another. */
#define MIN_SHARED_FRAMES 3

static bool has_title(const struct crash *crash, const char *title)
{
	return strcmp(crash->title, title) == 0 || strings_contain(&crash->alt_titles, title);
}

static bool share_title(const struct crash *a, const struct crash *b)
{
	for (size_t i = 0; i < a->alt_titles.count; i++)
		if (has_title(b, a->alt_titles.at[i]))
			return true;
	return has_title(b, a->title);
}

/*
 * Whether the damaged stack is the clean one with lines lost or garbled. The outer frames are common to many bugs, so
 * it must still have one of the two innermost.
 */
static bool is_remnant(const struct strings *damaged, const struct strings *clean)
{
	size_t shared = 0, next = 0;

	for (size_t i = 0; i < damaged->count; i++) {
		size_t at = next;

		while (at < clean->count && strcmp(damaged->at[i], clean->at[at]) != 0)
			at++;
		if (at == clean->count)
			continue;
		if (!shared && at > 1)
			return false;
		shared++;
		next = at + 1;
	}
	return shared && shared >= MIN(MIN_SHARED_FRAMES, clean->count) && 3 * shared >= 2 * damaged->count;
}

bool crash_same_bug(const struct crash *a, const struct crash *b)
{
	if (share_title(a, b))
		return true;
	if (a->corrupted == b->corrupted)
		return false;
	return a->corrupted ? is_remnant(&a->frames, &b->frames) : is_remnant(&b->frames, &a->frames);
}
