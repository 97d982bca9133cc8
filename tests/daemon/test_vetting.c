/* Vetting against a model of a kernel, whose calls show signal by simple rules. */
#include "daemon/fuzz/vetting.h"
#include "prog/input.h"
#include "tests/support/test.h"
#include "tests/support/toy.h"

#define MAX_SHOWN 16
#define MAX_QUESTIONS 200

/* ioctl$A shows 10 to 17, and 18 after getpid. ioctl$B shows 20, 21 to 24 after sync, and 25 after both.
 * ioctl$C shows 30, and at first 31, and so does a harness's input, which is given as the text NULL. */
enum { A = 10, A_AFTER_GETPID = 18, B = 20, B_AFTER_SYNC = 21, C = 30, C_FLAKY = 31 };

struct model {
	unsigned flakes;    /* how many more times ioctl$C shows 31 */
	bool synced_worker; /* an earlier program left this in the worker, but not in a fresh process */
	unsigned fresh_runs;
	uint64_t shown[WIRE_MAX_CALLS][MAX_SHOWN];
	struct call_result calls[WIRE_MAX_CALLS];
};

static struct run_result run(struct model *model, const struct prog *prog, unsigned flags)
{
	bool got_pid = false, synced = model->synced_worker && !(flags & WIRE_RUN_FRESH);

	model->fresh_runs += !!(flags & WIRE_RUN_FRESH);
	for (size_t i = 0; i < prog_len(prog); i++) {
		const char *name = prog_call(prog, i)->name;
		uint64_t *shown = model->shown[i];
		size_t count = 0;

		got_pid |= strcmp(name, "getpid") == 0;
		synced |= strcmp(name, "sync") == 0;
		if (strcmp(name, "ioctl$A") == 0) {
			for (int element = A; element < A_AFTER_GETPID + got_pid; element++)
				shown[count++] = element;
		} else if (strcmp(name, "ioctl$B") == 0) {
			for (int element = B; element < B_AFTER_SYNC + (4 + got_pid) * synced; element++)
				shown[count++] = element;
		} else if (strcmp(name, "ioctl$C") == 0 || strcmp(name, "harness") == 0) {
			for (int element = C; element < C_FLAKY + !!model->flakes; element++)
				shown[count++] = element;
			model->flakes -= !!model->flakes;
		}
		model->calls[i] =
			(struct call_result){ .index = i, .returned = true, .signal = shown, .nsignal = count };
	}
	return (struct run_result){ .calls = model->calls, .ncalls = prog_len(prog) };
}

static struct vetting *discover(struct toy *toy, struct model *model, const char *text, const char *with_history)
{
	struct prog *prog = text ? toy_prog(toy, text) : input_prog(ARCH_X86_64, "input", 5);
	struct run_result result = run(model, prog, 0);
	struct signal claimed = signal_of_run(&result);

	corpus_claim(toy->corpus, &claimed, 0);
	return vetting_new(toy->corpus,
			   (struct discovery){ prog, with_history ? toy_prog(toy, with_history) : NULL, claimed,
					       signal_finders(&result, &claimed, prog_len(prog)) });
}

static void vet(struct toy *toy, struct model *model, const char *text, const char *with_history)
{
	struct vetting *vetting = discover(toy, model, text, with_history);
	unsigned flags, questions = 0;

	for (const struct prog *prog; (prog = vetting_question(vetting, &flags));) {
		struct run_result result = run(model, prog, flags);

		assert_true(flags & WIRE_RUN_ALL_SIGNAL);
		assert_in_range(++questions, 1, MAX_QUESTIONS);
		vetting_answer(vetting, &result, 0);
	}
	vetting_free(vetting);
}

struct audit {
	struct toy *toy;
	struct buf programs;
};

/* Every entry must show, in a fresh process, all that it is stored with. */
static void audit_entry(void *ctx, const struct corpus_row *row)
{
	struct audit *audit = ctx;
	struct model model = { 0 };
	SCOPED(prog_freep) struct prog *prog = toy_prog(audit->toy, row->program);
	struct run_result result = run(&model, prog, WIRE_RUN_FRESH);
	SCOPED(signal_free) struct signal shown = signal_of_run(&result);
	SCOPED(signal_free) struct signal stored = { 0 };

	assert_true(signal_decode(row->signal, row->signal_len, &stored));
	assert_true(stored.len > 0);
	assert_int_equal(signal_count_common(&stored, &shown), stored.len);
	buf_printf(&audit->programs, "%s|", row->program);
}

static void assert_corpus(struct toy *toy, size_t coverage, const char *programs)
{
	struct audit audit = { .toy = toy };
	struct error err;

	assert_ok(store_flush(toy->store, &err) && store_each_entry(toy->store, "first", audit_entry, &audit, &err),
		  &err);
	assert_string_equal(buf_str(&audit.programs), programs);
	assert_int_equal(corpus_size(toy->corpus).coverage, coverage);
	buf_free(&audit.programs);
}

static void most_discoveries_take_one_run(void **state)
{
	struct model model = { 0 };

	vet(*state, &model, "alarm(0x1)\nioctl$A(0x1)\nalarm(0x2)\nioctl$B(0x2)\nalarm(0x3)", NULL);
	assert_corpus(*state, 9, "ioctl$A(0x1)\nioctl$B(0x2)\n|");
	assert_int_equal(model.fresh_runs, 1);
}

static void a_need_that_no_resource_shows_is_searched_for(void **state)
{
	vet(*state, &(struct model){ 0 }, "alarm(0x1)\nsync()\nioctl$A(0x1)\nalarm(0x2)\nioctl$B(0x2)\nalarm(0x3)",
	    NULL);
	assert_corpus(*state, 13, "ioctl$A(0x1)\nioctl$B(0x2)\n|sync()\nioctl$B(0x2)\n|");
}

static void signal_lost_by_slicing_keeps_a_witness(void **state)
{
	vet(*state, &(struct model){ 0 }, "getpid()\nalarm(0x1)\nioctl$A(0x1)", NULL);
	assert_corpus(*state, 9, "ioctl$A(0x1)\n|getpid()\nioctl$A(0x1)\n|");
}

/* Without getpid, four of the five elements that the slice lost still show, so the search drops it. */
static void signal_lost_by_minimizing_keeps_a_witness(void **state)
{
	vet(*state, &(struct model){ 0 }, "getpid()\nsync()\nalarm(0x1)\nioctl$B(0x1)", NULL);
	assert_corpus(*state, 6, "ioctl$B(0x1)\n|sync()\nioctl$B(0x1)\n|getpid()\nsync()\nioctl$B(0x1)\n|");
}

static void flaky_signal_is_not_coverage(void **state)
{
	struct toy *toy = *state;
	SCOPED(signal_free) struct signal again = signal_from(&(uint64_t){ C_FLAKY }, 1);

	vet(toy, &(struct model){ .flakes = 1 }, "ioctl$C(0x1)", NULL);
	assert_corpus(toy, 1, "ioctl$C(0x1)\n|");
	corpus_claim(toy->corpus, &again, 0);
	assert_int_equal(again.len, 0);
}

/* Returns the fresh runs that it took. */
static unsigned vet_after_wait(struct toy *toy, unsigned flakes, const char *text, uint64_t now_ms)
{
	SCOPED(signal_free) struct signal covered = { 0 }, freed = { 0 };
	struct model model = { .flakes = flakes };

	corpus_follow(toy->corpus, &(struct corpus_cursor){ 0 }, now_ms, &covered, &freed);
	vet(toy, &model, text, NULL);
	return model.fresh_runs;
}

static void flaky_signal_gets_a_second_new_harness_only_if_it_repeats(void **state)
{
	struct toy *toy = *state;

	vet_after_wait(toy, 0, "ioctl$C(0x1)", 0);
	assert_int_equal(vet_after_wait(toy, 1, NULL, 0), 1);
	assert_int_equal(vet_after_wait(toy, 1, NULL, 100000), 0);
	assert_int_equal(corpus_size(toy->corpus).coverage, 1);
	assert_int_equal(vet_after_wait(toy, 4, NULL, 200000), 2);
	assert_int_equal(corpus_size(toy->corpus).coverage, 2);
}

static void signal_that_was_flaky_must_repeat_twice(void **state)
{
	struct toy *toy = *state;

	vet_after_wait(toy, 1, "ioctl$C(0x1)", 0);
	vet_after_wait(toy, 2, "ioctl$C(0x2)", 100000);
	assert_int_equal(corpus_size(toy->corpus).coverage, 1);
	vet_after_wait(toy, 3, "ioctl$C(0x3)", 200000);
	assert_int_equal(corpus_size(toy->corpus).coverage, 2);
}

static void preceding_programs_are_tried_in_front(void **state)
{
	vet(*state, &(struct model){ 0 }, "ioctl$B(0x1)", NULL);
	vet(*state, &(struct model){ .synced_worker = true }, "ioctl$B(0x2)", "alarm(0x1)\nsync()\nioctl$B(0x2)");
	assert_corpus(*state, 5, "ioctl$B(0x1)\n|sync()\nioctl$B(0x2)\n|");
}

/* In the worker the program works without its sync, so minimizing drops a call that it needs. */
static void an_entry_does_not_lean_on_a_workers_state(void **state)
{
	vet(*state, &(struct model){ 0 }, "ioctl$B(0x1)", NULL);
	vet(*state, &(struct model){ .synced_worker = true }, "sync()\nioctl$B(0x2)", NULL);
	assert_corpus(*state, 5, "ioctl$B(0x1)\n|sync()\nioctl$B(0x2)\n|");
}

static void a_program_that_cannot_be_run_ends_with_nothing_stored(void **state)
{
	struct vetting *vetting = discover(*state, &(struct model){ 0 }, "ioctl$A(0x1)", "sync()\nioctl$A(0x1)");
	unsigned flags, questions = 0;

	while (vetting_question(vetting, &flags) && ++questions < MAX_QUESTIONS)
		vetting_answer(vetting, NULL, 0);
	vetting_free(vetting);
	assert_int_equal(questions, 2);
	assert_corpus(*state, 0, "");
}

static void an_abandoned_vetting_frees_its_claim(void **state)
{
	vetting_free(discover(*state, &(struct model){ 0 }, "ioctl$B(0x1)", NULL));
	vet(*state, &(struct model){ 0 }, "ioctl$B(0x2)", NULL);
	assert_corpus(*state, 1, "ioctl$B(0x2)\n|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(most_discoveries_take_one_run),
		toy_test(a_need_that_no_resource_shows_is_searched_for),
		toy_test(signal_lost_by_slicing_keeps_a_witness),
		toy_test(signal_lost_by_minimizing_keeps_a_witness),
		toy_test(flaky_signal_is_not_coverage),
		toy_test(signal_that_was_flaky_must_repeat_twice),
		toy_test(flaky_signal_gets_a_second_new_harness_only_if_it_repeats),
		toy_test(preceding_programs_are_tried_in_front),
		toy_test(an_entry_does_not_lean_on_a_workers_state),
		toy_test(a_program_that_cannot_be_run_ends_with_nothing_stored),
		toy_test(an_abandoned_vetting_frees_its_claim),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
