#include "daemon/hub/tryout.h"

#include "base/log.h"
#include "daemon/hub/reproducer.h"
#include "daemon/repro/runner.h"
#include "daemon/store/tryout_rows.h"

#include <inttypes.h>
#include <xxhash.h>

/* Longer than the store takes to commit, so that a try that has ended is not found again. */
#define LOOK_MS 2000
/* For the fuzzer's last programs to end, and for a late report. */
#define SETTLE_MS 1000
/* A try runs this many times the rounds that its sender usually needs, and starts none after the limit. */
#define PATIENCE 5
#define MIN_ROUNDS 20
#define LIMIT_MS 5000
/* Tries may take this much at once, and beyond it one part in SHARE of the board's time. */
#define CREDIT_MS 60000
#define SHARE 10

struct tryout {
	struct tryout_plan plan;
	struct tryout_site site;
	bool *allowed; /* for each call; NULL until the board's calls are known */
	char *key;
	uint64_t look_ms;
	uint64_t paid_ms; /* when the tries so far will have been within the share */
	bool has_warned;

	int64_t id; /* of the reproducer that is being tried, or 0 */
	struct prog_pool pool;
	struct recipe recipe;
	struct trial trial;
	struct runner runner;
	uint64_t start_ms, polled_ms;
};

struct tryout *tryout_new(const struct tryout_plan *plan)
{
	const struct tryout tryout = {
		.plan = *plan,
		.site = { .arch = arch_names[plan->sys->arch], .kernel = plan->kernel, .board = plan->board },
	};

	return xmemdup(&tryout, sizeof(tryout));
}

static void end(struct tryout *tryout, enum tryout_result result, int64_t bug, const char *note)
{
	if (!tryout->id)
		return;
	store_put_tryout(tryout->plan.store, &tryout->site, tryout->id, result, bug, note);
	tryout->paid_ms = MAX(tryout->paid_ms, tryout->start_ms) + (tryout->polled_ms - tryout->start_ms) * SHARE;
	tryout->look_ms = tryout->polled_ms + LOOK_MS;
	tryout->id = 0;
	tryout->runner = (struct runner){ 0 };
	recipe_free(&tryout->recipe);
	pool_free(&tryout->pool);
}

void tryout_ready(struct tryout *tryout)
{
	end(tryout, TRYOUT_INTERRUPTED, 0, NULL);
}

void tryout_free(struct tryout *tryout)
{
	if (!tryout)
		return;
	end(tryout, TRYOUT_INTERRUPTED, 0, NULL);
	free(tryout->allowed);
	free(tryout->key);
	free(tryout);
}

void tryout_allow(struct tryout *tryout, const char *const *why_off)
{
	const struct tryout_plan *plan = &tryout->plan;

	end(tryout, TRYOUT_INTERRUPTED, 0, NULL);
	tryout->allowed = xreallocarray(tryout->allowed, plan->sys->ncalls, sizeof(bool));
	for (size_t i = 0; i < plan->sys->ncalls; i++)
		tryout->allowed[i] = !why_off[i];
	free(tryout->key);
	tryout->key = xasprintf("%s/%s/%016" PRIx64, plan->identity, plan->model,
				XXH3_64bits(tryout->allowed, plan->sys->ncalls * sizeof(bool)));
	tryout->site.key = tryout->key;
}

static bool check_calls(const struct tryout *tryout, struct error *err)
{
	for (size_t i = 0; i < tryout->recipe.nsteps; i++) {
		const struct prog *prog = tryout->recipe.steps[i].prog;

		for (size_t call = 0; call < prog_len(prog); call++)
			if (!tryout->allowed[prog_call(prog, call)->id])
				return error_set(err, ERROR_INPUT, "the board does not run %s",
						 prog_call(prog, call)->name);
	}
	return true;
}

static void begin(struct tryout *tryout, uint64_t now_ms)
{
	SCOPED(freep) char *text = NULL;
	struct recipe *recipe = &tryout->recipe;
	struct error err;

	tryout->look_ms = now_ms + LOOK_MS;
	tryout->start_ms = now_ms;
	if (!store_get_due_tryout(tryout->plan.store, &tryout->site, &tryout->id, &text, &err) && !tryout->has_warned) {
		log_warn("board %s: cannot read the reproducers from the hub: %s", tryout->plan.board, err.text);
		tryout->has_warned = true;
	}
	if (!tryout->id)
		return;
	if (!hub_reproducer_read(tryout->plan.sys, text, &tryout->pool, recipe, &err) || !check_calls(tryout, &err)) {
		end(tryout, TRYOUT_UNFIT, 0, err.text);
		return;
	}
	log_info("board %s: trying reproducer %" PRId64 " from the hub", tryout->plan.board, tryout->id);
	store_put_tryout(tryout->plan.store, &tryout->site, tryout->id, TRYOUT_RUNNING, 0, NULL);
	recipe->linger_ms = MAX(recipe->linger_ms, SETTLE_MS);
	tryout->trial = (struct trial){
		.recipe = recipe,
		.rounds = MAX(recipe->rounds * PATIENCE, MIN_ROUNDS),
		.limit_ms = LIMIT_MS,
	};
}

bool tryout_next(struct tryout *tryout, struct job *job, uint64_t now_ms)
{
	struct runner *runner = &tryout->runner;

	tryout->polled_ms = now_ms;
	if (!tryout->id && tryout->allowed && now_ms >= tryout->look_ms &&
	    now_ms + CREDIT_MS * SHARE >= tryout->paid_ms)
		begin(tryout, now_ms);
	if (!tryout->id || now_ms < tryout->start_ms + SETTLE_MS)
		return false;
	if (!runner->trial)
		runner_start(runner, &tryout->trial, false, now_ms);
	if (runner_next(runner, job, now_ms)) {
		job->tag = tryout;
		return true;
	}
	if (runner_has_missed(runner, now_ms))
		end(tryout, TRYOUT_QUIET, 0, NULL);
	return false;
}

bool tryout_is_running(const struct tryout *tryout)
{
	return tryout->id;
}

void tryout_result(struct tryout *tryout, uint64_t now_ms)
{
	if (tryout->runner.trial)
		runner_answered(&tryout->runner, now_ms);
}

void tryout_incident(struct tryout *tryout, const struct incident *incident, const char *title, int64_t bug)
{
	if (title && tryout->runner.trial && !runner_outcome(&tryout->runner, incident).late)
		end(tryout, TRYOUT_CRASHED, bug, bug ? NULL : "its title is ignored here");
	else
		end(tryout, TRYOUT_INTERRUPTED, 0, NULL);
}
