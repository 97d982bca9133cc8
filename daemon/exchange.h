/* Programs into and out of a lab. Any thread may call these. docs/corpus.md gives the keys of the results. */
#ifndef DAEMON_EXCHANGE_H
#define DAEMON_EXCHANGE_H

#include "daemon/lab.h"
#include "daemon/store/import_rows.h"
#include "prog/prog.h"

/* Appends one program from elsewhere as the lab would store it: repaired and neutralized. Fails if no call is left. */
MUST_CHECK bool exchange_fit(const struct sys *sys, const char *text, size_t len, struct prog_repairs *repairs,
			     struct buf *out, struct error *err);

/*
 * Fits programs, an array of strings, to the lab's descriptions and stores them all, or on failure none.
 * kernel and arch are names, or NULL for every one of the lab's. It fails if no program is usable.
 */
json_t *exchange_import(struct lab *lab, const char *kernel, const char *arch, const json_t *programs,
			struct error *err);
json_t *exchange_export(struct lab *lab, struct export_filter filter, struct error *err);

#endif
