/* Programs into and out of a lab. Any thread may call these. docs/corpus.md gives the keys of the results. */
#ifndef DAEMON_EXCHANGE_H
#define DAEMON_EXCHANGE_H

#include "daemon/lab.h"
#include "daemon/store/import_rows.h"

/*
 * Fits programs, an array of strings, to the lab's descriptions and stores them all, or on failure none.
 * kernel and arch are names, or NULL for every one of the lab's. It fails if no program is usable.
 */
json_t *exchange_import(struct lab *lab, const char *kernel, const char *arch, const json_t *programs,
			struct error *err);
json_t *exchange_export(struct lab *lab, struct export_filter filter, struct error *err);

#endif
