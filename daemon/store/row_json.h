/* Rows as JSON, for the store's own files. */
#ifndef DAEMON_STORE_ROW_JSON_H
#define DAEMON_STORE_ROW_JSON_H

#include "daemon/page.h"
#include "daemon/store/sql.h"

/*
 * An array with an object for each row, keyed by column name. A column named `NAME:json` is parsed, one named
 * `NAME:bool` is a boolean, and the keys of one named `NAME:keys` stand beside the others.
 */
json_t *row_json_query(struct store *store, const struct statement *query, struct error *err);
/* An array with the JSON in each row's first column. */
json_t *row_json_list(struct store *store, const struct statement *query, struct error *err);
/* Both release an array or pass on its NULL, and give its first row. With none, that is ERROR_INPUT or JSON's null. */
json_t *row_json_only(json_t *rows, const char *what, int64_t id, struct error *err);
json_t *row_json_first(json_t *rows);
/* As page_wrap(). query selects the page's rows. count_sql counts them all, with as many of its values as it names. */
json_t *row_json_page(struct store *store, const char *key, const struct statement *query, const char *count_sql,
		      struct page page, struct error *err);

#endif
