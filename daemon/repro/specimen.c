#include "daemon/repro/specimen.h"

#include "base/log.h"
#include "daemon/fields.h"
#include "daemon/triage/compile.h"

#include <inttypes.h>

/* For a reproducer that does not say how it was tried. They are what a search gives one that hits at once. */
#define MIN_ROUNDS 20
#define MIN_LIMIT_MS 5000

static bool c_file_suits(const json_t *reproducer, const struct site *site)
{
	if (!field_is(reproducer, "kind", "c") || !field_is(reproducer, "arch", arch_names[site->sys->arch]))
		return false;
	/* A file's own sandbox lets in the devices of the model that it was written for. */
	if (field_is_true(reproducer, "fenced"))
		return field_is(reproducer, "model", repro_model(site->board));
	return repro_settings_of(site->triage.settings, site->board).may_run_bare;
}

static bool compile(struct specimen *specimen, const json_t *reproducer, const struct site *site)
{
	const char *source = field_text(reproducer, "c");
	struct error err;

	if (compile_reproducer(site->sys->arch, source, strlen(source), &specimen->binary, &err))
		return true;
	log_warn("board %s: trying the programs in place of the C file: %s", site->board->name, err.text);
	return false;
}

bool specimen_prepare(struct specimen *specimen, const struct site *site, const json_t *bug, struct error *err)
{
	const json_t *reproducer = json_object_get(json_object_get(bug, "repro"), "reproducer");
	unsigned limit_ms = 1000 * json_number_value(json_object_get(reproducer, "try_seconds"));
	unsigned rounds = field_integer(reproducer, "try_rounds");
	struct recipe *recipe = &specimen->recipe;

	*specimen = (struct specimen){
		.is_leak = field_is(bug, "kind", "LEAK"),
		.sandbox = MAX(site_sandbox(site), site_sandbox(&(struct site){ .board = site->board })),
		.hits = field_integer(reproducer, "hits"),
		.tries = field_integer(reproducer, "tries"),
		.form.bare = !field_is_true(reproducer, "fenced"),
	};
	if (!json_is_object(reproducer))
		return error_set(err, ERROR_INPUT,
				 "bug %" PRId64 " has no reproducer; 'labfuzz bug repro' looks for one",
				 (int64_t)field_integer(bug, "id"));

	bool has_c = c_file_suits(reproducer, site) && compile(specimen, reproducer, site);

	if (!recipe_parse(site->sys, field_text(reproducer, "program"), &specimen->pool, recipe, err)) {
		if (!has_c)
			return error_prefix(err, "the descriptions for %s do not fit the reproducer",
					    arch_names[site->sys->arch]);
		recipe->nsteps = 0;
	}
	/* With fewer rights than it needs, it would be quiet whatever the build. */
	if (recipe->sandbox > specimen->sandbox)
		return error_set(err, ERROR_INPUT,
				 "the reproducer needs the sandbox '%s', which board %s does not allow",
				 wire_sandbox_name(recipe->sandbox), site->board->name);
	specimen->trial = (struct trial){
		.recipe = recipe,
		.form = has_c ? &specimen->form : NULL,
		.rounds = rounds ? rounds : MIN_ROUNDS * recipe->rounds,
		.limit_ms = limit_ms ? limit_ms : MIN_LIMIT_MS + recipe_pause_ms(recipe) + recipe->linger_ms,
	};
	return true;
}

bool specimen_use_programs(struct specimen *specimen)
{
	if (!specimen->trial.form || !specimen->recipe.nsteps)
		return false;
	specimen->trial.form = NULL;
	return true;
}

void specimen_free(struct specimen *specimen)
{
	buf_free(&specimen->binary);
	recipe_free(&specimen->recipe);
	pool_free(&specimen->pool);
}
