/* Minimizes a stored corpus by what a board shows. docs/coverage.md gives the keys of the result. */
#ifndef DAEMON_COVERAGE_SHRINK_H
#define DAEMON_COVERAGE_SHRINK_H

#include "daemon/coverage/stock.h"

/* Nothing else may use the build's corpus meanwhile. With a NULL store it only says what it would do. */
json_t *shrink_corpus(struct stock *stock, const struct operation_site *site, struct store *store, struct error *err);

#endif
