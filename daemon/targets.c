#include "daemon/targets.h"

#include "base/clock.h"
#include "base/lock.h"
#include "prog/input.h"

#include <malloc.h>
#include <string.h>

struct held_target {
	struct target target;
	struct sys *sys;
	char *identity;
	unsigned users; /* 0 for a reservation, which has only the identity */
	struct held_target *next;
};

struct targets {
	struct store *store;
	const struct config *config;
	pthread_mutex_t lock;
	struct held_target *first;
};

struct targets *targets_new(struct store *store, const struct config *config)
{
	struct targets *targets = xmalloc(sizeof(*targets));

	*targets = (struct targets){ .store = store, .config = config, .lock = PTHREAD_MUTEX_INITIALIZER };
	return targets;
}

void targets_free(struct targets *targets)
{
	free(targets);
}

static struct held_target *load(const struct targets *targets, const struct kernel_build *build,
				const struct harness *harness, struct error *err)
{
	const struct image *image = &build->image;
	const struct build_row row = { build->identity, image->name, arch_names[image->arch], image->build_id };
	struct sys *sys =
		sys_load(targets->config->descriptions, targets->config->extra_descriptions, image->arch, NULL, err);
	const struct sys *fuzzed = harness ? input_sys(image->arch) : sys;
	struct corpus *corpus = sys ? corpus_open(targets->store, fuzzed, &row, err) : NULL;

	if (!corpus) {
		sys_free(sys);
		return NULL;
	}
	for (size_t i = 0; harness && i < harness->seeds.count; i++)
		legacy_add(corpus_legacy(corpus), harness->seeds.at[i]);
	/* The compiler's scratch is as large as the descriptions, and lies in between them. */
	malloc_trim(0);

	const struct held_target held = {
		.target = { .sys = fuzzed,
			    .descriptions = sys,
			    .corpus = corpus,
			    .backoff = backoff_new(image->name, corpus),
			    .tally = harness ? NULL : tally_new(targets->store, sys, build->identity) },
		.sys = sys,
		.identity = xstrdup(build->identity),
	};

	return xmemdup(&held, sizeof(held));
}

static struct held_target **link_to(struct targets *targets, const struct kernel_build *build)
{
	struct held_target **link = &targets->first;

	while (*link && strcmp((*link)->identity, build->identity) != 0)
		link = &(*link)->next;
	return link;
}

bool targets_reserve(struct targets *targets, const struct kernel_build *build, struct error *err)
{
	LOCKED(&targets->lock);
	struct held_target **link = link_to(targets, build);

	if (*link)
		return error_set(err, ERROR_LAB, "the corpus of kernel %s is %s", build->image.name,
				 (*link)->users ? "in use by a campaign or a search for a reproducer; stop that first"
						: "being minimized already");
	*link = xmemdup(&(struct held_target){ .identity = xstrdup(build->identity) }, sizeof(**link));
	return true;
}

void targets_unreserve(struct targets *targets, const struct kernel_build *build)
{
	LOCKED(&targets->lock);
	struct held_target **link = link_to(targets, build), *held = *link;

	if (!held)
		return;
	*link = held->next;
	free(held->identity);
	free(held);
}

static const struct target *acquire(struct targets *targets, const struct kernel_build *build,
				    const struct harness *harness, struct error *err)
{
	LOCKED(&targets->lock);
	struct held_target **link = link_to(targets, build);

	if (*link && !(*link)->users) {
		error_format(err, ERROR_LAB, "its corpus is being minimized; try again when that has ended");
		return NULL;
	}
	if (!*link)
		*link = load(targets, build, harness, err);
	if (!*link)
		return NULL;
	(*link)->users++;
	return &(*link)->target;
}

const struct target *targets_acquire(struct targets *targets, const struct kernel_build *build, struct error *err)
{
	return acquire(targets, build, NULL, err);
}

const struct target *targets_acquire_for(struct targets *targets, const struct harness *harness, struct error *err)
{
	return acquire(targets, &harness->corpus_build, harness, err);
}

void targets_list_backoffs(struct targets *targets, const char *identity, json_t *array)
{
	LOCKED(&targets->lock);
	for (const struct held_target *held = targets->first; held; held = held->next)
		if (held->users && strcmp(held->identity, identity) == 0)
			backoff_list(held->target.backoff, clock_ms(), array);
}

void targets_release(struct targets *targets, const struct target *target)
{
	LOCKED(&targets->lock);
	struct held_target **link = &targets->first;

	while (*link && &(*link)->target != target)
		link = &(*link)->next;
	struct held_target *held = *link;

	if (!held || --held->users)
		return;
	*link = held->next;
	if (held->target.tally)
		tally_close(held->target.tally);
	backoff_free(held->target.backoff);
	corpus_close(held->target.corpus);
	sys_free(held->sys);
	free(held->identity);
	free(held);
}
