#include "daemon/repro/suspects.h"

#include <math.h>

#define SCORE_NAMED 1e9
#define SCORE_STUCK 1000.0
/* About as much as having the system call of the stack. Where a task is named, the unanswered may never have run. */
#define SCORE_UNANSWERED 8.0
#define SCORE_AKIN 16.0

struct scored {
	struct past_program program;
	double score;
};

/* For each call, the number of programs that have it. */
static size_t *count_uses(const struct sys *sys, const struct timeline *timeline)
{
	size_t *uses = xcalloc(sys->ncalls + 1, sizeof(*uses));
	SCOPED(freep) size_t *last_user = xcalloc(sys->ncalls + 1, sizeof(*last_user));

	for (size_t i = 0; i < timeline->count; i++) {
		for (size_t j = 0; j < prog_len(timeline->programs[i].prog); j++) {
			unsigned id = prog_call(timeline->programs[i].prog, j)->id;

			uses[id] += last_user[id] != i + 1;
			last_user[id] = i + 1;
		}
	}
	return uses;
}

/* Of the calls that work on the culprit's resources, a rare one is the likelier to have left something rare behind. */
static double score_calls(struct clues *clues, const struct prog *prog, const size_t *uses, size_t nprograms)
{
	double best = 0;

	for (size_t i = 0; i < prog_len(prog); i++) {
		const struct syscall *call = prog_call(prog, i);
		double akin =
			clues_are_akin(clues, call) ? SCORE_AKIN + log2((double)nprograms / (double)uses[call->id]) : 0;

		best = MAX(best, akin + clues_fit(clues, call));
	}
	return best;
}

/* Among equals, the latest. */
static int by_score(const void *left, const void *right)
{
	const struct scored *a = left, *b = right;

	if (a->score != b->score)
		return a->score > b->score ? -1 : 1;
	return (a->program.seq < b->program.seq) - (a->program.seq > b->program.seq);
}

struct suspects suspects_rank(const struct sys *sys, struct timeline *timeline, const struct crash *crash)
{
	SCOPED(freep) struct scored *scored = xcalloc(timeline->count + 1, sizeof(*scored));
	SCOPED(freep) size_t *uses = count_uses(sys, timeline);
	const struct past_program *named = NULL;

	for (size_t i = 0; i < timeline->count; i++)
		if (timeline->programs[i].named)
			named = &timeline->programs[i];
	struct suspects suspects = { *timeline, named != NULL, clues_new(sys, crash, named ? named->prog : NULL) };

	for (size_t i = 0; i < timeline->count; i++) {
		const struct past_program *program = &timeline->programs[i];
		double score = score_calls(suspects.clues, program->prog, uses, timeline->count);
		uint64_t end_seq = (named ? named : &timeline->programs[timeline->count - 1])->seq;

		/* What a program leaves behind is undone or overwritten in time. */
		score -= log2(1 + (double)(end_seq - MIN(end_seq, program->seq)));
		if (program->unanswered)
			score += !named ? SCORE_UNANSWERED : program->seq > named->seq ? -SCORE_UNANSWERED : 0;
		score += program->named ? SCORE_NAMED : program->stuck ? SCORE_STUCK : 0;
		scored[i] = (struct scored){ *program, score };
	}
	qsort(scored, timeline->count, sizeof(*scored), by_score);
	for (size_t i = 0; i < timeline->count; i++)
		suspects.ranked.programs[i] = scored[i].program;
	*timeline = (struct timeline){ 0 };
	return suspects;
}

void suspects_free(struct suspects *suspects)
{
	timeline_free(&suspects->ranked);
	clues_free(suspects->clues);
	*suspects = (struct suspects){ 0 };
}
