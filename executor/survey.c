#include "executor/survey.h"

#include "executor/os.h"
#include "executor/runtime/paths.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define GLOB_TIME_US 8000000
#define MAX_MATCHES 8192

struct expansion {
	struct survey *survey;
	struct survey_matches *matches;
	const char *terms;
	uint32_t used;
	uint64_t deadline_us;
};

/* Copies the first of the terms, which colons divide, and returns the rest or NULL. */
static const char *take_term(const char *terms, char term[WIRE_MAX_TEXT_BYTES + 1])
{
	size_t len = strcspn(terms, ":");

	snprintf(term, WIRE_MAX_TEXT_BYTES + 1, "%.*s", (int)len, terms);
	return terms[len] ? terms + len + 1 : NULL;
}

static bool is_excluded(const char *terms, const char *path)
{
	char term[WIRE_MAX_TEXT_BYTES + 1];

	while (terms) {
		terms = take_term(terms, term);
		if (term[0] == '-' && !fnmatch(term + 1, path, strstr(term, "**") ? 0 : FNM_PATHNAME))
			return true;
	}
	return false;
}

static bool add_match(const char *path, bool is_folder, void *arg)
{
	struct expansion *expansion = arg;
	size_t size = strlen(path) + 1;

	if (expansion->matches->count == MAX_MATCHES || expansion->used + size > WIRE_MAX_GLOB_BYTES ||
	    (is_folder && os_now_us() > expansion->deadline_us))
		return false;
	if (is_folder || is_excluded(expansion->terms, path))
		return true;
	memcpy(expansion->survey->paths + expansion->used, path, size);
	expansion->used += size;
	expansion->matches->count++;
	return true;
}

static void expand_globs(struct survey *survey)
{
	struct expansion expansion = { .survey = survey, .deadline_us = os_now_us() + GLOB_TIME_US };
	char term[WIRE_MAX_TEXT_BYTES + 1];

	for (unsigned i = 0; survey->globs[i]; i++) {
		expansion.matches = &survey->matches[i];
		expansion.matches->offset = expansion.used;
		expansion.terms = survey->globs[i];
		for (const char *terms = expansion.terms; terms;) {
			terms = take_term(terms, term);
			expansion.matches->truncated |= !paths_match(term, add_match, &expansion);
		}
	}
}

void survey_take(struct survey *survey)
{
	pid_t pid = fork();

	if (pid) {
		waitpid(pid, NULL, 0);
		return;
	}
	calls_find_missing(survey->missing, CALL_NUMBERS);
	for (unsigned i = 0; i < PSEUDO_COUNT; i++) {
		const char *reason = pseudo_rules[i].probe ? pseudo_rules[i].probe() : NULL;

		snprintf(survey->reasons[i], SURVEY_REASON_BYTES, "%s", reason ? reason : "");
	}
	expand_globs(survey);
	survey->complete = true;
	_exit(EXIT_SUCCESS);
}
