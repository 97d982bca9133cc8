/*
 * One daemon for an hour, while its boards' equipment keeps failing: make bench-soak ARGS="[OPTION...]"
 *
 * docs/benchmarks.md has the method. Exits 1 if a target is missed.
 */
#include "base/clock.h"
#include "base/rng.h"
#include "base/text.h"
#include "bench/support/bench.h"
#include "bench/support/viewers.h"
#include "tests/support/api.h"
#include "tests/support/procfs.h"
#include "tests/support/standin_lab.h"

#include <signal.h>
#include <stdio.h>

#define BOARDS 20
#define SPARED 4 /* the first boards, which meet no fault */
#define PACE 50
#define VIEWERS 3
#define SECOND_MS 1000
#define FAULT_SECONDS 15
#define CRASH_TITLES 3
#define FAULTS_PER_CHORE 15
#define LINES 12
#define LEAST_PERCENT 90
#define MOST_MEMORY_GROWTH 1.05
/* Descriptors or threads. A standing fault moves them by as much, and the rarest event comes three times in half an
 * hour. */
#define MOST_ADDED 2

enum cost { MEMORY, DESCRIPTORS, THREADS, COSTS };

struct sheet {
	uint64_t programs; /* at the last look */
	uint64_t sound_ms, fuzzing_ms;
	unsigned mend_second; /* 0 while no fault stands */
	enum standin_fault fault;
};

struct soak {
	struct standin_lab lab;
	pid_t daemon;
	struct rng rng;
	uint64_t has_guest;
	unsigned seconds, every_seconds, faults, crashes, chores, killed_guests;
	struct sheet sheets[BOARDS];
	uint64_t looked_ms;
	double *costs[COSTS]; /* one of each for every second */
};

static void strike(struct soak *soak, unsigned second)
{
	unsigned board = SPARED + soak->faults++ % (BOARDS - SPARED);
	enum standin_fault fault = rng_below(&soak->rng, STANDIN_FAULTS);
	struct sheet *sheet = &soak->sheets[board];

	/* A switch's fault shows only when it is next asked to move. */
	if (fault == STANDIN_CRASH || fault == STANDIN_BROKEN_SWITCH) {
		standin_crash_elsewhere(soak->lab.rack, board, (char)('a' + rng_below(&soak->rng, CRASH_TITLES)));
		soak->crashes++;
	}
	if (fault != STANDIN_CRASH)
		standin_set_fault(soak->lab.rack, board, fault, true);
	if (fault >= STANDIN_FLOOD) {
		sheet->fault = fault;
		sheet->mend_second = second + FAULT_SECONDS;
	}
}

/* What an admin, or bad luck, does to the lab as a whole. */
static void do_chore(struct soak *soak)
{
	SCOPED(freep) char *backup = xasprintf("backup%u", soak->chores);
	pid_t qemu = procfs_find_child(soak->daemon, "qemu-system");

	if (soak->chores++ % 2) {
		soak->killed_guests += qemu && kill(qemu, SIGKILL) == 0;
		return;
	}
	struct outcome copy = mock_lab_run(&soak->lab.host, NULL, "db", "backup", test_path(backup));

	if (copy.status)
		bench_fail("the backup failed: %s%s", copy.out, copy.err);
	kill(soak->daemon, SIGHUP);
}

/* The board's own count decides, not the daemon's word. Each program keeps it busy for the same time. */
static void look_at_board(struct soak *soak, unsigned board, unsigned second, uint64_t passed_ms)
{
	struct sheet *sheet = &soak->sheets[board];
	uint64_t programs = standin_counts(soak->lab.rack, board).programs;

	if (!sheet->mend_second) {
		sheet->sound_ms += passed_ms;
		sheet->fuzzing_ms += (programs - sheet->programs) * SECOND_MS / PACE;
	} else if (second >= sheet->mend_second) {
		standin_set_fault(soak->lab.rack, board, sheet->fault, false);
		sheet->mend_second = 0;
	}
	sheet->programs = programs;
}

static const json_t *status(void)
{
	if (api_get("status") != 200)
		bench_fail("%s", api.body);
	return api.json;
}

static void print_line(const struct soak *soak, unsigned second)
{
	const json_t *campaign;
	double corpus = 0;
	size_t i;

	const json_t *campaigns = json_at(status(), "campaigns");

	json_array_foreach(campaigns, i, campaign)
		corpus += number_at(campaign, "corpus");
	printf("%6.1f %6u %9.1f %11.0f %7.0f %6.0f\n", (second + 1) / 60.0, soak->faults, soak->costs[MEMORY][second],
	       soak->costs[DESCRIPTORS][second], soak->costs[THREADS][second], corpus);
}

static void pass_second(struct soak *soak, unsigned second)
{
	if (process_wait(soak->lab.host.daemon.process, 0, NULL))
		bench_fail("the daemon has ended:\n%s", test_read(soak->lab.host.daemon.err_path));

	uint64_t passed_ms = clock_ms() - soak->looked_ms;

	soak->looked_ms += passed_ms;
	for (unsigned board = 0; board < BOARDS; board++)
		look_at_board(soak, board, second, passed_ms);
	soak->costs[MEMORY][second] = procfs_status(soak->daemon, "VmRSS:") / 1024;
	soak->costs[DESCRIPTORS][second] = (double)procfs_descriptors(soak->daemon);
	soak->costs[THREADS][second] = procfs_status(soak->daemon, "Threads:");
	if ((second + 1) % (soak->seconds / LINES) == 0)
		print_line(soak, second);
	if (second % soak->every_seconds)
		return;
	strike(soak, second);
	if (soak->faults % FAULTS_PER_CHORE == 0)
		do_chore(soak);
}

static double least_percent(const struct soak *soak, unsigned from, unsigned to)
{
	double least = 100;

	for (const struct sheet *sheet = soak->sheets + from; sheet < soak->sheets + to; sheet++)
		least = MIN(least, 100.0 * (double)sheet->fuzzing_ms / (double)sheet->sound_ms);
	return least;
}

static bool judge_guest(const struct soak *soak)
{
	SCOPED(freep) char *label = xasprintf("Time fuzzing, the emulated board, killed %u times", soak->killed_guests);
	json_auto_t *run = outcome_json(mock_lab_run(&soak->lab.host, NULL, "campaign", "show", "guest", "--json"));

	printf("The emulated board ran %.0f programs in %.0f boots, with %.0f crashes.\n", number_at(run, "programs"),
	       number_at(run, "boards.0.boots"), number_at(run, "boards.0.crashes"));
	return bench_verdict(label, 100 * number_at(run, "boards.0.time.fuzzing") / number_at(run, "seconds"), AT_LEAST,
			     LEAST_PERCENT, "%");
}

/* No bug is planted in the emulated board, so one of its own needs a look too. */
static bool judge_bugs(const struct soak *soak)
{
	json_auto_t *list = outcome_json(mock_lab_run(&soak->lab.host, NULL, "bug", "list", "--json"));
	const json_t *bugs = json_at(list, "bugs"), *bug;
	double filed = 0, others = 0;
	size_t i;

	json_array_foreach(bugs, i, bug) {
		printf("%.0f crashes: %s\n", number_at(bug, "crashes"), text_at(bug, "title"));
		if (text_starts_with(text_at(bug, "title"), STANDIN_CRASH_TITLE))
			filed += number_at(bug, "crashes");
		else
			others += number_at(bug, "crashes");
	}
	/* The last may not have been filed yet. */
	return bench_verdict("Injected crashes on file", filed, AT_LEAST, soak->crashes - 1.0, "") &
	       bench_verdict("Other crashes on file", others, AT_MOST, 0, "");
}

static double quarter_median(const struct soak *soak, enum cost cost, size_t quarter)
{
	return bench_median(soak->costs[cost] + quarter * (soak->seconds / 4), soak->seconds / 4);
}

/* The first quarter is left out, in which the boards' records fill. */
static bool judge(const struct soak *soak)
{
	bool met = judge_bugs(soak) & (!soak->has_guest || judge_guest(soak));

	met &= bench_verdict("Time fuzzing, the worst stand-in without faults", least_percent(soak, 0, SPARED),
			     AT_LEAST, LEAST_PERCENT, "%");
	met &= bench_verdict("Time fuzzing, the worst of the others between its faults",
			     least_percent(soak, SPARED, BOARDS), AT_LEAST, LEAST_PERCENT, "%");
	printf("Median memory by quarter: %.1f, %.1f, %.1f and %.1f MB.\n", quarter_median(soak, MEMORY, 0),
	       quarter_median(soak, MEMORY, 1), quarter_median(soak, MEMORY, 2), quarter_median(soak, MEMORY, 3));
	met &= bench_verdict("Memory, last quarter against second",
			     quarter_median(soak, MEMORY, 3) / quarter_median(soak, MEMORY, 1), AT_MOST,
			     MOST_MEMORY_GROWTH, "x");
	for (enum cost cost = DESCRIPTORS; cost <= THREADS; cost++)
		met &= bench_verdict(cost == THREADS ? "Threads added" : "Descriptors added",
				     quarter_median(soak, cost, 3) - quarter_median(soak, cost, 1), AT_MOST, MOST_ADDED,
				     "");
	return met;
}

static void fill_console(struct soak *soak, unsigned board)
{
	SCOPED(freep) char *warning = xasprintf("board s%u: its console is flooded", board);

	standin_set_fault(soak->lab.rack, board, STANDIN_FLOOD, true);
	await_text(soak->lab.host.daemon.err_path, warning);
	standin_set_fault(soak->lab.rack, board, STANDIN_FLOOD, false);
}

/* A console's ring and a record have bounds, but would take all of the hour to reach them, and so look like a leak. */
static void start_lab(struct soak *soak)
{
	soak->lab = standin_lab_new("lab", BOARDS);
	standin_lab_set(&soak->lab, "record-size = 64M\n");
	if (soak->has_guest)
		standin_lab_add_guest(&soak->lab, false);
	standins_pace(soak->lab.rack, PACE);
	standin_lab_start(&soak->lab);
	for (unsigned board = 0; board < BOARDS; board++)
		fill_console(soak, board);
	if (soak->has_guest && api_post("campaigns", "{'name': 'guest'}") != 201)
		bench_fail("%s", api.body);
	soak->daemon = process_id(soak->lab.host.daemon.process);
	printf("The daemon's log is %s.\n", soak->lab.host.daemon.err_path);
}

int main(int argc, char **argv)
{
	static const struct viewed_page pages[] = { { "s0", { "boards/s0/events", "bugs", "campaigns" }, 10000 } };
	static struct soak soak = { .has_guest = true };
	uint64_t duration_ms = 60 * MINUTE_MS, every_ms = 20 * SECOND_MS;
	const struct bench_option options[] = {
		{ "duration", OPTION_DURATION, .value = &duration_ms },
		{ "every", OPTION_DURATION, .value = &every_ms },
		{ "guests", OPTION_COUNT, &soak.has_guest, 0, 1 },
		{ 0 },
	};

	bench_read_options(argc, argv, options, 0, 0,
			   "make bench-soak ARGS=\"[--duration TIME] [--every TIME] [--guests 0|1]\"");
	if (duration_ms < MINUTE_MS || !every_ms)
		bench_fail("a soak takes at least a minute, and has at most one fault a second");
	soak.seconds = duration_ms / SECOND_MS;
	soak.every_seconds = every_ms / SECOND_MS;
	soak.rng = (struct rng){ test_seed() };
	for (enum cost cost = 0; cost < COSTS; cost++)
		soak.costs[cost] = xcalloc(soak.seconds, sizeof(double));
	start_lab(&soak);

	struct viewers *viewers = viewers_start(pages, ARRAY_LEN(pages), VIEWERS);

	viewers_set_open(viewers, true);
	puts("minute faults memory MB descriptors threads corpus");
	soak.looked_ms = clock_ms();
	for (unsigned board = 0; board < BOARDS; board++)
		soak.sheets[board].programs = standin_counts(soak.lab.rack, board).programs;
	for (unsigned second = 0; second < soak.seconds; second++) {
		clock_sleep_ms(SECOND_MS);
		pass_second(&soak, second);
	}
	viewers_stop(viewers);

	bool met = judge(&soak);

	standin_lab_stop(&soak.lab);
	standins_stop(soak.lab.rack);

	struct outcome check = mock_lab_run(&soak.lab.host, NULL, "db", "verify");

	if (check.status)
		bench_fail("%s%s", check.out, check.err);
	return !met;
}
