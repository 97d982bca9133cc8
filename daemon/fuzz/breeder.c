#include "daemon/fuzz/breeder.h"

#include "daemon/fuzz/call_stats.h"
#include "daemon/fuzz/chores.h"
#include "daemon/fuzz/tariff.h"
#include "prog/input.h"

#define MOST_GENERATED_CALLS 12
/* Decoding an entry costs more than mutating it, so each pick has several children. */
#define CHILDREN 4
/* What a run costs the board beyond its duration: transport, undoing, the answer. */
#define OVERHEAD_US 300
/* A sleeping run holds up only its own worker, one of several. */
#define SLEEP_DISCOUNT 4
#define KEEP_PROPS_ONE_IN 4
/* No mutation guesses a magic value, so these hints do not wait until mutations stop paying. */
#define URGENT_ONE_IN 6
/* Walks find bugs that no signal leads to, so this many picks of the focus get one, whatever its yield or price. */
#define WALK_ONE_IN 2
/* The last is taken at any price. */
#define MOST_OFFERS 24
#define STRATEGIES_OF_INPUTS \
	(STRATEGY_BIT(MUTATE_ARGUMENT) | STRATEGY_BIT(MUTATE_SPLICE) | STRATEGY_BIT(STRATEGY_STACK) | \
	 STRATEGY_BIT(STRATEGY_GENERATE) | STRATEGY_BIT(STRATEGY_HINTS))

struct breeder {
	struct corpus *corpus;
	enum arch arch;
	const struct havoc *havoc; /* or NULL */
	struct rng rng;
	struct picker picker;
	struct schedule schedule;
	struct call_stats *stats;
	struct chores *chores;
	struct tariff *tariff;
	unsigned off, usable;
	size_t nfocused; /* of the picker's entries, those whose calls are favoured */

	struct prog *parent, *donor;
	size_t parent_entry;
	uint64_t parent_finders;
	unsigned children_left;
	bool walk_due;
};

static bool is_on(const struct breeder *breeder, enum strategy strategy)
{
	return !(breeder->off & STRATEGY_BIT(strategy));
}

struct breeder *breeder_new(const struct sys *sys, struct corpus *corpus, const struct signal *focus,
			    unsigned strategies_off, uint64_t seed)
{
	struct breeder *breeder = xmalloc(sizeof(*breeder));

	*breeder = (struct breeder){ .corpus = corpus, .arch = sys->arch, .rng = { seed }, .off = strategies_off };
	breeder->picker = (struct picker){ &breeder->rng, focus, .ignore_rarity = !is_on(breeder, STRATEGY_RARITY),
					   .favour_modules = is_on(breeder, STRATEGY_MODULES) };
	breeder->schedule = schedule_of(!is_on(breeder, STRATEGY_YIELDS));
	breeder->stats = call_stats_new(sys);
	breeder->chores = chores_new(corpus, &breeder->picker);
	breeder->tariff = tariff_new(sys);
	return breeder;
}

void breeder_free(struct breeder *breeder)
{
	tariff_free(breeder->tariff);
	chores_free(breeder->chores);
	call_stats_free(breeder->stats);
	prog_free(breeder->parent);
	prog_free(breeder->donor);
	picker_free(&breeder->picker);
	free(breeder);
}

void breeder_use_havoc(struct breeder *breeder, const struct havoc *havoc)
{
	breeder->havoc = havoc;
	breeder->off |= ~STRATEGIES_OF_INPUTS;
}

void breeder_meet(struct breeder *breeder, const struct executor_info *info)
{
	breeder->usable = ~breeder->off;
	if (info->cpus < 2)
		breeder->usable &= ~STRATEGY_RACES;
	if (!(info->features & WIRE_HAS_COMPARISONS))
		breeder->usable &= ~STRATEGY_BIT(STRATEGY_HINTS);
	if (!(info->features & WIRE_HAS_FAULTS))
		breeder->usable &= ~STRATEGY_BIT(STRATEGY_FAULTS);
}

static void favour_focused_calls(struct breeder *breeder)
{
	const struct entry_list *focused = &breeder->picker.focused;

	while (breeder->nfocused < focused->len) {
		SCOPED(prog_freep)
		struct prog *prog = corpus_entry(breeder->corpus, focused->indexes[breeder->nfocused++]);

		if (prog)
			call_stats_focus(breeder->stats, prog);
	}
}

static const struct prog *next_parent(struct breeder *breeder)
{
	if (!breeder->children_left || !breeder->parent) {
		prog_free(breeder->donor);
		breeder->donor = breeder->parent;
		breeder->parent = corpus_pick(breeder->corpus, &breeder->picker, &breeder->parent_entry,
					      &breeder->parent_finders);
		breeder->children_left = CHILDREN;
		breeder->walk_due = breeder->picker.picked_focused && is_on(breeder, (enum strategy)MUTATE_WALK) &&
				    rng_one_in(&breeder->rng, WALK_ONE_IN);
		favour_focused_calls(breeder);
	}
	breeder->children_left--;
	return breeder->parent;
}

/* A failed allocation ends its call early and repeats cost time, so most children do without. */
static void drop_props(struct prog *prog)
{
	for (size_t i = 0; i < prog_len(prog); i++)
		prog_set_props(prog, i, (struct call_props){ .async = prog_props(prog, i).async });
}

static struct prog *mutate(struct breeder *breeder, struct prog_source source, struct lineage *lineage)
{
	if (!next_parent(breeder))
		return NULL;
	struct prog *prog = prog_clone(breeder->parent);

	lineage->parent = breeder->parent_entry;
	source.donor = breeder->donor;
	source.aim = breeder->parent_finders;
	if (!rng_one_in(&breeder->rng, KEEP_PROPS_ONE_IN))
		drop_props(prog);
	if (lineage->strategy == STRATEGY_STACK) {
		prog_mutate_from(prog, &source);
	} else if (!prog_mutate_as(prog, &source, (enum mutation_kind)lineage->strategy)) {
		prog_free(prog);
		return NULL;
	}
	return prog;
}

static struct prog *make_input(struct breeder *breeder, struct lineage *lineage)
{
	SCOPED(buf_free) struct buf input = { 0 };

	if (lineage->strategy == STRATEGY_GENERATE) {
		havoc_generate(breeder->havoc, &breeder->rng, &input);
		return input_prog(breeder->arch, input.data, input.len);
	}
	if (!next_parent(breeder))
		return NULL;
	lineage->parent = breeder->parent_entry;
	buf_add(&input, input_bytes(breeder->parent).data, input_bytes(breeder->parent).len);
	if (lineage->strategy == STRATEGY_STACK)
		havoc_stack(breeder->havoc, &breeder->rng, &input);
	else if (lineage->strategy == (enum strategy)MUTATE_SPLICE && breeder->donor)
		havoc_splice(breeder->havoc, &breeder->rng, &input, input_bytes(breeder->donor));
	else
		havoc_change(breeder->havoc, &breeder->rng, &input);
	return input_prog(breeder->arch, input.data, input.len);
}

static struct prog *make(struct breeder *breeder, struct prog_source source, struct lineage *lineage)
{
	if (breeder->havoc)
		return make_input(breeder, lineage);
	if (lineage->strategy != STRATEGY_GENERATE)
		return mutate(breeder, source, lineage);
	return prog_generate_from(&source, 2 + rng_below(&breeder->rng, MOST_GENERATED_CALLS - 1));
}

/* Making a program costs the host far less than running it costs the board. */
static struct prog *make_at_fair_price(struct breeder *breeder, struct prog_source source, struct lineage *lineage)
{
	for (int offers = 1;; offers++) {
		struct prog *prog = make(breeder, source, lineage);

		if (!prog || !is_on(breeder, STRATEGY_PRICES))
			return prog;
		struct quote quote = tariff_quote(breeder->tariff, prog);

		lineage->band = quote.band;
		if (offers == MOST_OFFERS || tariff_accepts(breeder->tariff, quote, &breeder->rng))
			return prog;
		/* Otherwise a dear entry would be offered until it had had its time after all. */
		if (lineage->parent != LINEAGE_NO_PARENT)
			corpus_charge(breeder->corpus, lineage->parent, quote.price_us, 0);
		prog_free(prog);
	}
}

static enum strategy pick_strategy(struct breeder *breeder, unsigned usable)
{
	if (usable & STRATEGY_BIT(STRATEGY_HINTS) && chores_have_urgent_hints(breeder->chores) &&
	    rng_one_in(&breeder->rng, URGENT_ONE_IN))
		return STRATEGY_HINTS;
	return schedule_pick(&breeder->schedule, usable, &breeder->rng);
}

static struct prog *take_due_walk(struct breeder *breeder, struct prog_source source, struct lineage *lineage)
{
	if (!breeder->walk_due)
		return NULL;
	breeder->walk_due = false;
	breeder->children_left++;
	*lineage = (struct lineage){ .strategy = (enum strategy)MUTATE_WALK };

	struct prog *prog = mutate(breeder, source, lineage);

	if (prog)
		lineage->band = tariff_quote(breeder->tariff, prog).band;
	return prog;
}

struct prog *breeder_next(struct breeder *breeder, const struct call_table *table, struct lineage *lineage)
{
	const struct prog_source source = { table, &breeder->rng, .bias = call_stats_bias(breeder->stats),
					    .kinds_off = breeder->off & (STRATEGY_BIT(STRATEGY_STACK) - 1) };
	struct prog *prog = take_due_walk(breeder, source, lineage);

	/* Generation is what is left when no other strategy has anything to offer. */
	for (unsigned usable = breeder->usable; !prog; usable &= ~STRATEGY_BIT(lineage->strategy)) {
		*lineage = (struct lineage){ pick_strategy(breeder, usable), .parent = LINEAGE_NO_PARENT };
		prog = lineage->strategy > STRATEGY_GENERATE ? chores_next(breeder->chores, table, lineage)
							     : make_at_fair_price(breeder, source, lineage);
	}
	return prog;
}

static double time_run(struct breeder *breeder, const struct prog *prog, const struct run_result *result)
{
	double awake_us = MIN(result->duration_us, SLOW_RUN_US);

	call_stats_time(breeder->stats, prog, result->duration_us);
	return OVERHEAD_US + awake_us + (result->duration_us - awake_us) / SLEEP_DISCOUNT;
}

static void count(struct breeder *breeder, const struct lineage *lineage, struct yield news)
{
	schedule_count(&breeder->schedule, lineage->strategy, news);
	if (lineage->strategy <= STRATEGY_GENERATE)
		tariff_count(breeder->tariff, lineage->band, news);
}

void breeder_put_off(struct breeder *breeder, const struct lineage *lineage, const struct prog *prog)
{
	if (lineage->strategy == STRATEGY_HINTS || lineage->strategy == STRATEGY_FAULTS)
		chores_put_off(breeder->chores, lineage, prog);
}

void breeder_result(struct breeder *breeder, const struct lineage *lineage, const struct prog *prog,
		    const struct run_result *result)
{
	if (lineage->strategy == STRATEGY_HINTS || lineage->strategy == STRATEGY_FAULTS)
		chores_result(breeder->chores, lineage, prog, result);
	if (!result)
		return;
	double spent_us = time_run(breeder, prog, result);

	count(breeder, lineage, (struct yield){ .spent_us = spent_us, .programs = 1 });
	if (lineage->strategy == STRATEGY_HINTS || lineage->strategy == STRATEGY_FAULTS)
		return;
	tariff_time(breeder->tariff, prog, spent_us);
	if (lineage->parent != LINEAGE_NO_PARENT)
		corpus_charge(breeder->corpus, lineage->parent, spent_us, 0);
	if (is_on(breeder, STRATEGY_CALL_WEIGHTS))
		call_stats_charge(breeder->stats, prog, spent_us);
}

/* Each call that minimizing had to keep opens the way for the finder. A slice says so only of the call before it. */
static void link_calls(struct breeder *breeder, const struct admission *admission)
{
	for (size_t later = 1; later < prog_len(admission->prog); later++)
		for (size_t i = admission->minimized ? 0 : later - 1; i < later && admission->finders >> later & 1; i++)
			call_bias_link(call_stats_bias(breeder->stats), prog_call(admission->prog, i),
				       prog_call(admission->prog, later));
}

void breeder_vetted(struct breeder *breeder, const struct lineage *lineage, const struct prog *prog,
		    const struct run_result *result, const struct admission *admission)
{
	count(breeder, lineage,
	      (struct yield){ .found = (double)admission->found, .spent_us = time_run(breeder, prog, result) });
	if (!admission->prog)
		return;
	if (lineage->parent != LINEAGE_NO_PARENT)
		corpus_charge(breeder->corpus, lineage->parent, 0, admission->found);
	if (is_on(breeder, STRATEGY_CALL_WEIGHTS))
		call_stats_credit(breeder->stats, admission->prog, admission->finders, admission->found);
	if (lineage->strategy == STRATEGY_HINTS && result->duration_us < SLOW_RUN_US)
		chores_follow_up(breeder->chores, lineage, admission->prog, admission->finders);
	if (is_on(breeder, STRATEGY_CALL_LINKS))
		link_calls(breeder, admission);
}

bool breeder_expects_slow(const struct breeder *breeder, const struct prog *prog)
{
	return call_stats_least_us(breeder->stats, prog) > SLOW_RUN_US;
}

const struct schedule *breeder_schedule(const struct breeder *breeder)
{
	return &breeder->schedule;
}
