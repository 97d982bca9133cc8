/* Which calls are left, after a campaign's patterns and the probing of a model board. */
#include "daemon/fuzz/choice.h"
#include "daemon/fuzz/repertoire.h"
#include "tests/support/test.h"

#include <errno.h>

static const char descriptions[] =
	"resource fd[int32]: -1\nresource camera[fd]\nresource radio[fd]\nresource can[fd]\nresource frame[int32]\n"
	"open$camera(path ptr[in, string[\"/dev/camera#\"]]) camera\n"
	"open$radio(path ptr[in, string[\"/dev/radio\"]]) radio\n"
	"open$knob(path ptr[in, glob[\"/sys/knobs/*\"]]) fd\n"
	"open$rare(path ptr[in, string[names]]) fd\n"
	"socket$can(family const[29], kind int32) can\n"
	"socket$forbidden(family const[2], kind int32) fd\n"
	"socket$deadly(family const[3]) fd\n"
	"ioctl$capture(fd camera) frame\nioctl$show(fd camera, frame frame)\nioctl$tune(fd radio)\nioctl$filter(fd can)\n"
	"close(fd fd)\nsync()\n"
	"names = \"/proc/a\", \"/proc/b\"\n";
static const char constants[] =
	"arches = amd64\n__NR_open = 1\n__NR_socket = 2\n__NR_ioctl = 3\n__NR_close = 4\n__NR_sync = 5\n";

static int setup(void **state)
{
	struct error err;

	assert_ok(*state = sys_compile("model.txt", descriptions, constants, ARCH_X86_64, &err), &err);
	return 0;
}

static int teardown(void **state)
{
	sys_free(*state);
	return 0;
}

static void patterns_choose_calls_and_the_makers_of_their_resources(void **state)
{
	static const struct {
		const char *enable[2], *disable[3], *chosen;
	} cases[] = {
		{ { "ioctl$show" }, { NULL }, "ioctl$capture ioctl$show open$camera " },
		{ { "ioctl$[st]*" }, { "open$camera" }, "ioctl$tune open$radio " },
		{ { NULL }, { "open*", "socket$[cd]*" }, "close socket$forbidden sync " },
		{ { "ioctl$tune" }, { "open*" }, "no call is left to fuzz" },
	};
	const struct sys *sys = *state;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf chosen = { 0 };
		struct error err;
		SCOPED(freep) bool *enabled = choice_of_calls(sys, cases[i].enable, cases[i].disable, &err);

		for (size_t j = 0; enabled && j < sys->ncalls; j++)
			if (enabled[j])
				buf_printf(&chosen, "%s ", sys->calls[j].name);
		assert_string_equal(enabled ? buf_str(&chosen) : err.text, cases[i].chosen);
	}
}

static unsigned answer_probes(struct repertoire *repertoire)
{
	struct rng rng = { test_seed() };
	unsigned probes = 0, rare_tries = 0;

	for (struct prog *probe; (probe = repertoire_next_probe(repertoire, &rng)); prog_free(probe), probes++) {
		const char *name = prog_call(probe, 0)->name;
		const struct call_result call = {
			.returned = true,
			.error = strcmp(name, "socket$can") == 0	 ? EAFNOSUPPORT
				 : strcmp(name, "socket$forbidden") == 0 ? EPERM
				 : strcmp(name, "open$rare") == 0	 ? (++rare_tries < 10 ? ENOENT : 0)
									 : ENOENT,
		};
		const struct run_result result = { .calls = &call, .ncalls = 1 };

		assert_string_not_equal(name, "open$camera");
		assert_false(repertoire_take_news(repertoire));
		repertoire_probed(repertoire, probe, strcmp(name, "socket$deadly") == 0 ? NULL : &result);
	}
	return probes;
}

static void what_a_board_lacks_goes_off_with_all_that_needs_it(void **state)
{
	static const struct {
		const char *call, *why;
	} cases[] = {
		{ "open$camera", NULL },
		{ "ioctl$show", NULL },
		{ "open$rare", NULL },
		{ "socket$deadly", NULL },
		{ "open$radio", "/dev/radio: No such file" },
		{ "ioctl$tune", "/dev/radio: No such file" },
		{ "open$knob", "no file in the sandbox matches /sys/knobs/*" },
		{ "ioctl$filter", "Address family not supported" },
		{ "socket$forbidden", "Operation not permitted" },
		{ "sync", "this kernel lacks it" },
		{ "close", "the campaign leaves it out" },
	};
	const struct sys *sys = *state;
	const struct glob_matches globs[] = { { (const char *const[]){ "/dev/camera3" }, .npaths = 1 }, { 0 } };
	const struct executor_info info = {
		.disabled_calls = &(uint64_t){ 5 },
		.disabled_reasons = (const char *const[]){ "this kernel lacks it" },
		.ndisabled_calls = 1,
		.globs = globs,
		.nglobs = ARRAY_LEN(globs),
	};
	struct error err;
	SCOPED(freep)
	bool *enabled =
		choice_of_calls(sys, (const char *const[]){ NULL }, (const char *const[]){ "close", NULL }, &err);
	struct repertoire *repertoire = repertoire_new(sys, enabled, true);

	assert_string_equal(repertoire_globs(repertoire)[1], "/sys/knobs/*");
	repertoire_meet(repertoire, &info);
	assert_true(answer_probes(repertoire) > 0);
	assert_true(repertoire_take_news(repertoire));
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct syscall *call = sys_find_call(sys, cases[i].call, strlen(cases[i].call));
		const char *why = repertoire_why_off(repertoire)[call->id];

		assert_contains(why ? why : "on", cases[i].why ? cases[i].why : "on");
		assert_int_equal(call_table_has(repertoire_table(repertoire), call), !cases[i].why);
	}
	repertoire_meet(repertoire, &info);
	assert_int_equal(answer_probes(repertoire), 0);
	repertoire_free(repertoire);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patterns_choose_calls_and_the_makers_of_their_resources),
		cmocka_unit_test(what_a_board_lacks_goes_off_with_all_that_needs_it),
	};

	return cmocka_run_group_tests(tests, setup, teardown);
}
