#include "tests/fuzz/programs.h"

#include "executor/isolation.h"

/* With these three, the executor's decoder links without anything that could make a call. */
const struct call_rule *calls_rule(uint64_t number)
{
	static const struct call_rule none;

	return &none;
}

unsigned calls_fences(uint64_t number, enum sandbox_mode mode)
{
	return 0;
}

enum isolation isolation_for(const struct call *call, const long *args)
{
	return IN_PLACE;
}

const struct sys *fuzz_sys(unsigned choice)
{
	static const char *const dirs[FUZZ_DESCRIPTIONS] = { FUZZ_FEATURES_DIR, "tests/prog/language", NULL };
	static struct sys *loaded[FUZZ_DESCRIPTIONS];
	struct error err;

	choice %= FUZZ_DESCRIPTIONS;
	if (!loaded[choice])
		require_ok(loaded[choice] = sys_load(dirs[choice], NULL, ARCH_X86_64, NULL, &err), &err);
	return loaded[choice];
}

static void require_same_wire(const struct prog *copy, const struct buf *wire, struct buf *text)
{
	SCOPED(buf_free) struct buf wire_again = { 0 }, text_again = { 0 };

	prog_format(copy, &text_again);
	require_same(buf_str(text), buf_str(&text_again));
	prog_encode(copy, &wire_again);
	if (!fuzz_equal(wire, &wire_again))
		fuzz_fail("two programs with this text are sent differently:\n%s", buf_str(text));
}

static bool executor_knows_calls(const struct prog *prog)
{
	for (size_t i = 0; i < prog_len(prog); i++)
		if (prog_call(prog, i)->unrunnable)
			return false;
	return true;
}

void require_sound(const struct sys *sys, const struct prog *prog)
{
	SCOPED(buf_free) struct buf text = { 0 }, wire = { 0 };
	static struct program on_board;
	struct error err;

	require_ok(prog_validate(prog, &err), &err);
	prog_format(prog, &text);
	size_t sent = prog_encode(prog, &wire);

	require(sent <= WIRE_MAX_PROGRAM_BYTES);
	if (executor_knows_calls(prog) && !program_decode(&on_board, wire.data, sent, SANDBOX_NAMESPACE, 0))
		fuzz_fail("the executor would refuse:\n%s", buf_str(&text));

	SCOPED(prog_freep) struct prog *parsed = prog_parse(sys, buf_str(&text), text.len, &err);

	if (!parsed)
		fuzz_fail("%s, in:\n%s", err.text, buf_str(&text));
	require_same_wire(parsed, &wire, &text);

	SCOPED(prog_freep) struct prog *decoded = prog_decode(sys, wire.data, wire.len, &err);

	if (!decoded)
		fuzz_fail("%s, in:\n%s", err.text, buf_str(&text));
	require_same_wire(decoded, &wire, &text);
}
