/* C files in a guest: the bytes that they pass, their options, and their results beside the executor's. */
#include "tests/executor/cases.h"
#include "tests/prog/fixture.h"
#include "tests/support/c_form.h"

#define ENDS "pipe2(&AUTO={<r0=>0x0, <r1=>0x0}, 0x0)\n"
#define READ_END "read(r0, &AUTO=\"\"/1, AUTO)"
#define WRITE_END "write$bytes(r1, &AUTO='x', AUTO)"
#define MAKE_FILE "openat(AUTO, &AUTO='./file0\\x00', 0xc2, AUTO)\n"

static struct guest *guest;
static struct sys *sys;

static void upload(const char *text, struct csource_options options)
{
	SCOPED(prog_freep) struct prog *prog = parse_text(sys, text);
	SCOPED(freep) char *source = c_form_of(prog, &options);

	c_form_upload(guest, sys->arch, source);
}

static void a_plain_file_lays_out_every_kind_of_field(void **state)
{
	upload("r0 = dup$tag(0x1)\n"
	       "r1 = dup$tag(0x63)\n"
	       "write$text(0x63, &(0x7f0000000000)='something that was here before, and is long enough to show', AUTO)\n"
	       "write(0x1, &(0x7f0000000000)={0x5, 0x4, 0x2, 0xabcde, 0x0, r0/2+6, r1+1, r0, 0xbeef, 0x0, 0x0, 'ok\\x00'}, AUTO)\n",
	       (struct csource_options){ .worker = 3 });
	assert_string_equal(guest_output(guest, C_FORM_PATH " 3>&- | od -An -v -tx1 | tr -d ' \\n'"),
			    "45"				       /* bitfields */
			    "1032"				       /* the fourth worker's port */
			    "000abcde"				       /* big-endian bitfields */
			    "0700000000000000"			       /* descriptor 3, halved, plus 6 */
			    "5500000000000000"			       /* the fallback, with nothing added */
			    "3030303030303030303030303030303030303033" /* 3 in decimal */
			    "307830303030303030303030303062656566"     /* 0xbeef */
			    "00e66f"				       /* padding, and the checksum */
			    "6f6b00");
}

static void results_match_the_executor(void **state)
{
	static const char *const programs[] = {
		/* Sleepers, a race, a signal, and descriptors that are standard or run out */
		ENDS READ_END "\n" WRITE_END "\n" READ_END " (async)\n" WRITE_END "\nclose(r0)\n" WRITE_END "\n"
			      "write$bytes(0x1, &AUTO='x', AUTO)\nr2 = dup(0x0) (rerun: 200)\ndup(0x0)\nclose(r2)\n",
		/* Memory that is gone, a pointer that never was, and the end of the process */
		ENDS "munmap(&(0x7f0000000000/0x1000)=nil, 0x1000)\n" WRITE_END "\nsyz_open_dev(0x0, 0x0, 0x0)\n"
		     "pipe2(&(0x7f0000001000), 0x0) (fail_nth: 1)\npipe2(&(0x7f0000001000), 0x0) (fail_nth: 1000)\n"
		     "socket(0x28, 0x1, 0x0)\nclose(r0)\nexit_group(0x0)\nclose(r1)\n",
	};
	struct c_form_tally tally = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(programs); i++) {
		SCOPED(prog_freep) struct prog *prog = parse_text(sys, programs[i]);

		c_form_compare(guest, prog, sys->arch, &tally);
	}
	assert_int_equal(tally.different_calls, 0);
	assert_in_range(tally.unsteady, 2, 4);
}

static void generated_programs_match_the_executor(void **state)
{
	SCOPED(sys_freep) struct sys *own = load_descriptions(NULL, sys->arch);
	struct c_form_tally tally = { 0 };

	/* A few generated programs race with themselves. Random ones are for long_c_form, which has enough for a share.
	 */
	c_form_compare_generated(guest, own, 1, 4, &tally);
	assert_true(tally.succeeded > 0);
	assert_in_range(tally.different_programs, 0, 1);
}

static void each_round_of_each_copy_starts_without_files(void **state)
{
	for (const char *const *mode = (const char *const[]){ "", "user", "root", NULL }; *mode; mode++) {
		upload(MAKE_FILE MAKE_FILE,
		       (struct csource_options){
			       .sandbox = **mode ? *mode : NULL, .rounds = 2, .procs = 2, .trace = true });
		assert_string_equal(guest_output(guest, C_FORM_PATH " | sort | uniq -c | tr -s ' '"),
				    " 4 call 0 0 0\n 4 call 0 1 17\n");
	}
}

static void a_file_that_repeats_for_ever_takes_its_processes_with_it(void **state)
{
	upload(ENDS READ_END "\n",
	       (struct csource_options){
		       .sandbox = "namespace", .threads = true, .rounds = CSOURCE_FOREVER, .trace = true });
	guest_output(guest,
		     C_FORM_PATH " >/tmp/trace & until [ $(wc -l </tmp/trace) -ge 3 ]; do sleep 0.1; done; kill $!;"
				 " while pidof reproducer; do sleep 0.1; done");
}

static void boot(enum arch arch)
{
	sys = load_descriptions("tests/prog/c_form", arch);
	guest = guest_boot(&(struct guest_options){ arch, .keys = (const char *[]){ ONE_WORKER, NULL } });
}

static int boot_x86_64(void **state)
{
	boot(ARCH_X86_64);
	return 0;
}

static int boot_arm64(void **state)
{
	boot(ARCH_ARM64);
	return 0;
}

static int shut_down(void **state)
{
	guest_close(guest);
	sys_free(sys);
	guest = NULL;
	sys = NULL;
	return 0;
}

int main(void)
{
	const struct CMUnitTest both[] = {
		cmocka_unit_test(a_plain_file_lays_out_every_kind_of_field),
		cmocka_unit_test(results_match_the_executor),
		cmocka_unit_test(generated_programs_match_the_executor),
	};
	const struct CMUnitTest all[] = {
		both[0],
		both[1],
		both[2],
		cmocka_unit_test(each_round_of_each_copy_starts_without_files),
		cmocka_unit_test(a_file_that_repeats_for_ever_takes_its_processes_with_it),
	};

	return cmocka_run_group_tests_name("x86_64", all, boot_x86_64, shut_down) +
	       cmocka_run_group_tests_name("arm64", both, boot_arm64, shut_down);
}
