/* Harmful calls are known by their values, whatever the descriptions call them. */
#include "prog/hints.h"
#include "prog/minimize.h"
#include "tests/prog/forms.h"

static const char descriptions[] = "resource fd[int32]: -1\n"
				   "openat(at fd[opt], path ptr[in, string[paths]]) fd\n"
				   "ioctl$any(fd fd, command flags[commands], arg intptr)\n"
				   "ioctl$swapped(fd fd, command int32be, arg intptr)\n"
				   "ioctl$variable(fd fd, command fd)\n"
				   "syslog(action int32[0:10])\n"
				   "sched_setscheduler(pid int32, policy int32)\n"
				   "sched_setattr(pid int32, attr ptr[in, attr])\n"
				   "fanotify_mark(fd fd, flags int32, mask int64)\n"
				   "mknodat(at fd, path ptr[in, filename], mode int32)\n"
				   "fsopen(name ptr[in, string])\n"
				   "swapon(path ptr[in, filename])\n"
				   "ioctl$memory(fd fd, command int32, arg ptr[in, int16])\n"
				   "ptrace(request int32)\n"
				   "ptrace$bare()\n"
				   "attr {\n\tsize int32\n\tpolicy int32\n}\n"
				   "commands = 0xc0045877, 0x541d, 0x5401\n"
				   "paths = \"/dev/null\", \"/dev/watchdog0\"\n";
static const char constants[] = "arches = amd64\n__NR_openat = 1\n__NR_ioctl = 2\n__NR_syslog = 3\n"
				"__NR_sched_setscheduler = 4\n__NR_sched_setattr = 5\n__NR_fanotify_mark = 6\n"
				"__NR_mknodat = 7\n__NR_fsopen = 8\n__NR_ptrace = 9\n__NR_swapon = 10\n";

static int compile(void **state)
{
	struct error err = { 0 };

	*state = sys_compile("harm.txt", descriptions, constants, ARCH_X86_64, &err);
	assert_ok(*state, &err);
	return 0;
}

static void harmful_calls_are_cured_and_others_kept(void **state)
{
	static const struct row rows[] = {
		{ "ioctl$any(1, 0xc0045877, 0)", "ioctl$any(0x1, 0xc0045878, 0x0)\n" },
		/* The kernel reads only the low half of a command. */
		{ "ioctl$any(1, 0xffffffff8004587d, 0)", "ioctl$any(0x1, 0x5450, 0x0)\n" },
		{ "ioctl$swapped(1, 0x1d540000, 0)", "ioctl$swapped(0x1, 0x50540000, 0x0)\n" },
		{ "r0 = openat(0, 0)\nioctl$variable(1, r0)", "openat(0x0, 0x0)\nioctl$variable(0x1, 0xc0045878)\n" },
		{ "ioctl$any(1, 0x40045565, 99)", "ioctl$any(0x1, 0x40045565, 0x1e)\n" },
		{ "ioctl$any(0x1, 0x5401, 0x63)\n", NULL },
		{ "syslog(6)\nsyslog(3)", "syslog(0x9)\nsyslog(0x3)\n" },
		{ "sched_setscheduler(0, 0x40000001)", "sched_setscheduler(0x0, 0x40000003)\n" },
		{ "sched_setattr(0, &AUTO={48, 6})", "sched_setattr(0x0, 0x0)\n" },
		{ "sched_setattr(0, &AUTO=ANY=[@ANYBLOB=\"3000000001\"])", "sched_setattr(0x0, 0x0)\n" },
		{ "sched_setattr(0x0, &(0x7f0000000000)={0x1, 0x3})\n", NULL },
		{ "fanotify_mark(1, 1, 0x100070001)", "fanotify_mark(0x1, 0x1, 0x100000001)\n" },
		{ "mknodat(1, 0, 060644)", "mknodat(0x1, 0x0, 0x11a4)\n" },
		{ "swapon(&AUTO='./file0')", "swapon(0x0)\n" },
		{ "ioctl$memory(1, 0x541c, &AUTO=0x10b)", "ioctl$memory(0x1, 0x541c, 0x0)\n" },
		{ "ioctl$memory(0x1, 0x541c, &(0x7f0000000000)=0xb01)\n", NULL },
		{ "fsopen(&AUTO='devtmpfs')", "fsopen(0x0)\n" },
		{ "fsopen(&(0x7f0000000000)='tmpfs')\n", NULL },
		{ "openat(1, &AUTO='/dev/watchdog1\\x00')", "openat(0x1, 0x0)\n" },
		{ "openat(1, &AUTO='dev//pts/.././kmsg')", "openat(0x1, 0x0)\n" },
		{ "openat(1, &AUTO='/proc/sys/kernel/printk\\x00')", "openat(0x1, 0x0)\n" },
		{ "openat(0x1, &(0x7f0000000000)='/dev/memory\\x00')\n", NULL },
		/* Its request is 0, and it has no argument to change. */
		{ "ptrace$bare()\nsyslog(3)", "syslog(0x3)\n" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		SCOPED(prog_freep) struct prog *prog = parse_text(*state, rows[i].text);

		assert_int_equal(prog_neutralize(prog), rows[i].result != NULL);
		assert_text(prog, rows[i].result ? rows[i].result : rows[i].text);
		assert_sound(*state, prog);
		assert_int_equal(prog_neutralize(prog), 0);
	}
}

static void generation_and_mutation_make_none(void **state)
{
	static const char *const harmful[] = { ", 0xc0045877, ", "/dev/watchdog", "syslog(0x6)", "ptrace$bare" };
	SCOPED(call_table_freep) struct call_table *table = table_of(*state, NULL);
	SCOPED(prog_freep) struct prog *donor = parse_text(*state, "syslog(6)\nioctl$any(1, 0xc0045877, 0)");
	struct rng rng = { test_seed() };

	for (int i = 0; i < 1000; i++) {
		SCOPED(prog_freep) struct prog *prog = i % 2 ? prog_generate(table, &rng, 6) : prog_clone(donor);

		if (i % 4 != 1)
			prog_mutate(prog, table, &rng, donor);

		SCOPED(freep) char *text = text_of(prog);

		for (size_t n = 0; n < ARRAY_LEN(harmful); n++)
			if (strstr(text, harmful[n]))
				test_fail("%s in:\n%s", harmful[n], text);
	}
}

static void hints_and_minimization_make_none(void **state)
{
	static const struct hint_comparison comparisons[] = { { 6, 3, 4, true, 0 }, { 10, 3, 4, true, 0 } };
	SCOPED(prog_freep)
	struct prog *prog = parse_text(*state, "syslog(3)"), *trace = parse_text(*state, "ptrace(16)");
	SCOPED(hints_freep) struct hints *hints = hints_new(prog, 0, comparisons, ARRAY_LEN(comparisons), 8, NULL);
	SCOPED(prog_freep) struct prog *mutant = hints_next(hints);
	SCOPED(minimizer_freep) struct minimizer *minimizer = minimizer_new(trace, 0, MINIMIZE_ARGUMENTS);

	assert_text(mutant, "syslog(0xa)\n");
	assert_null(hints_next(hints));
	assert_null(minimizer_candidate(minimizer, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(harmful_calls_are_cured_and_others_kept),
		cmocka_unit_test(generation_and_mutation_make_none),
		cmocka_unit_test(hints_and_minimization_make_none),
	};

	return cmocka_run_group_tests(tests, compile, free_features);
}
