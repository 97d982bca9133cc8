/* The [kernel] and [module] sections of lab.conf. */
#include "daemon/config_state.h"

#include "base/text.h"
#include "daemon/kernels/settings.h"
#include "daemon/triage/origin.h"

#include <string.h>

static const struct conf_key kernel_keys[] = {
	{ .name = "arch", .type = CONF_CHOICE, .choices = arch_names, .required = true },
	{ .name = "image", .type = CONF_PATH },
	{ .name = "vmlinux", .type = CONF_PATH },
	{ .name = "root", .type = CONF_PATH },
	{ .name = "modules", .type = CONF_PATHS },
	{ .name = "module-tree", .type = CONF_PATH },
	{ .name = "firmware", .type = CONF_PATH },
	{ .name = "dtbs", .type = CONF_PATH },
	{ .name = "cmdline" },
	{ .name = "feedback",
	  .type = CONF_CHOICE,
	  .fallback = "auto",
	  .choices = (const char *const[]){ WIRE_FEEDBACK_NAMES, NULL } },
	{ 0 },
};

static const struct conf_key module_keys[] = { { .name = "kernels", .type = CONF_LIST, .required = true }, { 0 } };

static struct kernel_config read_kernel(struct loaded *loaded, struct conf_section *conf)
{
	conf_declare(conf, kernel_keys, loaded->problems);
	conf_declare(conf, origin_keys, loaded->problems);
	struct source_config source =
		kernel_settings_declare(conf, loaded->config.path, &loaded->arena, loaded->problems);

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
		.feedback = conf_number(conf, "feedback"),
		.source = source,
		.section = conf,
	};
}

static struct module_config read_module(struct loaded *loaded, struct conf_section *conf)
{
	conf_declare(conf, module_keys, loaded->problems);
	struct source_config source =
		module_settings_declare(conf, loaded->config.path, &loaded->arena, loaded->problems);

	conf_finish(conf, loaded->problems);
	if (config_file_find(&loaded->file, SECTION_KERNEL, conf_name(conf)))
		conf_problem(loaded->problems, conf, NULL, "[module %s] has the name of a kernel", conf_name(conf));
	for (const char *const *name = conf_words(conf, "kernels"); *name; name++)
		if (!config_file_find(&loaded->file, SECTION_KERNEL, *name))
			config_report_dangling(loaded, conf, "kernels", SECTION_KERNEL, *name);
	return (struct module_config){ .name = conf_name(conf), .source = source, .section = conf };
}

static bool is_for(const struct module_config *module, const struct kernel_config *kernel)
{
	for (const char *const *name = conf_words(module->section, "kernels"); *name; name++)
		if (strcmp(*name, kernel->name) == 0)
			return true;
	return false;
}

static void attach_modules(struct loaded *loaded, struct kernel_config *kernel)
{
	const struct config *config = &loaded->config;
	const struct module_config **externals =
		arena_array(&loaded->arena, config->nmodules, sizeof(struct module_config *));

	kernel->externals = externals;
	for (size_t i = 0; i < config->nmodules; i++)
		if (is_for(&config->modules[i], kernel))
			externals[kernel->nexternals++] = &config->modules[i];
}

void config_read_kernels(struct loaded *loaded)
{
	const struct config_file *file = &loaded->file;
	struct kernel_config *kernels = arena_array(&loaded->arena, file->nsections, sizeof(*kernels));
	struct module_config *modules = arena_array(&loaded->arena, file->nsections, sizeof(*modules));

	loaded->config.kernels = kernels;
	loaded->config.modules = modules;
	for (size_t i = 0; i < file->nsections; i++) {
		if (file->sections[i].kind == SECTION_KERNEL)
			kernels[loaded->config.nkernels++] = read_kernel(loaded, file->sections[i].conf);
		else if (file->sections[i].kind == SECTION_MODULE)
			modules[loaded->config.nmodules++] = read_module(loaded, file->sections[i].conf);
	}
	for (size_t i = 0; i < loaded->config.nkernels; i++)
		attach_modules(loaded, &kernels[i]);
}

const struct kernel_config *config_find_kernel(const struct config *config, const char *name, struct error *err)
{
	SCOPED(buf_free) struct buf names = { 0 };
	struct spelling spelling = { .word = name ? name : "" };

	for (size_t i = 0; i < config->nkernels; i++) {
		if (name ? strcmp(config->kernels[i].name, name) == 0 : config->nkernels == 1)
			return &config->kernels[i];
		buf_printf(&names, "%s%s", i ? ", " : "", config->kernels[i].name);
		spelling_offer(&spelling, config->kernels[i].name);
	}
	if (!config->nkernels)
		error_format(err, ERROR_INPUT, "%s has no [kernel]", config->path);
	else if (name)
		error_format(err, ERROR_INPUT, "there is no kernel %.80s; the nearest is '%s'", name, spelling.best);
	else
		error_format(err, ERROR_INPUT, "name one of the lab's kernels: %s", buf_str(&names));
	return NULL;
}
