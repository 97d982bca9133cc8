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

const struct image *demo_image(enum arch arch, bool with_module);

#endif
