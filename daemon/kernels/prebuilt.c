#include "daemon/kernels/prebuilt.h"

#include "base/file.h"
#include "base/log.h"
#include "board-agents/run.h"
#include "board-agents/tree.h"
#include "daemon/kernels/identify.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define MAX_MODULE_BYTES (1 << 30)

struct prebuilt {
	struct kernel_build build; /* first, so that the two pointers convert */
	struct file_facts kernel;
	char identity[2 * sizeof(uint64_t) + 1];
};

static bool identify_for(const struct kernel_config *config, const char *path, struct file_facts *facts,
			 struct error *err)
{
	if (!identify_file(path, facts, err))
		return false;
	return facts->arch == config->arch || error_set(err, ERROR_INPUT, "%s is for %s, but the section's arch is %s",
							path, arch_names[facts->arch], arch_names[config->arch]);
}

static bool read_image(const struct kernel_config *config, struct file_facts *image, struct error *err)
{
	if (!identify_for(config, config->image, image, err))
		return false;
	if (image->kind == FILE_KIND_MODULE)
		return error_set(err, ERROR_INPUT, "%s is a module, not a kernel", config->image);
	if (image->opaque && !config->vmlinux)
		return error_set(err, ERROR_INPUT, "%s is packed in an unknown way: set vmlinux to give its build ID",
				 config->image);
	if (!image->opaque && !image->build_id[0])
		return error_set(err, ERROR_INPUT, "%s has no build ID, so no boot of it could be proved",
				 config->image);
	return true;
}

static bool match_vmlinux(const struct kernel_config *config, struct file_facts *image, struct error *err)
{
	struct file_facts vmlinux;

	if (!identify_for(config, config->vmlinux, &vmlinux, err))
		return false;
	if (vmlinux.kind != FILE_KIND_VMLINUX)
		return error_set(err, ERROR_INPUT, "%s is %s, not a vmlinux", config->vmlinux,
				 vmlinux.kind == FILE_KIND_MODULE ? "a module" : "a boot image");
	if (!vmlinux.build_id[0])
		return error_set(err, ERROR_INPUT, "%s has no build ID", config->vmlinux);
	if (image->opaque)
		log_info("%s is packed in an unknown way: only a boot will show whether its vmlinux matches",
			 config->image);
	else if (strcmp(image->build_id, vmlinux.build_id) != 0)
		return error_set(err, ERROR_INPUT, "%s does not match the image: its build ID is %s, the image's %s",
				 config->vmlinux, vmlinux.build_id, image->build_id);
	memcpy(image->build_id, vmlinux.build_id, sizeof(image->build_id));
	return true;
}

static bool check_root(const char *path, struct error *err)
{
	struct stat info;

	if (stat(path, &info) != 0 || access(path, R_OK) != 0)
		return error_errno(err, ERROR_INPUT, "%s", path);
	if (!S_ISREG(info.st_mode) || !info.st_size)
		return error_set(err, ERROR_INPUT, "%s: it is %s", path,
				 S_ISREG(info.st_mode) ? "empty" : "not a file");
	return true;
}

/* Appends what tells this module from any other: its build ID, or all its bytes where it has none. */
static bool add_module(const struct kernel_config *config, const char *path, struct buf *marks, struct error *err)
{
	struct file_facts module;

	if (!identify_for(config, path, &module, err))
		return false;
	if (module.kind != FILE_KIND_MODULE)
		return error_set(err, ERROR_INPUT, "%s is not a module", path);
	buf_printf(marks, " %s", module.build_id);
	return module.build_id[0] || file_read(path, MAX_MODULE_BYTES, marks, err);
}

static bool check_folder(const char *path, struct error *err)
{
	struct stat info;

	if (stat(path, &info) != 0)
		return error_errno(err, ERROR_INPUT, "%s", path);
	return S_ISDIR(info.st_mode) || error_set(err, ERROR_INPUT, "%s is not a folder", path);
}

static bool add_tree_module(void *marks, const struct tree_entry *entry, struct error *err)
{
	SCOPED(buf_free) struct buf module = { 0 };

	if (!S_ISREG(entry->mode) || !strstr(basename(entry->name), ".ko"))
		return true;
	if (!file_read(entry->path, MAX_MODULE_BYTES, &module, err))
		return false;
	buf_printf(marks, " %016" PRIx64, XXH3_64bits(module.data, module.len));
	return true;
}

static bool add_module_tree(const char *dir, struct buf *marks, struct error *err)
{
	SCOPED(freep) char *index = xasprintf("%s/modules.dep", dir);

	if (!check_folder(dir, err))
		return false;
	if (access(index, R_OK) != 0)
		return error_set(err, ERROR_INPUT,
				 "%s has no modules.dep: name the lib/modules/VERSION that make modules_install made, "
				 "with depmod installed",
				 dir);
	return tree_walk(dir, add_tree_module, marks, err);
}

static bool inspect(const struct kernel_config *config, struct prebuilt *prebuilt, struct error *err)
{
	SCOPED(buf_free) struct buf marks = { 0 };

	if (!read_image(config, &prebuilt->kernel, err))
		return error_prefix(err, "image");
	if (config->vmlinux && !match_vmlinux(config, &prebuilt->kernel, err))
		return error_prefix(err, "vmlinux");
	if (config->root && !check_root(config->root, err))
		return error_prefix(err, "root");
	if (config->firmware && !check_folder(config->firmware, err))
		return error_prefix(err, "firmware");
	if (config->dtbs && !check_folder(config->dtbs, err))
		return error_prefix(err, "dtbs");
	/* Stored signal is filed under this hash, so what goes into it must never change. */
	buf_puts(&marks, prebuilt->kernel.build_id);
	for (const char *const *path = config->modules; path && *path; path++)
		if (!add_module(config, *path, &marks, err))
			return error_prefix(err, "modules");
	if (config->module_tree && !add_module_tree(config->module_tree, &marks, err))
		return error_prefix(err, "module-tree");
	if (config->feedback > WIRE_FEEDBACK_KCOV)
		buf_printf(&marks, " %s", feedback_name(config->feedback));
	snprintf(prebuilt->identity, sizeof(prebuilt->identity), "%016" PRIx64, XXH3_64bits(marks.data, marks.len));
	return true;
}

struct kernel_build *prebuilt_open(const struct kernel_config *config, struct error *err)
{
	struct prebuilt *prebuilt = xcalloc(1, sizeof(*prebuilt));

	if (!inspect(config, prebuilt, err)) {
		error_format_prefix(err, "kernel %s", config->name);
		free(prebuilt);
		return NULL;
	}
	prebuilt->build.identity = prebuilt->identity;
	prebuilt->build.config = config;
	prebuilt->build.lacks_kcov = prebuilt->kernel.lacks_kcov || config->feedback > WIRE_FEEDBACK_KCOV;
	prebuilt->build.image = (struct image){
		.name = config->name,
		.arch = config->arch,
		.kernel = config->image,
		.root = config->root,
		.modules = config->modules,
		.cmdline = config->cmdline,
		.build_id = prebuilt->kernel.build_id,
		.banner = prebuilt->kernel.banner[0] ? prebuilt->kernel.banner : NULL,
		.stock_root = !config->root,
		.module_tree = config->module_tree,
		.firmware = config->firmware,
		.dtbs = config->dtbs,
		.feedback = config->feedback,
	};
	return &prebuilt->build;
}

void prebuilt_close(struct kernel_build *build)
{
	free(build);
}
