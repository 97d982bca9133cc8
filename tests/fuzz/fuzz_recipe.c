/* Programs with comments that mean something: a reproducer, ours or another lab's, and a board's record. */
#include "daemon/hub/reproducer.h"
#include "daemon/triage/timeline.h"
#include "tests/fuzz/programs.h"

#include <zstd.h>

typedef bool recipe_reader(const struct sys *sys, const char *text, struct prog_pool *pool, struct recipe *recipe,
			   struct error *err);

static bool reprint(recipe_reader *read, const char *text, struct buf *out, struct error *err)
{
	SCOPED(pool_free) struct prog_pool pool = { 0 };
	SCOPED(recipe_free) struct recipe recipe = { 0 };

	if (!read(fuzz_sys(FUZZ_FEATURES), text, &pool, &recipe, err))
		return false;
	require(recipe.nsteps && recipe.copies && recipe.rounds && recipe.sandbox < WIRE_SANDBOXES);
	recipe_format(&recipe, out);
	return true;
}

static void check_recipe(const char *text)
{
	SCOPED(buf_free) struct buf own = { 0 }, once = { 0 }, twice = { 0 };
	struct error err;

	require(explained(reprint(recipe_parse, text, &own, &err), &err) || err.kind == ERROR_INPUT);
	if (!explained(reprint(hub_reproducer_read, text, &once, &err), &err))
		return;
	/* Passing it on to a third lab changes nothing. */
	require_ok(reprint(hub_reproducer_read, buf_str(&once), &twice, &err), &err);
	require_same(buf_str(&once), buf_str(&twice));
}

static void check_timeline(const uint8_t *data, size_t size)
{
	SCOPED(timeline_free) struct timeline timeline = { 0 };
	SCOPED(freep) char *packed = xmalloc(ZSTD_compressBound(size));
	size_t len = ZSTD_compress(packed, ZSTD_compressBound(size), data, size, 1);
	struct error err;

	require_ok(timeline_read(fuzz_file(packed, len), fuzz_sys(FUZZ_FEATURES), &timeline, &err), &err);
	for (size_t i = 0; i < timeline.count; i++)
		require_ok(prog_validate(timeline.programs[i].prog, &err), &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(freep) char *text = xstrndup((const char *)data, size);

	check_recipe(text);
	check_timeline(data, size);
	return 0;
}
