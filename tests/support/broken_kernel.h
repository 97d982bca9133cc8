/* A kernel in git that fails to build, with markup, shell syntax and invalid UTF-8 in all that it says. */
#ifndef TESTS_SUPPORT_BROKEN_KERNEL_H
#define TESTS_SUPPORT_BROKEN_KERNEL_H

/* Its branch, and the error of its build, as printable text. */
#define BROKEN_BRANCH "a\"<b>&$(id)`x`\\xff"
#define BROKEN_ERROR "x.c:1: error: <b>\\xfe\\x1b[2J</b> ]]> @all"

/* Makes the repository. Returns [kernel broken] and [campaign broken], for the board "a" of a mock lab. */
const char *broken_kernel_sections(void);

#endif
