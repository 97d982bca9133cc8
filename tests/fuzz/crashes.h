/* What every crash promises: see report/report.h. */
#ifndef TESTS_FUZZ_CRASHES_H
#define TESTS_FUZZ_CRASHES_H

#include "report/report.h"
#include "tests/fuzz/fuzz.h"

static inline void require_printable(const struct strings *strings)
{
	for (size_t i = 0; i < strings->count; i++)
		require(fuzz_is_printable(strings->at[i], false));
}

static inline void require_proper(const struct crash *crash)
{
	require(crash->title[0] && crash->kind[0] && crash->frames.count <= CRASH_MAX_FRAMES);
	require(fuzz_is_printable(crash->title, false));
	require(fuzz_is_printable(crash->text, true));
	require(fuzz_is_printable(crash->task, false));
	require(fuzz_is_printable(crash->syscall, false));
	require(fuzz_is_printable(crash->banner, false));
	require(fuzz_is_printable(crash->guilty_file, false));
	require_printable(&crash->alt_titles);
	require_printable(&crash->frames);
	require(crash_same_bug(crash, crash));
}

#endif
