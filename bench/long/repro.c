/*
 * From a crash to a confirmed C file: make bench-repro ARGS="[ARCH] [BUG...]"
 *
 * Each planted bug crashes an emulated board after 1,000 generated programs. The seconds and boots are those of filing
 * the crash, and of `labfuzz bug repro` up to the C file's first hit on a fresh boot. "All boots" adds the check's
 * further tries. Exits 1 if a target is missed. With LABFUZZ_DEBUG=1 it shows every try.
 */
#include "tests/support/background.h"
#include "tests/support/planted_lab.h"

#include <signal.h>
#include <stdio.h>

#define TRAFFIC_PROGRAMS 1000
#define MAX_MEDIAN_SECONDS 120
#define MAX_BOOTS 8
#define MAX_RACE_SECONDS 300
#define GIVE_UP_MS (15 * 60 * 1000)

static size_t count_calls(const char *program)
{
	size_t count = 0;

	for (const char *line = program; *line; line = strchr(line, '\n') + 1)
		count += *line != '#' && *line != '\n';
	return count;
}

/* Returns whether the bug met the targets that are its own. */
static bool measure(enum arch arch, const struct planted_bug *planted, uint64_t seed, double *seconds)
{
	struct planted_lab lab = planted_lab_crash(
		planted->name,
		(struct planted_options){ .arch = arch, .bug = planted, .seed = seed, .traffic = TRAFFIC_PROGRAMS });
	struct background command = background_labfuzz("bug", "repro", "1", "-c", lab.conf, "--json");
	bool ended = process_wait(command.process, GIVE_UP_MS, NULL);
	struct outcome run = background_finish(&command, ended ? 0 : SIGTERM);
	json_auto_t *bug = json_loads(run.out, 0, NULL);
	const json_t *reproducer = json_at(bug, "repro.reproducer");
	bool has_c = json_is_string(json_at(reproducer, "c"));

	if (!has_c || getenv("LABFUZZ_DEBUG"))
		fputs(run.err, stderr);
	if (!has_c) {
		printf("%-15s no C file\n", planted->name);
		*seconds = 1e9;
		return false;
	}
	if (getenv("LABFUZZ_DEBUG"))
		fputs(text_at(reproducer, "program"), stderr);
	*seconds = (double)lab.filing_ms / 1000 + number_at(reproducer, "seconds");
	printf("%-15s %7.0f %11.0f %9.0f %3.0f of %.0f %8zu %5zu\n", planted->name, *seconds,
	       number_at(reproducer, "boots"), number_at(bug, "repro.boots"), number_at(reproducer, "hits"),
	       number_at(reproducer, "tries"), count_calls(text_at(bug, "samples.0.program")),
	       count_calls(text_at(reproducer, "program")));
	return number_at(reproducer, "boots") <= MAX_BOOTS &&
	       (strcmp(planted->name, "race") != 0 || *seconds < MAX_RACE_SECONDS);
}

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
	enum arch arch = ARCH_X86_64;
	SCOPED(freep) const struct planted_bug **chosen = NULL;
	uint64_t seed = test_seed();
	size_t count = 0;
	bool met = true;

	for (int i = 1; i < argc; i++) {
		const struct planted_bug *bug = planted_bugs;

		while (bug->name && strcmp(bug->name, argv[i]) != 0)
			bug++;
		if (bug->name) {
			PUSH(chosen, count, bug);
		} else if (strcmp(argv[i], "arm64") == 0 || strcmp(argv[i], "x86_64") == 0) {
			arch = argv[i][0] == 'a' ? ARCH_ARM64 : ARCH_X86_64;
		} else {
			fprintf(stderr, "'%s' is neither an architecture nor a planted bug, such as race\n", argv[i]);
			return 2;
		}
	}
	if (!count)
		for (const struct planted_bug *bug = planted_bugs; bug->name; bug++)
			PUSH(chosen, count, bug);

	SCOPED(freep) double *seconds = xcalloc(count + 1, sizeof(*seconds));

	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("bug             seconds boots to it all boots    hits calls in   out");
	for (size_t i = 0; i < count; i++)
		met &= measure(arch, chosen[i], seed + i, &seconds[i]);
	qsort(seconds, count, sizeof(*seconds), ascending);

	double median = (seconds[count / 2] + seconds[(count - 1) / 2]) / 2;

	printf("median %.0f s; the targets are a median under %d s, at most %d boots each, and the race under %d s\n",
	       median, MAX_MEDIAN_SECONDS, MAX_BOOTS, MAX_RACE_SECONDS);
	return !met || median >= MAX_MEDIAN_SECONDS;
}
