#include "daemon/coverage/changes.h"

#include "base/file.h"

#include <string.h>

#define MAX_SOURCE_BYTES (64 << 20)

struct source_file {
	const struct mark *marks;
	size_t nmarks;
	struct lines text; /* empty where it cannot be read */
};

static bool names(const char *path, const char *file)
{
	const char *rest = source_path_rest(path, file);

	return rest && !*rest;
}

/* As with patch -p0 or -p1. */
static bool is_for(const struct hunk *hunk, const char *file)
{
	const char *slash = strchr(hunk->path, '/');

	return names(hunk->path, file) || (slash && names(slash + 1, file));
}

bool changes_touch(const struct patch *patch, const char *file)
{
	for (size_t i = 0; i < patch->count; i++)
		if ((!i || patch->hunks[i].path != patch->hunks[i - 1].path) && is_for(&patch->hunks[i], file))
			return true;
	return false;
}

/* Whether the line is in a function's body, or in the head just above one. What a macro defines has neither. */
static bool has_body(const struct lines *text, size_t line)
{
	for (size_t at = line; at <= text->count && *text->at[at - 1]; at++)
		if (strchr("\t {", *text->at[at - 1]))
			return true;
	return false;
}

/* Debug information does not say where a function ends. In the kernel's style, a brace in the first column does. */
static bool runs_on_to(const struct source_file *file, size_t last, size_t line)
{
	const struct mark *mark = &file->marks[last];

	if (mark->line == line)
		return true;
	if (!file->text.count)
		return last + 1 < file->nmarks && mark[1].function == mark->function;
	for (size_t at = mark->line; at <= MIN(line, file->text.count); at++)
		if (*file->text.at[at - 1] == '}')
			return false;
	return (last + 1 < file->nmarks && mark[1].function == mark->function) || has_body(&file->text, mark->line);
}

/* A line belongs to the blocks that begin at it, or else to those that begin last before it in its function. */
static bool choose_line(const struct source_file *file, size_t line, bool *chosen)
{
	size_t end = 0;

	while (end < file->nmarks && file->marks[end].line <= line)
		end++;
	if (!end || !runs_on_to(file, end - 1, line))
		return false;
	for (size_t i = end; i-- > 0 && file->marks[i].line == file->marks[end - 1].line;)
		chosen[file->marks[i].block] = true;
	return true;
}

static void choose_hunk(const struct source_file *file, const struct hunk *hunk, bool *chosen, struct changes *changes)
{
	size_t start = file->text.count ? hunk_find(hunk, &file->text) : hunk->start;

	if (!start && !changes->strays++)
		changes->first_stray = hunk;
	for (size_t i = 0; start && i < hunk->count; i++)
		changes->lines += hunk->lines[i].changed && choose_line(file, start + i, chosen);
}

struct changes changes_choose(const struct patch *patch, const struct source_map *map, bool *chosen)
{
	struct changes changes = { 0 };

	for (size_t first = 0, end = 0; first < map->nmarks; first = end) {
		const char *name = map->names + map->marks[first].file;

		end = source_map_end_of_file(map, first);
		if (!changes_touch(patch, name))
			continue;
		SCOPED(freep) char *path = source_map_full_path(map, map->marks[first].file);
		SCOPED(buf_free) struct buf text = { 0 };
		struct source_file file = { .marks = map->marks + first, .nmarks = end - first };
		struct error absent;

		if (*path == '/' && file_read_text(path, MAX_SOURCE_BYTES, &text, &absent))
			file.text = lines_cut(&text);
		for (size_t i = 0; i < patch->count; i++)
			if (is_for(&patch->hunks[i], name))
				choose_hunk(&file, &patch->hunks[i], chosen, &changes);
		lines_free(&file.text);
	}
	return changes;
}
