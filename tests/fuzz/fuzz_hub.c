/* A message from another lab. Whatever is stored of it must read strictly, and be harmless. */
#include "daemon/hub/intake.h"
#include "daemon/hub/message.h"
#include "daemon/repro/recipe.h"
#include "tests/fuzz/programs.h"

static void check_item(const struct hub_item *item)
{
	SCOPED(pool_free) struct prog_pool pool = { 0 };
	SCOPED(recipe_free) struct recipe recipe = { 0 };
	struct error err;

	require(fuzz_is_printable(item->title, false) && fuzz_is_printable(item->sender, false));
	/* The lab's own messages are only noted. */
	if (!item->sender)
		return;
	require(strlen(item->text) <= HUB_MAX_TEXT_BYTES && fuzz_is_printable(item->text, true));
	require_ok(recipe_parse(fuzz_sys(FUZZ_FEATURES), item->text, &pool, &recipe, &err), &err);
	require(item->title || recipe.nsteps == 1);
	for (size_t i = 0; i < pool.count; i++)
		require(prog_len(pool.progs[i]) && prog_neutralize(pool.progs[i]) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct hub_settings settings = {
		.takes_programs = true,
		.takes_reproducers = true,
		.arches = { [ARCH_X86_64] = true },
	};
	static struct hub_intake *intake;
	SCOPED(hub_parcel_free) struct hub_parcel parcel = { 0 };
	const struct hub_step *step = &parcel.step;
	struct error err;

	if (!intake)
		intake = hub_intake_new(&settings, &(struct config){ .descriptions = FUZZ_FEATURES_DIR }, "own", &err);
	require_ok(intake, &err);
	hub_intake_read(intake, 1, (const char *)data, size, &parcel);
	require(!step->refusal == !(step->refused_messages + step->refused_programs));
	require(fuzz_is_printable(step->refusal, false) && step->nitems <= HUB_MAX_PROGRAMS);
	for (size_t i = 0; i < step->nitems; i++)
		check_item(&step->items[i]);
	return 0;
}
