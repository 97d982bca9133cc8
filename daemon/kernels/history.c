/* What others may ask of the repositories that builds come from. */
#include "daemon/kernels/workshop_state.h"

#include "daemon/kernels/mirror.h"
#include "daemon/kernels/settings.h"

struct waiting {
	const struct workshop *workshop;
	const struct interrupt *interrupt; /* or NULL */
};

bool build_has_commit(const struct kernel_build *build, const char *wanted, enum build_has *has, struct error *err)
{
	*has = BUILD_HAS_NO_HISTORY;
	/* The modules come first, as their histories are short. */
	for (size_t i = build->nparts; i-- > 0 && *has != BUILD_HAS;) {
		const struct build_part *part = &build->parts[i];
		struct git_hash found;

		if (!part->commit || !part->repository)
			continue;
		if (!git_find(&(struct git){ .repository = part->repository }, part->commit, wanted, &found, err))
			return error_prefix(err, "%s", part->component);
		*has = found.text[0] ? BUILD_HAS : BUILD_HAS_NOT;
	}
	return true;
}

static bool may_go_on(void *ctx, struct error *err)
{
	const struct waiting *waiting = ctx;

	if (waiting->workshop->stopping)
		return error_set(err, ERROR_LAB, "the lab is closing");
	return !waiting->interrupt || interrupt_check(waiting->interrupt, err);
}

static const struct source_config *find_source(const struct kernel_config *kernel, const char *component,
					       struct error *err)
{
	const char *name = component ? component : kernel->name;
	const struct source_config *source = kernel_source(kernel, name);

	if (source && source->git)
		return source;
	if (source)
		error_format(err, ERROR_INPUT, "%s does not come from git", name);
	else
		error_format(err, ERROR_INPUT, "kernel %s has no module '%.80s'", kernel->name, name);
	return NULL;
}

static bool open_fetched(struct mirror *mirror, const struct workshop *workshop, const struct source_config *source,
			 bool again, const struct tool_site *site, struct error *err)
{
	SCOPED(freep) char *name = mirror_name(NULL, source);

	if (!workshop->writable)
		return error_set(err, ERROR_LAB, "the lab is open for reading only");
	return mirror_open(mirror, workshop->dir, name, site, err) && mirror_fetch(mirror, source, again, err);
}

char *workshop_repository(struct workshop *workshop, const struct kernel_config *kernel, const char *component,
			  bool fetch, const struct interrupt *interrupt, struct error *err)
{
	const struct source_config *source = find_source(kernel, component, err);
	struct waiting waiting = { workshop, interrupt };
	const struct tool_site site = { -1, { may_go_on, &waiting } };
	SCOPED(mirror_close) struct mirror mirror = { 0 };

	return source && open_fetched(&mirror, workshop, source, fetch, &site, err) ? xstrdup(mirror.path) : NULL;
}

bool workshop_fetch_from(struct workshop *workshop, const struct kernel_config *kernel, const char *component,
			 const char *url, const char *ref, const struct interrupt *interrupt, struct git_hash *commit,
			 struct error *err)
{
	const struct source_config *source = find_source(kernel, component, err);
	struct waiting waiting = { workshop, interrupt };
	const struct tool_site site = { -1, { may_go_on, &waiting } };
	SCOPED(mirror_close) struct mirror mirror = { 0 };

	return source && open_fetched(&mirror, workshop, source, false, &site, err) &&
	       mirror_fetch_one(&mirror, url, ref, commit, err);
}
