#include "daemon/kernels/git.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"

#include <string.h>

#define ALONE_TIMEOUT_MS (10 * 60 * 1000)
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define MIN_HASH_DIGITS 7
#define MAX_QUOTED_BYTES 280
#define NOT_FOUND_STATUS 127

/* Whatever the user's own git settings say. */
static const char *const settings[] = {
	"core.hooksPath=/dev/null", "core.fsmonitor=false",	 "core.autocrlf=false",
	"core.quotePath=false",	    "core.sparseCheckout=false", "core.splitIndex=false",
	"gc.autoDetach=false",	    "log.showSignature=false",	 "commit.gpgSign=false",
	"submodule.recurse=false",  "protocol.ext.allow=never",	 "i18n.logOutputEncoding=UTF-8",
	"http.lowSpeedLimit=1",	    "http.lowSpeedTime=300",
};

/* The commits that labfuzz makes have one author and date, so that the same files give the same hash. */
static const char *const fixed_variables[] = {
	"LC_ALL=C",
	"GIT_TERMINAL_PROMPT=0",
	"SSH_ASKPASS=false",
	"SSH_ASKPASS_REQUIRE=force",
	"GIT_AUTHOR_NAME=labfuzz",
	"GIT_AUTHOR_EMAIL=labfuzz@localhost",
	"GIT_AUTHOR_DATE=@0 +0000",
	"GIT_COMMITTER_NAME=labfuzz",
	"GIT_COMMITTER_EMAIL=labfuzz@localhost",
	"GIT_COMMITTER_DATE=@0 +0000",
};

static bool is_in_time(void *deadline_ms, struct error *err)
{
	return clock_ms() < *(const uint64_t *)deadline_ms || error_set(err, ERROR_LAB, "git took too long");
}

/* Its first lines give the cause, and advice follows an empty one. */
static bool complain(const char *command, int status, struct buf *errors, struct error *err)
{
	SCOPED(buf_free) struct buf said = { 0 };

	if (status == NOT_FOUND_STATUS)
		return error_set(err, ERROR_LAB, "git is not installed");
	for (char *rest = buf_str(errors), *line; (line = strsep(&rest, "\n")) && (*line || !said.len);) {
		if (text_starts_with(line, "hint:") || text_starts_with(line, "warning:"))
			continue;
		buf_puts(&said, said.len ? "; " : "");
		tool_add_redacted(&said, line);
	}
	if (!said.len)
		return error_set(err, ERROR_LAB, "git %s exited with status %d", command, status);
	return error_set(err, ERROR_LAB, "git %s: %.*s", command, MAX_QUOTED_BYTES, buf_str(&said));
}

static bool run(const struct git *git, const char *const *args, struct buf *out, bool *yes, struct error *err)
{
	uint64_t deadline_ms = clock_ms() + ALONE_TIMEOUT_MS;
	const struct tool_site alone = { -1, { is_in_time, &deadline_ms } };
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(buf_free) struct buf errors = { 0 };
	SCOPED(freep) const char **argv = NULL;
	const char *variables[ARRAY_LEN(fixed_variables) + 4] = { 0 };
	size_t count = 0, nvariables = ARRAY_LEN(fixed_variables);
	int status;

	memcpy(variables, fixed_variables, sizeof(fixed_variables));
	variables[nvariables++] = arena_printf(&arena, "GIT_DIR=%s", git->repository);
	if (git->work_tree)
		variables[nvariables++] = arena_printf(&arena, "GIT_WORK_TREE=%s", git->work_tree);
	if (git->index)
		variables[nvariables] = arena_printf(&arena, "GIT_INDEX_FILE=%s", git->index);
	PUSH(argv, count, "git");
	for (size_t i = 0; i < ARRAY_LEN(settings); i++) {
		PUSH(argv, count, "-c");
		PUSH(argv, count, settings[i]);
	}
	for (const char *const *arg = args; *arg; arg++)
		PUSH(argv, count, *arg);
	PUSH(argv, count, NULL);

	const struct tool tool = {
		argv, git->work_tree ? git->work_tree : "/", variables, out, &errors, .quiet = true
	};

	if (!tool_run(git->site ? git->site : &alone, &tool, &status, err))
		return false;
	if (yes)
		*yes = status == 0;
	return status == 0 || (yes && status == 1) || complain(args[0], status, &errors, err);
}

bool git_run(const struct git *git, const char *const *args, struct buf *out, struct error *err)
{
	return run(git, args, out, NULL, err);
}

bool git_ask(const struct git *git, const char *const *args, struct buf *out, bool *yes, struct error *err)
{
	return run(git, args, out, yes, err);
}

struct git_hash git_hash_at(const char *text)
{
	struct git_hash hash = { 0 };

	memcpy(hash.text, text, MIN(strspn(text, HEX_DIGITS), sizeof(hash.text) - 1));
	return hash;
}

bool git_get_hash(const struct git *git, const char *const *args, struct git_hash *hash, struct error *err)
{
	SCOPED(buf_free) struct buf out = { 0 };

	if (!git_run(git, args, &out, err))
		return false;
	*hash = git_hash_at(buf_str(&out));
	return hash->text[0] || error_set(err, ERROR_LAB, "git %s printed no hash", args[0]);
}

bool git_look_up(const struct git *git, const char *revision, struct git_hash *commit, struct error *err)
{
	SCOPED(freep) char *peeled = xasprintf("%s^{commit}", revision);
	SCOPED(buf_free) struct buf out = { 0 };
	bool known = false;

	if (!git_ask(git, WORDS("rev-parse", "--quiet", "--verify", "--end-of-options", peeled), &out, &known, err))
		return false;
	*commit = git_hash_at(known ? buf_str(&out) : "");
	return true;
}

bool git_resolve(const struct git *git, const char *revision, struct git_hash *commit, struct error *err)
{
	return git_look_up(git, revision, commit, err) &&
	       (commit->text[0] ||
		error_set(err, ERROR_INPUT, "'%.200s' is no branch, tag or commit of the repository", revision));
}

bool git_is_ancestor(const struct git *git, const char *ancestor, const char *commit, bool *yes, struct error *err)
{
	return git_ask(git, WORDS("merge-base", "--is-ancestor", "--end-of-options", ancestor, commit), NULL, yes, err);
}

char *git_show(const struct git *git, const char *commit, const char *format, struct error *err)
{
	SCOPED(freep) char *option = xasprintf("--pretty=format:%s", format);
	SCOPED(buf_free) struct buf out = { 0 };

	return git_run(git, WORDS("log", "-1", option, "--end-of-options", commit, "--"), &out, err) ? buf_take(&out)
												     : NULL;
}

bool git_is_hash(const char *text)
{
	size_t digits = strspn(text, HEX_DIGITS);

	return !text[digits] && digits >= MIN_HASH_DIGITS && digits < sizeof(struct git_hash);
}

/* The newest commit in range that gives exactly `wanted` in that format. */
static bool search(const struct git *git, const char *range, const char *format, const char *wanted,
		   struct git_hash *found, struct error *err)
{
	SCOPED(freep) char *option = xasprintf("--pretty=tformat:%%H %s", format);
	SCOPED(buf_free) struct buf out = { 0 };
	/* A title that was wrapped over two lines is not in the message as it stands, but its last word is. */
	const char *last_word = strrchr(wanted, ' ');
	SCOPED(freep) char *grep = xasprintf("--grep=%s", last_word ? last_word + 1 : wanted);

	if (!git_run(git, WORDS("log", option, "--fixed-strings", grep, "--end-of-options", range, "--"), &out, err))
		return false;
	for (char *rest = buf_str(&out), *line; !found->text[0] && (line = strsep(&rest, "\n"));) {
		const char *blank = strchr(line, ' ');

		if (blank && strcmp(blank + 1, wanted) == 0)
			*found = git_hash_at(line);
	}
	return true;
}

bool git_find(const struct git *git, const char *head, const char *wanted, struct git_hash *found, struct error *err)
{
	static const char author_and_title[] = "%ae %s";
	struct git_hash known = { 0 };
	bool inside = false;

	*found = known;
	if (git_is_hash(wanted) && !git_look_up(git, wanted, &known, err))
		return false;
	if (!known.text[0])
		return !*wanted || search(git, head, "%s", wanted, found, err);
	if (!git_is_ancestor(git, known.text, head, &inside, err))
		return false;
	if (inside) {
		*found = known;
		return true;
	}
	SCOPED(freep) char *mark = git_show(git, known.text, author_and_title, err);
	/* What came before the commit cannot be a copy of it. */
	SCOPED(freep) char *range = xasprintf("%s..%s", known.text, head);

	return mark && search(git, range, author_and_title, mark, found, err);
}
