/* Which reset is sound for what happened, and which of those is cheapest. */
#include "board-agents/ladder.h"
#include "board-agents/self_kexec.h"
#include "tests/support/test.h"

#define ALL (~RESET_BIT(RESET_SNAPSHOT))
#define TRACE "Call Trace:\n <TASK>\n cam_read+0x10/0x20\n vfs_read+0x1/0x2\n do_syscall_64+0x1/0x2\n </TASK>\n"
#define WARNING \
	"------------[ cut here ]------------\nWARNING: CPU: 0 PID: 5 at cam.c:1 cam_read+0x10/0x20\n" \
	"RIP: 0010:cam_read+0x10/0x20\n" TRACE "---[ end trace 0000000000000000 ]---\n"
#define RULE "==================================================================\n"
#define KASAN \
	RULE "BUG: KASAN: slab-use-after-free in cam_read+0x10/0x20\nRead of size 4 at addr ffff888000000000 by task a/5\n" TRACE \
		RULE

static void each_damage_gets_the_first_rung_that_mends_it(void **state)
{
	const struct reset_cost costs[RESETS] = { 0 };

	assert_int_equal(ladder_choose(costs, ALL, DAMAGE_EXECUTOR), RESET_EXECUTOR);
	assert_int_equal(ladder_choose(costs, ALL, DAMAGE_DRIVER), RESET_MODULES);
	assert_int_equal(ladder_choose(costs, ALL, DAMAGE_KERNEL), RESET_KEXEC);
	assert_int_equal(ladder_choose(costs, ALL, DAMAGE_MEMORY), RESET_WARM);
	assert_int_equal(ladder_choose(costs, ALL, DAMAGE_BOARD), RESET_POWER);
	assert_int_equal(ladder_choose(costs, ALL & ~RESET_BIT(RESET_WARM), DAMAGE_MEMORY), RESET_POWER);
}

static void a_rung_that_is_dearer_or_keeps_failing_is_passed_over(void **state)
{
	struct reset_cost costs[RESETS] = {
		[RESET_KEXEC] = { 2, .total_us = 90 }, [RESET_WARM] = { 1, .total_us = 40 }
	};

	assert_int_equal(ladder_choose(costs, ALL, DAMAGE_KERNEL), RESET_WARM);
	costs[RESET_WARM].failures_in_a_row = 2;
	assert_int_equal(ladder_choose(costs, ALL, DAMAGE_KERNEL), RESET_KEXEC);
	assert_int_equal(ladder_choose(costs, ALL, DAMAGE_MEMORY), RESET_POWER);
	costs[RESET_WARM] = (struct reset_cost){ 0 };
	costs[RESET_POWER] = (struct reset_cost){ 1, .total_us = 10 };
	assert_int_equal(ladder_choose(costs, ALL, DAMAGE_KERNEL), RESET_WARM);
}

static bool is_sound(const char *console)
{
	return self_kexec_is_sound(console, strlen(console));
}

static void kexec_is_not_trusted_after_a_bad_access(void **state)
{
	assert_true(is_sound("Linux version 6.12\n"));
	assert_true(is_sound(WARNING));
	assert_false(is_sound(KASAN));
	assert_false(is_sound(KASAN WARNING));
	assert_false(is_sound(WARNING KASAN));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_damage_gets_the_first_rung_that_mends_it),
		cmocka_unit_test(a_rung_that_is_dearer_or_keeps_failing_is_passed_over),
		cmocka_unit_test(kexec_is_not_trusted_after_a_bad_access),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
