/* When a campaign's summary says that it found the planted bugs. INFINITY if it did not. */
#ifndef BENCH_SUPPORT_FINDS_H
#define BENCH_SUPPORT_FINDS_H

#include "tests/support/planted_lab.h"

#include <jansson.h>

double finds_seconds(const json_t *summary, const struct planted_bug *planted);
double finds_all_seconds(const json_t *summary);

#endif
