#include "daemon/fuzz/breeder.h"
#include "tests/support/test.h"
#include "tests/support/toy.h"

#define PROGRAMS 5000

/* The percentage of programs that are generated, where only one of the two ways finds anything. */
static unsigned generated_percent(struct breeder *breeder, const struct call_table *table, bool generation_pays)
{
	unsigned generated = 0;

	for (int i = 0; i < PROGRAMS; i++) {
		size_t parent;

		prog_free(breeder_next(breeder, table, &parent));
		generated += parent == BREEDER_NO_PARENT;
		breeder_learn(breeder, parent, 1000, (parent == BREEDER_NO_PARENT) == generation_pays);
	}
	return 100 * generated / PROGRAMS;
}

static void programs_come_from_whichever_way_pays(void **state)
{
	struct toy *toy = *state;
	struct error err;
	SCOPED(breeder_free) struct breeder breeder = { .corpus = toy->corpus, .rng = { test_seed() } };
	SCOPED(call_table_freep) struct call_table *table = call_table_new(toy->sys, NULL, &err);
	SCOPED(prog_freep) struct prog *entry = toy_prog(toy, "alarm(0x1)");

	assert_ok(table, &err);
	assert_int_equal(generated_percent(&breeder, table, false), 100);
	assert_true(corpus_add(toy->corpus, entry, &(struct signal){ &(uint64_t){ 1 }, 1 }));
	assert_in_range(generated_percent(&breeder, table, false), 5, 20);
	assert_in_range(generated_percent(&breeder, table, true), 25, 85);
}

int main(void)
{
	const struct CMUnitTest tests[] = { toy_test(programs_come_from_whichever_way_pays) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
