#include "daemon/triage/origin.h"

#include "base/file.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/json.h"
#include "daemon/kernels/git.h"
#include "daemon/triage/kconfig.h"
#include "report/symbolizer.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define CONFIGS_DIR "configs"
/* What CONFIG_LOCALVERSION_AUTO adds to the release: "-g" and this many digits or more. */
#define MIN_COMMIT_DIGITS 12
#define HEX_DIGITS "0123456789abcdef"

const struct conf_key origin_keys[] = {
	{ .name = "source", .type = CONF_PATH },
	{ 0 },
};

struct origin {
	const struct kernel_config *config;
	const struct kernel_build *build;
	pthread_mutex_t lock;
	bool opened;
	struct symbolizer *symbolizer; /* or NULL, and problem says why */
	struct error problem;
	struct buf kconfig;
	char *head, *config_file; /* or NULL */
};

void origin_free(struct origin *origin)
{
	if (!origin)
		return;
	if (origin->symbolizer)
		symbolizer_close(origin->symbolizer);
	buf_free(&origin->kconfig);
	free(origin->head);
	free(origin->config_file);
	free(origin);
}

struct symbolizer *origin_open_symbolizer(const struct kernel_build *build, struct error *err)
{
	const struct kernel_config *config = build->config;
	struct symbolizer_paths paths = { .objects = config->vmlinux, .source = conf_text(config->section, "source") };
	SCOPED(freep) const char **modules = NULL;

	if (!config->vmlinux) {
		error_format(err, ERROR_INPUT, "[kernel %s] has no vmlinux", config->name);
		return NULL;
	}
	for (const char *const *module = config->modules; *module; module++)
		PUSH(modules, paths.module_count, *module);
	if (config->debug_tree)
		PUSH(modules, paths.module_count, config->debug_tree);
	if (config->module_tree)
		PUSH(modules, paths.module_count, config->module_tree);
	paths.modules = modules;

	struct symbolizer *symbolizer = symbolizer_open(&paths, err);

	if (!symbolizer || strcmp(symbolizer_build_id(symbolizer), build->image.build_id) == 0)
		return symbolizer;
	error_format(err, ERROR_INPUT, "%s is from another build than the one that runs", config->vmlinux);
	symbolizer_close(symbolizer);
	return NULL;
}

static void drop_each(char *text, const char *unwanted)
{
	size_t len = strlen(unwanted);

	for (char *at = text; at && (at = strstr(at, unwanted));)
		memmove(at, at + len, strlen(at + len) + 1);
}

/* A module's files are named as in its repository, not by the lab's work tree. */
static void shorten_paths(const struct kernel_build *build, struct crash *crash)
{
	for (size_t i = 0; i < build->nparts; i++) {
		if (!build->parts[i].compiled_in)
			continue;
		SCOPED(freep) char *top = xasprintf("%s/", build->parts[i].compiled_in);

		drop_each(crash->text, top);
		drop_each(crash->guilty_file, top);
	}
}

bool origin_annotate(struct origin *origin, struct crash *crash, struct error *err)
{
	LOCKED(&origin->lock);
	if (!origin->opened)
		origin->symbolizer = origin_open_symbolizer(origin->build, &origin->problem);
	origin->opened = true;
	if (!origin->symbolizer) {
		*err = origin->problem;
		return false;
	}
	if (!symbolizer_annotate(origin->symbolizer, crash, err))
		return false;
	shorten_paths(origin->build, crash);
	return true;
}

/* A tree that is no repository of its own may lie inside one that has nothing to do with it. */
static char *head_of(const char *source)
{
	SCOPED(freep) char *repository = xasprintf("%s/.git", source);
	struct git_hash head;
	struct error ignored;

	return git_resolve(&(struct git){ .repository = repository }, "HEAD", &head, &ignored) ? xstrdup(head.text)
											       : NULL;
}

struct origin *origin_new(const struct kernel_build *build)
{
	const struct kernel_config *config = build->config;
	const char *source = conf_text(config->section, "source");
	struct origin origin = { .config = config, .build = build, .lock = PTHREAD_MUTEX_INITIALIZER };

	origin.head = source ? head_of(source) : NULL;
	if (!kconfig_find(config->vmlinux ? config->vmlinux : config->image, &origin.kconfig))
		buf_free(&origin.kconfig);
	return xmemdup(&origin, sizeof(origin));
}

static char *commit_in(const char *banner)
{
	for (const char *at = banner; at && (at = strstr(at, "-g")); at++) {
		size_t digits = strspn(at + strlen("-g"), HEX_DIGITS);

		if (digits >= MIN_COMMIT_DIGITS)
			return xstrndup(at + strlen("-g"), digits);
	}
	return NULL;
}

char *origin_config_name(const struct buf *text)
{
	return xasprintf(CONFIGS_DIR "/%016" PRIx64, (uint64_t)XXH3_64bits(text->data, text->len));
}

static char *keep_config(const struct origin *origin, const char *state_dir)
{
	const struct buf text = origin->kconfig;
	struct error err;

	if (!text.len)
		return NULL;
	SCOPED(freep) char *name = origin_config_name(&text);
	SCOPED(freep) char *dir = xasprintf("%s/" CONFIGS_DIR, state_dir);
	SCOPED(freep) char *path = xasprintf("%s/%s", state_dir, name);

	if (access(path, F_OK) == 0 ||
	    (file_make_dirs(dir, 0755, &err) && file_write(path, text.data, text.len, 0644, &err)))
		return xstrdup(name);
	log_error("kernel %s: %s", origin->config->name, err.text);
	return NULL;
}

static json_t *describe_parts(const struct kernel_build *build)
{
	json_t *parts = json_array();

	for (size_t i = 0; i < build->nparts; i++) {
		const struct build_part *part = &build->parts[i];

		json_array_append_new(parts,
				      json_pack("{s:o, s:o, s:o}", "component", json_text(part->component), "commit",
						json_text(part->commit), "title", json_text(part->title)));
	}
	return parts;
}

void origin_describe(struct origin *origin, const char *state_dir, const char *banner, json_t *sample)
{
	const struct kernel_build *build = origin->build;
	bool is_ours = build->nparts && build->parts->built;
	const char *given = is_ours ? build->parts->commit : conf_text(origin->config->section, "commit");
	/* The banner of a kernel that was patched here names a commit that only the lab has. */
	SCOPED(freep) char *built = is_ours ? NULL : commit_in(banner);

	LOCKED(&origin->lock);
	if (!origin->config_file)
		origin->config_file = keep_config(origin, state_dir);
	json_set_text(sample, "arch", arch_names[origin->config->arch]);
	json_set_text(sample, "build_id", origin->build->image.build_id);
	json_set_text(sample, "commit", given ? given : built ? built : origin->head);
	json_set_text(sample, "config_file", origin->config_file);
	json_object_set_new(sample, "build", build->id ? json_integer(build->id) : json_null());
	json_object_set_new(sample, "parts", describe_parts(build));
}
