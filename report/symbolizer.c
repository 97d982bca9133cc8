#include "report/symbolizer.h"

#include "base/lock.h"
#include "base/log.h"
#include "report/annotate.h"
#include "report/maintainers.h"

#include <string.h>

struct symbolizer {
	struct build build;

	/* For crashes. Work in bulk opens files of its own: it then neither holds this lock nor leaves memory behind.
	 */
	pthread_mutex_t lock;
	struct open_file *files;
	struct matcher *matcher;
	struct report_parser *parser;
};

struct symbolizer *symbolizer_open(const struct symbolizer_paths *paths, struct error *err)
{
	struct build build = { 0 };

	if (!build_find(&build, paths, err)) {
		build_free(&build);
		return NULL;
	}
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	symbolizer->build = build;
	pthread_mutex_init(&symbolizer->lock, NULL);
	symbolizer->files = xcalloc(build.file_count, sizeof(*symbolizer->files));
	symbolizer->matcher = matcher_new();
	symbolizer->parser = report_parser_new();
	return symbolizer;
}

void symbolizer_close(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	for (size_t i = 0; i < symbolizer->build.file_count; i++)
		open_file_close(&symbolizer->files[i]);
	free(symbolizer->files);
	matcher_free(symbolizer->matcher);
	report_parser_free(symbolizer->parser);
	pthread_mutex_destroy(&symbolizer->lock);
	build_free(&symbolizer->build);
	free(symbolizer);
}

const char *symbolizer_build_id(const struct symbolizer *symbolizer)
{
	return symbolizer->build.build_id;
}

const char *symbolizer_tree(const struct symbolizer *symbolizer)
{
	return symbolizer->build.tree;
}

/* The text now reads like one that came with source lines, from which the parser gets more. */
static void read_again(struct report_parser *parser, struct crash *crash)
{
	/* A new boot, or a panic would be taken for the end of the last crash, which may be another board's. */
	static const char boot[] = "Booting Linux on physical CPU\n";

	report_parser_feed(parser, boot, strlen(boot));
	report_parser_feed(parser, crash->text, strlen(crash->text));
	report_parser_flush(parser);
	struct crash *again = report_parser_take(parser);

	if (again && again->guilty_file) {
		free(crash->guilty_file);
		crash->guilty_file = xstrdup(again->guilty_file);
	}
	for (size_t i = 0; again && i < again->alt_titles.count; i++)
		strings_adopt(&crash->alt_titles, xstrdup(again->alt_titles.at[i]));
	for (; again; again = report_parser_take(parser))
		crash_free(again);
}

bool symbolizer_annotate(struct symbolizer *symbolizer, struct crash *crash, struct error *err)
{
	const char *tree = symbolizer->build.tree;
	struct error unread;

	LOCKED(&symbolizer->lock);
	if (!annotate_text(symbolizer->matcher, &symbolizer->build, symbolizer->files, crash, err))
		return false;
	read_again(symbolizer->parser, crash);
	if (tree && crash->guilty_file &&
	    !maintainers_find(tree, crash->guilty_file, &crash->maintainers, &crash->lists, &unread))
		log_warn("no maintainers for %s: %s", crash->guilty_file, unread.text);
	return true;
}

static int compare_elements(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static const struct build_file *file_of(const struct build *build, uint64_t element)
{
	for (size_t i = 0; i < build->file_count; i++)
		if (build->files[i].hash == element >> 32)
			return &build->files[i];
	return NULL;
}

bool symbolizer_locate(const struct symbolizer *symbolizer, const uint64_t *elements, size_t count,
		       void (*found)(void *context, const struct located *located), void *context, struct error *err)
{
	SCOPED(open_file_close) struct open_file open = { 0 };
	const struct build_file *file = NULL;

	if (!count)
		return true;
	/* In this order each file, and each part of its DWARF, is read once. */
	SCOPED(freep) uint64_t *sorted = xmemdup(elements, count * sizeof(*elements));

	qsort(sorted, count, sizeof(*sorted), compare_elements);
	for (size_t i = 0; i < count; i++) {
		struct source_frame frames[DEBUG_MAX_FRAMES];
		struct located located = { .element = sorted[i], .frames = frames };
		struct place place;

		if (!i || sorted[i] >> 32 != sorted[i - 1] >> 32) {
			open_file_close(&open);
			file = file_of(&symbolizer->build, sorted[i]);
			if (file && !build_open_debug_info(&symbolizer->build, file, &open, err))
				return false;
		}
		located.module = file ? file->module : NULL;
		/* An element is the address after the call. */
		if (file && object_place(open.object, (sorted[i] & UINT32_MAX) - 1, &place))
			located.frame_count = debug_info_locate(open.info, place, frames);
		found(context, &located);
	}
	return true;
}

bool symbolizer_kcov_sites(const struct symbolizer *symbolizer, uint64_t **elements, size_t *count, struct error *err)
{
	const struct build *build = &symbolizer->build;
	SCOPED(freep) uint64_t *sites = NULL;
	size_t site_count = 0;

	for (const struct build_file *file = build->files; file < build->files + build->file_count; file++) {
		SCOPED(open_file_close) struct open_file open = { 0 };

		if (!build_open_object(build, file, &open, err))
			return false;
		if (open.object->code_unplaced)
			log_warn("%s: code that follows the .plt section has no known place, and is left out",
				 file->path);
		object_add_kcov_sites(open.object, (uint64_t)file->hash << 32, &sites, &site_count);
	}
	if (!site_count)
		return error_set(err, ERROR_INPUT, "%s has no calls to KCOV: build it with CONFIG_KCOV",
				 build->files[0].path);
	qsort(sites, site_count, sizeof(*sites), compare_elements);
	*elements = xmemdup(sites, site_count * sizeof(*sites));
	*count = site_count;
	return true;
}
