/* The pseudo-calls that the small kernel can serve, through the executor, on both architectures. */
#include "tests/executor/cases.h"
#include "tests/pseudo/cases.h"

static int boot(enum arch arch)
{
	guest = guest_boot(&(struct guest_options){ .arch = arch, .keys = (const char *const[]){ ONE_WORKER, NULL } });
	return 0;
}

static int boot_x86_64(void **state)
{
	return boot(ARCH_X86_64);
}

static int boot_arm64(void **state)
{
	return boot(ARCH_ARM64);
}

int main(void)
{
	const struct CMUnitTest tests[] = { SMALL_KERNEL_CASES };

	return cmocka_run_group_tests_name("x86_64", tests, boot_x86_64, shut_down) +
	       cmocka_run_group_tests_name("arm64", tests, boot_arm64, shut_down);
}
