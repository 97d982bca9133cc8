#include "daemon/page.h"

json_t *page_wrap(const char *key, json_t *items, struct page page, int64_t total)
{
	int64_t next = page.offset + (int64_t)json_array_size(items);

	if (!items)
		return NULL;
	return json_pack("{s:o, s:{s:I, s:I, s:o}}", key, items, "page", "total", (json_int_t)total, "offset",
			 (json_int_t)page.offset, "next",
			 next > page.offset && next < total ? json_integer(next) : json_null());
}

json_t *page_cut(json_t *object, const char *key, struct page page)
{
	const json_t *all = json_object_get(object, key);
	int64_t total = (int64_t)json_array_size(all);

	if (!object)
		return NULL;
	json_t *items = json_array();

	for (int64_t i = page.offset; i < total && i - page.offset < page.limit; i++)
		json_array_append(items, json_array_get(all, i));
	json_object_update_new(object, page_wrap(key, items, page, total));
	return object;
}
