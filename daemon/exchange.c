#include "daemon/exchange.h"

#include "base/arena.h"
#include "daemon/fuzz/corpus_db.h"
#include "daemon/harness.h"
#include "daemon/json.h"
#include "daemon/lab_state.h"

#include <string.h>
#include <xxhash.h>

#define MAX_LISTED_REJECTIONS 10

/* What became of the programs on one architecture. */
struct fitting {
	bool wanted;
	size_t first_row, nrows;
	size_t repaired, rejected;
	struct prog_repairs repairs;
	json_t *rejections;
};

struct import {
	struct arena arena;
	struct import_row *rows;
	size_t nrows;
	struct fitting fittings[ARCH_COUNT];
	struct error first_rejection;
};

static void import_free(struct import *import)
{
	for (size_t arch = 0; arch < ARCH_COUNT; arch++)
		json_decref(import->fittings[arch].rejections);
	arena_free(&import->arena);
	free(import->rows);
}

static bool choose_arches(struct import *import, const struct config *config, const char *kernel_name,
			  const char *arch_name, struct error *err)
{
	const struct kernel_config *kernel = kernel_name ? config_find_kernel(config, kernel_name, err) : NULL;
	enum arch arch = kernel ? kernel->arch : ARCH_COUNT;

	if ((kernel_name && !kernel) || (arch_name && !arch_parse(arch_name, &arch, err)))
		return false;
	if (kernel && kernel->arch != arch)
		return error_set(err, ERROR_INPUT, "kernel %s is for %s, not %s", kernel->name,
				 arch_names[kernel->arch], arch_names[arch]);
	for (size_t i = 0; i < ARCH_COUNT; i++)
		import->fittings[i].wanted = i == arch || (arch == ARCH_COUNT && !config->nkernels);
	for (size_t i = 0; arch == ARCH_COUNT && i < config->nkernels; i++)
		import->fittings[config->kernels[i].arch].wanted = true;
	return true;
}

static void reject(struct import *import, struct fitting *fitting, size_t index, const struct error *why)
{
	if (!import->first_rejection.text[0])
		import->first_rejection = *why;
	if (fitting->rejected++ < MAX_LISTED_REJECTIONS)
		json_array_append_new(fitting->rejections, json_pack("{s:I, s:o}", "index", (json_int_t)index, "reason",
								     json_text(why->text)));
}

bool exchange_fit(const struct sys *sys, const char *text, size_t len, struct prog_repairs *repairs, struct buf *out,
		  struct error *err)
{
	SCOPED(prog_freep) struct prog *prog = prog_parse_repairing(sys, text, len, repairs, err);

	if (!prog)
		return false;
	if (!prog_len(prog))
		return error_set(err, ERROR_INPUT, "it has no calls");
	prog_format(prog, out);
	return true;
}

static void fit(struct import *import, const struct sys *sys, size_t index, const json_t *text)
{
	struct fitting *fitting = &import->fittings[sys->arch];
	struct prog_repairs before = fitting->repairs;
	SCOPED(buf_free) struct buf fitted = { 0 };
	struct error why;

	if (!exchange_fit(sys, json_string_value(text), json_string_length(text), &fitting->repairs, &fitted, &why)) {
		reject(import, fitting, index, &why);
		return;
	}
	fitting->repaired += memcmp(&before, &fitting->repairs, sizeof(before)) != 0;
	fitting->nrows++;
	PUSH(import->rows, import->nrows,
	     ((struct import_row){ .arch = arch_names[sys->arch],
				   .program = arena_strndup(&import->arena, fitted.data, fitted.len),
				   .hash = XXH3_64bits(fitted.data, fitted.len) }));
}

static bool fit_all(struct import *import, const struct config *config, enum arch arch, const json_t *programs,
		    struct error *err)
{
	SCOPED(sys_freep)
	struct sys *sys = sys_load(config->descriptions, config->extra_descriptions, arch, NULL, err);

	if (!sys)
		return false;
	import->fittings[arch].first_row = import->nrows;
	import->fittings[arch].rejections = json_array();
	for (size_t i = 0; i < json_array_size(programs); i++)
		fit(import, sys, i, json_array_get(programs, i));
	return true;
}

static json_t *describe(const struct import *import, enum arch arch)
{
	const struct fitting *fitting = &import->fittings[arch];
	json_t *repairs = json_object();
	size_t added = 0;

	for (size_t i = 0; i < fitting->nrows; i++)
		added += import->rows[fitting->first_row + i].added;
	for (size_t i = 0; i < PROG_REPAIRS; i++)
		json_object_set_new(repairs, prog_repair_kinds[i].key,
				    json_integer((json_int_t)fitting->repairs.counts[i]));
	return json_pack("{s:s, s:I, s:I, s:I, s:I, s:o, s:O}", "arch", arch_names[arch], "added", (json_int_t)added,
			 "known", (json_int_t)(fitting->nrows - added), "rejected", (json_int_t)fitting->rejected,
			 "repaired", (json_int_t)fitting->repaired, "repairs", repairs, "rejections",
			 fitting->rejections);
}

static bool check_programs(const json_t *programs, struct error *err)
{
	size_t count = json_array_size(programs);

	if (!count || count > CORPUS_MAX_PROGRAMS)
		return error_set(err, ERROR_INPUT, "'programs' must be a list of 1 to %d texts", CORPUS_MAX_PROGRAMS);
	for (size_t i = 0; i < count; i++) {
		const json_t *text = json_array_get(programs, i);

		if (!json_is_string(text) || json_string_length(text) > CORPUS_MAX_PROGRAM_BYTES)
			return error_set(err, ERROR_INPUT, "program %zu must be a text of at most %u MB", i,
					 CORPUS_MAX_PROGRAM_BYTES >> 20);
	}
	return true;
}

static bool carry_out(struct import *import, struct lab *lab, const char *kernel, const json_t *programs,
		      struct error *err)
{
	if (!lab_check_writable(lab, err))
		return false;
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++)
		if (import->fittings[arch].wanted && !fit_all(import, lab->first_config, arch, programs, err))
			return false;
	if (!import->nrows)
		return error_set(err, ERROR_INPUT, "no program fits the lab's descriptions; in the first: %s",
				 import->first_rejection.text);
	return store_import(lab->store, kernel, import->rows, import->nrows, err);
}

json_t *exchange_import(struct lab *lab, const char *kernel, const char *arch, const json_t *programs,
			struct error *err)
{
	SCOPED(import_free) struct import import = { 0 };

	if (!check_programs(programs, err) || !choose_arches(&import, lab_config(lab), kernel, arch, err) ||
	    !carry_out(&import, lab, kernel, programs, err))
		return NULL;

	json_t *arches = json_array();

	for (enum arch each = 0; each < ARCH_COUNT; each++)
		if (import.fittings[each].wanted)
			json_array_append_new(arches, describe(&import, each));
	return json_pack("{s:o, s:I, s:o}", "kernel", json_text(kernel), "programs",
			 (json_int_t)json_array_size(programs), "arches", arches);
}

static void add_program(void *ctx, int64_t id, const char *program)
{
	json_array_append_new(ctx, json_string(program));
}

/* A kernel that has left the settings may still have a corpus. */
static bool narrow_to_kernel(struct lab *lab, struct export_filter *filter, struct error *err)
{
	struct error unknown;
	const struct kernel_config *kernel = config_find_kernel(lab_config(lab), filter->kernel, &unknown);
	bool known = kernel;

	if (kernel && !filter->arch)
		filter->arch = arch_names[kernel->arch];
	if (!kernel && !store_knows_kernel(lab->store, filter->kernel, &known, err))
		return false;
	if (!known)
		*err = unknown;
	return known;
}

json_t *exchange_export(struct lab *lab, struct export_filter filter, struct error *err)
{
	json_auto_t *programs = json_array();
	enum arch arch;

	if ((filter.arch && !arch_parse(filter.arch, &arch, err)) ||
	    (filter.harness && !harness_find(lab_config(lab), filter.harness, err)) ||
	    (filter.kernel && !narrow_to_kernel(lab, &filter, err)) ||
	    !store_each_export(lab->store, &filter, add_program, programs, err))
		return NULL;
	return json_pack("{s:O}", "programs", programs);
}
