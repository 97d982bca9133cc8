/* Calls, and the resources that flow between them. */
#include "executor/wire.h"
#include "sys/sys.h"
#include "tests/support/test.h"

static const char consts[] = "# a comment\n"
			     "arches = 386, amd64, arm64\n"
			     "__NR_f = 1, 386:5, arm64:0x40\n"
			     "__NR_old = 2, 386:arm64:???\n"
			     "X86 = 386:arm64:???, amd64:7\n"
			     "AT_FDCWD = 18446744073709551516\n";

static struct sys *compile(const char *text, enum arch arch)
{
	struct error err = { 0 };
	struct sys *sys = sys_compile("t.txt", text, consts, arch, &err);

	if (!sys)
		test_fail("%s: %s", text, err.text);
	return sys;
}

static const struct syscall *call_named(const struct sys *sys, const char *name)
{
	const struct syscall *call = sys_find_call(sys, name, strlen(name));

	if (!call)
		test_fail("there is no call %s", name);
	return call;
}

static void calls_have_numbers_and_attributes(void **state)
{
	static const char text[] =
		"f$z() (timeout[50], no_generate, ignore_return, fsck[\"x\"])\n"
		"f() (no_minimize, prog_timeout[9], breaks_returns, remote_cover, automatic)\nf$off() (disabled)\n"
		"syz_open_procfs$a(pid int32, file intptr)\nsyz_open_pts$old()\nsyz_unheard_of()\n";
	SCOPED(sys_freep) struct sys *x86 = compile(text, ARCH_X86_64);
	SCOPED(sys_freep) struct sys *arm = compile(text, ARCH_ARM64);
	const struct syscall *plain = call_named(x86, "f"), *z = call_named(x86, "f$z");

	assert_ptr_equal(plain, &x86->calls[0]);
	assert_int_equal(z->id, 2);
	assert_string_equal(z->base_name, "f");
	assert_int_equal(z->number, 1);
	assert_int_equal(call_named(arm, "f$z")->number, 64);
	assert_true(z->timeout_ms == 50 && z->no_generate && !z->no_minimize && !z->unrunnable);
	assert_true(z->ignore_return && !z->breaks_returns && !z->remote_cover);
	assert_true(!plain->ignore_return && plain->breaks_returns && plain->remote_cover);
	assert_true(plain->prog_timeout_ms == 9 && !plain->timeout_ms && !plain->no_generate && plain->no_minimize);
	assert_contains(call_named(x86, "f$off")->unrunnable, "disables");
	assert_int_equal(call_named(x86, "syz_open_procfs$a")->number, WIRE_PSEUDO_BASE + 1);
	assert_null(call_named(x86, "syz_open_procfs$a")->unrunnable);
	assert_contains(call_named(x86, "syz_open_pts$old")->unrunnable, "takes 2 arguments, not 0");
	assert_contains(call_named(x86, "syz_unheard_of")->unrunnable, "no pseudo-call syz_unheard_of");
	assert_ptr_equal(sys_find_call(x86, "f$z(0x1)", 3), z);
	assert_null(sys_find_call(x86, "f$z", 2));
}

static void what_an_architecture_lacks_is_left_out(void **state)
{
	static const struct {
		const char *text, *lacks;
	} rows[] = {
		{ "old()", "__NR_old" },
		{ "f(a const[X86])", "X86" },
		{ "f(a ptr[in, array[int8[0:X86]]])", "X86" },
		{ "f() (timeout[X86])", "X86" },
		{ "f(a ptr[in, s, opt])\ns {\na ptr[in, s, opt]\nb array[int8, 1:X86]\n}", "X86" },
		{ "f(a ptr[in, s])\ns {\na int32\n} [size[X86]]", "X86" },
		{ "f(a ptr[in, s])\ns {\na int32:X86\n}", "X86" },
		{ "f(a ptr[in, string[\"a\", X86]])", "X86" },
		{ "meta noextract\nf(a const[X86], b flags[x])\nx = NEVER_EXTRACTED", "X86" },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		SCOPED(sys_freep) struct sys *x86 = compile(rows[i].text, ARCH_X86_64);
		SCOPED(sys_freep) struct sys *arm = compile(rows[i].text, ARCH_ARM64);

		if (x86->ncalls != 1 || x86->nomissions || arm->ncalls || arm->nomissions != 1)
			test_fail("%s: %zu calls on x86_64, %zu on arm64", rows[i].text, x86->ncalls, arm->ncalls);
		assert_string_equal(arm->omissions[0].lacks, rows[i].lacks);
	}
}

static void a_field_without_a_value_keeps_its_call_from_running(void **state)
{
	static const char text[] = "f(a ptr[in, s])\ns {\na const[X86, int8]\nb int32[0:X86]\n}";
	SCOPED(sys_freep) struct sys *x86 = compile(text, ARCH_X86_64);
	SCOPED(sys_freep) struct sys *arm = compile(text, ARCH_ARM64);

	assert_null(call_named(x86, "f")->unrunnable);
	assert_string_equal(call_named(arm, "f")->unrunnable, "arm64 has no X86");
	assert_int_equal(arm->calls[0].args[0].type->ptr.elem->size, 8);
}

static void resources_inherit_special_values(void **state)
{
	SCOPED(sys_freep)
	struct sys *sys = compile("resource sock[fd]: X86, 3\nresource fd[int32]: -1, AT_FDCWD\nresource id[int8]\n"
				  "f(a ptr[out, sock]) sock\n",
				  ARCH_ARM64);
	const struct resource *sock = &sys->resources[0], *fd = &sys->resources[1], *id = &sys->resources[2];

	assert_int_equal(sock->nvalues, 3);
	assert_memory_equal(sock->values, ((const uint64_t[]){ -1, -100, 3 }), 3 * sizeof(uint64_t));
	assert_true(id->nvalues == 1 && id->values[0] == 0 && id->id == 2);
	assert_true(resource_is_a(sock, fd) && resource_is_a(fd, fd));
	assert_false(resource_is_a(fd, sock) || resource_is_a(id, fd));
	assert_true(sock->nmakers == 1 && fd->nmakers == 1 && id->nmakers == 0);
	assert_ptr_equal(fd->makers[0], &sys->calls[0]);
	assert_int_equal(sys->calls[0].result->size, 4);
}

static void resources_have_roles(void **state)
{
	static const struct {
		const char *call;
		size_t inputs, outputs, makers;
	} rows[] = {
		{ "f(a r, b r)", 1, 0, 0 },
		{ "f(a r[opt])", 0, 0, 0 },
		{ "f() r", 0, 1, 1 },
		{ "f(a ptr[in, array[r]])", 1, 0, 0 },
		{ "f(a ptr[in, r, opt])", 0, 0, 0 },
		{ "f(a ptr[out, r])", 0, 1, 1 },
		{ "f(a ptr[out, r, opt])", 0, 1, 0 },
		{ "f(a ptr[inout, r])", 1, 1, 1 },
		{ "f(a ptr[inout, optional[r]])", 0, 1, 0 },
		{ "f(a ptr[out, ptr[in, r]])", 1, 0, 0 },
		{ "f(a ptr[in, s])\ns {\na r (out)\n}", 0, 1, 1 },
		{ "f(a ptr[in, s, opt], b ptr[in, s], c ptr[out, s])\ns {\na r\n}", 1, 1, 1 },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		SCOPED(freep) char *text = xasprintf("resource r[int32]\n%s", rows[i].call);
		SCOPED(sys_freep) struct sys *sys = compile(text, ARCH_X86_64);
		const struct syscall *call = &sys->calls[0];

		if (call->ninputs != rows[i].inputs || call->noutputs != rows[i].outputs ||
		    sys->resources[0].nmakers != rows[i].makers)
			test_fail("%s: %zu inputs, %zu outputs, %zu makers", rows[i].call, call->ninputs,
				  call->noutputs, sys->resources[0].nmakers);
	}
}

static const char family[] = "resource conn[sock]\nresource sock[fd]\nresource fd[int32]\nresource key[int32]\n"
			     "f$0_socket() sock\nf$1_accept(a sock) conn\nf$2_send(a conn)\nf$3_dup(a fd) fd\n"
			     "f$4_open() fd\nf$5_add_key() key (disabled)\nf$6_link(a key) key\n";

static void calls_that_nothing_feeds_cannot_run(void **state)
{
	SCOPED(sys_freep) struct sys *sys = compile(family, ARCH_X86_64);

	for (size_t i = 0; i < 5; i++)
		assert_null(sys->calls[i].unrunnable);
	assert_string_equal(
		call_named(sys, "f$6_link")->unrunnable,
		"no runnable call makes the resource key, since f$5_add_key is off: its description disables it");
}

static void restricting_is_transitive(void **state)
{
	static const struct {
		const char *before, *after;
	} rows[] = {
		{ "1111111", "1111100" }, { "0111111", "0001100" }, { "1111000", "1111000" },
		{ "0111000", "0000000" }, { "1011000", "1001000" },
	};
	SCOPED(sys_freep) struct sys *sys = compile(family, ARCH_X86_64);

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		bool enabled[7];
		char after[8] = "";

		for (size_t j = 0; j < ARRAY_LEN(enabled); j++)
			enabled[j] = rows[i].before[j] == '1';
		sys_restrict(sys, enabled);
		for (size_t j = 0; j < ARRAY_LEN(enabled); j++)
			after[j] = enabled[j] ? '1' : '0';
		assert_string_equal(after, rows[i].after);
	}
}

static void a_reason_names_the_first_cause(void **state)
{
	SCOPED(sys_freep) struct sys *sys = compile(family, ARCH_X86_64);
	SCOPED(arena_free) struct arena arena = { 0 };
	const char *why_off[7] = { "the board has no network" };

	sys_restrict_why(sys, why_off, &arena);
	assert_string_equal(why_off[0], "the board has no network");
	assert_string_equal(
		why_off[2],
		"no runnable call makes the resource conn, since f$0_socket is off: the board has no network");
	assert_null(why_off[3]);
	assert_null(why_off[4]);
	assert_contains(why_off[5], "disables");

	/* Only dup is left to make what it takes. */
	const char *closed[7] = { "off", [4] = "off" };

	sys_restrict_why(sys, closed, &arena);
	assert_contains(closed[3], "the resource fd, since f$0_socket is off");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_have_numbers_and_attributes),
		cmocka_unit_test(what_an_architecture_lacks_is_left_out),
		cmocka_unit_test(resources_inherit_special_values),
		cmocka_unit_test(resources_have_roles),
		cmocka_unit_test(a_field_without_a_value_keeps_its_call_from_running),
		cmocka_unit_test(calls_that_nothing_feeds_cannot_run),
		cmocka_unit_test(restricting_is_transitive),
		cmocka_unit_test(a_reason_names_the_first_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
