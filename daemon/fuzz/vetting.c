#include "daemon/fuzz/vetting.h"

#include "daemon/fuzz/strategy.h"
#include "prog/input.h"
#include "prog/minimize.h"

/* A longer slice is worth the runs of a search, since every child of the entry will pay for its length. */
#define LONGEST_SLICE 9
/* Less than this, and signal that did not repeat is too likely flaky to be worth a long run. */
#define LEAST_FOR_HISTORY 4

/* A fresh process costs many runs in place. Most discoveries end with the first step, and so take only one. */
enum step {
	SCREEN,	  /* a harness's input, in place */
	SLICE,	  /* the finding calls and their relatives, fresh */
	CONFIRM,  /* the original, fresh */
	CHOOSE,	  /* no run: picks the next call to shrink around */
	MINIMIZE, /* a candidate */
	MEASURE,  /* the best candidate, fresh */
	FINISHED,
};

struct vetting {
	struct corpus *corpus;
	enum step step;
	struct prog *original, *with_history, *slice;
	unsigned trial_flags;
	struct signal claimed;
	struct signal *by_call; /* the claimed elements that each call of the confirmed original showed */
	size_t ncalls;
	/* What the step's run showed that has been set aside before. While there is some, the run is being repeated. */
	struct signal doubted;

	struct signal target; /* of this round */
	struct minimizer *minimizer;
	bool shrunk;
};

/*
 * A new harness costs as much as thousands of inputs. Signal that one has already failed to show gets another only if
 * it repeats in place.
 */
static bool needs_screening(const struct vetting *vetting)
{
	if (!input_is_call(prog_call(vetting->original, 0)))
		return false;
	SCOPED(signal_free) struct signal doubted = corpus_doubted(vetting->corpus, &vetting->claimed);

	return doubted.len == vetting->claimed.len;
}

static enum step first_fresh_step(const struct vetting *vetting)
{
	return prog_len(vetting->slice) && prog_len(vetting->slice) <= LONGEST_SLICE ? SLICE : CONFIRM;
}

struct vetting *vetting_new(struct corpus *corpus, struct discovery discovery)
{
	struct vetting *vetting = xmalloc(sizeof(*vetting));

	*vetting = (struct vetting){
		.corpus = corpus,
		.original = discovery.prog,
		.with_history = discovery.with_history,
		.slice = prog_slice(discovery.prog, &discovery.finders),
		.trial_flags = WIRE_RUN_ALL_SIGNAL,
		.claimed = discovery.claimed,
	};
	vetting->step = needs_screening(vetting) ? SCREEN : first_fresh_step(vetting);
	return vetting;
}

static void end_round(struct vetting *vetting)
{
	minimizer_free(vetting->minimizer);
	vetting->minimizer = NULL;
	vetting->shrunk = false;
	signal_free(&vetting->target);
}

void vetting_free(struct vetting *vetting)
{
	corpus_release(vetting->corpus, &vetting->claimed);
	end_round(vetting);
	for (size_t i = 0; i < vetting->ncalls; i++)
		signal_free(&vetting->by_call[i]);
	free(vetting->by_call);
	signal_free(&vetting->claimed);
	signal_free(&vetting->doubted);
	prog_free(vetting->original);
	prog_free(vetting->with_history);
	prog_free(vetting->slice);
	free(vetting);
}

size_t vetting_worth(const struct vetting *vetting)
{
	return vetting->claimed.len;
}

/* Whatever earlier rounds lost is still claimed, so it gets a round of its own, from the original. */
static void start_round(struct vetting *vetting)
{
	size_t best = 0, most = 0;

	end_round(vetting);
	for (size_t i = 0; i < vetting->ncalls; i++) {
		size_t count = signal_count_common(&vetting->by_call[i], &vetting->claimed);

		if (count > most) {
			most = count;
			best = i;
		}
	}
	vetting->target = signal_common(&vetting->by_call[best], &vetting->claimed);
	vetting->minimizer = minimizer_new(vetting->original, best, MINIMIZE_CALLS);
	vetting->step = MINIMIZE;
}

const struct prog *vetting_question(struct vetting *vetting, unsigned *flags)
{
	const struct prog *prog;
	size_t keep;

	/* Other entries may have covered it all while this one waited. */
	corpus_drop_covered(vetting->corpus, &vetting->claimed);
	if (!vetting->claimed.len)
		vetting->step = FINISHED;
	if (vetting->step == CHOOSE)
		start_round(vetting);
	*flags = WIRE_RUN_FRESH | WIRE_RUN_ALL_SIGNAL;
	if (vetting->step == MINIMIZE && (prog = minimizer_candidate(vetting->minimizer, &keep))) {
		*flags = vetting->trial_flags | WIRE_RUN_ONLY_CALL(keep);
		return prog;
	}
	switch (vetting->step) {
	case SCREEN:
		*flags = WIRE_RUN_ALL_SIGNAL;
		return vetting->original;
	case SLICE:
		return vetting->slice;
	case CONFIRM:
		return vetting->original;
	case MINIMIZE:
	case MEASURE:
		vetting->step = MEASURE;
		return minimizer_best(vetting->minimizer, &keep);
	default:
		return NULL;
	}
}

/* Gives up on the claimed elements that are not in shown. */
static void set_aside_unless(struct vetting *vetting, const struct signal *shown, uint64_t now_ms)
{
	struct signal kept = signal_common(&vetting->claimed, shown);

	signal_subtract(&vetting->claimed, shown);
	corpus_set_aside(vetting->corpus, &vetting->claimed, now_ms);
	signal_replace(&vetting->claimed, kept);
}

static void give_up(struct vetting *vetting, uint64_t now_ms)
{
	set_aside_unless(vetting, &(struct signal){ 0 }, now_ms);
}

/* Stores prog with the claimed elements that this fresh run of it showed, if any. */
static struct admission admit(struct vetting *vetting, const struct prog *prog, const struct run_result *result)
{
	SCOPED(signal_free) struct signal shown = signal_of_run(result);
	SCOPED(signal_free) struct signal witnessed = signal_common(&vetting->claimed, &shown);
	struct corpus_find find = { prog, &witnessed, &shown, signal_finders(result, &witnessed, prog_len(prog)),
				    result->duration_us };

	if (!witnessed.len || !corpus_add(vetting->corpus, &find))
		return (struct admission){ 0 };
	signal_subtract(&vetting->claimed, &witnessed);
	return (struct admission){ .prog = prog, .finders = find.finders, .found = witnessed.len };
}

/* The original has run fresh and shown nothing. */
static void fall_back_on_history(struct vetting *vetting, uint64_t now_ms)
{
	if (!vetting->with_history || vetting->claimed.len < LEAST_FOR_HISTORY) {
		give_up(vetting, now_ms);
		return;
	}
	prog_free(vetting->original);
	vetting->original = vetting->with_history;
	vetting->with_history = NULL;
	/* What earlier programs leave in a worker matters here, so no trial may run after one. */
	vetting->trial_flags |= WIRE_RUN_FRESH;
	vetting->step = CONFIRM;
}

static void screen(struct vetting *vetting, const struct run_result *result, uint64_t now_ms)
{
	SCOPED(signal_free) struct signal shown = signal_of_run(result);

	set_aside_unless(vetting, &shown, now_ms);
	vetting->step = first_fresh_step(vetting);
}

static struct admission judge_slice(struct vetting *vetting, const struct run_result *result, uint64_t now_ms)
{
	struct admission admission = admit(vetting, vetting->slice, result);

	if (prog_len(vetting->slice) < prog_len(vetting->original))
		vetting->step = CONFIRM;
	else if (admission.prog)
		give_up(vetting, now_ms);
	else
		fall_back_on_history(vetting, now_ms);
	return admission;
}

static struct admission confirm(struct vetting *vetting, const struct run_result *result, uint64_t now_ms)
{
	SCOPED(signal_free) struct signal shown = signal_of_run(result);
	struct admission admission = { 0 };

	if (!signal_count_common(&vetting->claimed, &shown)) {
		fall_back_on_history(vetting, now_ms);
		return admission;
	}
	/* A search would cost more than a shorter entry could save. */
	if (result->duration_us > SLOW_RUN_US) {
		admission = admit(vetting, vetting->original, result);
		give_up(vetting, now_ms);
		return admission;
	}
	/* The board's word is untrusted: a call that the program lacks shows nothing. */
	SCOPED(signal_free) struct signal unplaced = signal_from(vetting->claimed.elements, vetting->claimed.len);

	vetting->ncalls = prog_len(vetting->original);
	vetting->by_call = xcalloc(vetting->ncalls, sizeof(*vetting->by_call));
	for (size_t i = 0; i < vetting->ncalls; i++) {
		struct signal of_call = signal_of_call(result, i);

		vetting->by_call[i] = signal_common(&vetting->claimed, &of_call);
		signal_subtract(&unplaced, &of_call);
	}
	corpus_set_aside(vetting->corpus, &unplaced, now_ms);
	signal_subtract(&vetting->claimed, &unplaced);
	vetting->step = CHOOSE;
	return admission;
}

static void judge_candidate(struct vetting *vetting, const struct run_result *result)
{
	size_t keep = 0;

	minimizer_candidate(vetting->minimizer, &keep);
	struct signal shown = signal_of_call(result, keep);
	/* Not all of it: one flaky element must not keep a program large. */
	bool works = 4 * signal_count_common(&vetting->target, &shown) >= 3 * vetting->target.len;

	vetting->shrunk |= works;
	minimizer_answer(vetting->minimizer, works);
}

static struct admission measure(struct vetting *vetting, const struct run_result *result, uint64_t now_ms)
{
	size_t keep;
	struct admission admission = admit(vetting, minimizer_best(vetting->minimizer, &keep), result);

	if (!vetting->shrunk) {
		give_up(vetting, now_ms);
	} else if (admission.prog) {
		admission.minimized = true;
		vetting->step = CHOOSE;
	} else {
		/* A minimizer that has been told nothing holds the original. */
		end_round(vetting);
		vetting->minimizer = minimizer_new(vetting->original, 0, MINIMIZE_CALLS);
	}
	return admission;
}

/*
 * Flaky signal comes back until it happens to repeat, so what has been set aside before must show in two fresh runs in
 * a row. Returns whether the step's run is to be made again.
 */
static bool wants_repeat(struct vetting *vetting, const struct run_result *result, uint64_t now_ms)
{
	SCOPED(signal_free) struct signal shown = signal_of_run(result);
	SCOPED(signal_free) struct signal at_stake = signal_common(&vetting->claimed, &shown);

	if (!vetting->doubted.len) {
		vetting->doubted = corpus_doubted(vetting->corpus, &at_stake);
		return vetting->doubted.len;
	}
	SCOPED(signal_free) struct signal doubted = corpus_doubted(vetting->corpus, &at_stake);
	SCOPED(signal_free) struct signal twice = signal_common(&vetting->doubted, &doubted);
	SCOPED(signal_free) struct signal once = signal_union(&vetting->doubted, &doubted);

	signal_subtract(&once, &twice);
	corpus_set_aside(vetting->corpus, &once, now_ms);
	signal_subtract(&vetting->claimed, &once);
	signal_replace(&vetting->doubted, (struct signal){ 0 });
	return false;
}

static bool may_admit(const struct vetting *vetting, const struct run_result *result)
{
	return vetting->step == SLICE || vetting->step == MEASURE ||
	       (vetting->step == CONFIRM && result->duration_us > SLOW_RUN_US);
}

struct admission vetting_answer(struct vetting *vetting, const struct run_result *result, uint64_t now_ms)
{
	static const struct run_result nothing;

	if (!result)
		result = &nothing;
	if ((vetting->doubted.len || may_admit(vetting, result)) && wants_repeat(vetting, result, now_ms))
		return (struct admission){ 0 };
	switch (vetting->step) {
	case SCREEN:
		screen(vetting, result, now_ms);
		break;
	case SLICE:
		return judge_slice(vetting, result, now_ms);
	case CONFIRM:
		return confirm(vetting, result, now_ms);
	case MINIMIZE:
		judge_candidate(vetting, result);
		break;
	case MEASURE:
		return measure(vetting, result, now_ms);
	default:
		break;
	}
	return (struct admission){ 0 };
}
