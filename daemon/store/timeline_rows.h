/* What has happened to each board. The rules of store.h hold; docs/api.md lists the events. */
#ifndef DAEMON_STORE_TIMELINE_ROWS_H
#define DAEMON_STORE_TIMELINE_ROWS_H

#include "daemon/page.h"
#include "daemon/store/store.h"

/* text is any bytes. store_put_crash() adds the crashes that are filed. */
void store_put_board_event(struct store *store, const char *board, const char *event, const char *text);
/* Newest first, under `events`. A NULL event stands for all. */
json_t *store_get_board_events(struct store *store, const char *board, const char *event, struct page page,
			       struct error *err);

#endif
