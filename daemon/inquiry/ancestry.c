#include "daemon/inquiry/ancestry.h"

#include "daemon/json.h"

#include <stdio.h>
#include <string.h>

#define HEX "0123456789abcdef"

struct commit commit_of(const char *id)
{
	struct commit commit = { 0 };

	snprintf(commit.id, sizeof(commit.id), "%.*s", (int)strspn(id, HEX), id);
	return commit;
}

void commits_add(struct commits *commits, const char *id)
{
	struct commit commit = commit_of(id);

	PUSH(commits->list, commits->count, commit);
}

bool commits_have(const struct commits *commits, const char *id)
{
	for (size_t i = 0; i < commits->count; i++)
		if (strcmp(commits->list[i].id, id) == 0)
			return true;
	return false;
}

void commits_free(struct commits *commits)
{
	free(commits->list);
	*commits = (struct commits){ 0 };
}

/* Runs git with the words, and then each of the commits, which may be NULL. */
static bool ask(const struct git *git, const char *const *words, const struct commits *commits, struct buf *out,
		struct error *err)
{
	SCOPED(freep) const char **argv = NULL;
	size_t argc = 0;

	while (*words)
		PUSH(argv, argc, *words++);
	for (size_t i = 0; commits && i < commits->count; i++)
		PUSH(argv, argc, commits->list[i].id);
	PUSH(argv, argc, NULL);
	return git_run(git, argv, out, err);
}

/* Takes the hash that starts each line, and the "dist=N)" that ends it after `rev-list --bisect-all`. */
static bool list(const struct git *git, const char *const *words, const struct commits *commits, struct commits *out,
		 struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	if (!ask(git, words, commits, &text, err))
		return false;
	for (char *rest = buf_str(&text), *line; (line = strsep(&rest, "\n"));) {
		const char *equals = strrchr(line, '=');

		if (!strspn(line, HEX))
			continue;
		commits_add(out, line);
		out->list[out->count - 1].split = equals ? strtoul(equals + 1, NULL, 10) : 0;
	}
	return true;
}

bool ancestry_parents(const struct git *git, const char *commit, struct commits *out, struct error *err)
{
	SCOPED(freep) char *parents = xasprintf("%s^@", commit);

	return list(git, WORDS("rev-parse", parents), NULL, out, err);
}

bool ancestry_merge_bases(const struct git *git, const char *a, const char *b, struct commits *out, struct error *err)
{
	SCOPED(freep) char *range = xasprintf("%s...%s", a, b);
	SCOPED(buf_free) struct buf text = { 0 };

	/* It prints each base after a caret and, unlike merge-base, does not fail where there is none. */
	if (!ask(git, WORDS("rev-parse", range), NULL, &text, err))
		return false;
	for (const char *at = buf_str(&text); (at = strchr(at, '^'));)
		commits_add(out, ++at);
	return true;
}

bool ancestry_mainline(const struct git *git, const char *commit, struct commits *out, struct error *err)
{
	return list(git, WORDS("rev-list", "--first-parent", commit), NULL, out, err);
}

bool ancestry_tagged(const struct git *git, struct commits *out, struct error *err)
{
	return list(git, WORDS("rev-list", "--no-walk", "--tags"), NULL, out, err);
}

static int by_id(const void *a, const void *b)
{
	return strcmp(((const struct commit *)a)->id, ((const struct commit *)b)->id);
}

bool ancestry_between(const struct git *git, const struct commits *olds, const char *tip, struct commits *out,
		      struct error *err)
{
	SCOPED(commits_free) struct commits weighed = { 0 };

	if (!olds->count) {
		if (!ancestry_mainline(git, tip, out, err))
			return false;
		for (size_t i = 0; i < out->count; i++)
			out->list[i].split = MIN(i, out->count - i);
		return true;
	}
	if (!list(git, WORDS("rev-list", "--topo-order", tip, "--not"), olds, out, err) ||
	    !list(git, WORDS("rev-list", "--bisect-all", tip, "--not"), olds, &weighed, err))
		return false;
	if (!weighed.count)
		return true;
	qsort(weighed.list, weighed.count, sizeof(*weighed.list), by_id);
	for (size_t i = 0; i < out->count; i++) {
		const struct commit *found =
			bsearch(&out->list[i], weighed.list, weighed.count, sizeof(*weighed.list), by_id);

		out->list[i].split = found ? found->split : 0;
	}
	return true;
}

bool ancestry_contains(const struct git *git, const char *tip, const char *commit, bool *contains, struct error *err)
{
	SCOPED(commits_free) struct commits present = { 0 };
	SCOPED(commits_free) struct commits beyond = { 0 };

	if (!list(git, WORDS("rev-list", "--ignore-missing", "--no-walk", commit), NULL, &present, err) ||
	    (present.count && !list(git, WORDS("rev-list", "-1", commit, "--not", tip), NULL, &beyond, err)))
		return false;
	*contains = present.count && !beyond.count;
	return true;
}

json_t *ancestry_describe(const struct git *git, const char *commit, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	if (!ask(git, WORDS("rev-list", "-1", "--encoding=UTF-8", "--format=%ct%n%an <%ae>%n%s", commit), NULL, &text,
		 err))
		return NULL;
	char *rest = buf_str(&text);

	strsep(&rest, "\n"); /* "commit HASH" */

	const char *date = strsep(&rest, "\n"), *author = strsep(&rest, "\n"), *title = strsep(&rest, "\n");

	return json_pack("{s:s, s:o, s:o, s:I}", "commit", commit, "title", json_text(title), "author",
			 json_text(author), "date", (json_int_t)(date ? strtoll(date, NULL, 10) : 0));
}
