/* What only the full kernel can show: KASLR, seccomp, the firewall, and kmemleak. */
#include "tests/executor/fences.h"

#define TEXT_ADDRESS "grep -m1 ' _stext$' /proc/kallsyms"

/* Machine code passes by the executor's checks. It mounts `type` on ".", and spins if that works. */
#define MOUNT_BY_CODE(type) \
	"mount(" PATH("none") ", &(0x7f0000000200)='.\\x00', &(0x7f0000000210)='" type \
			      "\\x00', 0x40000, 0x0) => any\n" HANDLER( \
				      "48bf0002000020000000" /* mov rdi, "." */ \
				      "4889fe488d5710"	     /* mov rsi, rdi; lea rdx, [rdi + 16] */ \
				      "41ba040000004531c0"   /* mov r10d, MS_NODEV; xor r8d, r8d */ \
				      "b8a50000000f05"	     /* mount */ \
				      "4885c074fe"	     /* while (!rax) */ \
				      "b8e70000000f05")	     /* exit_group */

static void seccomp_stops_machine_code(void **state)
{
	/* That it works where it may shows that the code is right. */
	assert_int_equal(script_run(guest, MOUNT_BY_CODE("tmpfs"), 0)->outcome, WIRE_TIMED_OUT);
	assert_int_equal(script_run(guest, MOUNT_BY_CODE("devtmpfs"), WIRE_RUN_SANDBOX(WIRE_SANDBOX_ROOT))->outcome,
			 WIRE_WORKER_DIED);
	script_check(guest, "bpf(0x11, 0x0, 0x0) => EPERM\nbpf(0xe, 0x0, 0x0) => EPERM",
		     WIRE_RUN_SANDBOX(WIRE_SANDBOX_ROOT));
}

/* A batch with one NFT_MSG_NEWTABLE for the table "t", which must not exist; then the answer must be an ACK. */
#define NEW_TABLE \
	"r0 = socket(0x10, 0x3, 0xc)\n" \
	"write(r0, &AUTO=\"140000001000010000000000000000000000000a" \
	"1c000000000a01060100000000000000020000000600010074000000" \
	"140000001100010002000000000000000000000a\", 0x44)\n"
/* Without NLM_F_ACK, only an error is answered. */
#define NO_ERROR "read(r0, &AUTO=\"\"/1, 0x1) => asleep\n"
#define AN_ERROR "read(r0, &AUTO=\"\"/1, 0x1)\n"

static void a_fresh_run_gets_an_empty_firewall(void **state)
{
	script_check(guest, NEW_TABLE NO_ERROR, WIRE_RUN_FRESH);
	script_check(guest, NEW_TABLE AN_ERROR, 0);
	script_check(guest, NEW_TABLE NO_ERROR, WIRE_RUN_FRESH);
}

static void add_signal(struct buf *signal)
{
	const char *script = "getppid()\nclose(0x32) => EBADF";

	/* Of two runs, what both reach is free of interrupts' leftovers. */
	const struct run_result *first = script_check(guest, script, 0), *second = script_check(guest, script, 0);
	for (size_t i = 0; i < first->ncalls; i++)
		for (size_t j = 0; j < first->calls[i].nsignal; j++)
			if (reports(second, first->calls[i].signal[j]))
				buf_printf(signal, "%zu:%llx ", i, (unsigned long long)first->calls[i].signal[j]);
}

static void signal_is_the_same_under_kaslr(void **state)
{
	SCOPED(buf_free) struct buf first = { 0 };
	SCOPED(buf_free) struct buf second = { 0 };
	SCOPED(freep) char *address = xstrdup(guest_output(guest, TEXT_ADDRESS));

	assert_false(guest_start_executor(guest, NULL)->features & WIRE_HAS_LEAK_SCANS);
	add_signal(&first);
	assert_contains(buf_str(&first), " 1:");
	/* The last test needs this boot's other differences. There are only some hundreds of places. */
	boot_options.cmdline = "kmemleak=on";
	boot_options.no_panic = true;
	do {
		shut_down(state);
		boot(state);
	} while (!strcmp(guest_output(guest, TEXT_ADDRESS), address));
	add_signal(&second);
	assert_string_equal(buf_str(&first), buf_str(&second));
}

static void a_leak_reaches_the_console(void **state)
{
	assert_true(guest_start_executor(guest, NULL)->features & WIRE_HAS_LEAK_SCANS);
	script_check(guest, ORDINARY_PROGRAM, WIRE_RUN_FIND_LEAKS);
	assert_null(strstr(guest_console(guest), "BUG: memory leak"));

	/* The oops ends the task that was to free the memory. */
	guest_output(guest, "sh -c 'echo EXEC_KMALLOC >/sys/kernel/debug/provoke-crash/DIRECT' || :");
	script_check(guest, "getpid()", WIRE_RUN_FIND_LEAKS);
	guest_await_console(guest, "BUG: memory leak");
	guest_await_console(guest, "  backtrace");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reach_for_the_board_as_root),	      cmocka_unit_test(seccomp_stops_machine_code),
		cmocka_unit_test(a_fresh_run_gets_an_empty_firewall), cmocka_unit_test(the_canaries_are_untouched),
		cmocka_unit_test(signal_is_the_same_under_kaslr),     cmocka_unit_test(a_leak_reaches_the_console),
	};

	boot_options = (struct guest_options){ .full = true, .keys = (const char *[]){ ONE_WORKER, NULL } };
	after_boot = set_canaries;
	return RUN_ON(tests, ARCH_X86_64);
}
