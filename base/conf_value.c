#include "base/conf_value.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t"

struct unit {
	const char *name;
	uint64_t scale;
};

/* Largest first, down to a scale of 1. Other spellings may follow, which are only read. A NULL name is the end. */
static const struct unit time_units[] = {
	{ "d", 86400000 }, { "h", 3600000 }, { "m", 60000 }, { "s", 1000 }, { "ms", 1 }, { 0 },
};
static const struct unit size_units[] = {
	{ "T", 1ULL << 40 }, { "G", 1 << 30 },
	{ "M", 1 << 20 },    { "K", 1 << 10 },
	{ "B", 1 },	     { "TiB", 1ULL << 40 },
	{ "GiB", 1 << 30 },  { "MiB", 1 << 20 },
	{ "KiB", 1 << 10 },  { "TB", 1ULL << 40 },
	{ "GB", 1 << 30 },   { "MB", 1 << 20 },
	{ "KB", 1 << 10 },   { 0 },
};

/* amount = (digits unit)+, with blanks anywhere between. Zero needs no unit. */
static bool parse_amount(const char *text, const struct unit *units, const char *hint, uint64_t *amount,
			 struct error *err)
{
	const char *at = text;
	uint64_t total = 0;

	while (strcmp(text, "0") != 0) {
		const struct unit *unit = units;
		size_t len = 0;
		char *end;

		if (!isdigit((unsigned char)*at))
			return error_set(err, ERROR_INPUT, "'%s' is not a whole number with a unit, %s", text, hint);
		errno = 0;
		uint64_t count = strtoull(at, &end, 10);

		if (*end == '.' || *end == ',')
			return error_set(err, ERROR_INPUT, "'%s' is not a whole number with a unit, %s", text, hint);
		at = end + strspn(end, BLANKS);
		while (isalpha((unsigned char)at[len]))
			len++;
		if (!len)
			return error_set(err, ERROR_INPUT, "'%s' needs a unit, %s", text, hint);
		while (unit->name && (strlen(unit->name) != len || strncasecmp(unit->name, at, len) != 0))
			unit++;
		if (!unit->name)
			return error_set(err, ERROR_INPUT, "'%s' has an unknown unit; write it %s", text, hint);
		/* The bound leaves room to add a clock reading, and keeps the amount exact in JSON. */
		if (errno || __builtin_mul_overflow(count, unit->scale, &count) ||
		    __builtin_add_overflow(total, count, &total) || total >> 53)
			return error_set(err, ERROR_INPUT, "'%s' is too large", text);
		at += len + strspn(at + len, BLANKS);
		if (!*at)
			break;
	}
	*amount = total;
	return true;
}

static void add_amount(struct buf *out, uint64_t amount, const struct unit *units)
{
	if (!amount)
		buf_putc(out, '0');
	for (const struct unit *unit = units; amount && unit->name; unit++) {
		if (amount >= unit->scale)
			buf_printf(out, "%" PRIu64 "%s", amount / unit->scale, unit->name);
		amount %= unit->scale;
	}
}

bool conf_parse_duration(const char *text, uint64_t *ms, struct error *err)
{
	return parse_amount(text, time_units, "as in 500ms, 30s, 5m, 1h30m or 2d", ms, err);
}

void conf_add_duration(struct buf *out, uint64_t ms)
{
	if (ms)
		add_amount(out, ms, time_units);
	else
		buf_puts(out, "0s");
}

static bool parse_number(const char *text, uint64_t *number, struct error *err)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((unsigned char)text[0]) || *end)
		return error_set(err, ERROR_INPUT, "'%s' is not a whole number from 0 up", text);
	return !errno || error_set(err, ERROR_INPUT, "'%s' is too large", text);
}

static bool check_range(const struct conf_key *key, const struct conf_value *value, struct error *err)
{
	SCOPED(buf_free) struct buf limit = { 0 };
	bool low = value->number < key->min;
	uint64_t bound = low ? key->min : key->max;

	if (!low && (!key->max || value->number <= key->max))
		return true;
	if (key->type == CONF_NUMBER)
		buf_printf(&limit, "%" PRIu64, bound);
	else
		add_amount(&limit, bound, key->type == CONF_SIZE ? size_units : time_units);
	return error_set(err, ERROR_INPUT, "'%s' is %s of %s", value->text,
			 low ? "below the minimum" : "above the maximum", buf_str(&limit));
}

static bool parse_bool(struct conf_value *value, struct error *err)
{
	static const char *const spellings[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_LEN(spellings); i++) {
		if (strcasecmp(value->text, spellings[i]) == 0) {
			*value = (struct conf_value){ .text = spellings[i % 2], .number = i % 2 };
			return true;
		}
	}
	return error_set(err, ERROR_INPUT, "'%s' is neither yes nor no", value->text);
}

static bool parse_choice(const char *const *choices, struct conf_value *value, struct error *err)
{
	SCOPED(buf_free) struct buf all = { 0 };
	struct spelling spelling = { .word = value->text };

	for (size_t i = 0; choices[i]; i++) {
		if (strcasecmp(value->text, choices[i]) == 0) {
			*value = (struct conf_value){ .text = choices[i], .number = i };
			return true;
		}
		spelling_offer(&spelling, choices[i]);
		buf_printf(&all, "%s%s", i ? ", " : "", choices[i]);
	}
	return error_set(err, ERROR_INPUT, "unknown value '%s'; the nearest is '%s' (valid: %s)", value->text,
			 spelling.best, buf_str(&all));
}

/* ".." stays, since only the file system knows where it leads after a symbolic link. */
static const char *absolute_path(struct arena *arena, const char *path, const char *file)
{
	SCOPED(buf_free) struct buf joined = { 0 };
	SCOPED(buf_free) struct buf tidy = { 0 };

	if (path[0] != '/') {
		SCOPED(freep) char *here = file[0] == '/' ? NULL : getcwd(NULL, 0);
		const char *slash = strrchr(file, '/');

		buf_printf(&joined, "%s/%.*s/", here ? here : "", slash ? (int)(slash - file) : 0, file);
	}
	buf_puts(&joined, path);
	for (char *rest = buf_str(&joined), *part; (part = strsep(&rest, "/"));)
		if (part[0] && strcmp(part, ".") != 0)
			buf_printf(&tidy, "/%s", part);
	return arena_strdup(arena, tidy.len ? buf_str(&tidy) : "/");
}

const char *conf_closing_quote(const char *text)
{
	for (const char *at = text + 1; *at; at++) {
		if (*at == text[0])
			return at;
		if (text[0] == '"' && at[0] == '\\' && at[1])
			at++;
	}
	return NULL;
}

/* As in a shell, a backslash counts only in double quotes, and only before certain characters. */
static void add_unquoted(struct buf *out, const char *open, const char *close)
{
	for (const char *at = open + 1; at < close; at++) {
		if (*open == '"' && at[0] == '\\' && strchr("\"\\$`", at[1]))
			at++;
		buf_putc(out, *at);
	}
}

void conf_add_quoted(struct buf *out, const char *text)
{
	if (text[0] && !strpbrk(text, BLANKS "\v\f,;#\"'\\")) {
		buf_puts(out, text);
		return;
	}
	buf_putc(out, '"');
	for (const char *at = text; *at; at++) {
		if (*at == '"' || *at == '\\')
			buf_putc(out, '\\');
		buf_putc(out, *at);
	}
	buf_putc(out, '"');
}

static bool is_quote(char letter)
{
	return letter == '"' || letter == '\'';
}

/* A lone word with a blank in it, unless it is a program's path or one setting such as CC="ccache gcc". */
static bool is_whole_command(const char *word)
{
	return strpbrk(word, BLANKS) && word[strcspn(word, BLANKS "=")] != '=' && access(word, F_OK) != 0;
}

/* A command may open a quote anywhere; a list only at the start of a word. */
static bool split_words(struct arena *arena, bool command, struct conf_value *value, struct error *err)
{
	const char *separators = command ? BLANKS : BLANKS ",";
	const char *at = value->text;
	size_t count = 0;

	value->words = arena_array(arena, strlen(at) / 2 + 2, sizeof(*value->words));
	while (*(at += strspn(at, separators))) {
		SCOPED(buf_free) struct buf word = { 0 };

		for (const char *start = at; *at && !strchr(separators, *at); at++) {
			if (is_quote(*at) && (command || at == start)) {
				const char *close = conf_closing_quote(at);

				if (!close)
					return error_set(err, ERROR_INPUT, "the quote in %s is never closed", at);
				add_unquoted(&word, at, close);
				at = close;
				continue;
			}
			if (command && at[0] == '\\' && at[1])
				at++;
			buf_putc(&word, *at);
		}
		if (!word.len && !command)
			return error_set(err, ERROR_INPUT, "the list has an empty word");
		value->words[count++] = arena_strdup(arena, buf_str(&word));
	}
	if (command && count == 1 && is_whole_command(value->words[0]))
		return error_set(err, ERROR_INPUT,
				 "there is no program '%s'; leave out the quotes around a whole command",
				 value->words[0]);
	return true;
}

static const char *strip_quotes(struct arena *arena, const char *text)
{
	SCOPED(buf_free) struct buf inner = { 0 };
	const char *close = is_quote(text[0]) ? conf_closing_quote(text) : NULL;

	if (!close || close[1])
		return text;
	add_unquoted(&inner, text, close);
	return arena_strdup(arena, buf_str(&inner));
}

static bool convert(struct arena *arena, const struct conf_key *key, const char *file, struct conf_value *value,
		    struct error *err)
{
	switch (key->type) {
	case CONF_TEXT:
		return true;
	case CONF_BOOL:
		return parse_bool(value, err);
	case CONF_NUMBER:
		return parse_number(value->text, &value->number, err) && check_range(key, value, err);
	case CONF_DURATION:
		return conf_parse_duration(value->text, &value->number, err) && check_range(key, value, err);
	case CONF_SIZE:
		return parse_amount(value->text, size_units, "as in 512K, 64M, 10GiB or 1T", &value->number, err) &&
		       check_range(key, value, err);
	case CONF_CHOICE:
		return parse_choice(key->choices, value, err);
	case CONF_PATH:
		value->text = absolute_path(arena, value->text, file);
		return true;
	case CONF_LIST:
	case CONF_PATHS:
	case CONF_COMMAND:
		break;
	}
	if (!split_words(arena, key->type == CONF_COMMAND, value, err))
		return false;
	for (const char **word = value->words; key->type == CONF_PATHS && *word; word++)
		*word = absolute_path(arena, *word, file);
	return value->words[0] || !key->required || error_set(err, ERROR_INPUT, "needs a value");
}

bool conf_value_parse(struct arena *arena, const struct conf_key *key, const char *written, const char *file,
		      struct conf_value *value, struct error *err)
{
	bool is_list = key->type == CONF_LIST || key->type == CONF_PATHS;
	bool may_be_empty = !key->required && (is_list || key->type == CONF_TEXT);

	*value = (struct conf_value){ .text = written };
	/* Only paths and arguments hold blanks, so in other lists outer quotes do not make one word. */
	if (key->type != CONF_PATHS && key->type != CONF_COMMAND)
		value->text = strip_quotes(arena, written);
	if (!value->text[0] && !may_be_empty)
		return error_set(err, ERROR_INPUT, "needs a value");
	return convert(arena, key, file, value, err) && (!key->check || key->check(value->text, err));
}
