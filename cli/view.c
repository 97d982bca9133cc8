#include "cli/view.h"

#include "base/conf.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#define COLUMN_GAP 2
#define SHORT_HASH_LEN 12
/* Seconds and dates beyond this cannot be real, and might not fit an integer. */
#define MAX_SECONDS 1e12

static void add_string(struct buf *out, const json_t *string)
{
	text_add_printable(out, json_string_value(string), json_string_length(string), false);
}

static void add_number(struct buf *out, double number, enum view_format format)
{
	if ((format != VIEW_SECONDS && format != VIEW_DATE) || number < 0 || number > MAX_SECONDS) {
		buf_printf(out, "%.0f", number);
	} else if (format == VIEW_SECONDS) {
		conf_add_duration(out, (uint64_t)number * 1000);
	} else {
		time_t date = (time_t)number;
		struct tm local;
		char text[64];

		buf_add(out, text, strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S", localtime_r(&date, &local)));
	}
}

void view_add(struct buf *out, const json_t *object, const char *key, enum view_format format)
{
	const json_t *value = json_object_get(object, key), *element;
	size_t i;

	if (json_is_string(value) && format == VIEW_HASH)
		text_add_printable(out, json_string_value(value), MIN(json_string_length(value), SHORT_HASH_LEN),
				   false);
	else if (json_is_string(value))
		add_string(out, value);
	else if (json_is_number(value))
		add_number(out, json_number_value(value), format);
	else if (json_is_boolean(value))
		buf_puts(out, json_is_true(value) ? "yes" : "no");
	else if (!json_array_size(value))
		buf_putc(out, '-');
	json_array_foreach(value, i, element) {
		buf_puts(out, i ? ", " : "");
		add_string(out, element);
	}
}

void view_format(struct buf *out, const char *format, const json_t *object)
{
	for (const char *at = format; *at; at++) {
		if (*at != '{') {
			buf_putc(out, *at);
			continue;
		}
		enum view_format how = at[1] == '~'   ? VIEW_SECONDS
				       : at[1] == '@' ? VIEW_DATE
				       : at[1] == '#' ? VIEW_HASH
						      : VIEW_TEXT;
		const char *start = at + (how == VIEW_TEXT ? 1 : 2);
		size_t len = strcspn(start, "}");
		SCOPED(freep) char *key = xstrndup(start, len);

		view_add(out, object, key, how);
		at = start + len;
	}
}

void view_print(const char *format, const json_t *object)
{
	SCOPED(buf_free) struct buf text = { 0 };

	view_format(&text, format, object);
	fputs(buf_str(&text), stdout);
}

void view_print_block(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	SCOPED(buf_free) struct buf text = { 0 };

	text_add_printable(&text, json_string_value(value), json_string_length(value), true);
	for (char *rest = buf_str(&text); rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		printf("%s%s\n", line[0] ? "    " : "", line);
	}
}

/* A NULL row is the heading. */
static void add_cell(struct buf *out, const struct view_column *column, const json_t *row)
{
	if (row)
		view_add(out, row, column->key, column->format);
	else
		buf_puts(out, column->heading);
}

static void print_row(const struct view_column *columns, const size_t *widths, const json_t *row)
{
	for (size_t i = 0; columns[i].key; i++) {
		SCOPED(buf_free) struct buf cell = { 0 };
		bool right = columns[i].format == VIEW_NUMBER || columns[i].format == VIEW_SECONDS;
		int width = right ? (int)widths[i] : columns[i + 1].key ? -(int)widths[i] : 0;

		add_cell(&cell, &columns[i], row);
		printf("%*s%*s", i ? COLUMN_GAP : 0, "", width, buf_str(&cell));
	}
	putchar('\n');
}

void view_print_table(const struct view_column *columns, const json_t *rows)
{
	SCOPED(buf_free) struct buf cell = { 0 };
	SCOPED(freep) size_t *widths = NULL;
	size_t ncolumns = 0, i;
	const json_t *row;

	for (const struct view_column *column = columns; column->key; column++) {
		size_t width = strlen(column->heading);

		json_array_foreach(rows, i, row) {
			cell.len = 0;
			add_cell(&cell, column, row);
			width = MAX(width, cell.len);
		}
		PUSH(widths, ncolumns, width);
	}
	print_row(columns, widths, NULL);
	json_array_foreach(rows, i, row)
		print_row(columns, widths, row);
}
