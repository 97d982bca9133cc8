#include "daemon/fuzz/repertoire.h"

#include "base/arena.h"
#include "base/log.h"
#include "daemon/fuzz/absence.h"
#include "daemon/fuzz/signal.h"
#include "prog/mutate.h"

#include <string.h>
#include <xxhash.h>

#define DEVICES_GLOB "/dev/**/*"
/* A call goes off after this many failures in a row that other arguments might have avoided. */
#define MOST_DOUBTS 48
/* A probe that the kernel dies under this often is taken to have found something. */
#define MOST_LOSSES 2

struct standing {
	const char *absent; /* why, where the executor or a probe said so */
	uint8_t doubts, losses;
};

struct repertoire {
	const struct sys *sys;
	bool *enabled;
	bool probing;
	const char **globs; /* the devices first */
	size_t nglobs;

	/* Of the board as it was last met. */
	uint64_t fingerprint;
	struct arena arena;
	struct glob_matches *matches;
	struct standing *standings;
	const char **why_off;
	struct call_table *table;
	uint64_t calls_hash;
	unsigned *unprobed; /* ids */
	size_t nunprobed, nunanswered;
	bool news;
};

struct repertoire *repertoire_new(const struct sys *sys, const bool *enabled, bool probing)
{
	struct repertoire *repertoire = xmalloc(sizeof(*repertoire));
	size_t count;
	SCOPED(freep) const char **described = prog_globs(sys, &count);

	*repertoire = (struct repertoire){ .sys = sys, .probing = probing, .nglobs = MIN(1 + count, WIRE_MAX_GLOBS) };
	if (1 + count > WIRE_MAX_GLOBS)
		log_warn("the descriptions have %zu glob patterns, and only the first %d match any file", count,
			 WIRE_MAX_GLOBS - 1);
	repertoire->enabled = xmemdup(enabled, sys->ncalls * sizeof(*enabled));
	repertoire->globs = xcalloc(repertoire->nglobs + 1, sizeof(*repertoire->globs));
	repertoire->globs[0] = DEVICES_GLOB;
	memcpy(repertoire->globs + 1, described, (repertoire->nglobs - 1) * sizeof(*described));
	return repertoire;
}

void repertoire_free(struct repertoire *repertoire)
{
	call_table_free(repertoire->table);
	arena_free(&repertoire->arena);
	free(repertoire->globs);
	free(repertoire->enabled);
	free(repertoire);
}

const char *const *repertoire_globs(const struct repertoire *repertoire)
{
	return repertoire->globs;
}

const struct call_table *repertoire_table(const struct repertoire *repertoire)
{
	return repertoire->table;
}

const char *const *repertoire_why_off(const struct repertoire *repertoire)
{
	return repertoire->why_off;
}

bool repertoire_is_final(const struct repertoire *repertoire, uint64_t *calls_hash)
{
	*calls_hash = repertoire->calls_hash;
	return !repertoire->nunprobed && !repertoire->nunanswered;
}

bool repertoire_take_news(struct repertoire *repertoire)
{
	bool news = repertoire->news;

	repertoire->news = false;
	return news;
}

static void build_table(struct repertoire *repertoire)
{
	const struct sys *sys = repertoire->sys;
	SCOPED(freep) bool *on = xcalloc(sys->ncalls, sizeof(*on));
	struct error no_call_left;

	for (size_t i = 0; i < sys->ncalls; i++)
		repertoire->why_off[i] = sys->calls[i].unrunnable ? sys->calls[i].unrunnable
					 : repertoire->enabled[i]
						 ? repertoire->standings[i].absent
						 : "the campaign leaves it out, or all that make its resources";
	sys_restrict_why(sys, repertoire->why_off, &repertoire->arena);
	for (size_t i = 0; i < sys->ncalls; i++)
		on[i] = !repertoire->why_off[i];
	repertoire->calls_hash = XXH3_64bits(on, sys->ncalls * sizeof(*on));
	call_table_free(repertoire->table);
	repertoire->table = call_table_new(sys, on, &no_call_left);
	for (size_t i = 1; repertoire->table && i < repertoire->nglobs; i++)
		call_table_set_glob(repertoire->table, repertoire->globs[i], repertoire->matches[i].paths,
				    repertoire->matches[i].npaths);
}

static uint64_t fingerprint_of(const struct executor_info *info)
{
	uint64_t hash =
		XXH3_64bits_withSeed(info->disabled_calls, info->ndisabled_calls * sizeof(uint64_t), info->sandbox);

	for (size_t i = 0; info->nglobs && i < info->globs[0].npaths; i++)
		hash += XXH3_64bits(info->globs[0].paths[i], strlen(info->globs[0].paths[i]));
	return hash;
}

static void keep_matches(struct repertoire *repertoire, const struct executor_info *info)
{
	struct arena *arena = &repertoire->arena;

	repertoire->matches = arena_array(arena, repertoire->nglobs, sizeof(*repertoire->matches));
	for (size_t i = 0; i < repertoire->nglobs; i++) {
		struct glob_matches found =
			i < info->nglobs ? info->globs[i] : (struct glob_matches){ .truncated = true };
		const char **paths = arena_array(arena, found.npaths, sizeof(*paths));

		for (size_t j = 0; j < found.npaths; j++)
			paths[j] = arena_strdup(arena, found.paths[j]);
		repertoire->matches[i] = (struct glob_matches){ paths, found.npaths, found.truncated };
	}
}

static const char *executors_objection(struct repertoire *repertoire, const struct syscall *call,
				       const struct executor_info *info)
{
	const struct type *name = absence_name_of(call);

	for (size_t i = 0; i < info->ndisabled_calls; i++)
		if (call->number == info->disabled_calls[i])
			return arena_strdup(&repertoire->arena, info->disabled_reasons[i]);
	for (size_t i = 1; name && name->buffer.glob && i < repertoire->nglobs; i++)
		if (!repertoire->matches[i].npaths && strcmp(repertoire->globs[i], name->buffer.glob) == 0)
			return arena_printf(&repertoire->arena, "no file in the sandbox matches %s", name->buffer.glob);
	return NULL;
}

void repertoire_meet(struct repertoire *repertoire, const struct executor_info *info)
{
	const struct sys *sys = repertoire->sys;
	struct arena *arena = &repertoire->arena;

	if (repertoire->standings && repertoire->fingerprint == fingerprint_of(info))
		return;
	repertoire->fingerprint = fingerprint_of(info);
	arena_free(arena);
	keep_matches(repertoire, info);
	repertoire->standings = arena_array(arena, sys->ncalls, sizeof(*repertoire->standings));
	repertoire->why_off = arena_array(arena, sys->ncalls, sizeof(*repertoire->why_off));
	repertoire->unprobed = arena_array(arena, sys->ncalls, sizeof(*repertoire->unprobed));
	repertoire->nunprobed = 0;
	for (size_t i = 0; i < sys->ncalls; i++)
		repertoire->standings[i].absent = executors_objection(repertoire, &sys->calls[i], info);
	build_table(repertoire);
	for (size_t i = 0; repertoire->probing && i < sys->ncalls; i++)
		if (!repertoire->why_off[i] && absence_needs_probe(&sys->calls[i], &repertoire->matches[0]))
			repertoire->unprobed[repertoire->nunprobed++] = i;
	repertoire->news = !repertoire->nunprobed;
}

static void finish_if_probed(struct repertoire *repertoire)
{
	if (repertoire->nunprobed || repertoire->nunanswered)
		return;
	build_table(repertoire);
	repertoire->news = true;
}

struct prog *repertoire_next_probe(struct repertoire *repertoire, struct rng *rng)
{
	while (repertoire->nunprobed) {
		const struct syscall *call = &repertoire->sys->calls[repertoire->unprobed[--repertoire->nunprobed]];
		struct prog *probe = prog_generate_for(&(struct prog_source){ repertoire->table, .rng = rng }, call);

		if (probe) {
			repertoire->nunanswered++;
			return probe;
		}
		finish_if_probed(repertoire);
	}
	return NULL;
}

static const char *explain(struct repertoire *repertoire, const struct syscall *call, int error)
{
	const struct type *name = absence_name_of(call);

	if (!name || !name->buffer.nvalues)
		return arena_printf(&repertoire->arena, "it fails on this board: %s", strerror(error));
	const struct bytes *first = &name->buffer.values[0];

	return arena_printf(&repertoire->arena, "%.*s%s: %s", (int)first->len, (const char *)first->data,
			    name->buffer.nvalues > 1 ? " and its other names" : "", strerror(error));
}

static bool made_its_inputs(const struct run_result *result, size_t last)
{
	for (size_t i = 0; i < result->ncalls; i++)
		if (result->calls[i].index < last && (result->calls[i].error || !result->calls[i].returned))
			return false;
	return true;
}

void repertoire_probed(struct repertoire *repertoire, const struct prog *probe, const struct run_result *result)
{
	size_t last = prog_len(probe) - 1;
	const struct syscall *call = prog_call(probe, last);
	struct standing *standing = &repertoire->standings[call->id];
	const struct call_result *answer = result && made_its_inputs(result, last) ? run_find_call(result, last) : NULL;
	enum absence absence = answer ? absence_judge(call, answer->error, &repertoire->matches[0]) : ABSENCE_NOT;

	repertoire->nunanswered--;
	if (absence == ABSENCE_CERTAIN || (absence == ABSENCE_POSSIBLE && ++standing->doubts == MOST_DOUBTS))
		standing->absent = explain(repertoire, call, answer->error);
	else if (absence == ABSENCE_POSSIBLE || (!answer && ++standing->losses <= MOST_LOSSES))
		repertoire->unprobed[repertoire->nunprobed++] = call->id;
	finish_if_probed(repertoire);
}
