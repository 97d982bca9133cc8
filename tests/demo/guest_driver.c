/* The demo driver in a guest of each architecture: it works when used well, and each planted bug is reported. */
#include "base/clock.h"
#include "demo/driver/planted.h"
#include "prog/prog.h"
#include "report/report.h"
#include "tests/support/guest.h"

#include <errno.h>
#include <stdio.h>

#define OPEN "r0 = openat$planted(AUTO, &AUTO='/dev/planted\\x00', 0x2, AUTO)\n"
#define BARE(name) "ioctl$PLANTED_" #name "(r0, AUTO)\n"
#define WITH(name, arg) "ioctl$PLANTED_" #name "(r0, AUTO, &AUTO=" arg ")\n"
#define ALLOC(size, flags) WITH(ALLOC_BUFFER, "{" #size ", " #flags ", <r1=>0x0}")

/* A busy host can keep the second thread of the race from running within the exposure. */
#define RACE_TRIES 20

struct lab {
	struct sys *sys;
	struct guest *guest;
	size_t console_seen;
	unsigned markers;
};

static struct lab *lab_boot(enum arch arch)
{
	struct lab *lab = xcalloc(1, sizeof(*lab));
	struct error err;

	lab->sys = sys_load(NULL, NULL, arch, NULL, &err);
	assert_ok(lab->sys, &err);
	lab->guest = guest_boot(&(struct guest_options){
		.arch = arch, .with_module = true, .no_panic = true, .cmdline = "kasan_multi_shot" });
	return lab;
}

static int boot_x86_64(void **state)
{
	*state = lab_boot(ARCH_X86_64);
	return 0;
}

static int boot_arm64(void **state)
{
	*state = lab_boot(ARCH_ARM64);
	return 0;
}

static int lab_close(void **state)
{
	struct lab *lab = *state;

	if (lab) {
		guest_close(lab->guest);
		sys_free(lab->sys);
		free(lab);
	}
	return 0;
}

static const struct run_result *run(struct lab *lab, const char *text)
{
	SCOPED(buf_free) struct buf wire = { 0 };
	struct error err;
	SCOPED(prog_freep) struct prog *prog = prog_parse(lab->sys, text, strlen(text), &err);

	assert_ok(prog, &err);
	size_t len = prog_encode(prog, &wire);

	return guest_run(lab->guest, wire.data, len, WIRE_RUN_FRESH | WIRE_RUN_ALL_SIGNAL);
}

/* The first crash on the console since the last look, or NULL. A marker shows when the console has caught up. */
static struct crash *take_crash(struct lab *lab)
{
	struct report_parser *parser = report_parser_new();
	char marker[32];

	snprintf(marker, sizeof(marker), "marker %u.", ++lab->markers);
	guest_output(lab->guest, "echo '<2>%s' >/dev/kmsg", marker);
	guest_await_console(lab->guest, marker);
	const char *fresh = guest_console(lab->guest) + lab->console_seen;

	lab->console_seen += strlen(fresh);
	report_parser_feed(parser, fresh, strlen(fresh));
	report_parser_flush(parser);
	struct crash *crash = report_parser_take(parser);

	report_parser_free(parser);
	return crash;
}

static void assert_no_crash(struct lab *lab)
{
	const struct crash *crash = take_crash(lab);

	if (crash)
		test_fail("%s\n%s", crash->title, crash->text);
}

static void await_calibration(void)
{
	clock_sleep_ms(PLANTED_CALIBRATION_MS * 3 / 2);
}

struct step {
	const char *call;
	int error;
};

static void run_steps(struct lab *lab, const struct step *steps, size_t count)
{
	SCOPED(buf_free) struct buf text = { 0 };

	for (size_t i = 0; i < count; i++)
		buf_puts(&text, steps[i].call);
	const struct run_result *result = run(lab, buf_str(&text));

	assert_int_equal(result->outcome, WIRE_DONE);
	assert_int_equal(result->ncalls, count);
	for (size_t i = 0; i < count; i++)
		if (!result->calls[i].returned || result->calls[i].error != steps[i].error)
			test_fail("step %zu: errno %d, not %d: %s", i, result->calls[i].error, steps[i].error,
				  steps[i].call);
	assert_no_crash(lab);
}

static void registers_and_buffers_work(void **state)
{
	static const struct step steps[] = {
		{ OPEN, 0 },
		{ WITH(SET_REGISTER, "{0x0, 0xf, 0x7}"), 0 },
		{ WITH(GET_REGISTER, "{0x0, 0xf}"), 0 },
		{ WITH(SET_REGISTER, "{0x0, 0x10}"), ENXIO },
		{ WITH(SET_REGISTER, "{0x1}"), ENXIO },
		{ WITH(ALLOC_BUFFER, "{0x1000, 0x0, <r2=>0x0}"), 0 },
		{ ALLOC(0x100, 0x3), 0 },
		{ WITH(ALLOC_BUFFER, "{0x1000}"), ENOSPC },
		{ WITH(RESIZE_BUFFER, "{r1, 0x200, 0x1}"), 0 },
		{ WITH(RESIZE_BUFFER, "{r1, 0x1000, 0x0}"), ENOSPC },
		{ WITH(WRITE_BUFFER, "{r1, AUTO, &AUTO=\"0102\"}"), 0 },
		{ WITH(READ_BUFFER, "{r1, AUTO, &AUTO=\"\"/1024}"), 0 },
		{ WITH(FREE_BUFFER, "r2"), 0 },
		{ WITH(FREE_BUFFER, "r2"), ENOENT },
		{ WITH(GET_STATUS, "{}"), 0 },
	};

	run_steps(*state, steps, ARRAY_LEN(steps));
}

static void the_stream_works(void **state)
{
	static const struct step steps[] = {
		{ OPEN, 0 },
		{ ALLOC(0x100, 0x1), 0 },
		{ WITH(CAPTURE, "{r1, 0x0}"), EINVAL },
		{ WITH(SET_CHANNELS, "0x3"), 0 },
		{ BARE(START), 0 },
		{ BARE(START), EBUSY },
		{ WITH(SET_CHANNELS, "0x2"), EBUSY },
		{ WITH(CAPTURE, "{r1, 0x0}"), 0 },
		{ BARE(PAUSE), 0 },
		{ BARE(RESUME), 0 },
		{ BARE(RESUME), EINVAL },
		{ WITH(GET_STATUS, "{}"), 0 },
		{ BARE(STOP), 0 },
		{ BARE(STOP), EINVAL },
	};

	run_steps(*state, steps, ARRAY_LEN(steps));
}

static void a_calibration_outlives_its_open(void **state)
{
	static const struct step calibrate[] = {
		{ OPEN, 0 }, { BARE(START), 0 }, { BARE(APPLY_CALIBRATION), ENODATA }, { BARE(CALIBRATE), 0 }
	};
	static const struct step apply[] = { { OPEN, 0 }, { BARE(START), 0 }, { BARE(APPLY_CALIBRATION), 0 } };

	run_steps(*state, calibrate, ARRAY_LEN(calibrate));
	await_calibration();
	run_steps(*state, apply, ARRAY_LEN(apply));
}

static void each_planted_bug_is_reported(void **state)
{
	static const struct {
		const char *report, *function;
		const char *earlier, *program;
		unsigned retries;
	} bugs[] = {
		{ "double-free", "planted_resize_buffer",
		  .program = OPEN ALLOC(0x1000, 0x1) WITH(RESIZE_BUFFER, "{r1, 0x10, 0x1}") },
		{ "use-after-free", "planted_get_status",
		  .program = OPEN ALLOC(0x10, 0x0) WITH(WRITE_BUFFER, "{r1, AUTO, &AUTO=\"01\"}")
			  WITH(FREE_BUFFER, "r1") WITH(GET_STATUS, "{}") },
		{ "WARNING", "planted_resume",
		  .program = OPEN BARE(START) BARE(PAUSE) WITH(SET_CHANNELS, "0x2") BARE(RESUME) },
		{ "out-of-bounds", "planted_apply_calibration",
		  .earlier = OPEN WITH(SET_CHANNELS, "0x2") BARE(START) BARE(CALIBRATE),
		  .program = OPEN BARE(START) BARE(APPLY_CALIBRATION) },
		{ "null-ptr-deref", "planted_finish_frame",
		  .program = OPEN ALLOC(0x10, 0x0) BARE(START) WITH(CAPTURE, "{r1, 0x186a0}") BARE(STOP),
		  .retries = RACE_TRIES },
		/* Last, since arm64 goes on to warn about the state that a BUG leaves behind. */
		{ "kernel BUG", "planted_set_vendor_register",
		  .program = OPEN WITH(SET_REGISTER, "{0xd3, 0x6b, 0x9e}") },
	};
	struct lab *lab = *state;

	for (size_t i = 0; i < ARRAY_LEN(bugs); i++) {
		struct crash *crash = NULL;

		if (bugs[i].earlier) {
			run(lab, bugs[i].earlier);
			await_calibration();
			assert_no_crash(lab);
		}
		for (unsigned tries = 0; !crash && tries <= bugs[i].retries; tries++) {
			run(lab, bugs[i].program);
			crash = take_crash(lab);
		}
		if (!crash)
			test_fail("no report from %s", bugs[i].function);
		print_message("%s\n", crash->title);
		assert_contains(crash->title, bugs[i].function);
		assert_contains(crash->text, bugs[i].report);
		crash_free(crash);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(registers_and_buffers_work),
		cmocka_unit_test(the_stream_works),
		cmocka_unit_test(a_calibration_outlives_its_open),
		cmocka_unit_test(each_planted_bug_is_reported),
	};

	return cmocka_run_group_tests_name("x86_64", tests, boot_x86_64, lab_close) +
	       cmocka_run_group_tests_name("arm64", tests, boot_arm64, lab_close);
}
