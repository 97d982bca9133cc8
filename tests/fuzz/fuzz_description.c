/* A description in syzlang. Whatever compiles must give sound programs. */
#include "base/embed.h"
#include "tests/fuzz/programs.h"

#define CALLS 4

/* Without this, each unknown call would make the compiler read all the built-in constants. */
const struct embedded *embed_next(const char *prefix, const struct embedded *previous)
{
	return NULL;
}

static const char consts[] = "arches = amd64, arm64\n"
			     "__NR_test = 1\n__NR_open = 2, arm64:???\n"
			     "ONE = 1\nBIG = 18446744073709551615\nABSENT = ???\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(freep) char *text = xstrndup((const char *)data, size);
	SCOPED(sys_freep) struct sys *sys = NULL;
	SCOPED(call_table_freep) struct call_table *table = NULL;
	struct error err;

	if (!explained(sys = sys_compile("fuzzed.txt", text, consts, size % ARCH_COUNT, &err), &err) ||
	    !explained(table = call_table_new(sys, NULL, &err), &err))
		return 0;
	SCOPED(prog_freep) struct prog *prog = prog_generate(table, &(struct rng){ size }, CALLS);

	require_sound(sys, prog);
	return 0;
}
