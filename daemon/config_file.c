/*
 * inih gets one line at a time. Given a whole file it tells only the first error and no line
 * numbers, takes an indented key for the rest of the previous value, cuts a header at 49 bytes
 * and never mentions a section without keys.
 */
#include "daemon/config_file.h"

#include "base/text.h"

#include <ctype.h>
#include <ini.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

#define MAX_NAME_LEN 64
#define MAX_SECTIONS 2000
#define MAX_KEYS 200
/* A section kind this close to a real one is read as that one, so that its keys are checked too. */
#define TYPO_DISTANCE 2
#define NO_BREAK_SPACE "\xc2\xa0"

const char *const config_section_names[SECTION_KINDS] = {
	[SECTION_LAB] = "lab",	     [SECTION_TEMPLATE] = "template", [SECTION_BOARD] = "board",
	[SECTION_KERNEL] = "kernel", [SECTION_MODULE] = "module",     [SECTION_CAMPAIGN] = "campaign",
	[SECTION_NOTIFY] = "notify", [SECTION_HUB] = "hub",	      [SECTION_HARNESS] = "harness",
};

struct parser {
	struct config_file *file;
	struct conf_problems *problems;
	const char *path;
	unsigned line;
	struct config_section *section;
	size_t nkeys;  /* of that section */
	bool skipping; /* the keys below have no section to go to, and that has been reported */
};

#define complain(parser, ...) conf_problem_at((parser)->problems, (parser)->path, (parser)->line, __VA_ARGS__)

/* Debian's inih takes these at run time. Its default cuts lines at 200 bytes, and sees comments inside quotes. */
static void set_up_inih(void)
{
	ini_use_stack = false;
	ini_allow_realloc = true;
	ini_max_line = INT_MAX / 2;
	ini_allow_inline_comments = false;
}

static char *trim(char *text)
{
	size_t len = strlen(text);

	while (len && isspace((unsigned char)text[len - 1]))
		text[--len] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/*
 * Outside quotes, ends the line at a ; or # that follows a blank or a header, and makes plain
 * spaces of the no-break spaces that come with text pasted from a web page.
 */
static void clean_line(char *line)
{
	char before = ' ';
	bool header = false, started = false;
	char *out = line;

	for (const char *at = line; *at; at++) {
		bool after_blank = isspace((unsigned char)before);
		bool opens = (*at == '"' || *at == '\'') && (after_blank || before == '=' || before == ',');
		const char *close = opens ? conf_closing_quote(at) : NULL;

		if ((*at == ';' || *at == '#') && (after_blank || (header && before == ']')))
			break;
		while (close && at < close)
			*out++ = *at++;
		before = *at;
		if (strncmp(at, NO_BREAK_SPACE, 2) == 0) {
			before = ' ';
			at++;
		}
		header |= !started && before == '[';
		started |= !isspace((unsigned char)before);
		*out++ = before;
	}
	*out = '\0';
}

static bool is_safe_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == name || !strchr("._-", *at)))
			return false;
	return strlen(name) <= MAX_NAME_LEN;
}

static enum section_kind read_kind(struct parser *parser, const char *word)
{
	struct spelling spelling = { .word = word };
	enum section_kind kind = 0;

	for (enum section_kind other = 0; other < SECTION_KINDS; other++) {
		spelling_offer(&spelling, config_section_names[other]);
		if (spelling.best == config_section_names[other])
			kind = other;
	}
	if (spelling.distance)
		complain(parser, "unknown section '%s'; the nearest is '%s'", word, spelling.best);
	return spelling.distance <= TYPO_DISTANCE ? kind : SECTION_KINDS;
}

/* header = "[" kind [name] "]" */
static void read_header(struct parser *parser, char *line)
{
	char *end = strchrnul(line, ']');

	if (!*end)
		complain(parser, "the section header lacks its ']'");
	else if (end[1])
		complain(parser, "unexpected text after ']': '%s'", trim(end + 1));
	*end = '\0';

	char *rest = trim(line + 1);
	enum section_kind kind = read_kind(parser, strsep(&rest, " \t"));
	const char *name = rest ? trim(rest) : "";

	parser->section = NULL;
	parser->nkeys = 0;
	parser->skipping = true;
	if (kind == SECTION_KINDS)
		return;
	const char *word = config_section_names[kind];
	bool single = kind == SECTION_LAB || kind == SECTION_HUB;

	if (single && name[0]) {
		complain(parser, "[%s] takes no name", word);
		name = "";
	} else if (!single && !name[0]) {
		complain(parser, "[%s] needs a name, as in [%s NAME]", word, word);
		return;
	} else if (!is_safe_name(name)) {
		complain(parser,
			 "bad name '%s': use up to %d letters, digits, '.', '_' and '-', a letter or digit first", name,
			 MAX_NAME_LEN);
	}
	const struct config_section *first = config_file_find(parser->file, kind, name);

	if (first) {
		complain(parser, "duplicate section [%s%s%s]; the first is on line %u", word, name[0] ? " " : "", name,
			 conf_line(first->conf, NULL));
		return;
	}
	struct config_section section = { kind, conf_section_new(word, name, parser->path, parser->line), false };

	PUSH(parser->file->sections, parser->file->nsections, section);
	parser->section = &parser->file->sections[parser->file->nsections - 1];
}

static int take_key(void *user, const char *unused, const char *key, const char *value)
{
	struct parser *parser = user;

	if (!key[0] || strpbrk(key, " \t"))
		return 0;
	if (!parser->section) {
		if (!parser->skipping)
			complain(parser, "'%s' comes before any section header, such as [lab]", key);
		parser->skipping = true;
	} else if (conf_line(parser->section->conf, key)) {
		complain(parser, "duplicate key '%s'; the first is on line %u", key,
			 conf_line(parser->section->conf, key));
	} else if (++parser->nkeys > MAX_KEYS) {
		complain(parser, "the section has more than the limit of %d keys", MAX_KEYS);
		parser->section->damaged = true;
		parser->section = NULL;
	} else {
		conf_set(parser->section->conf, key, value, parser->line);
	}
	return 1;
}

static void read_line(struct parser *parser, char *line)
{
	clean_line(line);
	line = trim(line);
	if (line[0] == '[') {
		read_header(parser, line);
	} else if (ini_parse_string(line, take_key, parser) != 0) {
		complain(parser, "expected 'key = value' or a [section], not '%.60s'", line);
		if (parser->section)
			parser->section->damaged = true;
	}
}

void config_file_parse(struct config_file *file, const char *path, struct buf *text, struct conf_problems *problems)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct parser parser = { .file = file, .problems = problems, .path = path, .line = 1 };
	char *rest = buf_str(text);

	pthread_once(&once, set_up_inih);
	if (strlen(rest) != text->len) {
		for (; *rest; rest++)
			parser.line += *rest == '\n';
		complain(&parser, "this is not text: the line holds a NUL byte");
		return;
	}
	for (; rest; parser.line++) {
		read_line(&parser, strsep(&rest, "\n"));
		if (file->nsections > MAX_SECTIONS) {
			complain(&parser, "the file has more than the limit of %d sections", MAX_SECTIONS);
			config_file_free(file);
			return;
		}
	}
	if (!file->nsections && !conf_problem_count(problems))
		conf_problem_at(problems, path, 1, "the file has no sections; lab.conf.example shows a whole lab");
}

void config_file_free(struct config_file *file)
{
	for (size_t i = 0; i < file->nsections; i++)
		conf_section_free(file->sections[i].conf);
	free(file->sections);
	*file = (struct config_file){ 0 };
}

const struct config_section *config_file_find(const struct config_file *file, enum section_kind kind, const char *name)
{
	for (size_t i = 0; i < file->nsections; i++)
		if (file->sections[i].kind == kind && strcmp(conf_name(file->sections[i].conf), name) == 0)
			return &file->sections[i];
	return NULL;
}
