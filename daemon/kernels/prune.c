/* Which builds keep their files. A pruned build's row stays, for the commits that it names. */
#include "daemon/kernels/workshop_state.h"

#include "base/file.h"
#include "base/lock.h"
#include "base/log.h"
#include "daemon/data/pin.h"
#include "daemon/fields.h"
#include "daemon/kernels/disk.h"
#include "daemon/kernels/settings.h"
#include "daemon/store/kernel_rows.h"
#include "daemon/store/life_rows.h"

#include <unistd.h>

#define KEPT_LOGS 100

struct pruning {
	struct workshop *workshop;
	const struct kernel_config *kernel;
	unsigned seen[2]; /* of builds, and of trials */
	bool seen_good, seen_usable, seen_any[2];
	json_t *products;   /* the names of those that stay, as keys */
	json_t *identities; /* likewise */
};

static bool is_pinned(const struct workshop *workshop, const char *kernel, int64_t id)
{
	for (const struct pin *pin = workshop->pins; pin; pin = pin->next)
		if (pin->id == id && strcmp(pin->kernel, kernel) == 0)
			return true;
	return false;
}

static bool is_recent(struct pruning *pruning, const json_t *record)
{
	SCOPED(freep) char *work = xasprintf("%s/work/%s", pruning->workshop->dir, pruning->kernel->name);
	bool trial = field_is_true(record, "trial");

	if (field_text(record, "workspace")[0] && !disk_has(work, field_text(record, "workspace")))
		return false;
	bool stays = ++pruning->seen[trial] <= kernel_builds_to_keep(pruning->kernel);

	if (!trial && !field_is(record, "boot", "failed")) {
		bool good = field_is(record, "boot", "passed");

		stays |= !pruning->seen_usable || (good && !pruning->seen_good);
		pruning->seen_usable = true;
		pruning->seen_good |= good;
	}
	return stays;
}

static void keep_products(struct pruning *pruning, const json_t *record)
{
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(record, "parts"), i, part)
		json_object_set_new(pruning->products, basename(field_text(part, "product")), json_true());
}

/* Where the last order failed at a module, the next can use its kernel. */
static void spare_last_failure(struct pruning *pruning, const json_t *record)
{
	bool *seen = &pruning->seen_any[field_is_true(record, "trial")];

	if (!*seen && field_is(record, "state", "failed") && !field_is(record, "stage", "inspect"))
		keep_products(pruning, record);
	*seen = true;
}

static bool judge(struct pruning *pruning, const json_t *record, bool *stays, struct error *err)
{
	const char *identity = field_text(record, "identity");

	*stays = is_recent(pruning, record) ||
		 is_pinned(pruning->workshop, pruning->kernel->name, field_integer(record, "id"));
	/* One build of an identity has all that a bug needs. */
	if (!*stays && !json_object_get(pruning->identities, identity) &&
	    !store_bugs_need_build(pruning->workshop->store, identity, stays, err))
		return false;
	if (!*stays)
		return true;
	json_object_set_new(pruning->identities, identity, json_true());
	keep_products(pruning, record);
	return true;
}

static void remove_log(const struct workshop *workshop, int64_t id)
{
	SCOPED(freep) char *log = workshop_log_path(workshop, id, "log");

	unlink(log);
}

/* The facts go first: without them, what is left of a product is not taken for a whole one. */
static bool remove_products(const struct pruning *pruning, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *dir = arena_printf(&arena, "%s/products/%s", pruning->workshop->dir, pruning->kernel->name);

	for (const char *const *name = disk_list(&arena, dir); *name; name++)
		if (!json_object_get(pruning->products, *name) &&
		    (!disk_remove(dir, arena_printf(&arena, "%s/" PRODUCT_FACTS, *name), err) ||
		     !disk_remove(dir, *name, err)))
			return false;
	return true;
}

static bool prune(struct pruning *pruning, struct error *err)
{
	struct store *store = pruning->workshop->store;
	json_auto_t *records =
		store_flush(store, err) ? store_get_kernel_builds(store, pruning->kernel->name, err) : NULL;
	const json_t *record;
	size_t i;

	if (!records)
		return false;
	json_array_foreach(records, i, record) {
		bool built = field_is(record, "state", "built"), stays = false;

		spare_last_failure(pruning, record);
		if (built && !judge(pruning, record, &stays, err))
			return false;
		if (built && !stays)
			store_put_kernel_build_pruned(store, field_integer(record, "id"));
		if (!stays && i >= KEPT_LOGS)
			remove_log(pruning->workshop, field_integer(record, "id"));
	}
	return store_flush(store, err) &&
	       (data_is_pinned(pruning->workshop->state_dir) || remove_products(pruning, err));
}

void prune_builds(struct workshop *workshop, const struct kernel_config *kernel)
{
	json_auto_t *products = json_object();
	json_auto_t *identities = json_object();
	struct pruning pruning = { workshop, kernel, .products = products, .identities = identities };
	struct error err;

	LOCKED(&workshop->lock);
	if (!is_pinned(workshop, kernel->name, 0) && !prune(&pruning, &err))
		log_warn("kernel %s: cannot remove old builds: %s", kernel->name, err.text);
}
