/* The keys of [kernel] and [module] that say where one comes from and how it is built. docs/kernels.md has them all. */
#ifndef DAEMON_KERNELS_SETTINGS_H
#define DAEMON_KERNELS_SETTINGS_H

#include "base/arena.h"
#include "daemon/config_kernels.h"

enum kernel_method {
	KERNEL_PREBUILT,
	KERNEL_DOWNLOADED, /* prebuilt files at a URL */
	KERNEL_KBUILD,
	KERNEL_COMMAND, /* a vendor's */
};

/* These declare the keys and report what does not go together. conf_path is that of lab.conf. */
struct source_config kernel_settings_declare(struct conf_section *conf, const char *conf_path, struct arena *arena,
					     struct conf_problems *problems);
struct source_config module_settings_declare(struct conf_section *conf, const char *conf_path, struct arena *arena,
					     struct conf_problems *problems);

enum kernel_method kernel_method(const struct conf_section *kernel);
/* Of the kernel itself or one of its modules; NULL if it has none of that name. */
const struct source_config *kernel_source(const struct kernel_config *kernel, const char *component);
/* Whether the kernel is files that lab.conf names, with no [module] to build. */
bool kernel_is_all_prebuilt(const struct kernel_config *kernel);
unsigned kernel_builds_to_keep(const struct kernel_config *kernel);
uint64_t kernel_fetch_timeout_ms(const struct kernel_config *kernel);
uint64_t kernel_build_timeout_ms(const struct kernel_config *kernel);

/* Kbuild puts paths into rules and shell commands without quotes. This refuses one that would not stay a path. */
MUST_CHECK bool settings_check_make_path(const char *path, struct error *err);

#endif
