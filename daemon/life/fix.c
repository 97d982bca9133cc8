#include "daemon/life/fix.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/kernels/workshop.h"

#include <ctype.h>
#include <inttypes.h>

#define BLANKS " \t\r\n"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define MIN_HASH_DIGITS 7
#define MAX_HASH_DIGITS 64
#define MAX_FIX_BYTES 500
#define MAX_ANSWERS 4096

struct fix_finder {
	pthread_mutex_t lock;
	json_t *answers;
};

static char *trimmed(const char *text)
{
	const char *start = text + strspn(text, BLANKS);
	size_t len = strlen(start);

	while (len && strchr(BLANKS, start[len - 1]))
		len--;
	return xstrndup(start, len);
}

/* What stands before a hash where a kernel developer cites one. */
static const char *past_label(const char *line)
{
	static const char *const labels[] = { "Fixes: ", "commit " };

	for (size_t i = 0; i < ARRAY_LEN(labels); i++) {
		size_t len = strlen(labels[i]);

		if (strncasecmp(line, labels[i], len) == 0 && strspn(line + len, HEX_DIGITS) >= MIN_HASH_DIGITS)
			return line + len;
	}
	return line;
}

json_t *fix_parse(const char *text, struct error *err)
{
	SCOPED(freep) char *line = trimmed(past_label(text + strspn(text, BLANKS)));
	size_t digits = strspn(line, HEX_DIGITS), len = strlen(line);
	char *rest = line + digits;
	bool has_both = digits && text_starts_with(rest, " (\"") && text_ends_with(rest + 3, "\")");

	if (!len || len > MAX_FIX_BYTES || strpbrk(line, "\r\n")) {
		error_format(err, ERROR_INPUT, "a fix is a commit's hash or its title: one line of at most %d bytes",
			     MAX_FIX_BYTES);
		return NULL;
	}
	if (*rest && !has_both)
		return json_pack("{s:n, s:o}", "commit", "title", json_text(line));
	if (digits < MIN_HASH_DIGITS || digits > MAX_HASH_DIGITS) {
		error_format(err, ERROR_INPUT, "'%.*s' cannot be a commit's hash, which has %d to %d digits",
			     (int)MIN(digits, MAX_HASH_DIGITS), line, MIN_HASH_DIGITS, MAX_HASH_DIGITS);
		return NULL;
	}
	for (size_t i = 0; i < digits; i++)
		line[i] = (char)tolower((unsigned char)line[i]);
	if (has_both)
		line[len - 2] = '\0';
	return json_pack("{s:s%, s:o}", "commit", line, digits, "title", json_text(has_both ? rest + 3 : NULL));
}

char *fix_name(const json_t *fix)
{
	const char *commit = field_text(fix, "commit"), *title = field_text(fix, "title");

	if (!title[0])
		return xstrdup(commit);
	return commit[0] ? xasprintf("%s (\"%s\")", commit, title) : xasprintf("\"%s\"", title);
}

struct fix_finder *fix_finder_new(void)
{
	const struct fix_finder finder = { PTHREAD_MUTEX_INITIALIZER, json_object() };

	return xmemdup(&finder, sizeof(finder));
}

void fix_finder_free(struct fix_finder *finder)
{
	json_decref(finder->answers);
	free(finder);
}

static enum fix_presence recall(struct fix_finder *finder, const char *question)
{
	LOCKED(&finder->lock);
	const json_t *answer = json_object_get(finder->answers, question);

	return answer ? (enum fix_presence)json_integer_value(answer) : FIX_UNANSWERED;
}

static enum fix_presence ask(struct fix_finder *finder, const char *wanted, const struct kernel_build *build)
{
	SCOPED(freep) char *question = xasprintf("%" PRId64 " %s", build->id, wanted);
	enum fix_presence presence = recall(finder, question);
	enum build_has has;
	struct error err;

	if (presence != FIX_UNANSWERED)
		return presence;
	if (!build_has_commit(build, wanted, &has, &err)) {
		log_error("kernel %s: cannot look for a fix: %s", build->image.name, err.text);
		return FIX_UNANSWERED;
	}
	presence = has == BUILD_HAS ? FIX_PRESENT : has == BUILD_HAS_NOT ? FIX_ABSENT : FIX_UNTRACEABLE;

	LOCKED(&finder->lock);
	if (json_object_size(finder->answers) >= MAX_ANSWERS)
		json_object_clear(finder->answers);
	json_object_set_new(finder->answers, question, json_integer(presence));
	return presence;
}

enum fix_presence fix_find(struct fix_finder *finder, const json_t *fix, const struct kernel_build *build)
{
	const char *commit = field_text(fix, "commit"), *title = field_text(fix, "title");
	enum fix_presence presence = commit[0] ? ask(finder, commit, build) : FIX_UNNAMED;

	return title[0] && (presence == FIX_UNNAMED || presence == FIX_ABSENT) ? ask(finder, title, build) : presence;
}

json_t *fix_commits_of(const struct kernel_build *build)
{
	json_t *commits = json_object();

	for (size_t i = 0; i < build->nparts; i++)
		if (build->parts[i].commit)
			json_set_text(commits, build->parts[i].component, build->parts[i].commit);
	return commits;
}

bool fix_is_ahead_of(const json_t *commits, const struct kernel_build *build)
{
	bool behind = true;
	struct error err;

	for (size_t i = 0; behind && i < build->nparts; i++) {
		const struct build_part *part = &build->parts[i];
		const char *then = field_text(commits, part->component);

		/* A commit that the repository has lost is on no branch any more. */
		if (part->commit && part->repository && then[0] &&
		    !git_is_ancestor(&(struct git){ .repository = part->repository }, part->commit, then, &behind,
				     &err))
			return false;
	}
	return behind;
}
