/* From the store through an audit or a minimization and back. This file's replay_run() stands in for a board. */
#include "daemon/coverage/audit.h"
#include "daemon/coverage/shrink.h"
#include "tests/support/background.h"

#include <inttypes.h>

/* Signal is a set of bits. Entry i is the program umask(i). */
static const struct {
	uint64_t claimed, shown[2]; /* on odd boots and on even ones */
	enum replay_outcome outcome;
} entries[] = {
	{ 0x01, { 0x01, 0x01 }, REPLAY_RAN },
	{ 0x02, { 0x23, 0x63 }, REPLAY_RAN },
	{ 0x04, { 0x01, 0x05 }, REPLAY_RAN },
	{ 0x08, { 0, 0 }, REPLAY_LOST },
};

static const struct kernel_build build = { .image = { .name = "k", .arch = ARCH_X86_64 }, .identity = "k1" };
static unsigned boots, boots_allowed;

static struct signal signal_of(uint64_t bits)
{
	struct signal signal = { 0 };

	for (uint64_t bit = 0; bit < 64; bit++)
		if (bits >> bit & 1)
			PUSH(signal.elements, signal.len, bit);
	return signal;
}

static size_t entry_of(const char *program)
{
	return strtoul(program + strlen("umask("), NULL, 16);
}

bool replay_run(struct agent *agent, const struct image *image, const struct replay_plan *plan, struct error *err)
{
	if (boots++ == boots_allowed)
		return error_set(err, ERROR_LAB, "the board is gone");
	for (size_t i = 0; i < plan->count; i++) {
		SCOPED(prog_freep) struct prog *prog = plan->program(plan->ctx, i);
		SCOPED(buf_free) struct buf text = { 0 };

		prog_format(prog, &text);
		size_t entry = entry_of(buf_str(&text));
		SCOPED(signal_free) struct signal shown = signal_of(entries[entry].shown[(boots - 1) % 2]);

		plan->result(plan->ctx, i, entries[entry].outcome, &shown);
	}
	return true;
}

static struct store *open_filled(const char *name)
{
	struct error err;

	test_write(name, "");
	SCOPED(freep) char *dir = xstrdup(test_path(name));

	*strrchr(dir, '/') = '\0';
	struct store *store = store_open(dir, &err);

	assert_ok(store, &err);
	store_put_build(store, &(struct build_row){ build.identity, "k", "x86_64", "" });
	for (size_t i = 0; i < ARRAY_LEN(entries); i++) {
		SCOPED(freep) char *program = xasprintf("umask(0x%zx)\n", i);
		SCOPED(signal_free) struct signal claimed = signal_of(entries[i].claimed);
		SCOPED(buf_free) struct buf encoded = { 0 };

		signal_encode(&claimed, &encoded);
		store_put_entry(store, build.identity,
				&(struct corpus_row){ i, program, encoded.data, .signal_len = encoded.len });
	}
	return store;
}

static void add_row(void *ctx, const struct corpus_row *row)
{
	SCOPED(signal_free) struct signal signal = { 0 };
	uint64_t bits = 0;

	assert_true(signal_decode(row->signal, row->signal_len, &signal));
	for (size_t i = 0; i < signal.len; i++)
		bits |= 1ULL << signal.elements[i];
	buf_printf(ctx, "%zu:%02" PRIx64 " ", entry_of(row->program), bits);
}

static void assert_stored(struct store *store, const char *rows)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct error err;

	assert_ok(store_flush(store, &err) && store_each_entry(store, build.identity, add_row, &text, &err), &err);
	assert_string_equal(buf_str(&text), rows);
}

/* An audit with runs, and a minimization without. */
static json_t *review(struct store *store, unsigned runs, bool dry_run, unsigned allowed)
{
	const struct operation_site site = { .build = &build };
	SCOPED(stock_free) struct stock stock = { 0 };
	struct error err;

	boots = 0;
	boots_allowed = allowed;
	assert_ok(stock_load(&stock, store, &(struct config){ 0 }, &build, &err), &err);
	return runs ? audit_corpus(&stock, &site, runs, &err)
		    : shrink_corpus(&stock, &site, dry_run ? NULL : store, &err);
}

static void an_audit_tells_flaky_signal_from_lost(void **state)
{
	struct store *store = open_filled("audit/empty");
	json_auto_t *result = review(store, 2, false, 2);
	struct error err;

	assert_true(number_at(result, "claimed") == 4 && number_at(result, "lost") == 1);
	assert_true(number_at(result, "in_first_run") == 2 && number_at(result, "reproduced") == 3);
	assert_true(json_is_false(json_at(result, "passed")));
	assert_string_equal(text_at(result, "misses.0.program"), "umask(0x3)\n");
	assert_ok(store_close(store, &err), &err);
}

static void a_minimization_changes_the_store_wholly_or_not_at_all(void **state)
{
	struct store *store = open_filled("minimize/empty");
	json_auto_t *dry = review(store, 0, true, 2);
	struct error err;

	assert_true(number_at(dry, "kept") == 3);
	assert_null(review(store, 0, false, 1));
	assert_stored(store, "0:01 1:02 2:04 3:08 ");

	json_auto_t *result = review(store, 0, false, 2);

	assert_stored(store, "1:03 2:04 3:08 ");
	assert_true(number_at(result, "coverage") == 4 && number_at(result, "unproved") == 2);
	assert_ok(store_close(store, &err), &err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_audit_tells_flaky_signal_from_lost),
		cmocka_unit_test(a_minimization_changes_the_store_wholly_or_not_at_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
