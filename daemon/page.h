/* Lists that are read in parts. Plain data and pure functions. */
#ifndef DAEMON_PAGE_H
#define DAEMON_PAGE_H

#include <jansson.h>
#include <stdint.h>

struct page {
	int64_t limit, offset;
};

/* An object with `items` under key, and `page`: total, offset and next. It takes items; NULL gives NULL. */
json_t *page_wrap(const char *key, json_t *items, struct page page, int64_t total);
/* The same for an object that has the whole list under key. It changes and returns the object. */
json_t *page_cut(json_t *object, const char *key, struct page page);

#endif
