#include "daemon/store/row_json.h"

#include <inttypes.h>
#include <string.h>

static json_t *column_json(sqlite3_stmt *row, int column, const char *form)
{
	if (strcmp(form, ":bool") == 0)
		return json_boolean(sqlite3_column_int(row, column));
	if (form[0]) {
		json_t *parsed = json_loads(sql_column_text(row, column), 0, NULL);

		return parsed ? parsed : json_null();
	}
	switch (sqlite3_column_type(row, column)) {
	case SQLITE_INTEGER:
		return json_integer(sqlite3_column_int64(row, column));
	case SQLITE_NULL:
		return json_null();
	default:
		return json_string(sql_column_text(row, column));
	}
}

static void append_object(void *ctx, sqlite3_stmt *row)
{
	json_t *object = json_object();

	for (int column = 0; column < sqlite3_column_count(row); column++) {
		const char *name = sqlite3_column_name(row, column), *form = strchrnul(name, ':');
		json_t *value = column_json(row, column, form);

		if (strcmp(form, ":keys") == 0)
			json_object_update_new(object, value);
		else
			json_object_setn_new(object, name, form - name, value);
	}
	json_array_append_new(ctx, object);
}

json_t *row_json_query(struct store *store, const struct statement *query, struct error *err)
{
	json_auto_t *rows = json_array();

	return store_read(store, query, append_object, rows, err) ? json_incref(rows) : NULL;
}

static void append_parsed(void *ctx, sqlite3_stmt *row)
{
	json_array_append_new(ctx, json_loads(sql_column_text(row, 0), 0, NULL));
}

json_t *row_json_list(struct store *store, const struct statement *query, struct error *err)
{
	json_auto_t *list = json_array();

	return store_read(store, query, append_parsed, list, err) ? json_incref(list) : NULL;
}

json_t *row_json_only(json_t *rows, const char *what, int64_t id, struct error *err)
{
	json_auto_t *all = rows;

	if (all && !json_array_size(all))
		error_format(err, ERROR_INPUT, "there is no %s %" PRId64, what, id);
	return json_incref(json_array_get(all, 0));
}

json_t *row_json_first(json_t *rows)
{
	json_auto_t *all = rows;

	return all && !json_array_size(all) ? json_null() : json_incref(json_array_get(all, 0));
}

json_t *row_json_page(struct store *store, const char *key, const struct statement *query, const char *count_sql,
		      struct page page, struct error *err)
{
	struct statement count = *query;
	int64_t total = 0;

	count.sql = count_sql;
	if (!store_read(store, &count, sql_take_integer, &total, err))
		return NULL;
	return page_wrap(key, row_json_query(store, query, err), page, total);
}
