/* One run of the executor, on one SSH channel. Every failure here ends the link. One thread uses it. */
#ifndef BOARD_AGENTS_LINK_H
#define BOARD_AGENTS_LINK_H

#include "board-agents/protocol.h"
#include "board-agents/ssh/exec.h"

struct link;

/* Starts command, says hello and waits until the executor is ready. */
struct link *link_open(struct remote *remote, const char *command, const struct hello *hello, uint64_t deadline_ms,
		       struct error *err);
/* Ends the executor's input, which makes it exit, and waits for that. */
MUST_CHECK bool link_finish(struct link *link, uint64_t deadline_ms, struct error *err);
/* Does not wait. Takes NULL. */
void link_close(struct link *link);

/* Lasts as long as the link. */
const struct executor_info *link_info(const struct link *link);
/* The end of what the executor has written to stderr, raw. */
const struct buf *link_warnings(const struct link *link);

/* Frames that have not been sent. Append with protocol_put_run() and protocol_put_known(). */
struct buf *link_outbox(struct link *link);
/* Sends what the board has room for. Unless something has come already, waits up to timeout_ms for it. */
MUST_CHECK bool link_exchange(struct link *link, unsigned timeout_ms, struct error *err);
/* Sets *result to the next result that has come, valid until the next call, or to NULL. */
MUST_CHECK bool link_take(struct link *link, const struct run_result **result, struct error *err);
/* When the last whole frame was taken, on the clock_ms() scale. */
uint64_t link_heard_ms(const struct link *link);
/* Whether bytes have come that link_take() has not looked at. */
bool link_has_news(const struct link *link);

#endif
