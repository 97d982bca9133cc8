/* The guest that the tests of one program share. */
#ifndef TESTS_EXECUTOR_BOOTS_H
#define TESTS_EXECUTOR_BOOTS_H

#include "tests/support/guest.h"

static struct guest *guest;
static struct guest_options boot_options;
static void (*after_boot)(void);

static inline int boot(void **state)
{
	guest = guest_boot(&boot_options);
	if (after_boot)
		after_boot();
	return 0;
}

static inline int shut_down(void **state)
{
	guest_close(guest);
	guest = NULL;
	return 0;
}

/* Each returns the number of tests that failed. */
#define RUN_ON(tests, which) \
	(boot_options.arch = (which), cmocka_run_group_tests_name(arch_names[which], tests, boot, shut_down))
#define RUN_ON_BOTH(tests) (RUN_ON(tests, ARCH_X86_64) ? 1 : RUN_ON(tests, ARCH_ARM64))

#endif
