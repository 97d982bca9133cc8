#include "daemon/hub/parcel.h"

#include "base/text.h"
#include "base/utf8.h"
#include "daemon/hub/message.h"

#include <string.h>

const char *hub_parcel_printable(struct hub_parcel *parcel, const char *text, size_t max_bytes)
{
	SCOPED(buf_free) struct buf safe = { 0 };

	text_add_printable(&safe, text, strlen(text), false);
	return arena_strndup(&parcel->arena, buf_str(&safe), utf8_fit(buf_str(&safe), max_bytes));
}

void hub_parcel_add(struct hub_parcel *parcel, const struct hub_item *item)
{
	const struct hub_item copy = {
		.arch = arena_strdup(&parcel->arena, item->arch),
		.text = arena_strdup(&parcel->arena, item->text),
		.title = item->title ? hub_parcel_printable(parcel, item->title, HUB_MAX_TITLE_BYTES) : NULL,
		.sender = item->sender ? arena_strdup(&parcel->arena, item->sender) : NULL,
		.hash = item->hash,
	};

	PUSH(parcel->step.items, parcel->step.nitems, copy);
}

void hub_parcel_free(struct hub_parcel *parcel)
{
	free(parcel->step.items);
	arena_free(&parcel->arena);
	*parcel = (struct hub_parcel){ 0 };
}
