/*
 * The demo's kernels, root images and driver, for tests that boot guests. Each is built on first use
 * unless the cache has it; a failure fails the test. Results last until the program ends. Main thread only.
 */
#ifndef TESTS_SUPPORT_DEMO_H
#define TESTS_SUPPORT_DEMO_H

#include "board-agents/image.h"

const char *demo_kernel(enum arch arch);
const char *demo_vmlinux(enum arch arch);
const char *demo_root(enum arch arch);
/* The driver with the planted bugs. */
const char *demo_module(enum arch arch);
/* The driver of the example harness. */
const char *demo_loader(enum arch arch);
/* The keys of a [kernel] section for Debian's own kernel, which is downloaded on first use. */
const char *demo_stock_kernel_keys(enum arch arch, bool with_drivers);

const struct image *demo_image(enum arch arch, bool with_module);

/* The full kernel, which only long tests may use: its first build takes twenty minutes. */
const struct image *demo_full_image(enum arch arch, bool with_module);
const char *demo_full_vmlinux(enum arch arch);
/* The [board] keys that bring up its virtual devices and list them: key, value, key, value, NULL. */
const char *const *demo_full_keys(enum arch arch, bool with_module);

#endif
