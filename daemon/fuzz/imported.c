#include "daemon/fuzz/imported.h"

#include "base/arena.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/store/import_rows.h"

#include <string.h>

#define PAGE_PROGRAMS 256
#define LOOK_MS 2000
/* A program that was taken may not have run, or been vetted, when the lab stops. The last pages are tried again. */
#define PAGES_IN_DOUBT 4

struct imported {
	struct store *store;
	const struct sys *sys;
	struct arena names;
	struct build_row build;

	pthread_mutex_t lock;
	char *page[PAGE_PROGRAMS];
	size_t count, taken;
	int64_t last_id;
	int64_t page_starts[PAGES_IN_DOUBT]; /* a ring of the ids that the latest pages came after */
	size_t npages;
	uint64_t next_look_ms;
	bool has_warned;
};

struct imported *imported_open(struct store *store, const struct sys *sys, const struct build_row *build,
			       struct error *err)
{
	struct imported *imported = xmalloc(sizeof(*imported));

	*imported = (struct imported){ .store = store, .sys = sys, .lock = PTHREAD_MUTEX_INITIALIZER };
	imported->build = (struct build_row){ .identity = arena_strdup(&imported->names, build->identity),
					      .kernel = arena_strdup(&imported->names, build->kernel),
					      .arch = arena_strdup(&imported->names, build->arch) };
	if (store_get_imports_tried(store, build->identity, &imported->last_id, err))
		return imported;
	imported_close(imported);
	return NULL;
}

void imported_close(struct imported *imported)
{
	if (!imported)
		return;
	while (imported->taken < imported->count)
		free(imported->page[imported->taken++]);
	arena_free(&imported->names);
	free(imported);
}

static void warn_once(struct imported *imported, const char *what, const struct error *err)
{
	if (!imported->has_warned)
		log_warn("kernel %s: %s: %s", imported->build.kernel, what, err->text);
	imported->has_warned = true;
}

static void keep(void *ctx, int64_t id, const char *program)
{
	struct imported *imported = ctx;

	imported->page[imported->count++] = xstrdup(program);
	imported->last_id = id;
}

static void turn_page(struct imported *imported, uint64_t now_ms)
{
	int64_t start = imported->last_id, *oldest = &imported->page_starts[imported->npages % PAGES_IN_DOUBT];
	struct error err;

	imported->count = imported->taken = 0;
	if (!store_each_import(imported->store, &imported->build, start, PAGE_PROGRAMS, keep, imported, &err))
		warn_once(imported, "cannot read the imported programs", &err);
	if (!imported->count) {
		imported->next_look_ms = now_ms + LOOK_MS;
		return;
	}
	if (!imported->npages)
		log_info("kernel %s: trying imported programs", imported->build.kernel);
	if (imported->npages++ >= PAGES_IN_DOUBT)
		store_put_imports_tried(imported->store, imported->build.identity, *oldest);
	*oldest = start;
}

struct prog *imported_take(struct imported *imported, uint64_t now_ms)
{
	LOCKED(&imported->lock);
	for (;;) {
		if (imported->taken == imported->count && now_ms >= imported->next_look_ms)
			turn_page(imported, now_ms);
		if (imported->taken == imported->count)
			return NULL;

		/* The descriptions may have changed since the import. */
		SCOPED(freep) char *text = imported->page[imported->taken++];
		struct prog_repairs repairs = { 0 };
		struct error err;
		struct prog *prog = prog_parse_repairing(imported->sys, text, strlen(text), &repairs, &err);

		if (prog)
			return prog;
		warn_once(imported, "some imported programs do not fit the descriptions, and stay stored", &err);
	}
}
