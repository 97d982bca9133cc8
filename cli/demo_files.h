/* The demo's kernels and root images, built by the embedded demo/ scripts and cached. Call signals_block() first. */
#ifndef CLI_DEMO_FILES_H
#define CLI_DEMO_FILES_H

#include "base/arena.h"
#include "board-agents/demo_scripts.h"

struct demo_files {
	const char *kernel, *vmlinux, *root, *module;
	/* With the full kernel, what brings up its virtual devices: three paths, and values of lab.conf keys. */
	const char *spi_module, *overlay, *setup;
	const char *qemu_args, *cmdline, *devices, *writable_sysfs;
};

/* Builds what the cache lacks, with progress on stderr. SIGINT and SIGTERM end it. The paths live in arena. */
MUST_CHECK bool demo_prepare(enum arch arch, bool full, struct arena *arena, struct demo_files *files,
			     struct error *err);

#endif
