#include "daemon/coverage/patch.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* As patch(1) has it. */
#define MAX_FUZZ 2
#define MAX_NUMBER_DIGITS 9

struct lines lines_cut(struct buf *text)
{
	struct lines lines = { 0 };
	char *at = buf_str(text), *end = at + text->len;

	while (at < end) {
		char *newline = memchr(at, '\n', end - at), *stop = newline ? newline : end, *last = stop;

		while (last > at && isspace((unsigned char)last[-1]))
			last--;
		*last = '\0';
		PUSH(lines.at, lines.count, at);
		at = stop + 1;
	}
	return lines;
}

void lines_free(struct lines *lines)
{
	free(lines->at);
}

static bool take_number(const char **at, size_t *number)
{
	size_t digits = strspn(*at, "0123456789");

	*number = strtoul(*at, NULL, 10);
	*at += digits;
	return digits && digits <= MAX_NUMBER_DIGITS;
}

/* range := lead start ["," count] */
static bool take_range(const char **at, const char *lead, size_t *start, size_t *count)
{
	if (!text_starts_with(*at, lead))
		return false;
	*at += strlen(lead);
	*count = 1;
	if (!take_number(at, start))
		return false;
	if (**at != ',')
		return true;
	++*at;
	return take_number(at, count);
}

/* *index is at the hunk's header, and ends at its last line. A mailer may have stripped an empty line's blank. */
static bool read_hunk(struct hunk *hunk, const struct lines *lines, size_t *index, struct error *err)
{
	const char *header = lines->at[*index];
	size_t first = *index + 1, old_start, old_left, new_left;
	bool removed = false;

	if (!take_range(&header, "@@ -", &old_start, &old_left) || !take_range(&header, " +", &hunk->start, &new_left))
		return error_set(err, ERROR_INPUT, "line %zu: this is not a hunk's header", first);
	while (old_left || new_left) {
		const char *line = ++*index < lines->count ? lines->at[*index] : NULL;

		if (line && *line == '\\')
			continue;
		if (!line || !strchr(" +-", *line) || (*line != '+' && !old_left) || (*line != '-' && !new_left))
			return error_set(err, ERROR_INPUT, "line %zu: the hunk of line %zu is cut short or damaged",
					 *index + 1, first);
		old_left -= *line != '+';
		new_left -= *line != '-';
		if (*line != '-')
			PUSH(hunk->lines, hunk->count, ((struct hunk_line){ line + !!*line, removed || *line == '+' }));
		removed = *line == '-';
	}
	/* Without context, a removal names the line before it, whose text is not known. */
	if (!hunk->count)
		PUSH(hunk->lines, hunk->count, ((struct hunk_line){ NULL, true }));
	hunk->lines[hunk->count - 1].changed |= removed;
	hunk->start = MAX(hunk->start, 1);
	return true;
}

/* diff(1) puts a tab and a date after it, and git puts quotes around some. */
static const char *cut_path(char *path)
{
	path[strcspn(path, "\t")] = '\0';
	if (*path == '"') {
		path++;
		path[strcspn(path, "\"")] = '\0';
	}
	return path;
}

bool patch_parse(struct patch *patch, struct buf *text, struct error *err)
{
	SCOPED(lines_free) struct lines lines = lines_cut(text);
	const char *path = NULL;

	for (size_t i = 0; i < lines.count; i++) {
		if (i && text_starts_with(lines.at[i], "+++ ") && text_starts_with(lines.at[i - 1], "--- ")) {
			path = cut_path(text->data + (lines.at[i] - text->data) + strlen("+++ "));
		} else if (path && text_starts_with(lines.at[i], "@@ ")) {
			struct hunk hunk = { .path = path };
			bool ok = read_hunk(&hunk, &lines, &i, err);

			if (ok && strcmp(path, "/dev/null") != 0)
				PUSH(patch->hunks, patch->count, hunk);
			else
				free(hunk.lines);
			if (!ok)
				return false;
		} else if (*lines.at[i] && *lines.at[i] != '\\') {
			/* The next mail of a series may quote a hunk in its text. */
			path = NULL;
		}
	}
	return true;
}

void patch_free(struct patch *patch)
{
	for (size_t i = 0; i < patch->count; i++)
		free(patch->hunks[i].lines);
	free(patch->hunks);
}

static bool is_at(const struct hunk *hunk, size_t from, size_t to, const struct lines *source, size_t start)
{
	if (!start || start - 1 + to > source->count)
		return false;
	for (size_t i = from; i < to; i++)
		if (hunk->lines[i].text && strcmp(hunk->lines[i].text, source->at[start - 1 + i]) != 0)
			return false;
	return true;
}

size_t hunk_find(const struct hunk *hunk, const struct lines *source)
{
	size_t from = 0, to = hunk->count, near = MIN(hunk->start, source->count);

	for (int fuzz = 0; fuzz <= MAX_FUZZ; fuzz++) {
		for (size_t away = 0; away <= source->count; away++) {
			if (is_at(hunk, from, to, source, near + away))
				return near + away;
			if (away < near && is_at(hunk, from, to, source, near - away))
				return near - away;
		}
		/* One line of context stays on each side. */
		from += from + 1 < to && !hunk->lines[from].changed && !hunk->lines[from + 1].changed;
		to -= from + 1 < to && !hunk->lines[to - 1].changed && !hunk->lines[to - 2].changed;
	}
	return 0;
}
