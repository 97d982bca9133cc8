#include "daemon/coverage/focus.h"

#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "daemon/coverage/changes.h"
#include "daemon/coverage/diffs.h"
#include "executor/wire.h"

#include <fnmatch.h>
#include <string.h>

static bool check_commits(const char *value, struct error *err)
{
	return (*value != '-' && !value[strcspn(value, " \t")]) ||
	       error_set(err, ERROR_INPUT, "'%s' is not one commit or one range, as in v6.12..HEAD", value);
}

const struct conf_key focus_keys[] = {
	{ .name = "focus.paths", .type = CONF_LIST },	     { .name = "focus.modules", .type = CONF_LIST },
	{ .name = "focus.functions", .type = CONF_LIST },    { .name = "focus.patch", .type = CONF_PATH },
	{ .name = "focus.commits", .check = check_commits }, { 0 },
};

struct diff {
	const char *key, *value; /* the value is NULL where the key is not set */
	struct buf text;
	struct patch patch;
};

enum { FROM_FILE, FROM_GIT, FROM_TREE, DIFFS };

struct aim {
	const char *const *paths, *const *functions;
	struct diff diffs[DIFFS];
	struct source_map map;
	bool *chosen; /* for each block */
};

static void aim_free(struct aim *aim)
{
	for (size_t i = 0; i < DIFFS; i++) {
		buf_free(&aim->diffs[i].text);
		patch_free(&aim->diffs[i].patch);
	}
	source_map_free(&aim->map);
	free(aim->chosen);
}

/* build is NULL for a file. */
static bool read_diff(struct diff *diff, const struct kernel_build *build, struct error *err)
{
	if (!diff->value)
		return true;
	if (!build && !file_read_text(diff->value, DIFFS_MAX_BYTES, &diff->text, err))
		return error_prefix(err, "%s", diff->key);
	if ((build && !diffs_of_commits(build, diff->value, &diff->text, err)) ||
	    !patch_parse(&diff->patch, &diff->text, err))
		return error_prefix(err, "%s: %s", diff->key, diff->value);
	return diff->patch.count || error_set(err, ERROR_INPUT, "%s: %s %s", diff->key, diff->value,
					      build ? "changes no line" : "has no hunk of a unified diff");
}

/* Leaves the diff unset where the build has no working tree, or that has changed nothing. */
static bool read_tree_changes(struct diff *diff, const struct kernel_build *build, struct error *err)
{
	for (size_t i = 0; i < build->nparts; i++) {
		const struct build_part *part = &build->parts[i];

		if (!part->changes)
			continue;
		if (!diffs_of_tree(part, &diff->text, err) || !patch_parse(&diff->patch, &diff->text, err))
			return error_prefix(err, "%s", diff->key);
		if (diff->patch.count)
			diff->value = "the working tree";
		else
			log_warn("the working tree changes no line of %s, so there is nothing in it to focus on",
				 part->component);
		break;
	}
	return true;
}

static bool is_wanted(const void *ctx, const char *file)
{
	const struct aim *aim = ctx;

	for (const char *const *path = aim->paths; *path; path++)
		if (source_path_rest(*path, file))
			return true;
	for (size_t i = 0; i < DIFFS; i++)
		if (changes_touch(&aim->diffs[i].patch, file))
			return true;
	return *aim->functions;
}

static bool choose_function(struct aim *aim, const char *pattern, struct error *err)
{
	const struct source_map *map = &aim->map;
	bool found = false;

	for (size_t i = 0; i < map->nmarks; i++)
		if (fnmatch(pattern, map->names + map->marks[i].function, 0) == 0)
			found = aim->chosen[map->marks[i].block] = true;
	return found || error_set(err, ERROR_INPUT, "focus.functions: no instrumented function matches '%s'", pattern);
}

static bool choose_path(struct aim *aim, const char *path, struct error *err)
{
	const struct source_map *map = &aim->map;
	bool found = false;

	for (size_t i = 0; i < map->nmarks; i++)
		if (source_path_rest(path, map->names + map->marks[i].file))
			found = aim->chosen[map->marks[i].block] = true;
	return found ||
	       error_set(err, ERROR_INPUT,
			 "focus.paths: there is no instrumented code in '%s' (a path starts at the top of the tree)",
			 path);
}

static bool choose_module(struct aim *aim, const char *given, struct error *err)
{
	SCOPED(freep) char *name = image_module_name(given);
	bool found = false;
	uint32_t hash = wire_module_hash(name);

	for (size_t i = 0; i < aim->map.nblocks; i++)
		if (aim->map.blocks[i] >> 32 == hash)
			found = aim->chosen[i] = true;
	return found ||
	       error_set(err, ERROR_INPUT,
			 "focus.modules: the build has no instrumented module '%s'; for built-in code use focus.paths",
			 given);
}

static bool choose_diff(struct aim *aim, const struct diff *diff, struct error *err)
{
	if (!diff->value)
		return true;
	struct changes changes = changes_choose(&diff->patch, &aim->map, aim->chosen);
	const struct hunk *stray = changes.first_stray;

	if (!changes.lines && stray)
		return error_set(err, ERROR_INPUT,
				 "%s: the source lacks the change at %s:%zu; was the kernel built with %s?", diff->key,
				 stray->path, stray->start, diff->value);
	if (stray)
		log_warn("%s: leaving out %zu hunks that the source lacks, the first at %s:%zu", diff->key,
			 changes.strays, stray->path, stray->start);
	return changes.lines ||
	       error_set(err, ERROR_INPUT, "%s: %s changes no instrumented code", diff->key, diff->value);
}

static bool choose(struct aim *aim, const char *const *modules, struct error *err)
{
	aim->chosen = xcalloc(aim->map.nblocks, sizeof(*aim->chosen));
	for (const char *const *path = aim->paths; *path; path++)
		if (!choose_path(aim, *path, err))
			return false;
	for (const char *const *pattern = aim->functions; *pattern; pattern++)
		if (!choose_function(aim, *pattern, err))
			return false;
	for (; *modules; modules++)
		if (!choose_module(aim, *modules, err))
			return false;
	for (size_t i = 0; i < DIFFS; i++)
		if (!choose_diff(aim, &aim->diffs[i], err))
			return false;
	return true;
}

static void name_functions(const struct aim *aim, struct strings *functions)
{
	const struct source_map *map = &aim->map;
	struct map seen = { 0 };

	for (size_t i = 0; i < map->nmarks; i++)
		if (aim->chosen[map->marks[i].block] && !(*map_put(&seen, map->marks[i].function))++)
			PUSH(functions->at, functions->count, xstrdup(map->names + map->marks[i].function));
	map_free(&seen);
}

static bool names_source(const struct aim *aim)
{
	return *aim->paths || aim->diffs[FROM_FILE].value || aim->diffs[FROM_GIT].value || aim->diffs[FROM_TREE].value;
}

/* Only the board knows which functions ftrace has. */
static bool choose_traced(const struct aim *aim, const char *const *modules, struct focus *focus, struct error *err)
{
	struct strings *traced = &focus->traced;

	if (names_source(aim))
		return error_set(err, ERROR_INPUT,
				 "a focus on paths or changes needs KCOV: use focus.modules or focus.functions");
	for (const char *const *pattern = aim->functions; *pattern; pattern++)
		PUSH(traced->at, traced->count, xstrndup(*pattern, WIRE_MAX_TEXT_BYTES));
	for (size_t i = 0; modules[i]; i++) {
		PUSH(focus->modules.at, focus->modules.count, image_module_name(modules[i]));
		PUSH(traced->at, traced->count, xasprintf(":%.200s", focus->modules.at[i]));
	}
	PUSH(traced->at, traced->count, NULL);
	return traced->count <= WIRE_MAX_TRACED + 1 ||
	       error_set(err, ERROR_INPUT, "ftrace takes a focus of at most %d modules and patterns", WIRE_MAX_TRACED);
}

bool focus_resolve(const struct conf_section *campaign, const struct kernel_build *build, struct focus *focus,
		   struct error *err)
{
	static const char *const nothing[] = { NULL };
	const char *const *modules = conf_words(campaign, "focus.modules");
	SCOPED(aim_free)
	struct aim aim = {
		.paths = conf_words(campaign, "focus.paths"),
		.functions = conf_words(campaign, "focus.functions"),
		.diffs = { [FROM_FILE] = { .key = "focus.patch", .value = conf_text(campaign, "focus.patch") },
			   [FROM_GIT] = { .key = "focus.commits", .value = conf_text(campaign, "focus.commits") },
			   [FROM_TREE] = { .key = "--tree" } },
	};

	*focus = (struct focus){ 0 };
	if (!read_tree_changes(&aim.diffs[FROM_TREE], build, err))
		return false;
	/* Or a run could reach the section's focus, and pass without touching the change. */
	if (aim.diffs[FROM_TREE].value) {
		aim.paths = aim.functions = modules = nothing;
		aim.diffs[FROM_FILE].value = aim.diffs[FROM_GIT].value = NULL;
	}
	if (!*modules && !*aim.functions && !names_source(&aim))
		return true;
	if (build->lacks_kcov)
		return choose_traced(&aim, modules, focus, err);
	if (!read_diff(&aim.diffs[FROM_FILE], NULL, err) || !read_diff(&aim.diffs[FROM_GIT], build, err))
		return false;
	if (!source_map_read(&aim.map, build->config, build, is_wanted, &aim, err))
		return error_prefix(err, "focus");
	if (!choose(&aim, modules, err))
		return false;
	for (size_t i = 0; i < aim.map.nblocks; i++)
		if (aim.chosen[i])
			PUSH(focus->blocks.elements, focus->blocks.len, aim.map.blocks[i]);
	name_functions(&aim, &focus->functions);
	for (; *modules; modules++)
		PUSH(focus->modules.at, focus->modules.count, image_module_name(*modules));
	return true;
}

void focus_free(struct focus *focus)
{
	signal_free(&focus->blocks);
	strings_free(&focus->functions);
	strings_free(&focus->modules);
	strings_free(&focus->traced);
}

bool focus_holds_crash(const struct focus *focus, const struct crash *crash)
{
	for (size_t i = 0; i < crash->frames.count; i++) {
		if (strings_contain(&focus->functions, crash->frames.at[i]))
			return true;
		for (size_t k = 0; k + 1 < focus->traced.count; k++)
			if (fnmatch(focus->traced.at[k], crash->frames.at[i], 0) == 0)
				return true;
	}
	for (size_t i = 0; i < focus->modules.count; i++)
		if (crash_names_module(crash, focus->modules.at[i]))
			return true;
	return false;
}
