/* Taking what a build or a download left into a product's folder. */
#include "daemon/kernels/making.h"

#include "base/file.h"
#include "base/text.h"
#include "daemon/disk.h"
#include "daemon/json.h"
#include "daemon/kernels/download.h"

#include <string.h>
#include <unistd.h>

#define MAX_ORDER_BYTES (1 << 20)

static const char *const kbuild_images[ARCH_COUNT] = {
	[ARCH_X86_64] = "arch/x86/boot/bzImage",
	[ARCH_ARM64] = "arch/arm64/boot/Image",
};

static const struct {
	const char *key, *name;
} named_outputs[] = {
	{ "output.image", PRODUCT_IMAGE }, { "output.vmlinux", PRODUCT_VMLINUX }, { "output.config", PRODUCT_CONFIG },
	{ "output.root", PRODUCT_ROOT },   { "output.dtbs", PRODUCT_DTBS },
};

static bool take(struct making *making, const char *dir, const char *output, const char *product, const char *name,
		 struct error *err)
{
	if (!disk_has(dir, output))
		return error_set(err, ERROR_KERNEL, "there is no %.200s among its outputs", output);
	return tool_copy(&making->site, arena_printf(&making->arena, "%s/%s", dir, output),
			 arena_printf(&making->arena, "%s/%s", product, name), err);
}

static bool take_module(struct making *making, const char *dir, const char *output, const char *product, json_t *facts,
			struct error *err)
{
	const char *name = arena_printf(&making->arena, PRODUCT_MODULES "/%s", basename(output));

	if (disk_has(product, name))
		return error_set(err, ERROR_KERNEL, "it has two modules named %s", basename(output));
	json_array_append_new(json_object_get(facts, "modules"), json_text(basename(output)));
	return file_make_dirs(arena_printf(&making->arena, "%s/" PRODUCT_MODULES, product), 0755, err) &&
	       take(making, dir, output, product, name, err);
}

static bool take_named_modules(struct making *making, const struct component *component, const char *dir,
			       const char *product, json_t *facts, struct error *err)
{
	for (const char *const *output = conf_words(component->section, "output.modules"); *output; output++)
		if (!take_module(making, dir, *output, product, facts, err))
			return false;
	return true;
}

/* A board finds its modules by the folder's name. output may be the lib/modules above it, as releases come and go. */
static bool take_module_tree(struct making *making, const char *dir, const char *output, const char *product,
			     struct error *err)
{
	struct arena *arena = &making->arena;
	SCOPED(freep) char *tree = realpath(arena_printf(arena, "%s/%s", dir, output), NULL);

	if (!tree)
		return error_set(err, ERROR_KERNEL, "there is no %.200s among its outputs", output);
	const char *const *inner = disk_list(arena, tree);
	const char *from = tree;

	if (!disk_has(tree, "modules.dep")) {
		if (!inner[0] || inner[1])
			return error_set(err, ERROR_KERNEL, "%.200s has neither a modules.dep nor exactly one release",
					 output);
		from = arena_printf(arena, "%s/%s", tree, inner[0]);
	}
	const char *to = arena_printf(arena, "%s/" PRODUCT_MODULE_TREE "/%s", product, basename(from));

	return file_make_dirs(to, 0755, err) && tool_copy(&making->site, from, to, err);
}

static bool take_named(struct making *making, const char *dir, const char *product, json_t *facts, struct error *err)
{
	const struct conf_section *conf = making->kernel->section;
	const char *vmlinux = conf_text(conf, "output.vmlinux"), *tree = conf_text(conf, "output.module-tree");

	for (size_t i = 0; i < ARRAY_LEN(named_outputs); i++)
		if (conf_has(conf, named_outputs[i].key) &&
		    !take(making, dir, conf_text(conf, named_outputs[i].key), product, named_outputs[i].name, err))
			return error_prefix(err, "%s", named_outputs[i].key);
	if (tree && !take_module_tree(making, dir, tree, product, err))
		return error_prefix(err, "output.module-tree");
	if (vmlinux && !conf_has(conf, "output.config")) {
		const char *beside =
			arena_printf(&making->arena, "%.*s.config", (int)(basename(vmlinux) - vmlinux), vmlinux);

		if (disk_has(dir, beside) && !take(making, dir, beside, product, PRODUCT_CONFIG, err))
			return false;
	}
	return take_named_modules(making, making->components, dir, product, facts, err);
}

bool outputs_take_kernel(struct making *making, const char *dir, const char *product, json_t *facts, struct error *err)
{
	const char *objects = arena_printf(&making->arena, "%s/obj", dir);

	if (kernel_method(making->kernel->section) == KERNEL_COMMAND)
		return take_named(making, arena_printf(&making->arena, "%s/src", dir), product, facts, err);
	return take(making, objects, kbuild_images[making->kernel->arch], product, PRODUCT_IMAGE, err) &&
	       take(making, objects, "vmlinux", product, PRODUCT_VMLINUX, err) &&
	       take(making, objects, ".config", product, PRODUCT_CONFIG, err) &&
	       compile_install(making, dir, product, err);
}

bool outputs_take_download(struct making *making, const char *product, json_t *facts, struct error *err)
{
	const struct kernel_config *kernel = making->kernel;
	bool is_archive = conf_has(kernel->section, "output.image");
	const char *file = arena_printf(&making->arena, "%s/%s", product, is_archive ? "archive" : PRODUCT_IMAGE);
	const char *files = arena_printf(&making->arena, "%s/unpacked", product);

	making_step(making, making->components, BUILD_FETCH);
	if (!download_file(&kernel->source, file, &making->site, err))
		return false;
	return !is_archive || (download_unpack(file, files, &making->site.interrupt, err) &&
			       take_named(making, files, product, facts, err) && file_remove_tree(file, err) &&
			       file_remove_tree(files, err));
}

/* Over the releases modules.order has had "kernel//path/a.ko", "/path/a.ko", "/path/a.o" and "a.o". */
static const char *module_in_line(struct making *making, const char *line, const char *given)
{
	SCOPED(freep) char *real = realpath(given, NULL);
	const char *dir = real && strstr(line, real) ? real : given;
	const char *inside = strstr(line, dir), *name = inside ? inside + strlen(dir) : line;

	name += strspn(name, "/");
	return text_ends_with(name, ".o") ? arena_printf(&making->arena, "%.*sko", (int)strlen(name) - 1, name) : name;
}

bool outputs_take_module(struct making *making, const struct component *module, const char *dir, const char *product,
			 json_t *facts, struct error *err)
{
	const char *here = compile_module_dir(making, module, dir);
	SCOPED(buf_free) struct buf order = { 0 };

	if (disk_has(here, PRODUCT_EXPORTS) && !take(making, here, PRODUCT_EXPORTS, product, PRODUCT_EXPORTS, err))
		return false;
	if (*conf_words(module->section, "output.modules"))
		return take_named_modules(making, module, here, product, facts, err);
	if (disk_has(here, "modules.order") &&
	    !file_read(arena_printf(&making->arena, "%s/modules.order", here), MAX_ORDER_BYTES, &order, err))
		return false;
	for (char *rest = buf_str(&order), *line; (line = strsep(&rest, "\n"));)
		if (*line && !take_module(making, here, module_in_line(making, line, here), product, facts, err))
			return false;
	return json_array_size(json_object_get(facts, "modules")) ||
	       error_set(err, ERROR_KERNEL,
			 "it made no module: its Kbuild needs an obj-m, or 'make-args' the option for one");
}
