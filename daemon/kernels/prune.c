/* Which builds keep their files. A pruned build's row stays, for the commits that it names. */
#include "daemon/kernels/workshop_state.h"

#include "base/lock.h"
#include "base/log.h"
#include "daemon/data/pin.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/kernels/settings.h"
#include "daemon/store/kernel_rows.h"
#include "daemon/store/retention_rows.h"

/* What has been met of one kernel's records, which come by their last use, newest first. */
struct stock {
	const char *name;
	const struct kernel_config *kernel; /* NULL once it has left lab.conf */
	bool busy;			    /* with an order */
	unsigned seen[2];		    /* of builds, and of trials */
	bool seen_good, seen_usable, seen_any[2];
	json_t *identities; /* of those that are needed, as keys */
};

struct pruning {
	struct workshop *workshop;
	const struct kernel_config *kernels;
	size_t nkernels;
	json_t *records;
	struct stock *stocks;
	size_t nstocks;
	struct holding *builds; /* those that no `keep` removes, each with its record */
	size_t nbuilds;
	json_t *products; /* the paths of those that stay, as keys */
	struct removed removed;
};

static void pruning_free(struct pruning *pruning)
{
	for (size_t i = 0; i < pruning->nstocks; i++)
		json_decref(pruning->stocks[i].identities);
	json_decref(pruning->records);
	json_decref(pruning->products);
	free(pruning->stocks);
	free(pruning->builds);
}

static bool is_pinned(const struct workshop *workshop, const char *kernel, int64_t id)
{
	for (const struct pin *pin = workshop->pins; pin; pin = pin->next)
		if (pin->id == id && strcmp(pin->kernel, kernel) == 0)
			return true;
	return false;
}

static struct stock *stock_of(struct pruning *pruning, const char *name)
{
	for (size_t i = 0; i < pruning->nstocks; i++)
		if (strcmp(pruning->stocks[i].name, name) == 0)
			return &pruning->stocks[i];

	struct stock stock = { name, .busy = is_pinned(pruning->workshop, name, 0), .identities = json_object() };

	for (size_t i = 0; i < pruning->nkernels; i++)
		if (strcmp(pruning->kernels[i].name, name) == 0)
			stock.kernel = &pruning->kernels[i];
	PUSH(pruning->stocks, pruning->nstocks, stock);
	return &pruning->stocks[pruning->nstocks - 1];
}

static bool is_recent(const struct pruning *pruning, struct stock *stock, const json_t *record)
{
	SCOPED(freep) char *work = xasprintf("%s/" WORK_DIR "/%s", pruning->workshop->dir, stock->name);

	if (field_text(record, "workspace")[0] && !disk_has(work, field_text(record, "workspace")))
		return false;
	return !stock->kernel || ++stock->seen[field_is_true(record, "trial")] <= kernel_builds_to_keep(stock->kernel);
}

/* Whether it is the current or the last good build. */
static bool is_in_service(struct stock *stock, const json_t *record)
{
	if (!stock->kernel || field_is_true(record, "trial"))
		return false;
	bool good = field_is(record, "boot", "passed"), usable = !field_is(record, "boot", "failed");
	bool serves = stock->seen[false] == 1 || (usable && !stock->seen_usable) || (good && !stock->seen_good);

	stock->seen_usable |= usable;
	stock->seen_good |= good;
	return serves;
}

static bool is_needed(struct pruning *pruning, struct stock *stock, const json_t *record, bool *needed,
		      struct error *err)
{
	struct store *store = pruning->workshop->store;
	const char *identity = field_text(record, "identity");
	int64_t id = field_integer(record, "id");

	*needed = is_in_service(stock, record) || stock->busy || is_pinned(pruning->workshop, stock->name, id);
	if (!*needed && !store_runs_need_build(store, id, needed, err))
		return false;
	/* A bug keeps the builds that it names, and one of their identity in any case. */
	if (!*needed &&
	    !store_bugs_need_build(store, identity, json_object_get(stock->identities, identity) ? id : 0, needed, err))
		return false;
	if (*needed)
		json_object_set_new(stock->identities, identity, json_true());
	return true;
}

static void keep_products(struct pruning *pruning, const json_t *record)
{
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(record, "parts"), i, part)
		json_object_set_new(pruning->products, field_text(part, "product"), json_true());
}

/* Where the last order failed at a module, the next can use its kernel. */
static void spare_last_failure(struct pruning *pruning, struct stock *stock, const json_t *record)
{
	bool *seen = &stock->seen_any[field_is_true(record, "trial")];

	if (!*seen && stock->kernel && field_is(record, "state", "failed") && !field_is(record, "stage", "inspect"))
		keep_products(pruning, record);
	*seen = true;
}

static bool judge(struct pruning *pruning, const json_t *record, struct error *err)
{
	struct stock *stock = stock_of(pruning, field_text(record, "kernel"));
	struct holding build = { .date = field_integer(record, "date"), .what = record };

	spare_last_failure(pruning, stock, record);
	/* A build may have been opened while its mark as pruned waited for room on the disk. */
	if (is_pinned(pruning->workshop, stock->name, field_integer(record, "id")))
		keep_products(pruning, record);
	if (!field_is(record, "state", "built"))
		return true;
	/* Or its files would pass for those of no build. */
	if (!json_is_array(json_object_get(record, "parts")))
		return error_set(err, ERROR_LAB,
				 "the record of build %" JSON_INTEGER_FORMAT " is damaged; see 'labfuzz db verify'",
				 field_integer(record, "id"));
	bool recent = is_recent(pruning, stock, record);

	if (!is_needed(pruning, stock, record, &build.needed, err))
		return false;
	if (recent || build.needed)
		PUSH(pruning->builds, pruning->nbuilds, build);
	else
		store_put_kernel_build_pruned(pruning->workshop->store, field_integer(record, "id"));
	return true;
}

/* Returns whether it has any. Those among the keys of `counted` add nothing. */
static bool weigh_products(const struct pruning *pruning, struct holding *build, json_t *counted)
{
	bool has_any = false;
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(build->what, "parts"), i, part) {
		const char *product = field_text(part, "product");
		SCOPED(freep) char *path = xasprintf("%s/%s", pruning->workshop->dir, product);

		has_any |= product[0] != '\0';
		if (product[0] && !json_object_get(counted, product))
			build->bytes += disk_usage(path);
		json_object_set_new(counted, product, json_true());
	}
	return has_any;
}

/* A product that builds share counts for the one that would go last. Prebuilt files cost the lab nothing. */
static void apply_limits(struct pruning *pruning, const struct limits *limits)
{
	json_auto_t *counted = json_object();

	for (size_t i = 0; i < pruning->nbuilds; i++)
		if (pruning->builds[i].needed)
			weigh_products(pruning, &pruning->builds[i], counted);
	for (size_t i = 0; i < pruning->nbuilds; i++)
		if (!pruning->builds[i].needed && !weigh_products(pruning, &pruning->builds[i], counted))
			pruning->builds[i].needed = true;
	limits_apply(limits, pruning->builds, pruning->nbuilds);
}

/* The facts go first: without them, what is left of a product is not taken for a whole one. */
static bool remove_products(const struct pruning *pruning, const char *kernel, struct error *err)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *top = pruning->workshop->dir;

	for (const char *const *name = disk_list(&arena, arena_printf(&arena, "%s/products/%s", top, kernel)); *name;
	     name++) {
		const char *product = arena_printf(&arena, "products/%s/%s", kernel, *name);

		if (!json_object_get(pruning->products, product) &&
		    (!disk_remove(top, arena_printf(&arena, "%s/" PRODUCT_FACTS, product), err) ||
		     !disk_remove(top, product, err)))
			return false;
	}
	return true;
}

/* Needs the lock. A NULL kernel stands for all, and limits may be NULL. */
static bool prune(struct pruning *pruning, const char *kernel, const struct limits *limits, struct error *err)
{
	struct store *store = pruning->workshop->store;
	const json_t *record;
	size_t i;

	pruning->products = json_object();
	pruning->records = store_flush(store, err) ? store_get_kernel_builds(store, kernel, err) : NULL;
	if (!pruning->records)
		return false;
	json_array_foreach(pruning->records, i, record)
		if (!judge(pruning, record, err))
			return false;
	if (limits)
		apply_limits(pruning, limits);
	for (i = 0; i < pruning->nbuilds; i++) {
		const struct holding *build = &pruning->builds[i];

		if (build->goes) {
			store_put_kernel_build_pruned(store, field_integer(build->what, "id"));
			removed_add(&pruning->removed, build);
		} else {
			keep_products(pruning, build->what);
		}
	}
	if (!store_flush(store, err))
		return false;
	if (data_is_pinned(pruning->workshop->state_dir))
		return true;
	for (i = 0; i < pruning->nstocks; i++)
		if (!pruning->stocks[i].busy && !remove_products(pruning, pruning->stocks[i].name, err))
			return false;
	return true;
}

void prune_builds(struct workshop *workshop, const struct kernel_config *kernel)
{
	SCOPED(pruning_free) struct pruning pruning = { workshop, kernel, .nkernels = 1 };
	struct error err;

	LOCKED(&workshop->lock);
	if (!prune(&pruning, kernel->name, NULL, &err))
		log_warn("kernel %s: cannot remove old builds: %s", kernel->name, err.text);
}

bool workshop_retain(struct workshop *workshop, const struct config *config, const struct limits *limits,
		     struct removed *removed, struct error *err)
{
	SCOPED(pruning_free) struct pruning pruning = { workshop, config->kernels, .nkernels = config->nkernels };

	LOCKED(&workshop->lock);
	if (!prune(&pruning, NULL, limits, err))
		return false;
	*removed = pruning.removed;
	return true;
}
