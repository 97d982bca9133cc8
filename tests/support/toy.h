/* A handful of made-up calls and a corpus for them, for tests of the fuzzing loop that need no board. */
#ifndef TESTS_SUPPORT_TOY_H
#define TESTS_SUPPORT_TOY_H

#include "daemon/fuzz/corpus.h"

struct toy {
	const char *dir;
	struct sys *sys;
	struct store *store;
	struct corpus *corpus;
};

/* cmocka's setup and teardown. The state is a struct toy in a new state directory. */
int toy_setup(void **state);
int toy_teardown(void **state);
#define toy_test(function) cmocka_unit_test_setup_teardown(function, toy_setup, toy_teardown)

/* Closes the store and opens it again, with the corpus of the build that has this identity. */
void toy_reopen(struct toy *toy, const char *identity);

/* The calls are getpid(), sync(), alarm(seconds), ioctl$A(value), ioctl$B(value) and ioctl$C(value). */
struct prog *toy_prog(const struct toy *toy, const char *text);
void assert_prog_is(const struct prog *prog, const char *text);

#endif
