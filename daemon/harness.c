#include "daemon/harness.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "board-agents/tree.h"
#include "prog/input.h"

#include <inttypes.h>
#include <string.h>

#define USUAL_MAX_LEN 4096
#define MAX_DICTIONARY_BYTES (16U << 20)
#define MAX_SEED_BYTES (64U << 20)
#define MAX_ALL_SEEDS_BYTES (64U << 20)

const struct conf_key harness_keys[] = {
	{ .name = "pack", .type = CONF_PATHS, .required = true },
	{ .name = "seeds", .type = CONF_PATHS },
	{ .name = "dictionary", .type = CONF_PATHS },
	{ .name = "max-length", .type = CONF_SIZE, .min = 1, .max = WIRE_MAX_INPUT_BYTES },
	{ .name = "timeout", .type = CONF_DURATION, .fallback = "5s", .min = 100, .max = WIRE_MAX_HARNESS_TIMEOUT_MS },
	{ 0 },
};

const struct conf_section *harness_find(const struct config *config, const char *name, struct error *err)
{
	struct spelling spelling = { .word = name };

	for (size_t i = 0; i < config->nharnesses; i++) {
		if (strcmp(conf_name(config->harnesses[i]), name) == 0)
			return config->harnesses[i];
		spelling_offer(&spelling, conf_name(config->harnesses[i]));
	}
	if (spelling.best)
		error_format(err, ERROR_INPUT, "there is no [harness %.80s]; the nearest is '%s'", name, spelling.best);
	else
		error_format(err, ERROR_INPUT, "there is no [harness %.80s], nor any other", name);
	return NULL;
}

static bool read_pack(struct kit *kit, const char *const *paths, enum arch arch, struct error *err)
{
	for (const char *const *path = paths; *path; path++) {
		kit_free(kit);
		if (!kit_read(kit, *path, err))
			return false;
		if (kit->arch == arch)
			return true;
	}
	return error_set(err, ERROR_INPUT, "%s is for %s, and the kernel for %s: build and pack it for that too",
			 paths[0] && !paths[1] ? paths[0] : "every pack", arch_names[kit->arch], arch_names[arch]);
}

typedef bool file_visitor(void *ctx, const struct tree_entry *entry, struct error *err);

/* AFL++ keeps its own state beside its inputs, in files and folders that start with a dot. */
static bool is_input_file(const struct tree_entry *entry)
{
	struct stat info;

	return entry->name[0] != '.' && !strstr(entry->name, "/.") && stat(entry->path, &info) == 0 &&
	       S_ISREG(info.st_mode);
}

/* Visits a folder's contents with in_folder, and anything else with alone. */
static bool visit_each(const char *const *paths, file_visitor *in_folder, file_visitor *alone, void *ctx,
		       struct error *err)
{
	for (struct stat info; *paths; paths++) {
		if (stat(*paths, &info) != 0)
			return error_errno(err, ERROR_INPUT, "%s", *paths);
		if (!(S_ISDIR(info.st_mode) ? tree_walk(*paths, in_folder, ctx, err)
					    : alone(ctx, &(struct tree_entry){ *paths, "file", info.st_mode }, err)))
			return false;
	}
	return true;
}

static bool add_word(void *dictionary, const struct tree_entry *entry, struct error *err)
{
	SCOPED(buf_free) struct buf word = { 0 };

	return !is_input_file(entry) || (file_read(entry->path, DICTIONARY_MAX_WORD_BYTES, &word, err) &&
					 dictionary_add(dictionary, word.data, word.len, err));
}

static bool add_words(void *dictionary, const struct tree_entry *entry, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct error mistake;

	return file_read_text(entry->path, MAX_DICTIONARY_BYTES, &text, err) &&
	       (dictionary_parse(dictionary, text.data, text.len, &mistake) ||
		error_set(err, ERROR_INPUT, "%s:%s", entry->path, mistake.text));
}

struct sowing {
	struct harness *harness;
	size_t limit, longest, bytes, cut;
};

static bool add_seed(void *ctx, const struct tree_entry *entry, struct error *err)
{
	struct sowing *sowing = ctx;
	struct strings *seeds = &sowing->harness->seeds;
	SCOPED(buf_free) struct buf bytes = { 0 };
	struct buf text = { 0 };

	if (!is_input_file(entry))
		return true;
	if (!file_read(entry->path, MAX_SEED_BYTES, &bytes, err))
		return false;
	sowing->cut += bytes.len > sowing->limit;
	bytes.len = MIN(bytes.len, sowing->limit);
	sowing->longest = MAX(sowing->longest, bytes.len);
	sowing->bytes += bytes.len;
	if (sowing->bytes > MAX_ALL_SEEDS_BYTES)
		return error_set(err, ERROR_INPUT, "with %s, they come to more than %u MB", entry->path,
				 MAX_ALL_SEEDS_BYTES >> 20);
	SCOPED(prog_freep) struct prog *prog = input_prog(sowing->harness->kit.arch, bytes.data, bytes.len);

	prog_format(prog, &text);
	PUSH(seeds->at, seeds->count, buf_take(&text));
	return true;
}

static bool read_aids(struct harness *harness, const struct conf_section *section, struct error *err)
{
	size_t max_len = conf_number(section, "max-length");
	struct sowing sowing = { harness, .limit = max_len ? max_len : WIRE_MAX_INPUT_BYTES };

	if (!visit_each(conf_words(section, "dictionary"), add_word, add_words, &harness->havoc.dictionary, err))
		return error_prefix(err, "dictionary");
	if (!visit_each(conf_words(section, "seeds"), add_seed, add_seed, &sowing, err))
		return error_prefix(err, "seeds");
	if (sowing.cut)
		log_warn("harness %s: of %zu seeds, only the first %zu bytes are used", conf_name(section), sowing.cut,
			 sowing.limit);
	harness->havoc.max_len = max_len ? max_len : MAX(sowing.longest, USUAL_MAX_LEN);
	return true;
}

struct harness *harness_open(const struct conf_section *section, const struct kernel_build *build, bool for_fuzzing,
			     struct error *err)
{
	struct harness *harness = xcalloc(1, sizeof(*harness));
	struct kernel_build *stored = &harness->corpus_build;

	if (!read_pack(&harness->kit, conf_words(section, "pack"), build->image.arch, err) ||
	    (for_fuzzing && !read_aids(harness, section, err))) {
		error_format_prefix(err, "harness %s", conf_name(section));
		harness_close(harness);
		return NULL;
	}
	harness->kit.name = conf_name(section);
	harness->kit.timeout_ms = conf_number(section, "timeout");
	*stored = *build;
	stored->image.name =
		arena_printf(&harness->arena, "%s" HARNESS_CORPUS_MARK "%s", build->image.name, conf_name(section));
	stored->identity =
		arena_printf(&harness->arena, "%s" HARNESS_CORPUS_MARK "%s" HARNESS_CORPUS_MARK "%016" PRIx64,
			     build->identity, conf_name(section), harness->kit.hash);
	return harness;
}

void harness_close(struct harness *harness)
{
	if (!harness)
		return;
	kit_free(&harness->kit);
	dictionary_free(&harness->havoc.dictionary);
	strings_free(&harness->seeds);
	arena_free(&harness->arena);
	free(harness);
}

const struct harness *harness_shelf_get(struct harness_shelf *shelf, const struct config *config, const char *name,
					const struct kernel_build *build, struct error *err)
{
	if (shelf->lent && strcmp(shelf->lent->kit.name, name) == 0)
		return shelf->lent;
	for (size_t i = 0; i < shelf->count; i++)
		if (strcmp(shelf->all[i]->kit.name, name) == 0)
			return shelf->all[i];
	const struct conf_section *section = harness_find(config, name, err);
	struct harness *harness = section ? harness_open(section, build, false, err) : NULL;

	if (harness)
		PUSH(shelf->all, shelf->count, harness);
	return harness;
}

void harness_shelf_clear(struct harness_shelf *shelf)
{
	for (size_t i = 0; i < shelf->count; i++)
		harness_close(shelf->all[i]);
	free(shelf->all);
	*shelf = (struct harness_shelf){ 0 };
}
