/* Which files each component of an order is built from. */
#include "daemon/kernels/making.h"

#include "base/log.h"
#include "daemon/disk.h"
#include "daemon/fields.h"
#include "daemon/json.h"
#include "daemon/kernels/snapshot.h"

#include <inttypes.h>

/* Where a component's files came from, before any patch. */
struct provenance {
	struct git_hash commit; /* "" where they have no history */
	struct git_hash files;
};

static bool has_source(const struct making *making, const struct component *component)
{
	enum kernel_method method = kernel_method(making->kernel->section);

	return !component->is_kernel || method == KERNEL_KBUILD || method == KERNEL_COMMAND;
}

static bool is_same_folder(const char *a, const char *b)
{
	SCOPED(freep) char *left = a ? realpath(a, NULL) : NULL;
	SCOPED(freep) char *right = b ? realpath(b, NULL) : NULL;

	return left && right && strcmp(left, right) == 0;
}

static bool shares_history(struct making *making, const struct component *module, const char *tree)
{
	SCOPED(freep) char *name = mirror_name(module->name, module->source);
	const struct git theirs = { arena_printf(&making->arena, "%s/.git", tree), .site = &making->site };
	const struct git ours = { arena_printf(&making->arena, "%s/%s", making->workshop->dir, name),
				  .site = &making->site };
	struct git_hash first, known;
	struct error ignored;

	/* An earlier order may have brought any tree's commits into the mirror, but not onto a branch. */
	return module->source->git && disk_has(tree, ".git") &&
	       git_get_hash(&theirs, WORDS("rev-list", "--max-parents=0", "HEAD"), &first, &ignored) &&
	       git_get_hash(&ours, WORDS("for-each-ref", "--count=1", "--contains", first.text, "refs/heads"), &known,
			    &ignored);
}

static const struct component *owner_of_tree(struct making *making, const char *tree, struct error *err)
{
	if (making->ncomponents == 1 || (disk_has(tree, "Kconfig") && disk_has(tree, "init/main.c")))
		return making->components;
	for (const struct component *each = making->components; each < making->components + making->ncomponents; each++)
		if (is_same_folder(tree, each->source->git) || is_same_folder(tree, each->source->folder))
			return each;
	if (making->ncomponents == 2)
		return &making->components[1];
	for (size_t i = 1; i < making->ncomponents; i++)
		if (strcmp(basename(tree), making->components[i].name) == 0 ||
		    shares_history(making, &making->components[i], tree))
			return &making->components[i];
	error_format(err, ERROR_INPUT, "%s is no kernel tree, and has neither the name nor the history of a [module]",
		     tree);
	return NULL;
}

static const struct component *find_target(struct making *making, struct error *err)
{
	const struct build_order *order = making->order;

	if (!order->component)
		return order->tree ? owner_of_tree(making, order->tree, err) : making->components;
	for (size_t i = 0; i < making->ncomponents; i++)
		if (strcmp(making->components[i].name, order->component) == 0)
			return &making->components[i];
	error_format(err, ERROR_INPUT, "it has no module '%.80s'", order->component);
	return NULL;
}

static bool take_newest(struct making *making, const struct component *component, struct mirror *mirror,
			struct provenance *from, struct error *err)
{
	const struct source_config *source = component->source;

	if (source->folder)
		return snapshot_folder(mirror, source->folder, making->workshop->state_dir, &from->commit, &from->files,
				       err);
	if (source->url)
		return snapshot_archive(mirror, source, &from->files, err);
	if (!mirror_follow(mirror, source, true, &from->commit, err)) {
		struct error ignored;

		/* A developer's tree can be tried without the network. */
		if (!making->order->tree || !mirror_follow(mirror, source, false, &from->commit, &ignored))
			return false;
		log_warn("%s: going on with what was fetched before: %s", component->name, err->text);
	}
	from->files = from->commit;
	return true;
}

static bool take_revision(struct making *making, const struct component *component, struct mirror *mirror,
			  struct provenance *from, struct error *err)
{
	if (!component->source->git)
		return error_set(err, ERROR_INPUT, "it does not come from git, so it has no revisions");
	if (!mirror_fetch(mirror, component->source, false, err) ||
	    !git_resolve(&mirror->git, making->order->revision, &from->commit, err))
		return false;
	from->files = from->commit;
	return true;
}

/* What a tree changed is measured from where it left the configured source. */
static bool take_tree(struct making *making, const struct component *component, struct mirror *mirror,
		      struct provenance *from, struct error *err)
{
	const char *tree = making->order->tree;
	SCOPED(buf_free) struct buf fork = { 0 };
	struct provenance upstream = { 0 };
	bool related = false;

	/* In this order, or a shallow clone would cut the mirror's history short. */
	if (!take_newest(making, component, mirror, &upstream, err) ||
	    !snapshot_folder(mirror, tree, making->workshop->state_dir, &from->commit, &from->files, err) ||
	    !git_ask(&mirror->git,
		     WORDS("merge-base", upstream.commit.text[0] ? upstream.commit.text : upstream.files.text,
			   from->files.text),
		     &fork, &related, err))
		return false;
	struct git_hash start = related ? git_hash_at(buf_str(&fork)) : upstream.files;

	json_set_text(component->part, "tree", tree);
	json_set_text(component->part, "changes", arena_printf(&making->arena, "%s..%s", start.text, from->files.text));
	return true;
}

static bool apply_all(struct making *making, struct component *component, struct mirror *mirror,
		      const char *const *paths, bool standing, struct error *err)
{
	for (; paths && *paths; paths++) {
		making_step(making, component, BUILD_PATCH);
		if (!snapshot_patch(mirror, *paths, standing, &component->built, err))
			return false;
		json_array_append_new(json_object_get(component->part, "patches"), json_text(basename(*paths)));
	}
	return true;
}

static void note_commit(const struct component *component, const struct git *git, const char *commit)
{
	struct error ignored;
	SCOPED(freep) char *title = git && *commit ? git_show(git, commit, "%s", &ignored) : NULL;

	json_set_text(component->part, "commit", commit);
	json_set_text(component->part, "title", title);
}

static bool take_fresh(struct making *making, struct component *component, struct mirror *mirror, bool is_target,
		       struct error *err)
{
	const struct build_order *order = making->order;
	struct provenance from = { 0 };

	if (!(is_target && order->tree	     ? take_tree
	      : is_target && order->revision ? take_revision
					     : take_newest)(making, component, mirror, &from, err))
		return false;
	note_commit(component, &mirror->git, from.commit.text);
	component->built = from.files;
	return apply_all(making, component, mirror, component->source->patches, true, err);
}

static const json_t *part_in(const json_t *record, const struct component *component)
{
	const json_t *part;
	size_t i;

	json_array_foreach(json_object_get(record, "parts"), i, part)
		if (field_is(part, "component", component->name) && field_text(part, "built")[0])
			return part;
	return NULL;
}

static bool take_as_before(struct making *making, struct component *component, struct mirror *mirror,
			   const json_t *part, struct error *err)
{
	for (const char *const *key = WORDS("git", "branch", "tag", "commit", "title", "patches"); *key; key++)
		json_object_set_new(component->part, *key, json_deep_copy(json_object_get(part, *key)));
	return git_look_up(&mirror->git, field_text(part, "built"), &component->built, err) &&
	       (component->built.text[0] ||
		error_set(err, ERROR_LAB, "the lab no longer has its files as they were in build %" PRId64,
			  making->order->base));
}

static bool settle(struct making *making, struct component *component, bool is_target, const json_t *base,
		   struct error *err)
{
	const struct build_order *order = making->order;
	const json_t *before = is_target && (order->tree || order->revision) ? NULL : part_in(base, component);
	SCOPED(freep)
	char *name =
		before ? xstrdup(field_text(before, "repository")) : mirror_name(component->name, component->source);
	SCOPED(mirror_close) struct mirror mirror = { 0 };

	making_step(making, component, BUILD_FETCH);
	if (!mirror_open(&mirror, making->workshop->dir, name, &making->site, err))
		return false;
	component->repository = arena_strdup(&making->arena, mirror.path);
	json_set_text(component->part, "repository", name);
	if (before ? !take_as_before(making, component, &mirror, before, err)
		   : !take_fresh(making, component, &mirror, is_target, err))
		return false;
	if (is_target && !apply_all(making, component, &mirror, order->patches, false, err))
		return false;
	json_set_text(component->part, "built", component->built.text);
	return mirror_keep(&mirror, &component->built, err);
}

/* lab.conf may say which commit and tree the files were built from. */
static void settle_prebuilt(struct making *making, const struct component *kernel)
{
	const char *tree = conf_text(kernel->section, "source"), *given = conf_text(kernel->section, "commit");
	const struct git git = { tree ? arena_printf(&making->arena, "%s/.git", tree) : NULL, .site = &making->site };
	struct git_hash commit = { 0 };
	struct error ignored;
	bool known = tree && disk_has(tree, ".git") && git_resolve(&git, given ? given : "HEAD", &commit, &ignored);

	note_commit(kernel, known ? &git : NULL, known ? commit.text : given ? given : "");
	json_set_text(kernel->part, "repository", known ? git.repository : NULL);
}

bool sources_settle(struct making *making, struct error *err)
{
	const struct build_order *order = making->order;
	json_auto_t *base = order->base ? workshop_describe(making->workshop, order->base, err) : NULL;
	const struct component *target = !order->base || base ? find_target(making, err) : NULL;

	if (!target)
		return false;
	if (base && !field_is(base, "kernel", making->kernel->name))
		return error_set(err, ERROR_INPUT, "build %" PRId64 " is of kernel %s", order->base,
				 field_text(base, "kernel"));
	if (!has_source(making, target) && (order->tree || order->revision || (order->patches && *order->patches)))
		return error_set(err, ERROR_INPUT,
				 "it is prebuilt: to build it from other sources, give its section 'git' or 'folder'");
	for (struct component *each = making->components; each < making->components + making->ncomponents; each++) {
		if (!has_source(making, each))
			settle_prebuilt(making, each);
		else if (!settle(making, each, each == target, base, err))
			return false;
	}
	return true;
}
