#include "daemon/fuzz/fuzzer.h"

#include "base/clock.h"
#include "daemon/fuzz/breeder.h"
#include "daemon/fuzz/vetting.h"

#include <string.h>
#include <sys/queue.h>

#define HISTORY_PROGRAMS 3
/* Exploring goes on beside a backlog of vettings, since it may find something worth more. */
#define EXPLORE_ONE_IN 4
/* A vetting's run is repeated this often when the board stops under it through no known fault of its own. */
#define MAX_LOSSES 2
/* Vettings wait in one queue for each power of two of their worth. */
#define RANKS 12
#define MAX_TRIES 16

/* The tag of a job. */
struct task {
	struct prog *prog;	 /* as sent */
	struct vetting *vetting; /* NULL while exploring */
	size_t parent;
	unsigned losses;
	TAILQ_ENTRY(task) link;
};

struct fuzzer {
	const struct sys *sys;
	struct corpus *corpus;
	struct backoff *backoff;
	struct call_table *table;
	struct breeder breeder;
	TAILQ_HEAD(, task) waiting[RANKS];
	/* What each worker last ran in place, oldest first. */
	struct prog *history[WIRE_MAX_WORKERS][HISTORY_PROGRAMS];
	struct buf culprit; /* the wire form of the last one */
};

struct fuzzer *fuzzer_new(const struct sys *sys, struct corpus *corpus, struct backoff *backoff, uint64_t seed)
{
	struct fuzzer *fuzzer = xmalloc(sizeof(*fuzzer));

	*fuzzer = (struct fuzzer){ .sys = sys, .corpus = corpus, .backoff = backoff };
	fuzzer->breeder = (struct breeder){ .corpus = corpus, .rng = { seed } };
	for (size_t rank = 0; rank < RANKS; rank++)
		TAILQ_INIT(&fuzzer->waiting[rank]);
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
	for (size_t rank = RANKS; rank-- > 0;) {
		struct task *task = TAILQ_FIRST(&fuzzer->waiting[rank]);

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

	while (rank + 1 < RANKS && vetting_worth(task->vetting) >> (rank + 1))
		rank++;
	prog_free(task->prog);
	task->prog = NULL;
	TAILQ_INSERT_HEAD(&fuzzer->waiting[rank], task, link);
}

static void forget_history(struct fuzzer *fuzzer)
{
	for (size_t worker = 0; worker < WIRE_MAX_WORKERS; worker++)
		for (size_t i = 0; i < HISTORY_PROGRAMS; i++)
			prog_free(fuzzer->history[worker][i]);
	memset(fuzzer->history, 0, sizeof(fuzzer->history));
}

void fuzzer_free(struct fuzzer *fuzzer)
{
	if (!fuzzer)
		return;
	for (struct task *task; (task = take_waiting(fuzzer));)
		task_free(task);
	fuzzer_set_calls(fuzzer, NULL);
	breeder_free(&fuzzer->breeder);
	buf_free(&fuzzer->culprit);
	free(fuzzer);
}

void fuzzer_set_calls(struct fuzzer *fuzzer, struct call_table *table)
{
	forget_history(fuzzer);
	if (fuzzer->table)
		call_table_free(fuzzer->table);
	fuzzer->table = table;
}

/* The corpus is shared with boards and campaigns that may run other calls than this one. */
static void remove_unwanted(struct fuzzer *fuzzer, struct prog *prog)
{
	uint64_t now_ms = clock_ms();
	size_t call;

	for (size_t i = prog_len(prog); i-- > 0;)
		if (!call_table_has(fuzzer->table, prog_call(prog, i)))
			prog_remove_call(prog, i);
	while (backoff_match(fuzzer->backoff, prog, now_ms, &call))
		prog_remove_call(prog, call);
}

static struct task *next_exploration(struct fuzzer *fuzzer)
{
	for (int i = 0; i < MAX_TRIES; i++) {
		size_t parent;
		struct prog *prog = breeder_next(&fuzzer->breeder, fuzzer->table, &parent);

		remove_unwanted(fuzzer, prog);
		if (prog_len(prog))
			return xmemdup(&(struct task){ .prog = prog, .parent = parent }, sizeof(struct task));
		prog_free(prog);
	}
	return NULL;
}

static struct task *next_vetting(struct fuzzer *fuzzer, unsigned *flags)
{
	uint64_t now_ms = clock_ms();
	size_t call;

	for (struct task *task; (task = take_waiting(fuzzer)); task_free(task)) {
		for (const struct prog *prog; (prog = vetting_question(task->vetting, flags));) {
			if (!backoff_match(fuzzer->backoff, prog, now_ms, &call)) {
				task->prog = prog_clone(prog);
				return task;
			}
			vetting_answer(task->vetting, NULL, now_ms);
		}
	}
	return NULL;
}

bool fuzzer_next(struct fuzzer *fuzzer, struct job *job)
{
	struct task *task = NULL;

	if (!fuzzer->table)
		return false;
	if (!rng_one_in(&fuzzer->breeder.rng, EXPLORE_ONE_IN))
		task = next_vetting(fuzzer, &job->flags);
	if (!task) {
		job->flags = 0;
		task = next_exploration(fuzzer);
	}
	if (!task)
		return false;
	job->board_len = prog_encode(task->prog, job->wire);
	job->tag = task;
	return true;
}

/* prog after as many of the worker's preceding programs as fit, or NULL. */
static struct prog *with_history(const struct fuzzer *fuzzer, struct prog *const *history, const struct prog *prog)
{
	for (size_t first = 0; first < HISTORY_PROGRAMS; first++) {
		if (!history[first])
			continue;
		struct prog *joined = prog_new(fuzzer->sys);
		bool fits = true;

		for (size_t i = first; i < HISTORY_PROGRAMS && fits; i++)
			fits = prog_append(joined, history[i]);
		if (fits && prog_append(joined, prog))
			return joined;
		prog_free(joined);
	}
	return NULL;
}

static void learn_from_exploration(struct fuzzer *fuzzer, struct task *task, const struct run_result *result)
{
	struct signal claimed = signal_of_run(result);

	corpus_claim(fuzzer->corpus, &claimed, clock_ms());
	breeder_learn(&fuzzer->breeder, task->parent, result->duration_us, claimed.len);
	if (!claimed.len) {
		signal_free(&claimed);
		return;
	}
	struct prog *longer = with_history(fuzzer, fuzzer->history[result->worker % WIRE_MAX_WORKERS], task->prog);

	task->vetting = vetting_new(fuzzer->corpus, prog_clone(task->prog), longer, claimed);
}

static void move_to_history(struct fuzzer *fuzzer, struct task *task, unsigned worker)
{
	struct prog **history = fuzzer->history[worker % WIRE_MAX_WORKERS];

	prog_free(history[0]);
	for (size_t i = 1; i < HISTORY_PROGRAMS; i++)
		history[i - 1] = history[i];
	history[HISTORY_PROGRAMS - 1] = task->prog;
	task->prog = NULL;
}

void fuzzer_result(struct fuzzer *fuzzer, void *tag, const struct run_result *result)
{
	struct task *task = tag;

	task->losses = 0;
	if (task->vetting)
		vetting_answer(task->vetting, result, clock_ms());
	else
		learn_from_exploration(fuzzer, task, result);
	if (result->in_place)
		move_to_history(fuzzer, task, result->worker);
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

void fuzzer_lost(struct fuzzer *fuzzer, void *tag)
{
	struct task *task = tag;

	if (!task->vetting) {
		task_free(task);
		return;
	}
	if (++task->losses > MAX_LOSSES || is_culprit(fuzzer, task->prog))
		vetting_answer(task->vetting, NULL, clock_ms());
	put_waiting(fuzzer, task);
}

void fuzzer_blame(struct fuzzer *fuzzer, const struct crash *crash, const struct prog *culprit)
{
	fuzzer->culprit.len = 0;
	prog_encode(culprit, &fuzzer->culprit);
	backoff_learn(fuzzer->backoff, crash->title, crash->syscall, culprit, clock_ms());
}
