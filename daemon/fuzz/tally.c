#include "daemon/fuzz/tally.h"

#include "base/lock.h"
#include "daemon/fuzz/signal.h"
#include "daemon/store/catalog_rows.h"

#define STORE_EVERY_MS 15000

struct count {
	uint32_t runs, successes;
};

struct tally {
	struct store *store;
	const struct sys *sys;
	char *identity;
	pthread_mutex_t lock;
	struct count *counts; /* since they were last stored, by the call's id */
	uint64_t due_ms;
};

struct tally *tally_new(struct store *store, const struct sys *sys, const char *identity)
{
	const struct tally tally = {
		.store = store,
		.sys = sys,
		.identity = xstrdup(identity),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.counts = xcalloc(sys->ncalls, sizeof(struct count)),
	};

	return xmemdup(&tally, sizeof(tally));
}

static void store_counts(struct tally *tally)
{
	json_auto_t *counts = json_object();

	for (size_t i = 0; i < tally->sys->ncalls; i++) {
		struct count *count = &tally->counts[i];

		if (count->runs)
			json_object_set_new(counts, tally->sys->calls[i].name,
					    json_pack("[I, I]", (json_int_t)count->runs, (json_int_t)count->successes));
		*count = (struct count){ 0 };
	}
	if (json_object_size(counts))
		store_put_tally(tally->store, tally->identity, counts);
}

void tally_close(struct tally *tally)
{
	if (!tally)
		return;
	store_counts(tally);
	free(tally->counts);
	free(tally->identity);
	free(tally);
}

void tally_add(struct tally *tally, const struct prog *prog, const struct run_result *result, uint64_t now_ms)
{
	LOCKED(&tally->lock);
	for (size_t i = 0; i < prog_len(prog); i++) {
		const struct syscall *call = prog_call(prog, i);
		const struct call_result *outcome = run_find_call(result, i);

		if (outcome && outcome->returned && !outcome->fault_injected) {
			tally->counts[call->id].runs++;
			tally->counts[call->id].successes += !outcome->error || call->ignore_return;
		}
		if (call->breaks_returns)
			break;
	}
	if (now_ms < tally->due_ms)
		return;
	tally->due_ms = now_ms + STORE_EVERY_MS;
	store_counts(tally);
}
