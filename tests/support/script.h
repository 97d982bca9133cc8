/*
 * Programs for the executor's tests: the text form against tests/executor/descriptions, one call
 * a line. A line may end with what the call must give: " => EPERM", " => failure", " => asleep" or " => any".
 * Without that it must succeed.
 */
#ifndef TESTS_SUPPORT_SCRIPT_H
#define TESTS_SUPPORT_SCRIPT_H

#include "tests/support/guest.h"

/* The wire form, which lasts until the test program ends. */
struct guest_program script_compile(enum arch arch, const char *script, unsigned flags);
/* Runs it and checks nothing. */
const struct run_result *script_run(struct guest *guest, const char *script, unsigned flags);
/* Checks that a run which reported every call is done, and what each call gave. */
void script_expect(const struct run_result *result, const char *script);
/* Runs it with WIRE_RUN_ALL_SIGNAL, and does the same. */
const struct run_result *script_check(struct guest *guest, const char *script, unsigned flags);
/* The number of a call that the descriptions have. */
uint64_t script_call_number(enum arch arch, const char *name);

#endif
