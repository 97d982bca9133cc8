/* The [kernel] and [module] sections of lab.conf. */
#include "daemon/config_state.h"

#include "daemon/triage/origin.h"

static const struct conf_key kernel_keys[] = {
	{ .name = "arch", .type = CONF_CHOICE, .choices = arch_names, .required = true },
	{ .name = "image", .type = CONF_PATH, .required = true },
	{ .name = "vmlinux", .type = CONF_PATH },
	{ .name = "root", .type = CONF_PATH },
	{ .name = "modules", .type = CONF_PATHS },
	{ .name = "module-tree", .type = CONF_PATH },
	{ .name = "firmware", .type = CONF_PATH },
	{ .name = "dtbs", .type = CONF_PATH },
	{ .name = "cmdline" },
	{ 0 },
};

static struct kernel_config read_kernel(struct loaded *loaded, struct conf_section *conf)
{
	conf_declare(conf, kernel_keys, loaded->problems);
	conf_declare(conf, origin_keys, loaded->problems);
	conf_finish(conf, loaded->problems);
	return (struct kernel_config){
		.name = conf_name(conf),
		.arch = conf_number(conf, "arch"),
		.image = conf_text(conf, "image"),
		.vmlinux = conf_text(conf, "vmlinux"),
		.root = conf_text(conf, "root"),
		.modules = conf_words(conf, "modules"),
		.module_tree = conf_text(conf, "module-tree"),
		.firmware = conf_text(conf, "firmware"),
		.dtbs = conf_text(conf, "dtbs"),
		.cmdline = conf_has(conf, "cmdline") ? conf_text(conf, "cmdline") : "",
		.section = conf,
	};
}

void config_read_kernels(struct loaded *loaded)
{
	const struct config_file *file = &loaded->file;
	struct kernel_config *kernels = arena_array(&loaded->arena, file->nsections, sizeof(*kernels));

	loaded->config.kernels = kernels;
	for (size_t i = 0; i < file->nsections; i++)
		if (file->sections[i].kind == SECTION_KERNEL)
			kernels[loaded->config.nkernels++] = read_kernel(loaded, file->sections[i].conf);
}
