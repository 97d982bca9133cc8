#include "daemon/coverage/source_view.h"

#include "base/map.h"
#include "base/text.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <string.h>
#include <unistd.h>

const char *const source_unit_names[] = { "folder", "file", "function", "line", NULL };

struct share {
	json_int_t all, covered;
};

struct table {
	const struct source_view *view;
	uint32_t *counted_in, tally; /* for each block, the last tally that has it */
	json_t *rows;
};

static const char *name_at(const struct source_view *view, uint32_t offset)
{
	return view->map->names + offset;
}

static bool any_covered(const struct source_view *view, const struct mark *marks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (view->covered[marks[i].block])
			return true;
	return false;
}

/* How many marks from the first on are on its line, or in its function. */
static size_t run_of(const struct mark *marks, size_t count, enum source_unit unit)
{
	size_t len = 1;

	while (len < count && marks[len].file == marks->file &&
	       (unit == SOURCE_LINE ? marks[len].line == marks->line : marks[len].function == marks->function))
		len++;
	return len;
}

/* Puts each function's marks together, the functions in the order of their first lines. The caller frees them. */
static struct mark *by_function(const struct mark *marks, size_t count)
{
	SCOPED(map_free) struct map sizes = { 0 };
	SCOPED(map_free) struct map places = { 0 };
	struct mark *sorted = xcalloc(count, sizeof(*sorted));
	size_t used = 0;

	for (size_t i = 0; i < count; i++)
		++*map_put(&sizes, marks[i].function);
	for (size_t i = 0; i < count; i++) {
		if (!map_find(&places, marks[i].function)) {
			*map_put(&places, marks[i].function) = used;
			used += *map_put(&sizes, marks[i].function);
		}
		sorted[(*map_put(&places, marks[i].function))++] = marks[i];
	}
	return sorted;
}

static void count_in(struct share *share, bool covered)
{
	share->all++;
	share->covered += covered;
}

static json_t *tally(struct table *table, const struct mark *marks, size_t count)
{
	SCOPED(map_free) struct map seen = { 0 };
	struct share blocks = { 0 }, lines = { 0 }, functions = { 0 };
	uint64_t *is_reached = NULL;
	size_t cursor = 0;

	table->tally++;
	for (const struct mark *mark = marks; mark < marks + count; mark++) {
		bool covered = table->view->covered[mark->block];

		if (table->counted_in[mark->block] != table->tally)
			count_in(&blocks, covered);
		table->counted_in[mark->block] = table->tally;
		if (mark == marks || mark[-1].file != mark->file || mark[-1].function != mark->function)
			is_reached = map_put(&seen, (uint64_t)mark->file << 32 | mark->function);
		*is_reached |= covered;
	}
	for (size_t i = 0, len = 0; i < count; i += len) {
		len = run_of(marks + i, count - i, SOURCE_LINE);
		count_in(&lines, any_covered(table->view, marks + i, len));
	}
	for (const struct map_entry *function; (function = map_next(&seen, &cursor));)
		count_in(&functions, function->value);
	return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}", "blocks", blocks.all, "blocks_covered", blocks.covered,
			 "lines", lines.all, "lines_covered", lines.covered, "functions", functions.all,
			 "functions_covered", functions.covered);
}

static void add_row(struct table *table, const char *path, const struct mark *marks, size_t count, bool in_file)
{
	json_t *row = json_pack("{s:o, s:o, s:o}", "path", json_text(path), "function",
				json_text(in_file ? name_at(table->view, marks->function) : NULL), "line",
				in_file ? json_integer(marks->line) : json_null());

	json_object_update_new(row, tally(table, marks, count));
	json_array_append_new(table->rows, row);
}

static void add_rows_of_file(struct table *table, const struct mark *marks, size_t count, enum source_unit unit)
{
	SCOPED(freep) struct mark *sorted = unit == SOURCE_FUNCTION ? by_function(marks, count) : NULL;

	if (sorted)
		marks = sorted;
	for (size_t i = 0, len = 0; i < count; i += len) {
		len = run_of(marks + i, count - i, unit);
		add_row(table, name_at(table->view, marks->file), marks + i, len, true);
	}
}

/* The folder just below the view's path that holds the file, with its slash, or NULL. The caller frees it. */
static char *folder_of(const struct source_view *view, const char *file)
{
	const char *rest = source_path_rest(view->path, file);
	const char *slash = !rest ? NULL : *rest == '/' ? strrchr(rest, '/') : strchr(rest, '/');

	return slash ? xstrndup(file, slash + 1 - file) : NULL;
}

bool source_view_tabulate(const struct source_view *view, enum source_unit unit, json_t *result, struct error *err)
{
	const struct source_map *map = view->map;
	SCOPED(freep) uint32_t *counted_in = xcalloc(map->nblocks, sizeof(*counted_in));
	struct table table = { view, counted_in, .rows = json_array() };

	json_object_set_new(result, "total", tally(&table, map->marks, map->nmarks));
	json_object_set_new(result, "rows", table.rows);
	if ((unit == SOURCE_FUNCTION || unit == SOURCE_LINE) &&
	    field_integer(json_object_get(result, "total"), unit == SOURCE_LINE ? "lines" : "functions") >
		    SOURCE_MAX_ROWS)
		return error_set(err, ERROR_INPUT,
				 "that is more than %d %ss: name a narrower path, or export it for lcov",
				 SOURCE_MAX_ROWS, source_unit_names[unit]);
	for (size_t first = 0, end = 0; first < map->nmarks; first = end) {
		const char *file = name_at(view, map->marks[first].file);
		SCOPED(freep) char *folder = unit == SOURCE_FOLDER ? folder_of(view, file) : NULL;

		end = source_map_end_of_file(map, first);
		while (folder && end < map->nmarks && text_starts_with(name_at(view, map->marks[end].file), folder))
			end = source_map_end_of_file(map, end);
		if (unit == SOURCE_FOLDER || unit == SOURCE_FILE)
			add_row(&table, folder ? folder : file, map->marks + first, end - first, false);
		else
			add_rows_of_file(&table, map->marks + first, end - first, unit);
	}
	return true;
}

static void add_lcov_line(struct buf *out, const char *name)
{
	text_add_printable(out, name, strlen(name), false);
	buf_putc(out, '\n');
}

static void add_lcov_functions(const struct source_view *view, const struct mark *marks, size_t count, struct buf *out)
{
	SCOPED(freep) struct mark *sorted = by_function(marks, count);
	SCOPED(buf_free) struct buf hits = { 0 };
	struct share functions = { 0 };

	for (size_t i = 0, len = 0; i < count; i += len) {
		const char *name = name_at(view, sorted[i].function);

		len = run_of(sorted + i, count - i, SOURCE_FUNCTION);
		if (!*name)
			continue;
		bool covered = any_covered(view, sorted + i, len);

		count_in(&functions, covered);
		buf_printf(out, "FN:%u,", sorted[i].line);
		add_lcov_line(out, name);
		buf_printf(&hits, "FNDA:%d,", covered);
		add_lcov_line(&hits, name);
	}
	buf_printf(out, "%sFNF:%lld\nFNH:%lld\n", buf_str(&hits), functions.all, functions.covered);
}

static void add_lcov_file(const struct source_view *view, const struct mark *marks, size_t count, const char *path,
			  struct buf *out)
{
	struct share lines = { 0 };

	buf_puts(out, "TN:\nSF:");
	add_lcov_line(out, path);
	add_lcov_functions(view, marks, count, out);
	for (size_t i = 0, len = 0; i < count; i += len) {
		len = run_of(marks + i, count - i, SOURCE_LINE);
		bool covered = any_covered(view, marks + i, len);

		count_in(&lines, covered);
		buf_printf(out, "DA:%u,%d\n", marks[i].line, covered);
	}
	buf_printf(out, "LF:%lld\nLH:%lld\nend_of_record\n", lines.all, lines.covered);
}

/* NULL where this machine does not have it. The caller frees it. */
static char *find_source(const struct source_view *view, uint32_t file, const char *objects)
{
	SCOPED(freep) char *in_tree = source_map_full_path(view->map, file);
	SCOPED(freep) char *generated = xasprintf("%s/%s", objects, name_at(view, file));

	if (*in_tree == '/' && access(in_tree, F_OK) == 0)
		return xstrdup(in_tree);
	return access(generated, F_OK) == 0 ? xstrdup(generated) : NULL;
}

/* genhtml gives up at the first file that it cannot read. */
void source_view_lcov(const struct source_view *view, const char *objects, struct buf *out)
{
	const struct source_map *map = view->map;
	bool any_found = false;

	for (size_t first = 0; first < map->nmarks && !any_found; first = source_map_end_of_file(map, first)) {
		SCOPED(freep) char *path = find_source(view, map->marks[first].file, objects);

		any_found = path != NULL;
	}
	for (size_t first = 0, end = 0; first < map->nmarks; first = end) {
		SCOPED(freep) char *path = find_source(view, map->marks[first].file, objects);
		const char *name = name_at(view, map->marks[first].file);

		end = source_map_end_of_file(map, first);
		if (path || !any_found) {
			add_lcov_file(view, map->marks + first, end - first, path ? path : name, out);
		} else {
			buf_puts(out, SOURCE_LEFT_OUT);
			add_lcov_line(out, name);
		}
	}
}
