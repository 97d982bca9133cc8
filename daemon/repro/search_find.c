/* The first stages: a ladder of ways to meet the bug again, cheapest first, and a second look at the hit. */
#include "daemon/repro/search_state.h"

#define LAPS 3
#define ROUNDS_PER_LAP 6 /* each lap has this many times those of the last */
#define RUNG_LIMIT_MS 4000
/* Where no task is named, this many suspects are tried by themselves. */
#define MAX_LONERS 6
/* The chances to fail come in another order once the kernel's caches are in another state. */
#define MAX_FAIL_NTH 64
#define MAX_IN_ORDER 4 /* more programs than this do not wait for each other */
#define SLOW_LINGER_MS 10000
#define MIN_RECORDED_PAUSE_MS 1000
#define MAX_RECORDED_PAUSE_MS 60000
#define AS_RECORDED UINT32_MAX
#define REPEAT_PATIENCE 8

struct rung {
	/* Adds the candidate's steps for finder.at. False where the rung has no more. */
	bool (*build)(struct search *search, const struct rung *rung);
	unsigned rounds, copies;
	unsigned pause_ms;   /* before the likeliest suspect, or AS_RECORDED */
	bool slow;	     /* wait long for the report */
	size_t max_programs; /* 0 for all */
};

static const struct past_program *suspect(const struct search *search, size_t rank)
{
	return &search->plan.suspects->ranked.programs[rank];
}

static void add_step(struct search *search, const struct prog *prog, size_t rank)
{
	struct step step = { .prog = prog, .rank = rank };

	PUSH(search->candidate.steps, search->candidate.nsteps, step);
}

static size_t count_loners(const struct search *search)
{
	return MIN(search->plan.suspects->ranked.count, search->plan.suspects->named ? 1 : MAX_LONERS);
}

static bool build_alone(struct search *search, const struct rung *rung)
{
	size_t rank = search->finder.at;

	while (rank < count_loners(search) && search->finder.barred[rank])
		rank = ++search->finder.at;
	if (rank >= count_loners(search))
		return false;
	add_step(search, suspect(search, rank)->prog, rank);
	return true;
}

static bool build_faults(struct search *search, const struct rung *rung)
{
	struct prog *prog = pool_add(&search->pool, prog_clone(suspect(search, 0)->prog));
	bool fails = false;

	for (size_t i = 0; i < prog_len(prog); i++) {
		struct call_props props = prog_props(prog, i);

		if (!props.fail_nth)
			continue;
		props.fail_nth = search->finder.at + 1;
		prog_set_props(prog, i, props);
		fails = true;
	}
	add_step(search, prog, 0);
	return fails && search->finder.at < MAX_FAIL_NTH;
}

/* Widens a race: first the calls that fit the report best do not wait, and then none whose result is unused. */
static bool build_async(struct search *search, const struct rung *rung)
{
	struct clues *clues = search->plan.suspects->clues;
	struct prog *prog = pool_add(&search->pool, prog_clone(suspect(search, 0)->prog));
	unsigned best = 0;

	for (size_t i = 0; i < prog_len(prog); i++)
		best = MAX(best, clues_fit(clues, prog_call(prog, i)));
	for (size_t i = 0; i < prog_len(prog); i++) {
		const struct syscall *call = prog_call(prog, i);
		struct call_props props = prog_props(prog, i);

		props.async |=
			!props.fail_nth && !call->noutputs && (search->finder.at || clues_fit(clues, call) == best);
		prog_set_props(prog, i, props);
	}
	add_step(search, prog, 0);
	return search->finder.at < 2;
}

static int by_time(const void *left, const void *right, void *search)
{
	uint64_t a = suspect(search, ((const struct step *)left)->rank)->seq;
	uint64_t b = suspect(search, ((const struct step *)right)->rank)->seq;

	return (a > b) - (a < b);
}

static void pause_as_recorded(struct search *search)
{
	struct recipe *recipe = &search->candidate;
	uint64_t paused_until_ms = suspect(search, recipe->steps[0].rank)->time_ms;

	for (size_t i = 1; i < recipe->nsteps; i++) {
		uint64_t time_ms = suspect(search, recipe->steps[i].rank)->time_ms;

		if (time_ms < paused_until_ms + MIN_RECORDED_PAUSE_MS)
			continue;
		recipe->steps[i].pause_ms = MIN(time_ms - paused_until_ms, MAX_RECORDED_PAUSE_MS);
		paused_until_ms = time_ms;
	}
}

/* How many suspects the rung's try with that number takes, or 0 past its last. */
static size_t company_size(const struct search *search, const struct rung *rung, size_t at)
{
	size_t count = search->plan.suspects->ranked.count, size = 1;
	size_t most = rung->max_programs ? MIN(rung->max_programs, count) : count;
	struct recipe cost = { .linger_ms = search->candidate.linger_ms + MIN(rung->pause_ms, MAX_RECORDED_PAUSE_MS) };
	/* Most bugs that come this far will not be found on this rung, so it is climbed faster than a sieve would. */
	unsigned strides = MAX(MIN(search_strides(&cost), 12) / 2, 2);

	for (size_t i = 0; i <= at; i++) {
		if (size >= most)
			return 0;
		size = sieve_grow(size, 1, strides);
	}
	return MIN(size, most);
}

/* The likeliest suspects in the order in which they ran. The newcomers get the best ranks, since a hit is theirs. */
static bool build_company(struct search *search, const struct rung *rung)
{
	struct recipe *recipe = &search->candidate;
	size_t size = company_size(search, rung, search->finder.at);
	bool recorded = rung->pause_ms == AS_RECORDED;

	if (!size)
		return false;
	for (size_t rank = 1; rank < size; rank++)
		if (!search->finder.barred[rank])
			add_step(search, suspect(search, rank)->prog, rank);
	add_step(search, suspect(search, 0)->prog, 0);
	qsort_r(recipe->steps, recipe->nsteps - (!recorded || search->plan.suspects->named), sizeof(*recipe->steps),
		by_time, search);
	if (recorded)
		pause_as_recorded(search);
	else if (recipe->nsteps > 1)
		recipe->steps[recipe->nsteps - 1].pause_ms = rung->pause_ms;
	recipe->overlap = recipe->nsteps > MAX_IN_ORDER || !rung->pause_ms;
	return true;
}

static const struct rung ladder[] = {
	{ build_alone, .rounds = 10, .copies = 1 },
	{ build_faults, .rounds = 2, .copies = 1 },
	{ build_alone, .rounds = 60, .copies = 4 },
	{ build_company, .rounds = 1, .copies = 1, .pause_ms = 2000, .max_programs = 32 },
	{ build_async, .rounds = 200, .copies = 1 },
	{ build_company, .rounds = 20, .copies = 1, .max_programs = 32 },
	{ build_alone, .rounds = 10, .copies = 1, .slow = true },
	{ build_company, .rounds = 1, .copies = 1, .pause_ms = 2000 },
	{ build_company, .rounds = 1, .copies = 1, .pause_ms = AS_RECORDED, .slow = true },
};

bool find_ask(struct search *search)
{
	struct finder *finder = &search->finder;
	const struct rung *rung = &ladder[finder->rung % ARRAY_LEN(ladder)];
	unsigned lap = finder->rung / ARRAY_LEN(ladder), more = 1;

	if (lap >= LAPS || !search->plan.suspects->ranked.count) {
		search_enter(search, STAGE_DONE);
		return false;
	}
	for (unsigned i = 0; i < lap; i++)
		more *= ROUNDS_PER_LAP;
	recipe_free(&search->candidate);
	search->candidate = (struct recipe){
		.sandbox = search->plan.sandbox,
		.copies = rung->copies,
		.rounds = 1,
		.linger_ms = MAX(finder->linger_ms, rung->slow ? SLOW_LINGER_MS * (lap + 1) : 0),
	};
	search->trial.rounds = rung->rounds * more;
	search->trial.limit_ms = RUNG_LIMIT_MS * (1 + lap * lap);
	if (rung->build(search, rung))
		return true;
	finder->rung++;
	finder->at = 0;
	return false;
}

bool find_bar(struct search *search, size_t step)
{
	size_t rank = step < search->candidate.nsteps ? search->candidate.steps[step].rank : 0;

	search->finder.barred[rank] = rank != 0;
	return rank != 0;
}

/* The programs that the try before this one lacked come right after the likeliest suspect. */
static void promote_newcomers(struct search *search)
{
	const struct finder *finder = &search->finder;
	const struct rung *rung = &ladder[finder->rung % ARRAY_LEN(ladder)];
	size_t known = rung->build == build_company && finder->at ? company_size(search, rung, finder->at - 1) : 0;

	for (size_t i = 0; i < search->candidate.nsteps; i++) {
		struct step *step = &search->candidate.steps[i];

		if (step->rank && step->rank < known)
			step->rank += search->plan.suspects->ranked.count;
	}
}

/* A report that comes while the programs still run may have taken all that time. */
static unsigned linger_after(const struct trial_outcome *outcome)
{
	unsigned delay_ms = outcome->lingered_ms + outcome->run_ms;

	return PROMPT_LINGER_MS + delay_ms + delay_ms / 2;
}

void find_answer(struct search *search, const struct trial_outcome *outcome, const struct boot *before)
{
	if (outcome->end == TRIAL_HIT) {
		promote_newcomers(search);
		/* On a used boot the delay may count from an earlier trial, so it waits until the hit has been
		 * repeated. */
		if (!before->used)
			search->candidate.linger_ms =
				MIN(linger_after(outcome), search->candidate.linger_ms + 2 * outcome->lingered_ms);
		search->hits = search->hit_rounds = 0;
		search->finder.hit_after_ms = outcome->step == TRIAL_NO_STEP ? search->boot.used_ms : 0;
		search_accept(search, outcome, before);
		recipe_copy(&search->found, &search->best, NULL);
		search_enter(search, STAGE_REPEAT);
	}
	search->finder.at++;
}

bool repeat_ask(struct search *search)
{
	if (search->best_is_sure && (search->costly || search->careful)) {
		search_enter(search, STAGE_LEFTOVERS);
		return false;
	}
	recipe_copy(&search->candidate, &search->best, NULL);
	search_be_patient(search, REPEAT_PATIENCE);
	if (search->reducer.asked || search->careful)
		search->need = NEED_UNUSED;
	return true;
}

/* The hit was owed to something that ran earlier on that boot. Its report may simply have been slow. */
static void resume_finding(struct search *search)
{
	struct finder *finder = &search->finder;
	uint64_t linger_ms = MIN(finder->hit_after_ms + PROMPT_LINGER_MS, search->plan.hang_ms);

	if (linger_ms > finder->linger_ms + finder->linger_ms / 2) {
		finder->linger_ms = linger_ms;
		finder->rung -= finder->rung % ARRAY_LEN(ladder);
		finder->at = 0;
	}
	finder->hit_after_ms = 0;
	recipe_free(&search->best);
	search_enter(search, STAGE_FIND);
}

void repeat_answer(struct search *search, const struct trial_outcome *outcome, const struct boot *before)
{
	if (outcome->end == TRIAL_HIT) {
		bool was_sure = search->best_is_sure;

		/* It missed on the boot that had been hit and not on a fresh one, so a boot gives only one hit. */
		search->costly |= search->reducer.asked;
		search->candidate.linger_ms = MIN(search->candidate.linger_ms, linger_after(outcome));
		search_accept(search, outcome, before);
		search->best_is_sure |= was_sure;
		search_enter(search, STAGE_LEFTOVERS);
	} else if (search->best_is_sure) {
		search->costly = true;
	} else if (!before->hit) {
		resume_finding(search);
	} else {
		search->reducer.asked++;
	}
}
