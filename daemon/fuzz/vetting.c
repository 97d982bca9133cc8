#include "daemon/fuzz/vetting.h"

#include "prog/minimize.h"

/*
 * An entry's signal is what two runs of that very program both showed, at least one of them in a
 * fresh process. A fresh process costs many runs in place, so each entry takes only one.
 */
enum step {
	CONFIRM,	  /* the original, fresh */
	CHOOSE,		  /* no run: picks the next call to shrink around */
	MINIMIZE,	  /* a candidate */
	MEASURE,	  /* the best candidate, fresh */
	MEASURE_ORIGINAL, /* nothing smaller will do */
	FINISHED,
};

struct vetting {
	struct corpus *corpus;
	enum step step;
	struct prog *original, *with_history;
	unsigned trial_flags;
	struct signal claimed;
	struct signal original_signal;
	struct signal *by_call; /* the claimed elements that each call of the original showed */
	size_t ncalls;

	struct signal target; /* of this round */
	struct minimizer *minimizer;
	struct signal best_signal; /* empty until a candidate has worked */
};

struct vetting *vetting_new(struct corpus *corpus, struct prog *prog, struct prog *with_history, struct signal claimed)
{
	struct vetting *vetting = xmalloc(sizeof(*vetting));

	*vetting = (struct vetting){
		.corpus = corpus,
		.original = prog,
		.with_history = with_history,
		.trial_flags = WIRE_RUN_ALL_SIGNAL,
		.claimed = claimed,
	};
	return vetting;
}

static void end_round(struct vetting *vetting)
{
	if (vetting->minimizer)
		minimizer_free(vetting->minimizer);
	vetting->minimizer = NULL;
	signal_free(&vetting->target);
	signal_free(&vetting->best_signal);
}

void vetting_free(struct vetting *vetting)
{
	corpus_release(vetting->corpus, &vetting->claimed);
	end_round(vetting);
	for (size_t i = 0; i < vetting->ncalls; i++)
		signal_free(&vetting->by_call[i]);
	free(vetting->by_call);
	signal_free(&vetting->claimed);
	signal_free(&vetting->original_signal);
	prog_free(vetting->original);
	prog_free(vetting->with_history);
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
	size_t keep;

	/* Other entries may have covered it all while this one waited. */
	corpus_drop_covered(vetting->corpus, &vetting->claimed);
	if (!vetting->claimed.len)
		vetting->step = FINISHED;
	if (vetting->step == CHOOSE)
		start_round(vetting);
	if (vetting->step == MINIMIZE && !minimizer_candidate(vetting->minimizer, &keep))
		vetting->step = vetting->best_signal.len ? MEASURE : MEASURE_ORIGINAL;

	*flags = WIRE_RUN_FRESH | WIRE_RUN_ALL_SIGNAL;
	switch (vetting->step) {
	case CONFIRM:
		return vetting->original;
	case MINIMIZE:
		*flags = vetting->trial_flags;
		return minimizer_candidate(vetting->minimizer, &keep);
	case MEASURE:
		return minimizer_best(vetting->minimizer, &keep);
	case MEASURE_ORIGINAL:
		*flags = vetting->trial_flags;
		return vetting->original;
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

static void confirm(struct vetting *vetting, const struct run_result *result, uint64_t now_ms)
{
	signal_replace(&vetting->original_signal, signal_of_run(result));
	if (!signal_count_common(&vetting->claimed, &vetting->original_signal) && vetting->with_history) {
		prog_free(vetting->original);
		vetting->original = vetting->with_history;
		vetting->with_history = NULL;
		/* What earlier programs leave in a worker matters here, so no trial may run after one. */
		vetting->trial_flags |= WIRE_RUN_FRESH;
		return;
	}
	set_aside_unless(vetting, &vetting->original_signal, now_ms);
	vetting->ncalls = prog_len(vetting->original);
	vetting->by_call = xcalloc(vetting->ncalls, sizeof(*vetting->by_call));

	/* The board's word is untrusted: a call that the program lacks shows nothing. */
	SCOPED(signal_free) struct signal unplaced = signal_from(vetting->claimed.elements, vetting->claimed.len);

	for (size_t i = 0; i < vetting->ncalls; i++) {
		struct signal shown = signal_of_call(result, i);

		vetting->by_call[i] = signal_common(&vetting->claimed, &shown);
		signal_subtract(&unplaced, &shown);
	}
	corpus_set_aside(vetting->corpus, &unplaced, now_ms);
	signal_subtract(&vetting->claimed, &unplaced);
	vetting->step = CHOOSE;
}

static void judge_candidate(struct vetting *vetting, const struct run_result *result)
{
	size_t keep = 0;

	minimizer_candidate(vetting->minimizer, &keep);
	struct signal shown = signal_of_call(result, keep);
	/* Not all of it: one flaky element must not keep a program large. */
	bool works = 4 * signal_count_common(&vetting->target, &shown) >= 3 * vetting->target.len;

	if (works)
		signal_replace(&vetting->best_signal, signal_of_run(result));
	minimizer_answer(vetting->minimizer, works);
}

/* Stores prog if this run and the earlier one both showed something that is claimed. */
static bool store_entry(struct vetting *vetting, const struct prog *prog, const struct signal *earlier,
			const struct run_result *result)
{
	SCOPED(signal_free) struct signal shown = signal_of_run(result);
	SCOPED(signal_free) struct signal stable = signal_common(earlier, &shown);

	return signal_count_common(&stable, &vetting->claimed) && corpus_add(vetting->corpus, prog, &stable);
}

void vetting_answer(struct vetting *vetting, const struct run_result *result, uint64_t now_ms)
{
	static const struct run_result nothing;
	size_t keep;

	if (!result)
		result = &nothing;
	switch (vetting->step) {
	case CONFIRM:
		confirm(vetting, result, now_ms);
		break;
	case MINIMIZE:
		judge_candidate(vetting, result);
		break;
	case MEASURE:
		if (store_entry(vetting, minimizer_best(vetting->minimizer, &keep), &vetting->best_signal, result))
			vetting->step = CHOOSE;
		else
			vetting->step = MEASURE_ORIGINAL;
		break;
	case MEASURE_ORIGINAL:
		store_entry(vetting, vetting->original, &vetting->original_signal, result);
		set_aside_unless(vetting, &(struct signal){ 0 }, now_ms);
		break;
	default:
		break;
	}
}
