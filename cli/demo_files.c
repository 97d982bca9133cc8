#include "cli/demo_files.h"

#include "base/text.h"
#include "cli/signals.h"

#include <string.h>
#include <unistd.h>

static bool no_signal_came(void *ctx, struct error *err)
{
	return !signals_wait(0) || error_set(err, ERROR_LAB, "interrupted");
}

static bool find_value(struct arena *arena, const char *output, const char *key, const char **value, struct error *err)
{
	for (const char *line = output; *line; line += *line == '\n') {
		const char *end = strchrnul(line, '\n');

		if (text_starts_with(line, key)) {
			*value = arena_strndup(arena, line + strlen(key), end - line - strlen(key));
			return true;
		}
		line = end;
	}
	return error_set(err, ERROR_LAB, "the script printed no line '%s'", key);
}

static bool read_output(struct arena *arena, const char *output, bool full, struct demo_files *files, struct error *err)
{
	const struct {
		const char *key;
		const char **value;
		bool is_path, only_full;
	} lines[] = {
		{ "kernel=", &files->kernel, true, false },
		{ "vmlinux=", &files->vmlinux, true, false },
		{ "root=", &files->root, true, false },
		{ "module=", &files->module, true, false },
		{ "spi_module=", &files->spi_module, true, true },
		{ "overlay=", &files->overlay, true, true },
		{ "setup=", &files->setup, true, true },
		{ "qemu_args=", &files->qemu_args, false, true },
		{ "cmdline=", &files->cmdline, false, true },
		{ "devices=", &files->devices, false, true },
		{ "writable_sysfs=", &files->writable_sysfs, false, true },
	};

	for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
		if (lines[i].only_full && !full)
			continue;
		if (!find_value(arena, output, lines[i].key, lines[i].value, err))
			return false;
		if (lines[i].is_path && access(*lines[i].value, R_OK) != 0)
			return error_errno(err, ERROR_LAB, "%s", *lines[i].value);
	}
	return true;
}

bool demo_prepare(enum arch arch, bool full, struct arena *arena, struct demo_files *files, struct error *err)
{
	const struct interrupt interrupt = { no_signal_came, NULL };
	SCOPED(buf_free) struct buf output = { 0 };

	return (demo_script_run("prepare", arch, full ? "full" : NULL, &interrupt, &output, err) &&
		read_output(arena, buf_str(&output), full, files, err)) ||
	       error_prefix(err, "preparing the %s demo board", arch_names[arch]);
}
