/* cmocka, and the helpers that tests of every folder share. They fail the test rather than return an error. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include "base/buf.h"
#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* Like fail_msg(), but the compiler and the linter know that it does not return. */
__attribute__((noreturn)) void test_fail_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
#define test_fail(...) test_fail_at(__FILE__, __LINE__, __VA_ARGS__)

/* For calls that fill a struct error. */
#define assert_ok(result, err) ((result) ? (void)0 : test_fail("%s: %s", #result, (err)->text))
#define assert_contains(text, part) test_contains_at(__FILE__, __LINE__, text, part)
void test_contains_at(const char *file, int line, const char *text, const char *part);

/* LABFUZZ_SEED, or a new seed. Either way it is printed. */
uint64_t test_seed(void);

/* A path inside a folder that is removed when the test program ends. The string lasts as long. */
const char *test_path(const char *name);
/* Writes text to test_path(name), making folders as needed, and returns the path. */
const char *test_write(const char *name, const char *text);
/* The contents of a file, as a string that lasts until the program ends. Tests run in the project's root. */
const char *test_read(const char *path);

/* The labfuzz that was built with this test. */
const char *test_labfuzz_path(void);

struct outcome {
	int status;	       /* the exit status, or 128 plus the signal */
	const char *out, *err; /* last until the program ends */
};

/* Runs labfuzz with input (or nothing) on its stdin. */
#define run_labfuzz(input, ...) test_run(input, (const char *const[]){ test_labfuzz_path(), __VA_ARGS__, NULL })
struct outcome test_run(const char *input, const char *const *argv);

#endif
