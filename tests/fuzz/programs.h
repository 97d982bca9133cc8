/* What the fuzz targets that meet programs share. They only read and write them. */
#ifndef TESTS_FUZZ_PROGRAMS_H
#define TESTS_FUZZ_PROGRAMS_H

#include "prog/prog.h"
#include "tests/fuzz/fuzz.h"

enum { FUZZ_FEATURES, FUZZ_LANGUAGE, FUZZ_LINUX, FUZZ_DESCRIPTIONS };

#define FUZZ_FEATURES_DIR "tests/prog/descriptions"

/* One of those sets of descriptions, chosen by any number. It lasts for good. */
const struct sys *fuzz_sys(unsigned choice);
/* The program validates, comes back the same from its text and its wire form, and is one that the executor takes. */
void require_sound(const struct sys *sys, const struct prog *prog);

#endif
