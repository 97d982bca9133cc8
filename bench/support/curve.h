/* Coverage against time, as an array with the number of distinct PCs at each second from 0. */
#ifndef BENCH_SUPPORT_CURVE_H
#define BENCH_SUPPORT_CURVE_H

#include "base/map.h"
#include "daemon/fuzz/signal.h"

#include <jansson.h>

/* firsts maps each PC to the earliest second of a program that shows it. Programs may come in any order. */
void curve_note(struct map *firsts, const struct signal *signal, uint64_t second);
/* What came after the last second is left out. */
json_t *curve_make(const struct map *firsts, uint64_t last_second);

double curve_final(const json_t *curve);
/* The first second with that much coverage, or INFINITY. */
double curve_reaches(const json_t *curve, double coverage);

#endif
