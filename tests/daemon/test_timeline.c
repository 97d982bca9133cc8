/* From a board's record to a file, and from that to ranked suspects. */
#include "base/file.h"
#include "board-agents/record_write.h"
#include "daemon/repro/suspects.h"
#include "tests/support/test.h"

#define PROGRAMS 4500
#define RECENT 4000
#define OLD_AKIN 7
#define NAMED (PROGRAMS - 2)

static const char calls[] = "resource fd_dev[int32]: -1\n"
			    "open$dev() fd_dev\n"
			    "ioctl$DEV_TUNE(fd fd_dev)\n"
			    "ioctl$DEV_READ(fd fd_dev)\n"
			    "alarm(seconds int32)\n";
static const char numbers[] = "arches = amd64\n__NR_open = 2\n__NR_alarm = 3\n__NR_ioctl = 4\n";
static const char culprit_text[] = "alarm(0x1)\nr0 = open$dev()\nioctl$DEV_READ(r0)\n";

static struct prog *parse(const struct sys *sys, const char *text)
{
	struct error err;
	struct prog *prog = prog_parse(sys, text, strlen(text), &err);

	assert_ok(prog, &err);
	return prog;
}

static struct suspects suspects_of(const struct sys *sys, bool named)
{
	char *frames[] = { (char *)"dev_read_frame" };
	const struct crash crash = { .syscall = (char *)"ioctl", .text = (char *)"", .frames = { frames, 1 } };
	const uint64_t unanswered[] = { NAMED, NAMED + 1, NAMED + 2 };
	const struct incident incident = { .record = record_new(64 << 20, 60000),
					   .named_seq = named ? NAMED : 0,
					   .unanswered = unanswered,
					   .nunanswered = 3,
					   .last_seq = PROGRAMS };
	SCOPED(prog_freep) struct prog *culprit = parse(sys, culprit_text);
	SCOPED(clues_freep) struct clues *clues = named ? clues_new(sys, &crash, culprit) : NULL;
	SCOPED(buf_free) struct buf file = { 0 };
	struct timeline timeline = { 0 };
	struct error err;

	for (uint64_t seq = 1; seq <= PROGRAMS; seq++) {
		SCOPED(buf_free) struct buf wire = { 0 };
		SCOPED(prog_freep)
		struct prog *prog = parse(sys, seq == NAMED	 ? culprit_text
					       : seq == OLD_AKIN ? "r0 = open$dev()\nioctl$DEV_TUNE(r0)\n"
								 : "alarm(0x2)\n");
		const char *forged = "\n# 1.000 program 1, named in the report\nalarm(0x3)";

		prog_encode(prog, &wire);
		record_add_program(incident.record, seq, 0, wire.data, wire.len);
		if (seq % 1000 == 0)
			record_add_text(incident.record, RECORD_CONSOLE, forged, strlen(forged));
	}
	timeline_export(&incident, sys, clues, &file);
	record_free(incident.record);
	assert_ok(file_write(test_path("record"), file.data, file.len, 0600, &err), &err);
	assert_ok(timeline_read(test_path("record"), sys, &timeline, &err), &err);
	return suspects_rank(sys, &timeline, &crash);
}

static void the_named_program_comes_first_and_then_its_kin_however_old(void **state)
{
	SCOPED(suspects_free) struct suspects suspects = suspects_of(*state, true);
	size_t order[3];

	assert_true(suspects.named);
	assert_int_equal(suspects.ranked.count, RECENT + 1);
	assert_int_equal(suspects.ranked.programs[0].seq, NAMED);
	assert_int_equal(suspects.ranked.programs[1].seq, OLD_AKIN);
	assert_int_equal(suspects.ranked.programs[2].seq, NAMED - 1);
	clues_order_calls(suspects.clues, suspects.ranked.programs[0].prog, order);
	assert_memory_equal(order, ((size_t[]){ 1, 2, 0 }), sizeof(order));
}

static void without_a_name_the_stack_ranks_the_unanswered(void **state)
{
	SCOPED(suspects_free) struct suspects suspects = suspects_of(*state, false);

	assert_false(suspects.named);
	assert_int_equal(suspects.ranked.count, RECENT);
	assert_int_equal(suspects.ranked.programs[0].seq, NAMED);
	assert_int_equal(suspects.ranked.programs[1].seq, NAMED + 2);
}

static void a_damaged_file_is_named(void **state)
{
	struct timeline timeline = { 0 };
	struct error err;

	assert_false(timeline_read(test_write("torn", "not zstd"), *state, &timeline, &err));
	assert_contains(err.text, "torn is damaged");
}

static int compile_calls(void **state)
{
	struct error err;

	assert_ok(*state = sys_compile("calls.txt", calls, numbers, ARCH_X86_64, &err), &err);
	return 0;
}

static int free_calls(void **state)
{
	sys_free(*state);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_named_program_comes_first_and_then_its_kin_however_old),
		cmocka_unit_test(without_a_name_the_stack_ranks_the_unanswered),
		cmocka_unit_test(a_damaged_file_is_named),
	};

	return cmocka_run_group_tests(tests, compile_calls, free_calls);
}
