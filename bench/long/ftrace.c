/*
 * What ftrace's feedback adds on Debian's own kernel, against generation alone in the same time.
 * docs/benchmarks.md has the method.
 *
 * usage: make bench-ftrace [ARGS="--duration TIME --seed N --whole DESCRIPTIONS"]
 */
#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "bench/support/bench.h"
#include "bench/support/trial.h"
#include "board-agents/agent.h"
#include "daemon/fuzz/repertoire.h"
#include "daemon/fuzz/signal.h"
#include "daemon/kernels/prebuilt.h"
#include "tests/support/background.h"
#include "tests/support/demo.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

/* As the `generate` strategy has them. */
#define MIN_CALLS 2
#define MAX_CALLS 12
#define BOARD \
	"[board guest]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = qemu\nqemu.accel = tcg\n" \
	"devices = /dev/dri/* /dev/video* /dev/vbi* /dev/radio* /dev/swradio* /dev/v4l-* /dev/media* /dev/snd/*" \
	" /dev/input/event* /dev/uinput /dev/uhid\n"

/* What replays trace: the focus's patterns and NULL, or nothing for the whole kernel. */
static struct strings traced;

/* Programs as a board gets them. */
struct programs {
	struct buf *all;
	size_t count;
};

/* The agent's thread has all but `ended` while it is started. */
struct pass {
	struct agent *agent;
	struct programs programs;
	struct repertoire *repertoire; /* while they are generated */
	struct rng rng;
	size_t sent, lost;
	atomic_size_t ended;
	struct map functions;
	struct programs finders; /* those that were the first to show one; they share their bytes */
};

static void add_program(struct programs *programs, const struct prog *prog)
{
	struct buf wire = { 0 };
	size_t len = prog_encode(prog, &wire);

	PUSH(programs->all, programs->count, ((struct buf){ .data = xmemdup(wire.data, len), .len = len }));
	buf_free(&wire);
}

static const char *const *on_globs(void *ctx)
{
	const struct pass *pass = ctx;

	return pass->repertoire ? repertoire_globs(pass->repertoire) : NULL;
}

static const char *const *on_traced(void *ctx)
{
	const struct pass *pass = ctx;

	return pass->repertoire ? NULL : (const char *const *)traced.at;
}

static void on_ready(void *ctx, const struct executor_info *info)
{
	struct pass *pass = ctx;

	if (pass->repertoire)
		repertoire_meet(pass->repertoire, info);
	else if (info->feedback != WIRE_FEEDBACK_FTRACE)
		bench_fail("the replay has no ftrace");
}

/* Generation gets the calls that a campaign would, so it probes the board too. A probe is its job's tag. */
static bool generate(struct pass *pass, struct job *job)
{
	struct prog *probe = repertoire_next_probe(pass->repertoire, &pass->rng);
	const struct call_table *table = repertoire_table(pass->repertoire);
	SCOPED(prog_freep)
	struct prog *prog = probe || !table
				    ? NULL
				    : prog_generate(table, &pass->rng,
						    MIN_CALLS + rng_below(&pass->rng, MAX_CALLS - MIN_CALLS + 1));

	job->tag = probe;
	job->flags = probe ? WIRE_RUN_ALL_CALLS : 0;
	if (probe || prog)
		add_program(&pass->programs, probe ? probe : prog);
	return probe || prog;
}

static bool on_next(void *ctx, struct job *job)
{
	struct pass *pass = ctx;

	if (pass->repertoire ? !generate(pass, job) : pass->sent == pass->programs.count)
		return false;
	const struct buf *wire = &pass->programs.all[pass->sent++];

	buf_add(job->wire, wire->data, wire->len);
	job->board_len = wire->len;
	return true;
}

static void end_job(struct pass *pass, struct prog *probe, const struct run_result *result)
{
	if (probe)
		repertoire_probed(pass->repertoire, probe, result);
	prog_free(probe);
	pass->ended++;
}

static void on_result(void *ctx, void *tag, const struct run_result *result)
{
	struct pass *pass = ctx;
	SCOPED(signal_free) struct signal signal = pass->repertoire ? (struct signal){ 0 } : signal_of_run(result);

	for (size_t i = 0; i < signal.len; i++)
		*map_put(&pass->functions, signal.elements[i]) = 1;
	if (signal.len) {
		agent_set_known(pass->agent, signal.elements, signal.len, true);
		PUSH(pass->finders.all, pass->finders.count, pass->programs.all[result->seq - 1]);
	}
	end_job(pass, tag, result);
}

static void on_lost(void *ctx, void *tag)
{
	((struct pass *)ctx)->lost++;
	end_job(ctx, tag, NULL);
}

static void on_incident(void *ctx, const struct incident *incident)
{
	fprintf(stderr, "%s: %s\n", verdict_name(incident->verdict), incident->detail);
}

/* It ends after that time, or with 0 once every program has run. */
static void run_pass(struct pass *pass, const struct config *config, struct image image, uint64_t duration_ms)
{
	static const struct agent_client client = { .globs = on_globs,
						    .traced = on_traced,
						    .ready = on_ready,
						    .next = on_next,
						    .result = on_result,
						    .incident = on_incident,
						    .lost = on_lost };
	struct agent_status status = { 0 };
	struct error err;

	image.feedback = pass->repertoire ? WIRE_FEEDBACK_RESULTS : WIRE_FEEDBACK_FTRACE;
	pass->agent = agent_new(config->boards->section, config->state_dir, &err);
	bench_check(pass->agent, &err);
	agent_start(pass->agent, &image, &client, pass);
	for (uint64_t end_ms = clock_ms() + duration_ms;
	     duration_ms ? clock_ms() < end_ms : pass->ended < pass->programs.count; clock_sleep_ms(100)) {
		agent_status(pass->agent, &status);
		if (status.failures || status.refused)
			bench_fail("the board failed: %s", status.cause);
	}
	agent_free(pass->agent);
}

/* Many programs also meet rare paths by chance. A second replay, of only those that found something, shows how many. */
static double count_functions(const char *label, struct programs programs, const struct config *config,
			      const struct image *image)
{
	struct pass replay = { .programs = programs };

	run_pass(&replay, config, *image, 0);

	struct pass again = { .programs = replay.finders };

	run_pass(&again, config, *image, 0);
	printf("%s: %zu functions in a replay of %zu programs, of which %zu were lost; %zu in one of the %zu that found them\n",
	       label, replay.functions.count, programs.count, replay.lost, again.functions.count, replay.finders.count);
	fflush(stdout);
	return (double)replay.functions.count;
}

static struct programs run_campaign(const struct config *config, const struct sys *sys)
{
	json_auto_t *summary =
		outcome_json(run_labfuzz(NULL, "campaign", "run", "guided", "-c", config->path, "--json"));
	json_auto_t *corpus = trial_corpus(config->state_dir, 0);
	struct programs programs = { 0 };
	struct error err;

	printf("the campaign ran %.0f programs with feedback from %s, and counts %.0f functions\n",
	       number_at(summary, "programs"), text_at(summary, "kernels.0.feedback"), number_at(summary, "coverage"));
	for (size_t i = 0; i < json_array_size(corpus); i++) {
		const char *text = text_at(json_array_get(corpus, i), "1");
		SCOPED(prog_freep) struct prog *prog = prog_parse(sys, text, strlen(text), &err);

		bench_check(prog, &err);
		add_program(&programs, prog);
	}
	return programs;
}

static const struct config *load_lab(struct buf *text)
{
	struct buf problems = { 0 };
	const struct config *config = config_load(test_write("lab.conf", buf_str(text)), &problems);

	if (!config)
		bench_fail("%s", buf_str(&problems));
	return config;
}

/* Some libraries are built without ftrace's hooks, which that section lists. */
static bool can_be_traced(const char *module)
{
	static const char section[] = "__mcount_loc";
	SCOPED(buf_free) struct buf file = { 0 };
	struct error err;

	bench_check(file_read(module, 1U << 30, &file, &err), &err);
	return memmem(file.data, file.len, section, sizeof(section));
}

static void focus_on_modules(struct buf *text)
{
	const char *const *paths = conf_words(load_lab(text)->kernels->section, "modules");

	buf_puts(text, "focus.modules =");
	for (const char *const *path = paths; *path; path++) {
		SCOPED(freep) char *name = image_module_name(*path);

		if (!can_be_traced(*path))
			continue;
		buf_printf(text, " %s", name);
		PUSH(traced.at, traced.count, xasprintf(":%s", name));
	}
	PUSH(traced.at, traced.count, NULL);
	buf_putc(text, '\n');
}

int main(int argc, char **argv)
{
	uint64_t duration_ms = 10 * MINUTE_MS, seed = 1, whole = 0;
	const struct bench_option options[] = { { "duration", OPTION_DURATION, .value = &duration_ms },
						{ "seed", OPTION_COUNT, &seed, 1, UINT32_MAX },
						{ "whole", OPTION_SWITCH, .value = &whole },
						{ 0 } };
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	char **operands =
		bench_read_options(argc, argv, options, 0, 1,
				   "make bench-ftrace [ARGS=\"--duration TIME --seed N --whole DESCRIPTIONS\"]");
	SCOPED(freep) char *descriptions = operands[0] ? realpath(operands[0], NULL) : NULL;

	if (operands[0] && !descriptions)
		bench_fail("%s: %m", operands[0]);
	buf_puts(&text, "[lab]\nstate = state\nlisten = 127.0.0.1:0\n");
	if (descriptions)
		buf_printf(&text, "descriptions = \"%s\"\n", descriptions);
	buf_printf(&text,
		   BOARD "[kernel stock]\n%s[campaign guided]\nkernels = stock\nboards = guest\nrepro.share = 0\n"
			 "duration = %" PRIu64 "s\nseed = %" PRIu64 "\n",
		   demo_stock_kernel_keys(ARCH_X86_64, true), duration_ms / 1000, seed);
	if (!whole)
		focus_on_modules(&text);

	const struct config *config = load_lab(&text);
	const struct kernel_build *build = prebuilt_open(config->kernels, &err);
	const struct sys *sys = build ? sys_load(descriptions, NULL, ARCH_X86_64, NULL, &err) : NULL;

	bench_check(sys, &err);
	SCOPED(freep) bool *enabled = memset(xmalloc(sys->ncalls), true, sys->ncalls);
	double guided = count_functions("with ftrace", run_campaign(config, sys), config, &build->image);
	struct pass blind = { .repertoire = repertoire_new(sys, enabled, true), .rng = { seed } };

	run_pass(&blind, config, build->image, duration_ms);
	double generated = count_functions("generation alone", blind.programs, config, &build->image);

	return !bench_verdict("functions against generation alone", guided / generated, AT_LEAST, 1.3, " times");
}
