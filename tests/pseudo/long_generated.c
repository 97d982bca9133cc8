/*
 * Generated programs show that the built-in descriptions fit the pseudo-calls and the kernel: every
 * call of each file must succeed at some time. Programs are not steered, so this takes minutes.
 */
#include "prog/prog.h"
#include "tests/support/guest.h"

#include <stdio.h>

#define BATCH 16
#define MOST_PROGRAMS 4000
#define CALLS_PER_PROGRAM 12

struct family {
	const char *file;
	const char *helpers; /* calls of other files that make its resources, each between a newline and "(" */
	enum wire_sandbox sandbox;
	const char *logged[4]; /* what the kernel must have said by the end */
};

static struct guest *guest;
static struct sys *sys;

static bool is_among(const char *text, const struct syscall *call)
{
	SCOPED(freep) char *start = xasprintf("\n%s(", call->name);

	return strstr(text, start);
}

static void fail_with(const struct prog *prog, const struct run_result *result)
{
	SCOPED(buf_free) struct buf text = { 0 };

	prog_format(prog, &text);
	printf("%s%s", buf_str(&text), guest_output(guest, "dmesg | tail -n 60"));
	test_fail("outcome %d after %u calls", result->outcome, result->calls_started);
}

/* Clears the entry of each call that succeeds. */
static void run_batch(const struct call_table *table, struct rng *rng, enum wire_sandbox sandbox, bool *awaited)
{
	struct prog *progs[BATCH];
	struct buf wires[BATCH] = { 0 };
	struct guest_program programs[BATCH];

	for (size_t i = 0; i < BATCH; i++) {
		progs[i] = prog_generate(table, rng, CALLS_PER_PROGRAM);
		programs[i].len = prog_encode(progs[i], &wires[i]);
		programs[i].wire = wires[i].data;
		programs[i].flags = WIRE_RUN_ALL_CALLS | WIRE_RUN_SANDBOX(sandbox);
	}

	const struct run_result *results = guest_run_many(guest, programs, BATCH);
	for (size_t i = 0; i < BATCH; i++) {
		if (results[i].outcome == WIRE_STUCK || results[i].outcome == WIRE_REFUSED)
			fail_with(progs[i], &results[i]);
		for (const struct call_result *call = results[i].calls; call < results[i].calls + results[i].ncalls;
		     call++)
			if (call->returned && !call->error)
				awaited[prog_call(progs[i], call->index) - sys->calls] = false;
		prog_free(progs[i]);
		buf_free(&wires[i]);
	}
}

static bool list_missing(const struct family *family, const bool *awaited, struct buf *missing)
{
	const char *log = guest_output(guest, "dmesg");

	missing->len = 0;
	for (size_t i = 0; i < sys->ncalls; i++)
		if (awaited[i])
			buf_printf(missing, " %s", sys->calls[i].name);
	for (size_t i = 0; i < ARRAY_LEN(family->logged) && family->logged[i]; i++)
		if (!strstr(log, family->logged[i]))
			buf_printf(missing, " \"%s\"", family->logged[i]);
	return missing->len;
}

static void every_call_succeeds(void **state)
{
	const struct family *family = *state;
	SCOPED(freep) char *path = xasprintf("sys/linux/%s", family->file);
	SCOPED(freep) bool *enabled = xcalloc(sys->ncalls, sizeof(bool));
	SCOPED(freep) bool *awaited = xcalloc(sys->ncalls, sizeof(bool));
	SCOPED(buf_free) struct buf missing = { 0 };
	const char *text = test_read(path);
	struct rng rng = { test_seed() };
	struct error err;
	unsigned count = 0;

	for (size_t i = 0; i < sys->ncalls; i++) {
		enabled[i] = is_among(text, &sys->calls[i]) || is_among(family->helpers, &sys->calls[i]);
		awaited[i] = is_among(text, &sys->calls[i]);
	}
	SCOPED(call_table_freep) struct call_table *table = call_table_new(sys, enabled, &err);
	assert_ok(table, &err);
	for (; list_missing(family, awaited, &missing); count += BATCH) {
		if (count >= MOST_PROGRAMS)
			test_fail("%s: never seen:%s", family->file, buf_str(&missing));
		if (count && count % (8 * BATCH) == 0)
			printf("%s: after %u programs, still to see:%s\n", family->file, count, buf_str(&missing));
		run_batch(table, &rng, family->sandbox, awaited);
	}
	assert_true(count > 0);
	printf("%s: %u programs\n", family->file, count);
}

static int boot(void **state)
{
	struct error err;

	assert_ok(sys = sys_load("sys/linux", NULL, ARCH_X86_64, NULL, &err), &err);
	guest = guest_boot(&(struct guest_options){ .arch = ARCH_X86_64, .full = true, .cmdline = "dummy_hcd.num=8" });
	return 0;
}

static int shut_down(void **state)
{
	guest_close(guest);
	sys_free(sys);
	return 0;
}

/* An argument is a pattern for the files to try. */
int main(int argc, char **argv)
{
	static struct family families[] = {
		{ "emit.txt", "\nsocket$inet_udp(", WIRE_SANDBOX_NAMESPACE, { NULL } },
		{ "emit_ipv6.txt", "", WIRE_SANDBOX_NAMESPACE, { NULL } },
		{ "io_uring_queues.txt", "", WIRE_SANDBOX_NAMESPACE, { NULL } },
		{ "disk.txt", "", WIRE_SANDBOX_ROOT, { " p1" } },
		{ "gadget.txt", "", WIRE_SANDBOX_NAMESPACE, { "ports detected", "now attached to ttyUSB" } },
		{ "gadget_hid.txt", "", WIRE_SANDBOX_NAMESPACE, { "USB HID v1.11" } },
		{ "fuse.txt", "", WIRE_SANDBOX_NAMESPACE, { NULL } },
	};
	struct CMUnitTest tests[ARRAY_LEN(families)];

	for (size_t i = 0; i < ARRAY_LEN(families); i++)
		tests[i] = (struct CMUnitTest){ families[i].file, every_call_succeeds, .initial_state = &families[i] };
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, boot, shut_down);
}
