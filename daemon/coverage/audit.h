/* Compares what a corpus claims with what a board shows. docs/coverage.md gives the keys of the result. */
#ifndef DAEMON_COVERAGE_AUDIT_H
#define DAEMON_COVERAGE_AUDIT_H

#include "daemon/coverage/stock.h"

#define AUDIT_PASS_PERCENT 99
#define AUDIT_MAX_RUNS 10

/* Each run after the first has a boot of its own, and takes only the entries that claim signal not yet shown. */
json_t *audit_corpus(struct stock *stock, const struct operation_site *site, unsigned runs, struct error *err);

#endif
