/* Checks of the C form that its short and long tests share. A failure fails the test. */
#ifndef TESTS_SUPPORT_C_FORM_H
#define TESTS_SUPPORT_C_FORM_H

#include "prog/csource.h"
#include "tests/support/guest.h"

/* The caller frees it. */
char *c_form_of(const struct prog *prog, const struct csource_options *options);

/* Generates `count` programs, some with call properties, and compiles each under options chosen at random. */
void c_form_compile_generated(const struct sys *sys, uint64_t seed, unsigned count);

#define C_FORM_PATH "/tmp/reproducer"
/* Compiles the file, and puts it in the guest as C_FORM_PATH. */
void c_form_upload(struct guest *guest, enum arch arch, const char *source);

struct c_form_tally {
	unsigned programs, calls;
	unsigned unsteady; /* calls left out: asleep at the end, or with a result that varies in the executor */
	unsigned succeeded, different_calls, different_programs;
};

/*
 * Runs a program in the executor and as C, in the same sandbox mode, and adds to the tally.
 * A difference is printed with its program. The guest must have one worker.
 */
void c_form_compare(struct guest *guest, const struct prog *prog, enum arch arch, struct c_form_tally *tally);
void c_form_compare_generated(struct guest *guest, const struct sys *sys, uint64_t seed, unsigned count,
			      struct c_form_tally *tally);

#endif
