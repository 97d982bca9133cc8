/* How imported programs reach the boards. */
#include "daemon/fuzz/imported.h"
#include "daemon/store/import_rows.h"
#include "tests/support/test.h"
#include "tests/support/toy.h"

#define MINUTE_MS 60000
#define MANY 2000

static const struct build_row build = { "first", "next", "x86_64", "" };

static void import(struct toy *toy, const char *kernel, const char *arch, const char *program)
{
	static uint64_t hash;
	struct error err;

	assert_ok(store_import(toy->store, kernel, &(struct import_row){ arch, program, ++hash, false }, 1, &err),
		  &err);
}

static struct imported *open_for(struct toy *toy, const struct build_row *row)
{
	struct error err;
	struct imported *imported =
		store_flush(toy->store, &err) ? imported_open(toy->store, toy->sys, row, &err) : NULL;

	assert_ok(imported, &err);
	return imported;
}

static void assert_next(struct prog *prog, const char *text)
{
	assert_non_null(prog);
	assert_prog_is(prog, text);
	prog_free(prog);
}

static void a_build_gets_its_own_programs_and_later_ones(void **state)
{
	struct toy *toy = *state;

	import(toy, "stable", "x86_64", "alarm(0x1)\n");
	import(toy, NULL, "arm64", "alarm(0x2)\n");
	import(toy, NULL, "x86_64", "gone()\n");
	import(toy, NULL, "x86_64", "gone()\nalarm(0x3)\n");
	import(toy, "next", "x86_64", "alarm(0x4)\n");

	struct imported *imported = open_for(toy, &build);

	assert_next(imported_take(imported, 0), "alarm(0x3)\n");
	assert_next(imported_take(imported, 0), "alarm(0x4)\n");
	assert_null(imported_take(imported, 0));
	import(toy, NULL, "x86_64", "sync()\n");
	assert_next(imported_take(imported, MINUTE_MS), "sync()\n");
	imported_close(imported);
}

static size_t count_left(struct toy *toy, const struct build_row *row)
{
	struct imported *imported = open_for(toy, row);
	size_t count = 0;

	for (struct prog *prog; (prog = imported_take(imported, 0)); count++)
		prog_free(prog);
	imported_close(imported);
	return count;
}

static void a_restart_repeats_only_the_last_and_a_new_build_gets_all(void **state)
{
	SCOPED(freep) struct import_row *rows = xcalloc(MANY, sizeof(*rows));
	struct toy *toy = *state;
	struct error err;

	for (size_t i = 0; i < MANY; i++)
		rows[i] = (struct import_row){ .arch = "x86_64", .program = "getpid()\n", .hash = i };
	assert_ok(store_import(toy->store, NULL, rows, MANY, &err), &err);
	assert_int_equal(count_left(toy, &build), MANY);
	assert_in_range(count_left(toy, &build), 1024, 1280);
	assert_int_equal(count_left(toy, &(struct build_row){ "second", "next", "x86_64", "" }), MANY);
}

static void the_corpus_hands_them_out_and_claims_nothing_for_them(void **state)
{
	struct toy *toy = *state;

	import(toy, NULL, "x86_64", "sync()\n");
	assert_next(legacy_take(corpus_legacy(toy->corpus), 1), "sync()\n");
	assert_null(legacy_take(corpus_legacy(toy->corpus), 1));
	assert_next(legacy_take(corpus_legacy(toy->corpus), 2), "sync()\n");
	assert_int_equal(corpus_size(toy->corpus).entries, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(a_build_gets_its_own_programs_and_later_ones),
		toy_test(a_restart_repeats_only_the_last_and_a_new_build_gets_all),
		toy_test(the_corpus_hands_them_out_and_claims_nothing_for_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
