#include "report/maintainers.h"

#include "base/file.h"
#include "base/text.h"
#include "report/match.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_BYTES (16 << 20)
/* Of people, and of lists. The least specific are left out. */
#define MAX_ADDRESSES 100
#define NO_MATCH (-2)

/* The lines of one subsystem, each ended by a NUL. */
struct entry {
	const char *start, *end;
	int depth; /* of the pattern that matched: a deeper one is more specific */
};

static int count_slashes(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += *text == '/';
	return count;
}

/* What follows "X:" and its blanks, or NULL for a line of another form. */
static const char *field_value(const char *line)
{
	return isupper((unsigned char)line[0]) && line[1] == ':' ? line + 2 + strspn(line + 2, " \t") : NULL;
}

static bool is_folder(const char *tree, const char *name)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", tree, name);
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A folder's pattern takes all below it. Any other takes the names at its own depth that start as it says. */
static int match_glob(const char *tree, const char *pattern, const char *file)
{
	SCOPED(freep) char *open_ended = xasprintf("%s*", pattern);
	int slashes = count_slashes(pattern);

	if (fnmatch(open_ended, file, 0) != 0)
		return NO_MATCH;
	if (text_ends_with(pattern, "/"))
		return *pattern == '*' ? -1 : slashes;
	if (is_folder(tree, pattern)) {
		SCOPED(freep) char *below = xasprintf("%s/*", pattern);

		return fnmatch(below, file, 0) == 0 ? slashes + 1 : NO_MATCH;
	}
	if (slashes != count_slashes(file))
		return NO_MATCH;
	return *pattern == '*' ? -1 : slashes + 1;
}

static int match_entry(const char *tree, const struct entry *entry, const char *file)
{
	int depth = NO_MATCH;

	for (const char *line = entry->start; line < entry->end; line += strlen(line) + 1) {
		const char *value = field_value(line);

		if (!value || !*value)
			continue;
		if (*line == 'X' && match_glob(tree, value, file) != NO_MATCH)
			return NO_MATCH;
		int found = NO_MATCH;

		if (*line == 'F')
			found = match_glob(tree, value, file);
		else if (*line == 'N' && match_once(value, span_of(file)))
			found = 0;
		depth = MAX(depth, found);
	}
	return depth;
}

static const char *address_of(const char *person)
{
	const char *bracket = strrchr(person, '<');

	return bracket ? bracket : person;
}

static void add_once(struct strings *strings, const char *text, size_t len)
{
	struct buf clean = { 0 };

	if (strings->count >= MAX_ADDRESSES)
		return;
	text_add_printable(&clean, text, len, false);
	char *added = buf_take(&clean);

	for (size_t i = 0; i < strings->count; i++) {
		if (strcasecmp(address_of(strings->at[i]), address_of(added)) == 0) {
			free(added);
			return;
		}
	}
	PUSH(strings->at, strings->count, added);
}

static void add_addresses(const struct entry *entry, struct strings *people, struct strings *lists)
{
	/* This entry gives every file its list, but its maintainer does not want every report. */
	bool catches_all = strcmp(entry->start, "THE REST") == 0;

	for (const char *line = entry->start; line < entry->end; line += strlen(line) + 1) {
		const char *value = field_value(line);

		if (!value || !strchr(value, '@'))
			continue;
		/* A remark may follow the address. */
		const char *close = strchr(value, '>');

		if ((*line == 'M' || *line == 'R') && !catches_all)
			add_once(people, value, close ? (size_t)(close + 1 - value) : strcspn(value, " \t"));
		else if (*line == 'L' && !strstr(value, "subscribers-only"))
			add_once(lists, value, strcspn(value, " \t"));
	}
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;

	if (left->depth != right->depth)
		return right->depth - left->depth;
	return (left->start > right->start) - (left->start < right->start);
}

/* Ends the line at `at` with a NUL, in place of its newline and the blanks before that. Returns the next line. */
static char *cut_line(char *at)
{
	char *end = strchrnul(at, '\n'), *next = end + 1;

	*end = '\0';
	while (end > at && isspace((unsigned char)end[-1]))
		*--end = '\0';
	return next;
}

bool maintainers_find(const char *tree, const char *file, struct strings *people, struct strings *lists,
		      struct error *err)
{
	SCOPED(freep) char *source = xasprintf("%s/%s", tree, file);
	SCOPED(freep) char *path = xasprintf("%s/MAINTAINERS", tree);
	SCOPED(buf_free) struct buf text = { 0 };
	SCOPED(freep) struct entry *entries = NULL;
	size_t count = 0;

	if (*file == '/' || access(source, F_OK))
		return true;
	if (!file_read_text(path, MAX_FILE_BYTES, &text, err))
		return false;
	char *at = buf_str(&text), *end = at + text.len;

	while (at < end) {
		struct entry entry = { .start = at };

		/* An entry ends before the next line that is not a field. */
		do
			at = cut_line(at);
		while (at < end && field_value(at));
		entry.end = MIN(at, end);
		entry.depth = match_entry(tree, &entry, file);
		if (entry.depth != NO_MATCH)
			PUSH(entries, count, entry);
	}
	if (count)
		qsort(entries, count, sizeof(*entries), compare_entries);
	for (size_t i = 0; i < count; i++)
		add_addresses(&entries[i], people, lists);
	return true;
}
