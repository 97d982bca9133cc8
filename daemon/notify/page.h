/* Lines of text with the lab's JSON fields in them, for mail or for a chat service. Not thread-safe. */
#ifndef DAEMON_NOTIFY_PAGE_H
#define DAEMON_NOTIFY_PAGE_H

#include "base/buf.h"

#include <jansson.h>

struct page {
	struct buf *out;
	bool chat;
};

/* Appends a format in which {key} is a text or a number of the object, and {~key} a duration in seconds. */
void page_add(const struct page *page, const char *format, const json_t *object);
/* Appends a text of many lines, indented. */
void page_add_block(const struct page *page, const char *text);

#endif
