/* Logs that were kept: in a file, in any encoding or packed, and in a board's pstore. */
#include "board-agents/pstore.h"
#include "report/saved.h"
#include "tests/fuzz/crashes.h"

static void check_crash(void *ctx, struct crash *crash)
{
	require_proper(crash);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct crash *crash = pstore_find_crash((const char *)data, size);
	struct error err;

	if (crash)
		require_proper(crash);
	crash_free(crash);
	require(explained(report_read_saved(fuzz_file(data, size), check_crash, NULL, &err), &err) ||
		err.kind == ERROR_INPUT);
	return 0;
}
