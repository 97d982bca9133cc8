/*
 * The calls that never succeed on the full x86_64 demo kernel, which mostly means that their descriptions are wrong.
 * Each call gets short programs of its own until it succeeds. There is no target.
 *
 * usage: successes [--tries N] [--seed N] [--sandbox NAME] [PATTERN|FILE.txt]...
 * A pattern is matched against calls' names, as a shell would. LABFUZZ_DEBUG=1 shows a program of each failing call.
 */
#include "base/log.h"
#include "report/report.h"
#include "tests/support/survey.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>

#define MAX_TRIES 100000

struct request {
	uint64_t tries, seed;
	const char *sandbox; /* or NULL */
};

static bool read_number(const char *option, uint64_t min, uint64_t max, uint64_t *value, struct error *err)
{
	char *end;

	errno = 0;
	*value = strtoull(optarg, &end, 10);
	return (optarg[0] >= '0' && optarg[0] <= '9' && !*end && !errno && *value >= min && *value <= max) ||
	       error_set(err, ERROR_INPUT, "%s needs a number from %ju to %ju", option, (uintmax_t)min, (uintmax_t)max);
}

static bool read_options(struct request *request, int argc, char **argv, struct error *err)
{
	static const struct option options[] = { { "tries", required_argument, NULL, 't' },
						 { "seed", required_argument, NULL, 's' },
						 { "sandbox", required_argument, NULL, 'b' },
						 { 0 } };

	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (option == '?')
			return error_set(
				err, ERROR_INPUT,
				"usage: successes [--tries N] [--seed N] [--sandbox NAME] [PATTERN|FILE.txt]...");
		if (option == 't' && !read_number("--tries", 1, MAX_TRIES, &request->tries, err))
			return false;
		if (option == 's' && !read_number("--seed", 0, UINT64_MAX, &request->seed, err))
			return false;
		if (option == 'b')
			request->sandbox = optarg;
	}
	return true;
}

static bool want_calls(struct survey *survey, char **words, struct error *err)
{
	if (!*words)
		return survey_want(survey, "*", err);
	for (; *words; words++)
		if (!survey_want(survey, *words, err))
			return false;
	return true;
}

static bool was_made(const struct survey *survey, const struct resource *kind)
{
	for (size_t i = 0; i < survey->sys->ncalls; i++)
		for (size_t j = 0; survey->tallies[i].successes && j < survey->sys->calls[i].noutputs; j++)
			if (resource_is_a(survey->sys->calls[i].outputs[j], kind))
				return true;
	return false;
}

static void log_lines(const char *text)
{
	for (; *text; text += *text == '\n') {
		int len = (int)strcspn(text, "\n");

		log_debug("%.*s", len, text);
		text += len;
	}
}

static void print_failure(const struct survey *survey, const struct syscall *call)
{
	const struct tally *tally = &survey->tallies[call->id];

	printf("  %s:%s", call->name, tally->errors[0].count ? "" : " never ran");
	for (size_t i = 0; i < SURVEY_MAX_ERRORS && tally->errors[i].count; i++) {
		int error = tally->errors[i].error;
		const char *name = error == SURVEY_ASLEEP ? "asleep" : strerrorname_np(error);

		if (name)
			printf(" %s x%u", name, tally->errors[i].count);
		else
			printf(" errno %d x%u", error, tally->errors[i].count);
	}
	for (size_t i = 0; i < call->ninputs; i++)
		if (!was_made(survey, call->inputs[i]))
			printf(" (nothing made %s)", call->inputs[i]->name);
	putchar('\n');
	if (tally->example)
		log_lines(tally->example);
}

static void print_crashes(struct survey *survey)
{
	const char *console = guest_console(survey->guest);
	struct report_parser *parser = report_parser_new();
	SCOPED(strings_free) struct strings titles = { 0 };

	report_parser_feed(parser, console, strlen(console));
	report_parser_flush(parser);
	for (struct crash *crash; (crash = report_parser_take(parser)); crash_free(crash)) {
		if (strings_contain(&titles, crash->title))
			continue;
		printf("The kernel reported: %s\n", crash->title);
		log_lines(crash->text);
		PUSH(titles.at, titles.count, xstrdup(crash->title));
	}
	report_parser_free(parser);
}

static void print_report(struct survey *survey, unsigned tries)
{
	size_t wanted = 0, absent = 0, failing = 0;

	puts("Absent from this kernel or board:");
	for (size_t i = 0; i < survey->sys->ncalls; i++) {
		wanted += survey->tallies[i].wanted;
		if (survey->tallies[i].wanted && !survey->tallies[i].successes && survey->why_absent[i]) {
			printf("  %s: %s\n", survey->sys->calls[i].name, survey->why_absent[i]);
			absent++;
		}
	}
	printf("No success in %u programs:\n", tries);
	for (size_t i = 0; i < survey->sys->ncalls; i++) {
		if (survey_failing(survey, i)) {
			print_failure(survey, &survey->sys->calls[i]);
			failing++;
		}
	}
	print_crashes(survey);
	printf("%zu calls: %zu succeeded, %zu did not, %zu are absent\n", wanted, wanted - failing - absent, failing,
	       absent);
}

int main(int argc, char **argv)
{
	struct request request = { .tries = 100, .seed = 1 };
	struct error err;
	bool understood = read_options(&request, argc, argv, &err);
	SCOPED(survey_freep) struct survey *survey = survey_new(request.seed);

	if (!understood || !want_calls(survey, argv + optind, &err)) {
		log_error("%s", err.text);
		return 2;
	}
	survey_run(survey, request.sandbox ? (const char *const[]){ "sandbox", request.sandbox, NULL } : NULL,
		   request.tries);
	print_report(survey, request.tries);
	return 0;
}
