#include "daemon/fuzz/legacy.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/fuzz/imported.h"
#include "prog/input.h"

#include <inttypes.h>
#include <string.h>

/* How far the boards with one set of calls have got. */
struct heir {
	uint64_t calls_hash;
	size_t taken;
	struct imported *imported; /* NULL for a harness, or if they cannot be read */
};

struct legacy {
	struct store *store;
	const struct sys *sys;
	struct build_row build;
	struct bytes *wires;
	size_t count;

	pthread_mutex_t lock;
	struct arena arena;
	struct heir *heirs;
	size_t nheirs;
};

struct legacy *legacy_new(struct store *store, const struct sys *sys, const struct build_row *build)
{
	struct legacy *legacy = xmalloc(sizeof(*legacy));

	*legacy = (struct legacy){ .store = store, .sys = sys, .lock = PTHREAD_MUTEX_INITIALIZER };
	legacy->build = (struct build_row){ .identity = arena_strdup(&legacy->arena, build->identity),
					    .kernel = arena_strdup(&legacy->arena, build->kernel),
					    .arch = arena_strdup(&legacy->arena, build->arch) };
	return legacy;
}

void legacy_free(struct legacy *legacy)
{
	for (size_t i = 0; i < legacy->nheirs; i++)
		imported_close(legacy->heirs[i].imported);
	arena_free(&legacy->arena);
	free(legacy->heirs);
	free(legacy->wires);
	free(legacy);
}

void legacy_add(struct legacy *legacy, const char *text)
{
	struct error unfit;
	SCOPED(prog_freep)
	struct prog *prog = prog_parse_repairing(legacy->sys, text, strlen(text), &(struct prog_repairs){ 0 }, &unfit);
	SCOPED(buf_free) struct buf wire = { 0 };

	if (!prog)
		return;
	prog_encode(prog, &wire);
	PUSH(legacy->wires, legacy->count,
	     ((struct bytes){ arena_memdup(&legacy->arena, wire.data, wire.len), wire.len }));
}

size_t legacy_count(const struct legacy *legacy)
{
	return legacy->count;
}

static struct heir *find_heir(struct legacy *legacy, uint64_t calls_hash)
{
	struct build_row build = legacy->build;
	struct error err;

	for (size_t i = 0; i < legacy->nheirs; i++)
		if (legacy->heirs[i].calls_hash == calls_hash)
			return &legacy->heirs[i];
	build.identity = arena_printf(&legacy->arena, "%s/%016" PRIx64, build.identity, calls_hash);

	bool imports = !legacy->sys->ncalls || !input_is_call(legacy->sys->calls);
	struct heir heir = { calls_hash,
			     .imported = imports ? imported_open(legacy->store, legacy->sys, &build, &err) : NULL };

	if (imports && !heir.imported)
		log_error("kernel %s: cannot read the imported programs: %s", build.kernel, err.text);
	PUSH(legacy->heirs, legacy->nheirs, heir);
	return &legacy->heirs[legacy->nheirs - 1];
}

struct prog *legacy_take(struct legacy *legacy, uint64_t calls_hash)
{
	struct error err;

	LOCKED(&legacy->lock);
	struct heir *heir = find_heir(legacy, calls_hash);

	if (heir->taken == legacy->count)
		return heir->imported ? imported_take(heir->imported, clock_ms()) : NULL;
	struct bytes wire = legacy->wires[heir->taken++];
	struct prog *prog = prog_decode(legacy->sys, wire.data, wire.len, &err);

	if (!prog)
		log_error("an inherited program does not decode: %s", err.text);
	return prog;
}
