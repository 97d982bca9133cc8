/* A walk over a stored corpus that is longer than one read. */
#include "base/file.h"
#include "tests/support/stored.h"
#include "tests/support/test.h"

#define ENTRIES 1000

struct walk {
	struct store *store;
	uint64_t count;
};

static void visit(void *ctx, const struct corpus_row *row)
{
	struct walk *walk = ctx;
	SCOPED(freep) char *program = xasprintf("alarm(%u)\n", (unsigned)++walk->count);
	struct error err;
	int64_t id;

	/* As a board's thread would meanwhile. It would wait for ever if the walk held the reader. */
	assert_ok(store_last_campaign_id(walk->store, &id, &err), &err);
	assert_int_equal(row->hash, ENTRIES - walk->count);
	assert_string_equal(row->program, program);
	assert_int_equal(row->signal_len, sizeof(walk->count));
	assert_memory_equal(row->signal, &walk->count, sizeof(walk->count));
}

static void each_entry_comes_once_and_others_can_read(void **state)
{
	const char *dir = test_path("state");
	struct error err;

	assert_ok(file_make_dirs(dir, 0700, &err), &err);

	struct walk walk = { .store = stored_open(dir) };

	store_put_build(walk.store, &(struct build_row){ "ours", "k", "arm64", "00" });
	store_put_build(walk.store, &(struct build_row){ "other", "k", "arm64", "01" });
	for (uint64_t i = 1; i <= ENTRIES; i++) {
		SCOPED(freep) char *program = xasprintf("alarm(%u)\n", (unsigned)i);
		const struct corpus_row row = { ENTRIES - i, program, &i, .signal_len = sizeof(i) };

		store_put_entry(walk.store, "ours", &row);
		store_put_entry(walk.store, "other", &row);
	}
	assert_ok(store_flush(walk.store, &err), &err);
	assert_ok(store_each_entry(walk.store, "ours", visit, &walk, &err), &err);
	assert_int_equal(walk.count, ENTRIES);
	stored_close(walk.store);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(each_entry_comes_once_and_others_can_read) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
