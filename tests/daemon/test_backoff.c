#include "daemon/fuzz/backoff.h"
#include "tests/support/test.h"
#include "tests/support/toy.h"

#define MINUTE_MS 60000
#define PASSES (-1)
#define TITLE "WARNING in toy"

static void backoff_freep(struct backoff **backoff)
{
	backoff_free(*backoff);
}

static struct backoff *backoff_of(struct toy *toy)
{
	return backoff_new("toy", toy->corpus);
}

static void crash_costing(struct toy *toy, struct backoff *backoff, const char *syscall, const char *text,
			  unsigned minute, unsigned boot_ms)
{
	SCOPED(prog_freep) struct prog *prog = toy_prog(toy, text);

	backoff_learn(backoff, &(struct lesson){ TITLE, syscall, prog, .boot_ms = boot_ms },
		      (uint64_t)minute * MINUTE_MS);
}

static void crash(struct toy *toy, struct backoff *backoff, const char *syscall, const char *text, unsigned minute)
{
	crash_costing(toy, backoff, syscall, text, minute, 10000);
}

/* The call that the program would lose. */
static int held_call(struct toy *toy, struct backoff *backoff, const char *text, unsigned minute)
{
	SCOPED(prog_freep) struct prog *prog = toy_prog(toy, text);
	size_t call;

	return backoff_match(backoff, prog, (uint64_t)minute * MINUTE_MS, &call) ? (int)call : PASSES;
}

static void a_repeat_holds_only_what_the_culprits_share(void **state)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(*state);
	json_auto_t *listed = json_array();

	crash(*state, backoff, "ioctl", "sync()\nioctl$B(0x1)\nioctl$A(0x7)", 0);
	assert_int_equal(held_call(*state, backoff, "sync()\nioctl$B(0x1)\nioctl$A(0x7)", 0), 2);
	assert_int_equal(held_call(*state, backoff, "sync()\nioctl$A(0x7)", 0), PASSES);
	crash(*state, backoff, "ioctl", "sync()\nioctl$A(0x7)", 0);
	assert_int_equal(held_call(*state, backoff, "getpid()\nioctl$A(0x7)\nsync()", 1), 1);
	assert_int_equal(held_call(*state, backoff, "sync()\nioctl$A(0x8)", 1), PASSES);
	assert_int_equal(held_call(*state, backoff, "sync()\nioctl$B(0x1)", 1), PASSES);

	backoff_list(backoff, MINUTE_MS, listed);
	SCOPED(freep) char *text = json_dumps(listed, 0);

	assert_string_equal(text, "[{\"kernel\": \"toy\", \"title\": \"WARNING in toy\", \"calls\": [\"ioctl$A\"], "
				  "\"held\": 2}]");
}

static void a_sequence_is_held_and_its_calls_alone_are_not(void **state)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(*state);

	crash(*state, backoff, NULL, "ioctl$A(0x1)\ngetpid()\nsync()", 0);
	crash(*state, backoff, NULL, "alarm(0x1)\nioctl$A(0x2)\nsync()", 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x3)\nsync()\ngetpid()", 0), 1);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x3)", 0), PASSES);
	assert_int_equal(held_call(*state, backoff, "sync()", 0), PASSES);
}

static void a_crash_that_gets_past_widens_the_hold(void **state)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(*state);

	crash(*state, backoff, "ioctl", "ioctl$B(0x1)\nioctl$A(0x7)", 0);
	crash(*state, backoff, "ioctl", "ioctl$B(0x1)\nioctl$A(0x7)", 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x9)", 0), PASSES);
	crash(*state, backoff, "ioctl", "ioctl$A(0x8)", 1);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x9)", 1), 0);
}

static void dear_crashes_of_long_programs_hold_most_mixes_of_their_calls(void **state)
{
	static const char five[] = "getpid()\nsync()\nioctl$A(0x1)\nioctl$B(0x1)\nioctl$C(0x1)";
	static const char six[] = "alarm(0x1)\ngetpid()\nsync()\nioctl$A(0x1)\nioctl$B(0x1)\nioctl$C(0x1)";
	static const char three[] = "sync()\nioctl$B(0x2)\nioctl$C(0x2)";
	SCOPED(backoff_freep) struct backoff *cheap = backoff_of(*state), *dear = backoff_of(*state);

	crash_costing(*state, cheap, NULL, six, 0, 0);
	crash_costing(*state, cheap, NULL, five, 0, 0);
	assert_int_equal(held_call(*state, cheap, three, 0), PASSES);
	crash_costing(*state, dear, NULL, six, 0, MINUTE_MS);
	assert_int_equal(held_call(*state, dear, three, 0), PASSES);
	crash_costing(*state, dear, NULL, five, 0, MINUTE_MS);
	assert_int_equal(held_call(*state, dear, three, 0), 2);
	assert_int_equal(held_call(*state, dear, "sync()\nioctl$B(0x2)", 0), PASSES);
	crash_costing(*state, dear, NULL, five, 31, MINUTE_MS);
	assert_int_equal(held_call(*state, dear, three, 31), PASSES);
}

static void add_innocent(struct toy *toy, const char *text)
{
	SCOPED(prog_freep) struct prog *prog = toy_prog(toy, text);
	const struct signal signal = { &(uint64_t){ corpus_size(toy->corpus).entries }, 1 };

	assert_true(corpus_add(toy->corpus, &(struct corpus_find){ prog, &signal, &signal, .finders = 1 }));
}

static void the_corpus_shows_which_value_matters(void **state)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(*state);

	add_innocent(*state, "ioctl$B(0x1)\nioctl$A(0x1)");
	add_innocent(*state, "ioctl$B(0x2)\nioctl$A(0x1f0)");
	crash(*state, backoff, "ioctl", "ioctl$B(0x1)\nioctl$A(0x8)", 0);
	crash(*state, backoff, "ioctl", "ioctl$B(0x1)\nioctl$A(0x1c)", 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$B(0x5)\nioctl$A(0x1008)", 0), 1);
	assert_int_equal(held_call(*state, backoff, "ioctl$B(0x1)\nioctl$A(0x14)", 0), PASSES);
}

static void the_corpus_shows_that_the_order_matters(void **state)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(*state);

	add_innocent(*state, "ioctl$A(0x1)\nioctl$B(0x1)");
	for (int i = 0; i < 2; i++)
		crash(*state, backoff, "ioctl", "ioctl$B(0x2)\nioctl$A(0x2)", 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$B(0x9)\nioctl$A(0x9)", 0), 1);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x2)\nioctl$B(0x2)", 0), PASSES);
	crash(*state, backoff, "ioctl", "ioctl$A(0x2)\nioctl$B(0x2)", 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x2)\nioctl$B(0x2)", 0), 1);
}

static void another_way_to_one_title_is_a_pattern_of_its_own(void **state)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(*state);

	for (int i = 0; i < 2; i++) {
		crash(*state, backoff, "ioctl", "ioctl$A(0x1)", 0);
		crash(*state, backoff, "ioctl", "ioctl$B(0x1)", 0);
	}
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x1)", 0), 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$B(0x1)", 0), 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$C(0x1)", 0), PASSES);
}

static void the_hold_lapses_and_doubles_if_the_bug_is_still_there(void **state)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(*state);

	crash(*state, backoff, "sync", "sync()", 0);
	crash(*state, backoff, "sync", "sync()", 0);
	assert_int_equal(held_call(*state, backoff, "sync()", 4), 0);
	assert_int_equal(held_call(*state, backoff, "sync()", 5), PASSES);
	crash(*state, backoff, "sync", "sync()", 6);
	assert_int_equal(held_call(*state, backoff, "sync()", 15), 0);
	assert_int_equal(held_call(*state, backoff, "sync()", 16), PASSES);
}

/* How many more crashes it takes until the calls alone are held. Each lacks one more bit, so that it gets past. */
static unsigned misses_until_widest(struct toy *toy, unsigned boot_ms)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(toy);
	uint32_t value = ~1U;
	unsigned misses = 0;

	crash_costing(toy, backoff, "ioctl", "ioctl$A(0xfffffffe)", 0, boot_ms);
	for (unsigned turn = 0; turn < 1000 && held_call(toy, backoff, "ioctl$A(0x1)", 0) == PASSES; turn++) {
		uint32_t other = value & ~(1U << turn % 32);
		SCOPED(freep) char *text = xasprintf("ioctl$A(%#x)", other);

		if (held_call(toy, backoff, text, 0) != PASSES)
			continue;
		crash_costing(toy, backoff, "ioctl", text, 0, boot_ms);
		value = other;
		misses++;
	}
	return misses;
}

static void a_dear_crash_widens_the_hold_sooner_than_a_cheap_one(void **state)
{
	add_innocent(*state, "ioctl$A(0x1)");
	assert_int_equal(misses_until_widest(*state, MINUTE_MS), 2);
	assert_int_equal(misses_until_widest(*state, 10000), 4);
	assert_int_equal(misses_until_widest(*state, 0), 8);
}

static void boards_that_meet_a_bug_at_once_do_not_widen_its_hold(void **state)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(*state);

	add_innocent(*state, "ioctl$A(0x1)");
	for (int board = 0; board < 10; board++)
		crash_costing(*state, backoff, "ioctl", "ioctl$A(0x8)", 0, MINUTE_MS);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x8)", 0), 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x1)", 0), PASSES);
}

static void a_reproducer_stands_in_for_a_culprit_that_is_not_named(void **state)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(*state);
	SCOPED(prog_freep) struct prog *reproducer = toy_prog(*state, "ioctl$A(0x8)");
	const struct lesson lesson = { TITLE, .culprit = reproducer, .stands_in = true, .boot_ms = MINUTE_MS };

	backoff_learn(backoff, &lesson, 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x8)", 0), 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x1)", 0), PASSES);
	backoff_learn(backoff, &lesson, 0);
	backoff_learn(backoff, &lesson, 0);
	assert_int_equal(held_call(*state, backoff, "ioctl$A(0x1)", 0), 0);
}

static void a_common_call_is_held_only_on_what_the_culprits_opened(void **state)
{
	struct error err;
	struct toy files = *(struct toy *)*state;
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(&files);

	files.sys = sys_compile("files.txt",
				"resource fd[int32]: -1\nopen$A() fd\nopen$B() fd\nopen$C() fd\nclose(fd fd)\n",
				"arches = amd64\n__NR_open = 1\n__NR_close = 2\n", ARCH_X86_64, &err);
	assert_ok(files.sys, &err);
	crash(&files, backoff, "close", "r0 = open$A()\nclose(r0)", 0);
	assert_int_equal(held_call(&files, backoff, "open$B()\nr0 = open$A()\nclose(r0)", 0), 2);
	assert_int_equal(held_call(&files, backoff, "open$A()\nr0 = open$B()\nclose(r0)", 0), PASSES);
	assert_int_equal(held_call(&files, backoff, "open$A()", 0), PASSES);
	crash(&files, backoff, "close", "r0 = open$B()\nclose(r0)", 0);
	assert_int_equal(held_call(&files, backoff, "r0 = open$C()\nclose(r0)", 0), 1);
	sys_free(files.sys);
}

static void a_slow_boot_makes_the_hold_longer(void **state)
{
	SCOPED(backoff_freep) struct backoff *backoff = backoff_of(*state);

	crash_costing(*state, backoff, "sync", "sync()", 0, MINUTE_MS);
	assert_int_equal(held_call(*state, backoff, "sync()", 29), 0);
	assert_int_equal(held_call(*state, backoff, "sync()", 30), PASSES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		toy_test(a_repeat_holds_only_what_the_culprits_share),
		toy_test(a_sequence_is_held_and_its_calls_alone_are_not),
		toy_test(a_crash_that_gets_past_widens_the_hold),
		toy_test(dear_crashes_of_long_programs_hold_most_mixes_of_their_calls),
		toy_test(the_corpus_shows_which_value_matters),
		toy_test(the_corpus_shows_that_the_order_matters),
		toy_test(another_way_to_one_title_is_a_pattern_of_its_own),
		toy_test(the_hold_lapses_and_doubles_if_the_bug_is_still_there),
		toy_test(a_dear_crash_widens_the_hold_sooner_than_a_cheap_one),
		toy_test(boards_that_meet_a_bug_at_once_do_not_widen_its_hold),
		toy_test(a_reproducer_stands_in_for_a_culprit_that_is_not_named),
		toy_test(a_common_call_is_held_only_on_what_the_culprits_opened),
		toy_test(a_slow_boot_makes_the_hold_longer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
