#include "daemon/hub/reproducer.h"

#include "daemon/exchange.h"

#include <string.h>
#include <xxhash.h>

#define MAX_STEPS 64
#define MAX_COPIES 8
#define MAX_ROUNDS 1000
#define MAX_PAUSES_MS 30000
#define MAX_LINGER_MS 3000

/* A paragraph's first line may hold the options or a pause, which fitting a program would drop. */
static bool fit_programs(const struct sys *sys, const char *text, struct buf *out, struct error *err)
{
	for (size_t step = 1; *text; step++) {
		const char *gap = strstr(text, "\n\n");
		size_t len = gap ? (size_t)(gap - text) + strspn(gap, "\n") : strlen(text);
		struct prog_repairs repairs = { 0 };

		if (step > MAX_STEPS)
			return error_set(err, ERROR_INPUT, "it has more than %d programs", MAX_STEPS);
		buf_puts(out, step > 1 ? "\n" : "");
		if (text[0] == '#')
			buf_printf(out, "%.*s\n", (int)strcspn(text, "\r\n"), text);
		if (!exchange_fit(sys, text, len, &repairs, out, err))
			return error_prefix(err, "program %zu", step);
		/* What is left would be quiet whether or not the kernel has the bug. */
		if (repairs.counts[REPAIR_UNKNOWN_CALL])
			return error_set(err, ERROR_INPUT, "program %zu has a call that the descriptions lack", step);
		text += len;
	}
	return true;
}

static void bound(struct recipe *recipe)
{
	unsigned left_ms = MAX_PAUSES_MS;

	recipe->sandbox = WIRE_SANDBOX_DEFAULT;
	recipe->copies = MIN(recipe->copies, MAX_COPIES);
	recipe->rounds = MIN(recipe->rounds, MAX_ROUNDS);
	recipe->linger_ms = MIN(recipe->linger_ms, MAX_LINGER_MS);
	for (size_t i = 0; i < recipe->nsteps; i++) {
		recipe->steps[i].pause_ms = i ? MIN(recipe->steps[i].pause_ms, left_ms) : 0;
		left_ms -= recipe->steps[i].pause_ms;
	}
}

bool hub_reproducer_read(const struct sys *sys, const char *text, struct prog_pool *pool, struct recipe *recipe,
			 struct error *err)
{
	SCOPED(buf_free) struct buf fitted = { 0 };

	if (!fit_programs(sys, text, &fitted, err) || !recipe_parse(sys, buf_str(&fitted), pool, recipe, err))
		return false;
	bound(recipe);
	return true;
}

uint64_t hub_reproducer_hash(const char *text)
{
	uint64_t hash = 0;

	for (size_t len; *text; text += len + (text[len] == '\n')) {
		len = strcspn(text, "\n");
		if (text[0] != '#')
			hash = XXH3_64bits_withSeed(text, len, hash);
	}
	return hash;
}
