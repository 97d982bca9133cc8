/* A kernel's .config, or a fragment of one. */
#include "daemon/kernels/options.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buf_free) struct buf text = fuzz_buf(data, size), written = { 0 };
	json_auto_t *options = json_object(), *again = json_object();
	struct error err;

	if (!explained(options_parse(options, &text, ".config", &err), &err))
		return 0;
	options_format(options, &written);
	require_ok(options_parse(again, &written, "written", &err), &err);
	require(json_equal(options, again));
	return 0;
}
