/* Harnesses built from source, and a lab of one emulated board to run them. Results last until the program ends. */
#ifndef TESTS_SUPPORT_HARNESS_LAB_H
#define TESTS_SUPPORT_HARNESS_LAB_H

#include "base/arch.h"
#include "tests/support/background.h"

#define EXAMPLE_HARNESS "contrib/harness/loader.c"

/* Compiles test_path(name) from a file, and returns that path. flags has blanks between its words. */
const char *harness_compile(enum arch arch, const char *name, const char *source_path, const char *flags);
/* The same from a text, and then packs it with `harness pack` as test_path("NAME.pack"). */
const char *harness_make(enum arch arch, const char *name, const char *source, const char *flags);

/*
 * Writes test_path("lab.conf"), with the state in test_path("state"), the board "guest", the kernel "demo" with the
 * example's driver, and then these sections. Returns its path.
 */
const char *harness_lab(enum arch arch, const char *sections);
/* Runs the campaign until it has a bug with a reproducer. Returns the summary. */
json_t *harness_hunt(const char *campaign);

#endif
