#include "tests/support/script.h"

#include "prog/prog.h"

#define ARROW " => "

static const struct sys *descriptions(enum arch arch)
{
	static struct sys *loaded[ARCH_COUNT];
	struct error err;

	if (!loaded[arch])
		loaded[arch] = sys_load("tests/executor/descriptions", NULL, arch, NULL, &err);
	assert_ok(loaded[arch], &err);
	return loaded[arch];
}

uint64_t script_call_number(enum arch arch, const char *name)
{
	const struct syscall *call = sys_find_call(descriptions(arch), name, strlen(name));

	if (!call)
		test_fail("no call %s is described", name);
	return call->number;
}

static const char *next_line(const char *line)
{
	const char *end = strchrnul(line, '\n');

	return *end ? end + 1 : end;
}

static const char *find_arrow(const char *line)
{
	return memmem(line, strcspn(line, "\n"), ARROW, strlen(ARROW));
}

struct guest_program script_compile(enum arch arch, const char *script, unsigned flags)
{
	static struct arena kept;
	SCOPED(buf_free) struct buf text = { 0 };
	SCOPED(buf_free) struct buf wire = { 0 };
	struct error err;

	for (const char *line = script; *line; line = next_line(line)) {
		const char *arrow = find_arrow(line);

		buf_add(&text, line, arrow ? (size_t)(arrow - line) : strcspn(line, "\n"));
		buf_putc(&text, '\n');
	}
	SCOPED(prog_freep) struct prog *prog = prog_parse(descriptions(arch), text.data, text.len, &err);
	if (!prog)
		test_fail("%s in:\n%s", err.text, script);
	size_t len = prog_encode(prog, &wire);
	return (struct guest_program){ arena_memdup(&kept, wire.data, len), len, flags };
}

const struct run_result *script_run(struct guest *guest, const char *script, unsigned flags)
{
	struct guest_program program = script_compile(guest_dut(guest)->image->arch, script, flags);

	return guest_run_many(guest, &program, 1);
}

static bool is_word(const char *text, const char *word)
{
	return strcspn(text, "\n") == strlen(word) && !strncmp(text, word, strlen(word));
}

void script_expect(const struct run_result *result, const char *script)
{
	size_t index = 0;

	if (result->outcome != WIRE_DONE)
		test_fail("outcome %d after %u calls of:\n%s", result->outcome, result->calls_started, script);
	for (const char *line = script; *line; line = next_line(line), index++) {
		if (index >= result->ncalls)
			test_fail("only %zu calls were reported of:\n%s", result->ncalls, script);

		const struct call_result *call = &result->calls[index];
		const char *got = !call->returned ? "asleep" : call->error ? strerrorname_np(call->error) : "success";
		const char *arrow = find_arrow(line);
		const char *want = arrow ? arrow + strlen(ARROW) : "success";
		if (!is_word(want, "any") && !(is_word(want, "failure") && call->error) && !(got && is_word(want, got)))
			test_fail("call %zu, run %s, gave %s: %.*s", index,
				  result->in_place ? "in place" : "in a child", got ? got : "an unknown error",
				  (int)strcspn(line, "\n"), line);
	}
}

const struct run_result *script_check(struct guest *guest, const char *script, unsigned flags)
{
	const struct run_result *result = script_run(guest, script, flags | WIRE_RUN_ALL_SIGNAL);

	script_expect(result, script);
	return result;
}
