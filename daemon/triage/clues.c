#include "daemon/triage/clues.h"

#include "prog/depends.h"

#include <ctype.h>
#include <string.h>

#define MIN_WORD_LEN 3

enum weight {
	WEIGHT_IN_TEXT = 1, /* a word of the call's name is in the report, as in the stack that freed an object */
	WEIGHT_IN_STACK = 3,
	WEIGHT_SYSCALL = 8,
	WEIGHT_AKIN = 16,
	WEIGHT_TIED = 32, /* it shares a resource with the likeliest call of its program */
};

struct clues {
	const struct sys *sys;
	char *syscall;
	char *stack, *text; /* as words_of() gives them */
	unsigned *fits;	    /* for each call, its fit plus one, or 0 until that is known */
	bool *resources;    /* for each, whether the culprit works on it */
};

/* The letters and digits in lower case, with an underscore before and after each run of them. */
static char *words_of(const char *text)
{
	char *words = xasprintf("_%s_", text);

	for (char *at = words; *at; at++)
		*at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '_';
	return words;
}

static unsigned measure_fit(const struct clues *clues, const struct syscall *call)
{
	SCOPED(freep) char *name = words_of(call->name);
	unsigned fit = clues->syscall && strcmp(clues->syscall, call->base_name) == 0 ? WEIGHT_SYSCALL : 0;

	for (const char *at = name; at[1]; at = strchr(at + 1, '_')) {
		size_t len = strcspn(at + 1, "_");

		if (len < MIN_WORD_LEN)
			continue;
		if (memmem(clues->stack, strlen(clues->stack), at, len + 2))
			fit += WEIGHT_IN_STACK;
		else if (memmem(clues->text, strlen(clues->text), at, len + 2))
			fit += WEIGHT_IN_TEXT;
	}
	return fit;
}

unsigned clues_fit(struct clues *clues, const struct syscall *call)
{
	if (!clues->fits[call->id])
		clues->fits[call->id] = 1 + measure_fit(clues, call);
	return clues->fits[call->id] - 1;
}

static void mark_resources(struct clues *clues, const struct resource *const *resources, size_t count)
{
	/* Half of all calls take a plain descriptor. */
	for (size_t i = 0; i < count; i++)
		clues->resources[resources[i]->id] = strcmp(resources[i]->name, "fd") != 0;
}

static void study_culprit(struct clues *clues, const struct prog *culprit)
{
	unsigned best = 0;

	for (size_t i = 0; i < prog_len(culprit); i++)
		best = MAX(best, clues_fit(clues, prog_call(culprit, i)));
	for (size_t i = 0; i < prog_len(culprit); i++) {
		uint64_t makers = clues_fit(clues, prog_call(culprit, i)) == best ? prog_makers_of(culprit, i) : 0;

		for (; makers; makers &= makers - 1) {
			const struct syscall *call = prog_call(culprit, __builtin_ctzll(makers));

			mark_resources(clues, call->outputs, call->noutputs);
		}
	}
}

struct clues *clues_new(const struct sys *sys, const struct crash *crash, const struct prog *culprit)
{
	SCOPED(buf_free) struct buf stack = { 0 };
	struct clues *clues = xmalloc(sizeof(*clues));

	for (size_t i = 0; i < crash->frames.count; i++)
		buf_printf(&stack, "%s ", crash->frames.at[i]);
	*clues = (struct clues){
		.sys = sys,
		.syscall = crash->syscall ? xstrdup(crash->syscall) : NULL,
		.stack = words_of(buf_str(&stack)),
		.text = words_of(crash->text),
		.fits = xcalloc(sys->ncalls + 1, sizeof(unsigned)),
		.resources = xcalloc(sys->nresources + 1, sizeof(bool)),
	};
	if (culprit)
		study_culprit(clues, culprit);
	return clues;
}

void clues_free(struct clues *clues)
{
	if (!clues)
		return;
	free(clues->syscall);
	free(clues->stack);
	free(clues->text);
	free(clues->fits);
	free(clues->resources);
	free(clues);
}

static bool has_marked(const struct clues *clues, const struct resource *const *resources, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (clues->resources[resources[i]->id])
			return true;
	return false;
}

bool clues_are_akin(const struct clues *clues, const struct syscall *call)
{
	return has_marked(clues, call->inputs, call->ninputs) || has_marked(clues, call->outputs, call->noutputs);
}

/* Among equals, the earliest. */
static size_t likeliest(const unsigned *scores, size_t count, uint64_t taken)
{
	size_t best = count;

	for (size_t i = 0; i < count; i++)
		if (!(taken >> i & 1) && (best == count || scores[i] > scores[best]))
			best = i;
	return best;
}

void clues_order_calls(struct clues *clues, const struct prog *prog, size_t *order)
{
	unsigned scores[WIRE_MAX_CALLS] = { 0 };
	size_t count = prog_len(prog), placed = 0;
	uint64_t taken = 0;

	for (size_t i = 0; i < count; i++)
		scores[i] = clues_fit(clues, prog_call(prog, i)) +
			    (clues_are_akin(clues, prog_call(prog, i)) ? WEIGHT_AKIN : 0);
	while (placed < count) {
		uint64_t makers = prog_makers_of(prog, likeliest(scores, count, taken));

		for (size_t i = 0; !taken && i < count; i++)
			scores[i] += prog_relatives_of(prog, i) & makers ? WEIGHT_TIED : 0;
		for (uint64_t left = makers & ~taken; left; left &= left - 1)
			order[placed++] = __builtin_ctzll(left);
		taken |= makers;
	}
}
