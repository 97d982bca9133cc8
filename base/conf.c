#include "base/conf.h"

#include "base/conf_value.h"
#include "base/map.h"
#include "base/text.h"

#include <string.h>
#include <xxhash.h>

/* An unknown key this close to a missing one is taken for its misspelling. */
#define TYPO_DISTANCE 2
#define MAX_PROBLEMS 1000

struct entry {
	const char *name;
	const char *written; /* NULL where the file does not set the key */
	unsigned line;
	bool declared;
	bool broken;		 /* its value is bad, or it is required and missing */
	struct conf_value value; /* its text is NULL while the key is unset or broken */
};

struct conf_section {
	struct arena arena;
	const char *kind, *name, *file;
	unsigned line;
	bool allow_missing;
	struct entry **entries;
	size_t nentries;
	struct conf_key *keys; /* copies, in the order of declaration */
	size_t nkeys;
};

struct problem {
	char *text;
	unsigned line;
	const struct entry *about; /* set where a misspelled key could explain it; only compared */
};

struct conf_problems {
	struct problem *list; /* in line order */
	size_t count;
	struct map listed; /* from the hash of a text to whether it is in the list */
	bool full;	   /* the last of the list says so */
};

struct conf_problems *conf_problems_new(void)
{
	return xcalloc(1, sizeof(struct conf_problems));
}

void conf_problems_free(struct conf_problems *problems)
{
	if (!problems)
		return;
	for (size_t i = 0; i < problems->count; i++)
		free(problems->list[i].text);
	free(problems->list);
	map_free(&problems->listed);
	free(problems);
}

static uint64_t *is_listed(struct conf_problems *problems, const char *text)
{
	return map_put(&problems->listed, XXH3_64bits(text, strlen(text)));
}

/* Boards that share a template find the same mistake on the same line. */
static void record(struct conf_problems *problems, const char *file, unsigned line, const char *message,
		   const struct entry *about)
{
	if (problems->full)
		return;
	struct problem problem = { xasprintf("%s:%u: %s", file, line, message), line, about };
	size_t at = problems->count;

	if ((*is_listed(problems, problem.text))++) {
		free(problem.text);
		return;
	}
	while (at && problems->list[at - 1].line > line)
		at--;
	PUSH(problems->list, problems->count, problem);
	memmove(&problems->list[at + 1], &problems->list[at], (problems->count - 1 - at) * sizeof(problem));
	problems->list[at] = problem;
	problems->full = problems->count == MAX_PROBLEMS;
	if (!problems->full)
		return;
	problem = (struct problem){ .text = xasprintf("%s: stopped at the limit of %d mistakes", file, MAX_PROBLEMS) };
	PUSH(problems->list, problems->count, problem);
}

static void retract(struct conf_problems *problems, const struct entry *about)
{
	size_t kept = 0;

	for (size_t i = 0; i < problems->count; i++) {
		if (about && problems->list[i].about == about) {
			*is_listed(problems, problems->list[i].text) = false;
			free(problems->list[i].text);
		} else {
			problems->list[kept++] = problems->list[i];
		}
	}
	problems->count = kept;
}

void conf_problem_at(struct conf_problems *problems, const char *file, unsigned line, const char *format, ...)
{
	SCOPED(buf_free) struct buf message = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&message, format, args);
	va_end(args);
	record(problems, file, line, buf_str(&message), NULL);
}

size_t conf_problem_count(const struct conf_problems *problems)
{
	return problems->count;
}

const char *conf_problem_text(struct conf_problems *problems, size_t index)
{
	return index < problems->count ? problems->list[index].text : NULL;
}

struct conf_section *conf_section_new(const char *kind, const char *name, const char *file, unsigned line)
{
	struct conf_section *section = xcalloc(1, sizeof(*section));

	section->kind = arena_strdup(&section->arena, kind);
	section->name = arena_strdup(&section->arena, name ? name : "");
	section->file = arena_strdup(&section->arena, file);
	section->line = line;
	return section;
}

void conf_section_free(struct conf_section *section)
{
	if (!section)
		return;
	free(section->entries);
	free(section->keys);
	arena_free(&section->arena);
	free(section);
}

static struct entry *find(const struct conf_section *section, const char *key, size_t len)
{
	for (size_t i = 0; i < section->nentries; i++)
		if (strncasecmp(section->entries[i]->name, key, len) == 0 && !section->entries[i]->name[len])
			return section->entries[i];
	return NULL;
}

/* The entry of "power" for "power.chip", or the key's own where it has no dot. */
static const struct entry *find_group(const struct conf_section *section, const char *key)
{
	return find(section, key, strcspn(key, "."));
}

static struct entry *find_or_add(struct conf_section *section, const char *key)
{
	struct entry *entry = find(section, key, strlen(key));

	if (!entry) {
		entry = arena_array(&section->arena, 1, sizeof(*entry));
		entry->name = arena_strdup(&section->arena, key);
		PUSH(section->entries, section->nentries, entry);
	}
	return entry;
}

void conf_set(struct conf_section *section, const char *key, const char *value, unsigned line)
{
	struct entry *entry = find_or_add(section, key);

	*entry = (struct entry){ .name = entry->name, .written = arena_strdup(&section->arena, value), .line = line };
}

void conf_inherit(struct conf_section *section, const struct conf_section *from)
{
	for (size_t i = 0; i < from->nentries; i++) {
		const struct entry *entry = from->entries[i];
		const struct entry *ours = find_group(section, entry->name), *theirs = find_group(from, entry->name);
		bool other_driver = ours && ours->written && theirs && theirs->written &&
				    strcasecmp(ours->written, theirs->written) != 0;

		if (entry->written && !other_driver && !find(section, entry->name, strlen(entry->name)))
			conf_set(section, entry->name, entry->written, entry->line);
	}
}

void conf_allow_missing(struct conf_section *section)
{
	section->allow_missing = true;
}

static bool group_is_broken(const struct conf_section *section, const char *key)
{
	const struct entry *group = find_group(section, key);

	return group && group->broken;
}

static void declare(struct conf_section *section, const struct conf_key *key, struct conf_problems *problems)
{
	struct entry *entry = find_or_add(section, key->name);
	const char *text = entry->written ? entry->written : key->fallback;
	bool quiet = group_is_broken(section, key->name);
	struct error err;

	if (entry->declared)
		return;
	entry->declared = true;
	PUSH(section->keys, section->nkeys, *key);
	if (text ? conf_value_parse(&section->arena, key, text, section->file, &entry->value, &err) : !key->required)
		return;
	entry->broken = true;
	entry->value = (struct conf_value){ 0 };
	if (quiet)
		return;
	if (text) {
		conf_problem_at(problems, section->file, entry->written ? entry->line : section->line, "%s: %s",
				key->name, err.text);
	} else if (!section->allow_missing) {
		error_format(&err, ERROR_INPUT, "[%s%s%s] needs the key '%s'", section->kind,
			     section->name[0] ? " " : "", section->name, key->name);
		record(problems, section->file, section->line, err.text, entry);
	}
}

void conf_declare(struct conf_section *section, const struct conf_key *keys, struct conf_problems *problems)
{
	for (const struct conf_key *key = keys; key && key->name; key++)
		declare(section, key, problems);
}

void conf_finish(struct conf_section *section, struct conf_problems *problems)
{
	for (size_t i = 0; i < section->nentries && !problems->full; i++) {
		const struct entry *entry = section->entries[i];
		const struct entry *group = find_group(section, entry->name);
		struct spelling spelling = { .word = entry->name };
		bool driver_is_open = section->allow_missing && group && !group->written;

		if (entry->declared || driver_is_open || group_is_broken(section, entry->name))
			continue;
		for (size_t j = 0; j < section->nkeys; j++)
			spelling_offer(&spelling, section->keys[j].name);
		if (!spelling.best) {
			conf_problem_at(problems, section->file, entry->line, "unknown key '%s'", entry->name);
			continue;
		}
		conf_problem_at(problems, section->file, entry->line, "unknown key '%s'; the nearest is '%s'",
				entry->name, spelling.best);
		if (spelling.distance <= TYPO_DISTANCE && !conf_line(section, spelling.best)) {
			retract(problems, find(section, spelling.best, strlen(spelling.best)));
			retract(problems, find_group(section, spelling.best));
		}
	}
}

/* Whether the key, the driver that it belongs to or, if it names a driver, one of that driver's keys is broken. */
static bool touches_broken(const struct conf_section *section, const char *key)
{
	const struct entry *own = find(section, key, strlen(key));

	for (size_t i = 0; own && i < section->nentries; i++) {
		const struct entry *entry = section->entries[i];

		if (entry->broken && (entry == own || (entry->written && find_group(section, entry->name) == own)))
			return true;
	}
	return group_is_broken(section, key);
}

void conf_problem(struct conf_problems *problems, const struct conf_section *section, const char *key,
		  const char *format, ...)
{
	SCOPED(buf_free) struct buf message = { 0 };
	const struct entry *entry = key ? find(section, key, strlen(key)) : NULL;
	bool written = entry && entry->written;
	va_list args;

	if (problems->full || section->allow_missing || (key && touches_broken(section, key)))
		return;
	va_start(args, format);
	buf_vprintf(&message, format, args);
	va_end(args);
	record(problems, section->file, written ? entry->line : section->line, buf_str(&message), entry);
}

const char *conf_name(const struct conf_section *section)
{
	return section->name;
}

static const struct conf_value *value_of(const struct conf_section *section, const char *key)
{
	static const struct conf_value unset;
	const struct entry *entry = find(section, key, strlen(key));

	return entry ? &entry->value : &unset;
}

bool conf_has(const struct conf_section *section, const char *key)
{
	return conf_text(section, key) != NULL;
}

const char *conf_text(const struct conf_section *section, const char *key)
{
	const struct entry *entry = find(section, key, strlen(key));

	if (!entry)
		return NULL;
	return entry->declared ? entry->value.text : entry->written;
}

bool conf_bool(const struct conf_section *section, const char *key)
{
	return value_of(section, key)->number != 0;
}

uint64_t conf_number(const struct conf_section *section, const char *key)
{
	return value_of(section, key)->number;
}

const char *const *conf_words(const struct conf_section *section, const char *key)
{
	static const char *const none[] = { NULL };
	const struct conf_value *value = value_of(section, key);

	return value->words ? value->words : none;
}

unsigned conf_line(const struct conf_section *section, const char *key)
{
	if (!key)
		return section->line;
	const struct entry *entry = find(section, key, strlen(key));

	return entry && entry->written ? entry->line : 0;
}

const struct conf_key *conf_next_key(const struct conf_section *section, size_t *cursor)
{
	return *cursor < section->nkeys ? &section->keys[(*cursor)++] : NULL;
}

bool conf_same(const struct conf_section *a, const struct conf_section *b, const char *key)
{
	const struct conf_value *ours = value_of(a, key), *theirs = value_of(b, key);
	const char *const *word = ours->words, *const *other = theirs->words;

	if (!ours->text || !theirs->text)
		return ours->text == theirs->text;
	if (word && other) {
		for (; *word && *other && strcmp(*word, *other) == 0; word++)
			other++;
		return !*word && !*other;
	}
	for (size_t i = 0; i < a->nkeys; i++)
		if (strcmp(a->keys[i].name, key) == 0 && a->keys[i].type != CONF_TEXT && a->keys[i].type != CONF_PATH)
			return ours->number == theirs->number;
	return strcmp(ours->text, theirs->text) == 0;
}
