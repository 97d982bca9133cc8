#include "daemon/repro/recipe.h"

#include "base/text.h"
#include "prog/csource.h"
#include "prog/input.h"

#include <string.h>

#define PAUSE_MARK "# pause:"
/* The C form runs its steps one after another, so there it is copies that make programs overlap. */
#define OVERLAPPING_PROCS 4

struct prog *pool_add(struct prog_pool *pool, struct prog *prog)
{
	PUSH(pool->progs, pool->count, prog);
	return prog;
}

void pool_free(struct prog_pool *pool)
{
	for (size_t i = 0; i < pool->count; i++)
		prog_free(pool->progs[i]);
	free(pool->progs);
	*pool = (struct prog_pool){ 0 };
}

void recipe_free(struct recipe *recipe)
{
	free(recipe->steps);
	*recipe = (struct recipe){ 0 };
}

void recipe_copy(struct recipe *to, const struct recipe *from, const bool *keep)
{
	struct recipe copy = *from;
	unsigned pause_ms = 0;

	copy.steps = NULL;
	copy.nsteps = 0;
	for (size_t i = 0; i < from->nsteps; i++) {
		struct step step = from->steps[i];

		pause_ms += step.pause_ms;
		if (keep && !keep[i])
			continue;
		step.pause_ms = copy.nsteps ? pause_ms : 0;
		pause_ms = 0;
		PUSH(copy.steps, copy.nsteps, step);
	}
	free(to->steps);
	*to = copy;
}

uint64_t recipe_pause_ms(const struct recipe *recipe)
{
	uint64_t total = 0;

	for (size_t i = 0; i < recipe->nsteps; i++)
		total += recipe->steps[i].pause_ms;
	return total;
}

bool recipe_has_async(const struct recipe *recipe)
{
	for (size_t i = 0; i < recipe->nsteps; i++)
		for (size_t call = 0; call < prog_len(recipe->steps[i].prog); call++)
			if (prog_props(recipe->steps[i].prog, call).async)
				return true;
	return false;
}

void recipe_format(const struct recipe *recipe, struct buf *out)
{
	buf_printf(out, RECIPE_OPTIONS_MARK " sandbox=%s overlap=%d copies=%u rounds=%u linger_ms=%u\n",
		   wire_sandbox_name(recipe->sandbox), recipe->overlap, recipe->copies, recipe->rounds,
		   recipe->linger_ms);
	for (size_t i = 0; i < recipe->nsteps; i++) {
		buf_puts(out, i ? "\n" : "");
		if (recipe->steps[i].pause_ms)
			buf_printf(out, PAUSE_MARK " ms=%u\n", recipe->steps[i].pause_ms);
		prog_format(recipe->steps[i].prog, out);
	}
}

/* What follows " key=" in the line that starts at line, or "". */
static const char *value_of(const char *line, const char *key)
{
	SCOPED(freep) char *label = xasprintf(" %s=", key);
	const char *found = memmem(line, strcspn(line, "\n"), label, strlen(label));

	return found ? found + strlen(label) : "";
}

static unsigned number_of(const char *line, const char *key)
{
	return strtoul(value_of(line, key), NULL, 10);
}

static void read_options(const char *line, struct recipe *recipe)
{
	recipe->sandbox = WIRE_SANDBOX_NAMESPACE;
	for (enum wire_sandbox sandbox = WIRE_SANDBOX_USER; sandbox < WIRE_SANDBOXES; sandbox++)
		if (text_starts_with(value_of(line, "sandbox"), wire_sandbox_name(sandbox)))
			recipe->sandbox = sandbox;
	recipe->overlap = number_of(line, "overlap");
	recipe->copies = MAX(number_of(line, "copies"), 1);
	recipe->rounds = MAX(number_of(line, "rounds"), 1);
	recipe->linger_ms = number_of(line, "linger_ms");
}

bool recipe_parse(const struct sys *sys, const char *text, struct prog_pool *pool, struct recipe *recipe,
		  struct error *err)
{
	read_options(text, recipe);
	while (*text) {
		const char *gap = strstr(text, "\n\n");
		size_t len = gap ? (size_t)(gap - text) + 2 : strlen(text);
		struct prog *prog = prog_parse(sys, text, len, err);

		if (!prog)
			return error_prefix(err, "program %zu", recipe->nsteps + 1);
		struct step step = { .prog = pool_add(pool, prog) };

		if (text_starts_with(text, PAUSE_MARK))
			step.pause_ms = number_of(text, "ms");
		PUSH(recipe->steps, recipe->nsteps, step);
		text += len;
	}
	for (size_t i = 0; i < recipe->nsteps; i++)
		recipe->steps[i].rank = recipe->nsteps - 1 - i;
	return recipe->nsteps || error_set(err, ERROR_INPUT, "there is no program");
}

bool recipe_sole_input(const char *text, struct buf *out)
{
	SCOPED(pool_free) struct prog_pool pool = { 0 };
	SCOPED(recipe_free) struct recipe recipe = { 0 };
	struct error unfit;

	if (!recipe_parse(input_sys(ARCH_X86_64), text, &pool, &recipe, &unfit) || recipe.nsteps != 1 ||
	    prog_len(recipe.steps[0].prog) != 1)
		return false;
	buf_add(out, input_bytes(recipe.steps[0].prog).data, input_bytes(recipe.steps[0].prog).len);
	return true;
}

bool recipe_write_c(const struct recipe *recipe, struct c_form form, const char *heading, const struct settings *board,
		    struct buf *out, struct error *err)
{
	SCOPED(freep) struct csource_step *steps = xcalloc(recipe->nsteps, sizeof(*steps));
	bool overlaps = recipe->overlap && recipe->nsteps > 1 && !recipe_pause_ms(recipe);
	const struct csource_options options = {
		.heading = heading,
		.sandbox = form.bare ? NULL : wire_sandbox_name(recipe->sandbox),
		.devices = form.bare ? NULL : board->devices,
		.writable_sysfs = form.bare ? NULL : board->writable_sysfs,
		.threads = form.threads,
		.rounds = form.repeat ? CSOURCE_FOREVER : 1,
		.procs = form.repeat && overlaps ? OVERLAPPING_PROCS : recipe->copies,
	};

	for (size_t i = 0; i < recipe->nsteps; i++)
		steps[i] = (struct csource_step){ recipe->steps[i].prog, recipe->steps[i].pause_ms };
	return csource_write(steps, recipe->nsteps, &options, out, err);
}
