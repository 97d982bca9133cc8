#include "cli/demo_files.h"

#include "base/text.h"
#include "cli/signals.h"

#include <string.h>
#include <unistd.h>

static bool no_signal_came(void *ctx, struct error *err)
{
	return !signals_wait(0) || error_set(err, ERROR_LAB, "interrupted");
}

static bool find_path(struct arena *arena, const char *output, const char *key, const char **path, struct error *err)
{
	for (const char *line = output; *line; line += *line == '\n') {
		const char *end = strchrnul(line, '\n');

		if (text_starts_with(line, key)) {
			*path = arena_strndup(arena, line + strlen(key), end - line - strlen(key));
			return access(*path, R_OK) == 0 || error_errno(err, ERROR_LAB, "%s", *path);
		}
		line = end;
	}
	return error_set(err, ERROR_LAB, "the script printed no line '%s'", key);
}

bool demo_prepare(enum arch arch, struct arena *arena, struct demo_files *files, struct error *err)
{
	const struct interrupt interrupt = { no_signal_came, NULL };
	SCOPED(buf_free) struct buf output = { 0 };

	return (demo_script_run("prepare", arch, NULL, &interrupt, &output, err) &&
		find_path(arena, buf_str(&output), "kernel=", &files->kernel, err) &&
		find_path(arena, buf_str(&output), "vmlinux=", &files->vmlinux, err) &&
		find_path(arena, buf_str(&output), "root=", &files->root, err) &&
		find_path(arena, buf_str(&output), "module=", &files->module, err)) ||
	       error_prefix(err, "preparing the %s demo board", arch_names[arch]);
}
