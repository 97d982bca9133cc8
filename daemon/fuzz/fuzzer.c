#include "daemon/fuzz/fuzzer.h"

#include "base/clock.h"
#include "daemon/fuzz/breeder.h"
#include "daemon/fuzz/history.h"
#include "daemon/fuzz/repertoire.h"
#include "prog/input.h"

#include <string.h>
#include <sys/queue.h>

/* Exploring goes on beside a backlog of vettings, since it may find something worth more. */
#define EXPLORE_ONE_IN 4
/* A run that matters is repeated this often when the board stops under it through no known fault of its own. */
#define MAX_LOSSES 2
/* Tasks wait in one queue for each power of two of their worth. */
#define RANKS 12
#define MAX_TRIES 16
/* The executor reports every call of only these explorations, which keeps most answers short. */
#define TALLY_ONE_IN 8

/* The tag of a job. */
struct task {
	struct prog *prog;	 /* as sent */
	struct vetting *vetting; /* NULL while exploring */
	struct lineage lineage;
	unsigned losses;
	bool slow; /* it has one of the slow lanes */
	bool tallied;
	TAILQ_ENTRY(task) link;
};

struct fuzzer {
	struct fuzzer_plan plan;
	struct rng rng;
	struct repertoire *repertoire;
	struct breeder *breeder;
	TAILQ_HEAD(, task) waiting[RANKS], waiting_for_lane;
	/* Slow programs may take only so many of the workers, or the CPUs would idle. */
	unsigned slow_lanes, nslow;
	struct history history;
	struct buf culprit;    /* the wire form of the last one */
	uint64_t culprit_ms;   /* the board's time that it took */
	uint64_t leak_scan_ms; /* when the next is due, or 0 */
	uint64_t explorations;
};

struct fuzzer *fuzzer_new(const struct fuzzer_plan *plan)
{
	struct fuzzer *fuzzer = xmalloc(sizeof(*fuzzer));
	bool probing = !plan->havoc && !(plan->strategies_off & STRATEGY_BIT(STRATEGY_PROBE));

	*fuzzer = (struct fuzzer){ .plan = *plan, .rng = { plan->seed } };
	fuzzer->repertoire = repertoire_new(plan->sys, plan->enabled, probing);
	fuzzer->breeder =
		breeder_new(plan->sys, plan->corpus, plan->focus, plan->strategies_off, rng_next(&fuzzer->rng));
	if (plan->havoc)
		breeder_use_havoc(fuzzer->breeder, plan->havoc);
	for (size_t rank = 0; rank < RANKS; rank++)
		TAILQ_INIT(&fuzzer->waiting[rank]);
	TAILQ_INIT(&fuzzer->waiting_for_lane);
	return fuzzer;
}

static void task_free(struct task *task)
{
	if (task->vetting)
		vetting_free(task->vetting);
	prog_free(task->prog);
	free(task);
}

static struct task *take_waiting(struct fuzzer *fuzzer)
{
	struct task *task = TAILQ_FIRST(&fuzzer->waiting_for_lane);

	if (task && fuzzer->nslow < fuzzer->slow_lanes) {
		TAILQ_REMOVE(&fuzzer->waiting_for_lane, task, link);
		return task;
	}
	for (size_t rank = RANKS; rank-- > 0;) {
		task = TAILQ_FIRST(&fuzzer->waiting[rank]);
		if (task) {
			TAILQ_REMOVE(&fuzzer->waiting[rank], task, link);
			return task;
		}
	}
	return NULL;
}

/* At the head, so that a vetting under way finishes before another of its rank starts. */
static void put_waiting(struct fuzzer *fuzzer, struct task *task)
{
	size_t rank = 0;

	while (task->vetting && rank + 1 < RANKS && vetting_worth(task->vetting) >> (rank + 1))
		rank++;
	TAILQ_INSERT_HEAD(&fuzzer->waiting[rank], task, link);
}

void fuzzer_free(struct fuzzer *fuzzer)
{
	if (!fuzzer)
		return;
	for (struct task *task; (task = take_waiting(fuzzer));)
		task_free(task);
	history_clear(&fuzzer->history);
	breeder_free(fuzzer->breeder);
	repertoire_free(fuzzer->repertoire);
	buf_free(&fuzzer->culprit);
	free(fuzzer);
}

const char *const *fuzzer_globs(const struct fuzzer *fuzzer)
{
	return repertoire_globs(fuzzer->repertoire);
}

void fuzzer_meet(struct fuzzer *fuzzer, const struct executor_info *info)
{
	bool scans = fuzzer->plan.leak_scan_ms && info->features & WIRE_HAS_LEAK_SCANS;

	fuzzer->slow_lanes = MAX(info->workers / 2, 1);
	history_clear(&fuzzer->history);
	repertoire_meet(fuzzer->repertoire, info);
	breeder_meet(fuzzer->breeder, info);
	/* A scan that is due stays so, or a board whose executor often ends would never have one. */
	if (!scans || !fuzzer->leak_scan_ms)
		fuzzer->leak_scan_ms = scans ? clock_ms() + fuzzer->plan.leak_scan_ms : 0;
}

const char *const *fuzzer_take_why_off(struct fuzzer *fuzzer)
{
	return repertoire_take_news(fuzzer->repertoire) ? repertoire_why_off(fuzzer->repertoire) : NULL;
}

const struct yield *fuzzer_yields(const struct fuzzer *fuzzer)
{
	return breeder_schedule(fuzzer->breeder)->total;
}

/*
 * The corpus is shared with boards and campaigns that may run other calls than this one. Returns false where
 * nothing is left, or where the task asks about a call and so cannot do without any.
 */
static bool remove_unwanted(struct fuzzer *fuzzer, struct task *task)
{
	struct prog *prog = task->prog;
	uint64_t now_ms = clock_ms();
	size_t call;

	for (size_t i = prog_len(prog); i-- > 0;) {
		if (call_table_has(repertoire_table(fuzzer->repertoire), prog_call(prog, i)))
			continue;
		if (task->lineage.flags)
			return false;
		prog_remove_call(prog, i);
	}
	while (backoff_match(fuzzer->plan.backoff, prog, now_ms, &call)) {
		if (task->lineage.flags) {
			breeder_put_off(fuzzer->breeder, &task->lineage, prog);
			return false;
		}
		prog_remove_call(prog, call);
	}
	return prog_len(prog);
}

static bool lacks_lane(const struct fuzzer *fuzzer, const struct task *task)
{
	return fuzzer->nslow >= fuzzer->slow_lanes && breeder_expects_slow(fuzzer->breeder, task->prog);
}

/* Another made-up program is as good as this one. A focus has time for every hint. */
static bool is_replaceable(const struct fuzzer *fuzzer, const struct task *task)
{
	if (task->lineage.strategy == STRATEGY_HINTS && fuzzer->plan.focus)
		return false;
	return !task->lineage.flags && task->lineage.strategy != STRATEGY_INHERITED;
}

/* result is NULL where the program did not run. */
static void end_exploration(struct fuzzer *fuzzer, const struct task *task, const struct run_result *result)
{
	if (task->lineage.strategy == STRATEGY_PROBE)
		repertoire_probed(fuzzer->repertoire, task->prog, result);
	breeder_result(fuzzer->breeder, &task->lineage, task->prog, result);
}

/* NULL where probing has just left no call. */
static struct prog *next_program(struct fuzzer *fuzzer, struct lineage *lineage)
{
	struct prog *prog = repertoire_next_probe(fuzzer->repertoire, &fuzzer->rng);
	const struct call_table *table = repertoire_table(fuzzer->repertoire);
	uint64_t calls_hash;

	if (prog) {
		lineage->strategy = STRATEGY_PROBE;
		lineage->flags = WIRE_RUN_ALL_CALLS;
		return prog;
	}
	if (!table)
		return NULL;
	lineage->strategy = STRATEGY_INHERITED;
	if (!(fuzzer->plan.strategies_off & STRATEGY_BIT(STRATEGY_INHERITED)) &&
	    repertoire_is_final(fuzzer->repertoire, &calls_hash))
		prog = legacy_take(corpus_legacy(fuzzer->plan.corpus), calls_hash);
	return prog ? prog : breeder_next(fuzzer->breeder, table, lineage);
}

static struct task *next_exploration(struct fuzzer *fuzzer)
{
	for (int i = 0; i < MAX_TRIES && repertoire_table(fuzzer->repertoire); i++) {
		struct task task = { .lineage = { .parent = LINEAGE_NO_PARENT } };

		task.prog = next_program(fuzzer, &task.lineage);
		if (!task.prog)
			break;
		if (remove_unwanted(fuzzer, &task) && !(is_replaceable(fuzzer, &task) && lacks_lane(fuzzer, &task)))
			return xmemdup(&task, sizeof(task));
		end_exploration(fuzzer, &task, NULL);
		prog_free(task.prog);
	}
	return NULL;
}

/* Gives the task its vetting's next program, if there is one. */
static bool ask_vetting(struct fuzzer *fuzzer, struct task *task, unsigned *flags)
{
	uint64_t now_ms = clock_ms();
	size_t call;

	for (const struct prog *prog; (prog = vetting_question(task->vetting, flags));) {
		if (!backoff_match(fuzzer->plan.backoff, prog, now_ms, &call)) {
			prog_free(task->prog);
			task->prog = prog_clone(prog);
			return true;
		}
		vetting_answer(task->vetting, NULL, now_ms);
	}
	return false;
}

static struct task *next_waiting(struct fuzzer *fuzzer, unsigned *flags)
{
	for (struct task *task; (task = take_waiting(fuzzer));) {
		if (task->vetting ? ask_vetting(fuzzer, task, flags) : remove_unwanted(fuzzer, task)) {
			if (!lacks_lane(fuzzer, task))
				return task;
			TAILQ_INSERT_TAIL(&fuzzer->waiting_for_lane, task, link);
			continue;
		}
		if (!task->vetting)
			end_exploration(fuzzer, task, NULL);
		task_free(task);
	}
	return NULL;
}

bool fuzzer_next(struct fuzzer *fuzzer, struct job *job)
{
	struct task *task = NULL;

	if (!repertoire_table(fuzzer->repertoire))
		return false;
	if (!rng_one_in(&fuzzer->rng, EXPLORE_ONE_IN))
		task = next_waiting(fuzzer, &job->flags);
	if (!task)
		task = next_exploration(fuzzer);
	if (!task)
		return false;
	if (!task->vetting)
		job->flags = task->lineage.flags;
	task->tallied =
		fuzzer->plan.tally && !task->vetting && !job->flags && ++fuzzer->explorations % TALLY_ONE_IN == 0;
	if (task->tallied)
		job->flags = WIRE_RUN_ALL_CALLS;
	/* A probe reports its calls anyway. */
	task->tallied |= fuzzer->plan.tally && !task->vetting && task->lineage.strategy == STRATEGY_PROBE;
	if (fuzzer->leak_scan_ms && clock_ms() >= fuzzer->leak_scan_ms) {
		job->flags |= WIRE_RUN_FIND_LEAKS;
		fuzzer->leak_scan_ms = clock_ms() + fuzzer->plan.leak_scan_ms;
	}
	task->slow = breeder_expects_slow(fuzzer->breeder, task->prog);
	fuzzer->nslow += task->slow;
	job->board_len = prog_encode(task->prog, job->wire);
	if (fuzzer->plan.havoc && prog_len(task->prog) == 1) {
		struct bytes input = input_bytes(task->prog);

		job->input = input.data;
		job->input_len = input.len;
	}
	job->tag = task;
	return true;
}

static void start_vetting(struct fuzzer *fuzzer, struct task *task, const struct run_result *result)
{
	struct discovery discovery = { .claimed = signal_of_run(result) };

	corpus_claim(fuzzer->plan.corpus, &discovery.claimed, clock_ms());
	if (!discovery.claimed.len) {
		signal_free(&discovery.claimed);
		return;
	}
	discovery.prog = prog_clone(task->prog);
	discovery.with_history = history_in_front(&fuzzer->history, result->worker, task->prog);
	discovery.finders = signal_finders(result, &discovery.claimed, prog_len(task->prog));
	task->vetting = vetting_new(fuzzer->plan.corpus, discovery);
}

void fuzzer_result(struct fuzzer *fuzzer, void *tag, const struct run_result *result)
{
	struct task *task = tag;

	fuzzer->nslow -= task->slow;
	task->losses = 0;
	if (task->tallied)
		tally_add(fuzzer->plan.tally, task->prog, result, clock_ms());
	if (task->vetting) {
		struct admission admission = vetting_answer(task->vetting, result, clock_ms());

		breeder_vetted(fuzzer->breeder, &task->lineage, task->prog, result, &admission);
	} else {
		end_exploration(fuzzer, task, result);
		start_vetting(fuzzer, task, result);
	}
	if (result->in_place)
		history_add(&fuzzer->history, result->worker, task->prog);
	else
		prog_free(task->prog);
	task->prog = NULL;
	if (task->vetting)
		put_waiting(fuzzer, task);
	else
		task_free(task);
}

static bool is_culprit(const struct fuzzer *fuzzer, const struct prog *prog)
{
	SCOPED(buf_free) struct buf wire = { 0 };

	prog_encode(prog, &wire);
	return wire.len == fuzzer->culprit.len && memcmp(wire.data, fuzzer->culprit.data, wire.len) == 0;
}

/* These are never made a second time. */
static bool comes_once(enum strategy strategy)
{
	return strategy == STRATEGY_INHERITED || strategy == STRATEGY_HINTS || strategy == STRATEGY_FAULTS;
}

void fuzzer_lost(struct fuzzer *fuzzer, void *tag)
{
	struct task *task = tag;
	bool guilty = is_culprit(fuzzer, task->prog), again = ++task->losses <= MAX_LOSSES && !guilty;

	/* A harness's one call cannot be held back, so the entry that leads to crashes pays for them. */
	if (guilty && fuzzer->plan.havoc && task->lineage.parent != LINEAGE_NO_PARENT)
		corpus_charge(fuzzer->plan.corpus, task->lineage.parent, 1000.0 * (double)fuzzer->culprit_ms, 0);
	fuzzer->nslow -= task->slow;
	if (task->vetting && !again)
		vetting_answer(task->vetting, NULL, clock_ms());
	if (task->vetting || (again && comes_once(task->lineage.strategy))) {
		put_waiting(fuzzer, task);
		return;
	}
	end_exploration(fuzzer, task, NULL);
	task_free(task);
}

void fuzzer_blame(struct fuzzer *fuzzer, const struct lesson *lesson)
{
	fuzzer->culprit.len = 0;
	prog_encode(lesson->culprit, &fuzzer->culprit);
	fuzzer->culprit_ms = MAX(lesson->boot_ms, LEAST_CRASH_MS);
	if (!fuzzer->plan.havoc)
		backoff_learn(fuzzer->plan.backoff, lesson, clock_ms());
}
