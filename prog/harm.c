/* Finds harmful calls by what reaches the kernel, whatever the descriptions call it, and cures them. */
#include "prog/harm.h"

#include "prog/layout.h"

#include <endian.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

/* What the argument points to, followed by zeros, which the caller frees; or NULL. */
static uint8_t *memory_of(const struct arg *arg, size_t least)
{
	if (!arg || !arg_has_pointee(arg))
		return NULL;

	uint8_t *block = xcalloc(MAX(MIN(arg_size(arg->items), WIRE_DATA_SIZE), least) + sizeof(uint64_t), 1);

	if (arg_size(arg->items) <= WIRE_DATA_SIZE)
		arg_store(arg->items, block);
	return block;
}

static uint32_t mask_of(const struct harm_test *test)
{
	return test->mask ? test->mask : UINT32_MAX;
}

static bool is_listed(const struct harm_test *test, uint64_t value)
{
	for (size_t i = 0; i < test->nvalues; i++)
		if ((value & mask_of(test)) == test->values[i])
			return true;
	return false;
}

/* Gives every component one slash in front, and resolves "." and "..". */
static void clean_path(const char *path, char clean[PATH_MAX + 2])
{
	const char *end = path + strnlen(path, PATH_MAX);
	size_t len = 0;

	for (const char *next; path < end; path = next + 1) {
		next = memchr(path, '/', end - path);
		next = next ? next : end;
		if (next - path == 2 && memcmp(path, "..", 2) == 0) {
			while (len && clean[--len] != '/')
				continue;
		} else if (next - path > 1 || (next > path && *path != '.')) {
			clean[len++] = '/';
			memcpy(clean + len, path, next - path);
			len += next - path;
		}
	}
	clean[len] = '\0';
}

/* Whether the pattern's first plain part follows one of the slashes, which is far quicker to find out than a match. */
static bool may_match(const char *pattern, const char *path)
{
	pattern += *pattern == '*';
	for (; path; path = strchr(path + 1, '/')) {
		size_t same = 0;

		while (pattern[same] && pattern[same] == path[same])
			same++;
		if (!pattern[same] || pattern[same] == '*')
			return true;
	}
	return false;
}

static bool matches(const struct harm_test *test, const char *text)
{
	char path[PATH_MAX + 2];

	clean_path(text, path);
	for (const char *const *pattern = test->patterns; *path && *pattern; pattern++)
		if (may_match(*pattern, path) && fnmatch(*pattern, path, 0) == 0)
			return true;
	return false;
}

static struct arg *tested_arg(const struct call *call, const struct harm_test *test)
{
	return test->arg < call->desc->nargs ? &call->args[test->arg] : NULL;
}

static bool holds(const struct call *call, const struct harm_test *test)
{
	const struct arg *arg = tested_arg(call, test);
	uint32_t field;

	if (test->kind == HARM_NO_TEST)
		return true;
	/* An argument that the description leaves out is 0. One that only the board knows may be anything. */
	if (test->kind == HARM_NUMBER)
		return (arg && arg->use) || is_listed(test, arg ? in_byte_order(arg->type, arg_number(arg)) : 0);

	SCOPED(freep) uint8_t *memory = memory_of(arg, test->offset);

	if (!memory)
		return false;
	if (test->kind == HARM_TEXT)
		return matches(test, (const char *)memory);
	memcpy(&field, memory + test->offset, sizeof(field));
	return is_listed(test, le32toh(field));
}

static const struct harm_rule *find_rule(const struct call *call)
{
	const char *name = call->desc->base_name;

	for (const struct harm_rule *rule = harm_rules; rule < harm_rules + harm_rule_count; rule++)
		if (rule->call[0] == name[0] && strcmp(rule->call, name) == 0 && holds(call, &rule->also) &&
		    holds(call, &rule->test))
			return rule;
	return NULL;
}

bool call_is_harmful(struct call *call)
{
	if (!call->harmless)
		call->harmless = !find_rule(call);
	return !call->harmless;
}

static bool cure(struct call *call, const struct harm_rule *rule)
{
	struct arg *arg = tested_arg(call, &rule->test);

	if (!arg)
		return false;
	if (rule->test.kind != HARM_NUMBER) {
		*arg = (struct arg){ .type = arg->type, .dir = arg->dir };
		return true;
	}

	enum type_kind kind = arg->type->kind;
	uint64_t kept =
		arg->use || !rule->test.mask ? 0 : in_byte_order(arg->type, arg->value) & ~(uint64_t)rule->test.mask;

	if (kind == TYPE_PTR || kind == TYPE_VMA || kind == TYPE_PROC)
		return false;
	*arg = (struct arg){ .type = arg->type,
			     .dir = arg->dir,
			     .value = in_byte_order(arg->type, kept | rule->cure),
			     .pinned = kind == TYPE_LEN };
	return true;
}

/* One cure may leave another rule to apply, or not fit the argument's type. */
static bool cure_call(struct prog *prog, struct call *call)
{
	for (size_t round = 0; round < harm_rule_count; round++) {
		const struct harm_rule *rule = find_rule(call);

		if (!rule)
			return true;
		if (!cure(call, rule))
			break;
		call_settle(prog, call);
	}
	return false;
}

size_t prog_neutralize(struct prog *prog)
{
	size_t found = 0;
	struct error err;

	for (size_t i = prog->ncalls; i--;) {
		if (!call_is_harmful(prog->calls[i]))
			continue;
		found++;
		if (!cure_call(prog, prog->calls[i]))
			prog_unlink_call(prog, i);
	}
	if (!found)
		return 0;
	prog_settle_vars(prog);
	if (prog_calls_within_limits(prog, &err) < prog->ncalls)
		prog_settle(prog);
	return found;
}
