/* The .const file of a description. */
#include "sys/consts.h"
#include "tests/fuzz/fuzz.h"

static bool reprint(const char *text, size_t len, struct buf *out, struct error *err)
{
	SCOPED(consts_free) struct consts consts = { 0 };
	SCOPED(diag_free) struct diag diag = { 0 };

	consts_parse(&consts, "fuzzed.txt.const", text, len, &diag);
	/* `sys extract` prints only a file that has a column. */
	if (consts.narches)
		consts_print(&consts, out);
	return diag_report(&diag, NULL, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buf_free) struct buf text = fuzz_buf(data, size), once = { 0 }, twice = { 0 };
	struct error err;

	if (!explained(reprint(text.data, text.len, &once, &err), &err))
		return 0;
	require_ok(reprint(buf_str(&once), once.len, &twice, &err), &err);
	require_same(buf_str(&once), buf_str(&twice));
	return 0;
}
