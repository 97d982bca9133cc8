#include "daemon/fuzz/chores.h"

#include "base/bits.h"
#include "prog/hints.h"

/* How many calls may be in hand at once, so that one waiting for its answer does not stall the rest. */
#define IN_HAND 4
#define MOST_HINTS 48
#define MOST_LEADS 32
#define MOST_REMEMBERED_HINTS 200000
#define LAST_FAULT 48
#define MAX_TRIES 8
#define MOST_PUT_OFF 256
/* How often one that was put off is offered again. Its hold has mostly not lapsed yet. */
#define PUT_OFF_ONE_IN 64
/* For one call's hints or faults, outside a focus. Slow programs would otherwise take all that their strategy gets. */
#define BUDGET_US 1e6

struct hinted {
	struct hints *hints;
	size_t parent;
	bool urgent;
	double spent_us;
};

/* One call of a program. */
struct subject {
	struct prog *prog;
	size_t parent, call;
};

struct chores {
	struct corpus *corpus;
	struct picker *picker;
	struct hinted hinted[IN_HAND];
	struct subject sweeps[IN_HAND];
	struct subject leads[MOST_LEADS]; /* to be asked about before any other call */
	size_t nhinted, nsweeps, nleads;
	struct subject put_off[CHORES][MOST_PUT_OFF];
	size_t nput_off[CHORES];
	unsigned unanswered[CHORES];
	struct map tried_hints;
};

struct chores *chores_new(struct corpus *corpus, struct picker *picker)
{
	return xmemdup(&(struct chores){ .corpus = corpus, .picker = picker }, sizeof(struct chores));
}

void chores_free(struct chores *chores)
{
	for (size_t i = 0; i < chores->nhinted; i++)
		hints_free(chores->hinted[i].hints);
	for (size_t i = 0; i < chores->nsweeps; i++)
		prog_free(chores->sweeps[i].prog);
	for (size_t i = 0; i < chores->nleads; i++)
		prog_free(chores->leads[i].prog);
	for (int chore = 0; chore < CHORES; chore++)
		for (size_t i = 0; i < chores->nput_off[chore]; i++)
			prog_free(chores->put_off[chore][i].prog);
	map_free(&chores->tried_hints);
	free(chores);
}

void chores_follow_up(struct chores *chores, const struct lineage *lineage, const struct prog *prog, uint64_t finders)
{
	if (finders && chores->nleads < MOST_LEADS)
		chores->leads[chores->nleads++] =
			(struct subject){ prog_clone(prog), lineage->parent, highest_bit(finders) };
}

static bool has_urgent_subject(const struct chores *chores)
{
	return chores->nleads || chores->picker->nchored[CHORE_HINTS] < chores->picker->focused.len;
}

bool chores_have_urgent_hints(const struct chores *chores)
{
	for (size_t i = 0; i < chores->nhinted; i++)
		if (chores->hinted[i].urgent)
			return true;
	return has_urgent_subject(chores);
}

void chores_put_off(struct chores *chores, const struct lineage *lineage, const struct prog *prog)
{
	enum chore chore = lineage->strategy == STRATEGY_HINTS ? CHORE_HINTS : CHORE_FAULTS;
	struct call_props props = prog_props(prog, lineage->call);

	/* A sweep that is held only after its first step is likely to have met the known crash itself. */
	if (chores->nput_off[chore] == MOST_PUT_OFF || (chore == CHORE_FAULTS && props.fail_nth > 1))
		return;
	struct prog *copy = prog_clone(prog);

	props.fail_nth -= chore == CHORE_FAULTS;
	prog_set_props(copy, lineage->call, props);
	chores->put_off[chore][chores->nput_off[chore]++] = (struct subject){ copy, lineage->parent, lineage->call };
}

static struct subject take_put_off(struct chores *chores, enum chore chore)
{
	struct subject *chosen = &chores->put_off[chore][rng_below(chores->picker->rng, chores->nput_off[chore])];
	const struct subject subject = *chosen;

	*chosen = chores->put_off[chore][--chores->nput_off[chore]];
	return subject;
}

/* Its prog may be NULL. */
static struct subject take_chore(struct chores *chores, const struct call_table *table, enum chore chore)
{
	struct subject subject = { 0 };

	if (chores->nput_off[chore] && rng_one_in(chores->picker->rng, PUT_OFF_ONE_IN))
		return take_put_off(chores, chore);
	subject.prog = corpus_take_chore(chores->corpus, chores->picker, chore, &subject.parent, &subject.call);
	for (size_t i = 0; subject.prog && i < prog_len(subject.prog); i++) {
		if (call_table_has(table, prog_call(subject.prog, i)))
			continue;
		corpus_pass_chore(chores->corpus, chores->picker, chore, subject.parent, subject.call);
		prog_free(subject.prog);
		subject.prog = NULL;
	}
	return subject;
}

static struct prog *take_subject(struct chores *chores, const struct call_table *table, struct lineage *lineage)
{
	lineage->urgent = has_urgent_subject(chores);

	const struct subject subject =
		chores->nleads ? chores->leads[--chores->nleads] : take_chore(chores, table, CHORE_HINTS);

	lineage->parent = subject.parent;
	lineage->call = subject.call;
	return subject.prog;
}

static bool may_go_on(const struct chores *chores, double spent_us)
{
	return spent_us < BUDGET_US || chores->picker->focus;
}

static struct prog *next_hint(struct chores *chores, const struct call_table *table, struct lineage *lineage)
{
	for (; chores->nhinted; hints_free(chores->hinted[--chores->nhinted].hints)) {
		const struct hinted *hinted = &chores->hinted[chores->nhinted - 1];
		struct prog *mutant = may_go_on(chores, hinted->spent_us) ? hints_next(hinted->hints) : NULL;

		lineage->parent = hinted->parent;
		if (mutant)
			return mutant;
	}
	if (chores->unanswered[CHORE_HINTS] == IN_HAND)
		return NULL;
	struct prog *prog = take_subject(chores, table, lineage);

	if (prog) {
		chores->unanswered[CHORE_HINTS]++;
		lineage->flags = WIRE_RUN_COMPARISONS | WIRE_RUN_ONLY_CALL(lineage->call);
	}
	return prog;
}

static bool has_props(const struct prog *prog)
{
	for (size_t i = 0; i < prog_len(prog); i++)
		if (prog_props(prog, i).fail_nth || prog_props(prog, i).rerun)
			return true;
	return false;
}

static struct subject start_sweep(struct chores *chores, const struct call_table *table)
{
	for (int i = 0; i < MAX_TRIES && chores->unanswered[CHORE_FAULTS] < IN_HAND; i++) {
		struct subject sweep = take_chore(chores, table, CHORE_FAULTS);

		if (!sweep.prog || !has_props(sweep.prog))
			return sweep;
		prog_free(sweep.prog);
	}
	return (struct subject){ 0 };
}

static struct prog *next_fault(struct chores *chores, const struct call_table *table, struct lineage *lineage)
{
	struct subject sweep = chores->nsweeps ? chores->sweeps[--chores->nsweeps] : start_sweep(chores, table);

	if (!sweep.prog)
		return NULL;
	struct call_props props = prog_props(sweep.prog, sweep.call);

	props.fail_nth++;
	prog_set_props(sweep.prog, sweep.call, props);
	chores->unanswered[CHORE_FAULTS]++;
	*lineage = (struct lineage){ STRATEGY_FAULTS, sweep.parent, WIRE_RUN_ALL_CALLS, .call = sweep.call };
	return sweep.prog;
}

struct prog *chores_next(struct chores *chores, const struct call_table *table, struct lineage *lineage)
{
	return lineage->strategy == STRATEGY_HINTS ? next_hint(chores, table, lineage)
						   : next_fault(chores, table, lineage);
}

static void take_comparisons(struct chores *chores, const struct lineage *lineage, const struct prog *prog,
			     const struct call_result *call)
{
	SCOPED(freep) struct hint_comparison *comparisons = xcalloc(call->ncomparisons, sizeof(*comparisons));

	for (size_t i = 0; i < call->ncomparisons; i++) {
		const struct comparison *made = &call->comparisons[i];

		comparisons[i] = (struct hint_comparison){ made->first, made->second, made->size, made->is_const,
							   made->element };
	}
	if (chores->tried_hints.count > MOST_REMEMBERED_HINTS)
		map_free(&chores->tried_hints);
	chores->hinted[chores->nhinted++] = (struct hinted){
		hints_new(prog, lineage->call, comparisons, call->ncomparisons, MOST_HINTS, &chores->tried_hints),
		lineage->parent,
		.urgent = lineage->urgent,
	};
}

static void take_answer(struct chores *chores, const struct lineage *lineage, const struct prog *prog,
			const struct run_result *result)
{
	const struct call_result *call = run_find_call(result, lineage->call);
	unsigned faults = prog_props(prog, lineage->call).fail_nth;

	if (call && lineage->strategy == STRATEGY_HINTS && call->ncomparisons)
		take_comparisons(chores, lineage, prog, call);
	if (call && lineage->strategy == STRATEGY_FAULTS && call->fault_injected && faults < LAST_FAULT &&
	    may_go_on(chores, (double)faults * result->duration_us))
		chores->sweeps[chores->nsweeps++] =
			(struct subject){ prog_clone(prog), lineage->parent, lineage->call };
}

void chores_result(struct chores *chores, const struct lineage *lineage, const struct prog *prog,
		   const struct run_result *result)
{
	if (lineage->flags)
		chores->unanswered[lineage->strategy == STRATEGY_HINTS ? CHORE_HINTS : CHORE_FAULTS]--;
	if (!result)
		return;
	if (lineage->flags)
		take_answer(chores, lineage, prog, result);
	for (size_t i = 0; lineage->strategy == STRATEGY_HINTS && i < chores->nhinted; i++)
		if (chores->hinted[i].parent == lineage->parent)
			chores->hinted[i].spent_us += result->duration_us;
}
