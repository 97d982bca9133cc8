#include "bench/support/recount.h"

#include "bench/support/bench.h"
#include "bench/support/curve.h"
#include "bench/support/trial.h"
#include "daemon/coverage/replay.h"
#include "daemon/json.h"
#include "tests/support/demo.h"
#include "tests/support/guest.h"

struct recount {
	const json_t *corpus;
	const struct sys *sys;
	struct map firsts;
	json_int_t outcomes[REPLAY_OUTCOMES];
	json_t *crashes;
};

/* A program that parses runs as it is written: repair would also neutralize calls that its fuzzer was free to make. */
static struct prog *parse(const struct recount *count, size_t index, struct prog_repairs *repairs, bool *repaired)
{
	const json_t *program = json_array_get(json_array_get(count->corpus, index), 1);
	const char *text = json_string_value(program);
	size_t len = json_string_length(program);
	struct error err;
	struct prog *prog = prog_parse(count->sys, text, len, &err);

	*repaired = !prog && (prog = prog_parse_repairing(count->sys, text, len, repairs, &err));
	return prog;
}

static struct prog *on_program(void *ctx, size_t index)
{
	return parse(ctx, index, &(struct prog_repairs){ 0 }, &(bool){ false });
}

static void on_result(void *ctx, size_t index, enum replay_outcome outcome, const struct signal *signal)
{
	struct recount *count = ctx;

	count->outcomes[outcome]++;
	curve_note(&count->firsts, signal, json_integer_value(json_array_get(json_array_get(count->corpus, index), 0)));
}

static void on_crash(void *ctx, const char *title)
{
	struct recount *count = ctx;

	json_array_append_new(count->crashes, json_text(title));
}

static void replay(struct recount *count, const char *cmdline, const char *dir)
{
	SCOPED(freep) char *memory = xasprintf("%dM", TRIAL_MEMORY_MB);
	const char *const keys[] = { "sandbox", TRIAL_SANDBOX, "qemu.accel", "tcg", "qemu.memory", memory, NULL };
	const struct replay_plan plan = {
		.count = json_array_size(count->corpus),
		.program = on_program,
		.result = on_result,
		.crashed = on_crash,
		.ctx = count,
	};
	struct conf_section *board = guest_board_section("replay", ARCH_X86_64, keys);
	struct image image = *demo_image(ARCH_X86_64, false);
	struct error err;
	struct agent *agent = agent_new(board, dir, &err);

	image.cmdline = cmdline;
	if (!agent || !replay_run(agent, &image, &plan, &err))
		bench_fail("the replay in %s: %s", dir, err.text);
	agent_free(agent);
	conf_section_free(board);
}

json_t *recount(const json_t *corpus, const struct sys *sys, const char *cmdline, uint64_t last_second, const char *dir)
{
	struct recount count = { .corpus = corpus, .sys = sys, .crashes = json_array() };
	struct prog_repairs repairs = { 0 };
	json_t *kinds = json_object();
	json_int_t nrepaired = 0;

	for (size_t i = 0; i < json_array_size(corpus); i++) {
		bool repaired;
		SCOPED(prog_freep) struct prog *prog = parse(&count, i, &repairs, &repaired);

		nrepaired += repaired;
	}
	for (size_t i = 0; i < PROG_REPAIRS; i++)
		if (repairs.counts[i])
			json_object_set_new(kinds, prog_repair_kinds[i].key,
					    json_integer((json_int_t)repairs.counts[i]));
	replay(&count, cmdline, dir);

	json_t *curve = curve_make(&count.firsts, last_second);

	map_free(&count.firsts);
	return json_pack("{s:o, s:I, s:I, s:I, s:I, s:I, s:o, s:o}", "curve", curve, "programs",
			 (json_int_t)json_array_size(corpus), "repaired", nrepaired, "unreadable",
			 count.outcomes[REPLAY_UNREADABLE], "refused", count.outcomes[REPLAY_REFUSED], "lost",
			 count.outcomes[REPLAY_LOST], "repairs", kinds, "crashes", count.crashes);
}
