/* Rows about bugs as JSON, for the store's own files. */
#ifndef DAEMON_STORE_BUG_JSON_H
#define DAEMON_STORE_BUG_JSON_H

#include "daemon/store/sql.h"

/*
 * An array with an object for each row, keyed by column name. A column named `NAME:json` is parsed, one named
 * `NAME:bool` is a boolean, and the keys of one named `NAME:keys` stand beside the others.
 */
json_t *bug_json_query(struct store *store, const struct statement *query, struct error *err);

#endif
