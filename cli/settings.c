#include "cli/settings.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#define LOCAL_PATH "lab.conf"
#define SYSTEM_PATH "/etc/labfuzz/lab.conf"

struct config *settings_load_path(const char *path, struct error *err)
{
	SCOPED(buf_free) struct buf problems = { 0 };
	struct config *config = config_load(path, &problems);
	size_t count = 0;

	if (config)
		return config;
	for (size_t i = 0; i < problems.len; i++)
		count += problems.data[i] == '\n';
	fputs(buf_str(&problems), stderr);
	error_format(err, ERROR_INPUT, "cannot use %s: %zu problem%s", path, count, count == 1 ? "" : "s");
	return NULL;
}

/* A file that is there but cannot be read must be an error, and not a reason to take another lab's. */
static bool is_absent(const char *path)
{
	struct stat info;

	return lstat(path, &info) != 0 && errno == ENOENT;
}

static bool is_same_folder(const char *path, const char *other)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool settings_are_in(const char *state_dir)
{
	SCOPED(freep) char *path = xasprintf("%s/" LOCAL_PATH, state_dir);
	SCOPED(buf_free) struct buf problems = { 0 };

	if (is_absent(path))
		return false;
	SCOPED(config_freep) struct config *config = config_load(path, &problems);

	return !config || is_same_folder(state_dir, config->state_dir);
}

static struct config *load_from_state(const char *state_dir, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/" LOCAL_PATH, state_dir);
	struct config *config = settings_load_path(path, err);

	if (config && is_same_folder(state_dir, config->state_dir))
		return config;
	/* A copy beside a backup still names the live lab. */
	if (config)
		error_format(err, ERROR_INPUT, "%s is for another state directory, %s", path, config->state_dir);
	config_free(config);
	error_format_prefix(err, "no daemon is running there, so name the lab's settings with -c in place of --state");
	return NULL;
}

struct config *settings_load(const struct cli_args *args, struct error *err)
{
	const char *path = cli_value(args, "config");

	if (cli_switch(args, "state"))
		return load_from_state(cli_value(args, "state"), err);
	if (!path)
		path = !is_absent(LOCAL_PATH) ? LOCAL_PATH : !is_absent(SYSTEM_PATH) ? SYSTEM_PATH : NULL;
	if (path)
		return settings_load_path(path, err);
	error_format(err, ERROR_INPUT,
		     "there is no ./" LOCAL_PATH " and no " SYSTEM_PATH ": name a file with -c, or try 'labfuzz demo'");
	return NULL;
}

struct sys *settings_load_sys(const struct cli_args *args, const char *dir, enum arch arch, struct buf *diagnostics,
			      struct error *err)
{
	const char *path = cli_value(args, "config"), *extra = cli_value(args, "extra-descriptions");
	SCOPED(config_freep) struct config *config = path ? settings_load_path(path, err) : NULL;

	if (path && !config)
		return NULL;
	return sys_load(dir || !config ? dir : config->descriptions,
			extra || !config ? extra : config->extra_descriptions, arch, diagnostics, err);
}
