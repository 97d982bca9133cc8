/* The cache: each component is built once for each set of inputs. */
#include "daemon/kernels/making.h"

#include "base/file.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/kernels/options.h"
#include "daemon/kernels/worktree.h"

#include <inttypes.h>
#include <libgen.h>
#include <unistd.h>
#include <xxhash.h>

#define MAX_INPUT_BYTES (256 << 20)

static void add_input(struct buf *inputs, const char *text)
{
	buf_add(inputs, text ? text : "", text ? strlen(text) + 1 : 1);
}

static void add_settings(struct buf *inputs, const struct conf_section *conf)
{
	static const char *const keys[] = { "arch",
					    "sha256",
					    "defconfig",
					    "cross-compile",
					    "make-args",
					    "build",
					    "dir",
					    "module-tree",
					    "dtbs",
					    "build-dir",
					    "output.image",
					    "output.vmlinux",
					    "output.config",
					    "output.root",
					    "output.modules",
					    "output.module-tree",
					    "output.dtbs",
					    "output.build-dir" };
	const struct conf_key *key;

	for (size_t cursor = 0; (key = conf_next_key(conf, &cursor));) {
		for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
			if (strcmp(key->name, keys[i]) != 0 || !conf_has(conf, key->name))
				continue;
			add_input(inputs, key->name);
			if (key->type != CONF_LIST && key->type != CONF_COMMAND)
				add_input(inputs, conf_text(conf, key->name));
			for (const char *const *word = conf_words(conf, key->name); *word; word++)
				add_input(inputs, *word);
		}
	}
}

/* inputs has what the component's own section and source do not tell. */
static void set_key(struct making *making, struct component *component, struct buf *inputs)
{
	const char *program = conf_words(component->section, "build")[0];
	struct error unread;

	add_input(inputs, component->built.text);
	add_input(inputs, making->compiler);
	add_settings(inputs, component->section);
	/* A script outside the source is an input too. One that cannot be read fails when it is run. */
	if (program && *program == '/' && !file_read(program, MAX_INPUT_BYTES, inputs, &unread))
		add_input(inputs, unread.text);
	component->key = arena_printf(&making->arena, "%016" PRIx64, (uint64_t)XXH3_64bits(inputs->data, inputs->len));
}

static const char *tree_of(struct making *making, const struct component *component, const char *workspace)
{
	return arena_printf(&making->arena, "%s/%s", making_work_dir(making, workspace), component->name);
}

static const char *product_of(struct making *making, const struct component *component, const char *workspace)
{
	return arena_printf(&making->arena, "products/%s/%s.%s.%s", making->kernel->name, component->name,
			    component->key, workspace);
}

/* Debug information names the work tree, and a trial's goes away, so the main workspace takes no trial's product. */
static bool use_cached(struct making *making, const struct component *component)
{
	for (const char *const *workspace = WORDS(MAIN_WORKSPACE, making->workspace); *workspace; workspace++) {
		const char *product = product_of(making, component, *workspace);
		const char *path = arena_printf(&making->arena, "%s/%s/" PRODUCT_FACTS, making->workshop->dir, product);
		json_auto_t *facts = json_load_file(path, 0, NULL);

		if (!facts)
			continue;
		json_object_update(component->part, facts);
		json_set_text(component->part, "product", product);
		tool_note(&making->site, "%s: these inputs have been built before", component->name);
		return true;
	}
	return false;
}

/* Source coverage and focus read the files where they were compiled. */
static bool restore_source(struct making *making, const struct component *component, struct error *err)
{
	const char *dir = tree_of(making, component, making->workspace);

	if (making->trial || !component->repository || worktree_holds(dir, component->key))
		return true;
	return worktree_begin(dir, component->repository, component->built.text, &making->site, err) &&
	       worktree_end(dir, NULL, err);
}

/* A commit that no longer builds a module must not pass off the last one's. The checkout restores any that git has. */
static void remove_old_modules(struct making *making, const struct component *module, const char *dir)
{
	for (const char *const *output = conf_words(module->section, "output.modules"); *output; output++)
		unlink(arena_printf(&making->arena, "%s/%s", compile_module_dir(making, module, dir), *output));
}

/* objects is NULL for the kernel. */
static bool compile(struct making *making, const struct component *component, const char *objects, struct error *err)
{
	const char *dir = tree_of(making, component, making->workspace);
	struct error ignored;

	making_step(making, component, objects ? BUILD_COMPILE : BUILD_CONFIGURE);
	if (!settings_check_make_path(making->workshop->state_dir, err))
		return error_prefix(err, "the state directory");
	if (objects)
		remove_old_modules(making, component, dir);
	if (!worktree_begin(dir, component->repository, component->built.text, &making->site, err))
		return false;
	if (objects ? compile_module(making, component, dir, objects, err) : compile_kernel(making, dir, err))
		return worktree_end(dir, component->key, err);
	/* Make has ended in good order, so the next build can go on from here. */
	if (err->kind == ERROR_KERNEL && !worktree_end(dir, NULL, &ignored))
		tool_note(&making->site, "%s", ignored.text);
	return false;
}

static bool fill(struct making *making, const struct component *component, const char *objects, const char *product,
		 json_t *facts, struct error *err)
{
	const char *dir = tree_of(making, component, making->workspace);

	if (!component->repository)
		return outputs_take_download(making, product, facts, err);
	if (!compile(making, component, objects, err))
		return false;
	return objects ? outputs_take_module(making, component, dir, product, facts, err)
		       : outputs_take_kernel(making, dir, product, facts, err);
}

static bool produce(struct making *making, const struct component *component, const char *objects, struct error *err)
{
	struct arena *arena = &making->arena;
	const char *name = product_of(making, component, making->workspace);
	const char *path = arena_printf(arena, "%s/%s", making->workshop->dir, name),
		   *partial = arena_printf(arena, "%s.part", path);
	json_auto_t *facts = json_pack("{s:o, s:[]}", "compiler", json_text(making->compiler), "modules");

	if (component->repository)
		json_set_text(facts, "compiled_in",
			      arena_printf(arena, WORK_DIR "/%s/%s/%s/src", making->kernel->name, making->workspace,
					   component->name));
	if (!disk_renew(partial, err) || !fill(making, component, objects, partial, facts, err))
		return false;
	SCOPED(freep) char *text = json_dumps(facts, JSON_INDENT(2));

	json_object_update(component->part, facts);
	json_set_text(component->part, "product", name);
	return file_write(arena_printf(arena, "%s/" PRODUCT_FACTS, partial), text, strlen(text), 0644, err) &&
	       file_remove_tree(path, err) && disk_publish(partial, path, err);
}

static bool read_options(struct making *making, struct error *err)
{
	const struct conf_section *conf = making->kernel->section;

	if (conf_has(conf, "config") && !options_read(making->base_options, conf_text(conf, "config"), err))
		return error_prefix(err, "config");
	for (const char *const *path = conf_words(conf, "fragments"); *path; path++)
		if (!options_read(making->fragments, *path, err))
			return error_prefix(err, "fragments");
	return true;
}

static bool provide_kernel(struct making *making, struct error *err)
{
	enum kernel_method method = kernel_method(making->kernel->section);
	struct component *kernel = making->components;
	SCOPED(buf_free) struct buf inputs = { 0 };

	if (method == KERNEL_PREBUILT)
		return true;
	making_step(making, kernel, method == KERNEL_DOWNLOADED ? BUILD_FETCH : BUILD_CONFIGURE);
	if (!read_options(making, err) || (method == KERNEL_KBUILD && !compile_find_compiler(making, err)))
		return false;
	options_format(making->base_options, &inputs);
	options_format(making->fragments, &inputs);
	add_input(&inputs, conf_has(kernel->section, "config") ? "config" : NULL);
	set_key(making, kernel, &inputs);
	return use_cached(making, kernel) ? restore_source(making, kernel, err) : produce(making, kernel, NULL, err);
}

static const char *prebuilt_objects(struct making *making, struct error *err)
{
	const struct kernel_config *kernel = making->kernel;
	const char *given = conf_text(kernel->section, "build-dir");
	const char *dir = given || !kernel->vmlinux ? given : dirname(arena_strdup(&making->arena, kernel->vmlinux));
	SCOPED(freep) char *real = dir && disk_has(dir, "Makefile") ? realpath(dir, NULL) : NULL;

	if (real)
		return settings_check_make_path(real, err) ? arena_strdup(&making->arena, real) : NULL;
	if (given)
		error_format(err, ERROR_INPUT, "build-dir: %s has no Makefile", given);
	else
		error_format(err, ERROR_INPUT,
			     "[kernel %s] needs 'build-dir', the folder that it was built in or its headers",
			     kernel->name);
	return NULL;
}

/* A kernel takes too long to build for every trial of a module to have its own. */
static bool borrow_main_tree(struct making *making, bool *borrowed, struct error *err)
{
	const struct component *kernel = making->components;
	const char *dir = tree_of(making, kernel, MAIN_WORKSPACE);

	if (!making->trial || !worktree_holds(dir, kernel->key))
		return true;
	if (making->borrowed_lock_fd < 0)
		making->borrowed_lock_fd = making_lock(making, MAIN_WORKSPACE, err);
	*borrowed = worktree_holds(dir, kernel->key);
	return making->borrowed_lock_fd >= 0;
}

/* The folder that modules are built against. A cached kernel's work tree may have moved on since. */
static const char *kernel_objects(struct making *making, struct error *err)
{
	const struct component *kernel = making->components;
	const char *dir = tree_of(making, kernel, making->workspace);
	bool borrowed = false;

	if (!kernel->repository)
		return prebuilt_objects(making, err);
	if (!worktree_holds(dir, kernel->key) &&
	    (!borrow_main_tree(making, &borrowed, err) || (!borrowed && !compile(making, kernel, NULL, err))))
		return NULL;
	if (borrowed)
		dir = tree_of(making, kernel, MAIN_WORKSPACE);
	if (kernel_method(kernel->section) == KERNEL_KBUILD)
		return arena_printf(&making->arena, "%s/obj", dir);
	if (conf_has(kernel->section, "output.build-dir"))
		return arena_printf(&making->arena, "%s/src/%s", dir, conf_text(kernel->section, "output.build-dir"));
	error_format(err, ERROR_INPUT,
		     "[kernel %s] needs 'output.build-dir', the folder that modules are built against", kernel->name);
	return NULL;
}

/* against is the kernel's build ID, and what the modules before this one export. */
static bool provide_module(struct making *making, struct component *module, struct buf *against, struct error *err)
{
	SCOPED(buf_free) struct buf inputs = { 0 };

	making_step(making, module, BUILD_COMPILE);
	if (!conf_has(module->section, "build") && !compile_find_compiler(making, err))
		return false;
	add_input(&inputs, buf_str(against));
	add_settings(&inputs, making->kernel->section);
	set_key(making, module, &inputs);
	if (use_cached(making, module))
		return restore_source(making, module, err);
	const char *objects = kernel_objects(making, err);

	return objects && produce(making, module, objects, err);
}

static bool add_exports(struct making *making, const struct component *module, struct buf *against, struct error *err)
{
	const char *product =
		arena_printf(&making->arena, "%s/%s", making->workshop->dir, field_text(module->part, "product"));
	const char *path = arena_printf(&making->arena, "%s/" PRODUCT_EXPORTS, product);

	if (!disk_has(product, PRODUCT_EXPORTS))
		return true;
	making->exports = arena_printf(&making->arena, "%s %s", making->exports, path);
	return file_read(path, MAX_INPUT_BYTES, against, err);
}

/* NULL where the kernel's files are not sound. */
static const char *read_build_id(struct making *making, struct error *err)
{
	json_auto_t *alone = json_pack("{s:[O]}", "parts", making->components->part);

	making_step(making, making->components, BUILD_INSPECT);
	struct kernel_build *build = assembly_open(making->workshop, making->kernel, alone, err);
	const char *id = build ? arena_strdup(&making->arena, build->image.build_id) : NULL;

	workshop_release(making->workshop, build);
	return id;
}

bool products_make(struct making *making, struct error *err)
{
	if (!provide_kernel(making, err))
		return false;
	const char *kernel_id = making->ncomponents > 1 ? read_build_id(making, err) : "";
	SCOPED(buf_free) struct buf against = { 0 };

	if (!kernel_id)
		return false;
	buf_puts(&against, kernel_id);
	for (struct component *module = making->components + 1; module < making->components + making->ncomponents;
	     module++)
		if (!provide_module(making, module, &against, err) || !add_exports(making, module, &against, err))
			return false;
	return true;
}
