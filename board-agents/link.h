/*
 * One run of the executor, on one SSH channel or on the line of a restored snapshot. Every failure here ends
 * the link. One thread uses it.
 */
#ifndef BOARD_AGENTS_LINK_H
#define BOARD_AGENTS_LINK_H

#include "board-agents/protocol.h"
#include "board-agents/ssh/exec.h"

struct link;

/* Hears an executor's notes. False ends the link. Without a function they are dropped. */
struct note_taker {
	bool (*take)(void *ctx, const struct note *note, struct error *err);
	void *ctx;
};

/* Starts command, says hello and waits until the executor is ready. */
struct link *link_open(struct remote *remote, const char *command, const struct hello *hello, struct note_taker taker,
		       uint64_t deadline_ms, struct error *err);
/* Has an executor without work move to the line, and waits until it has. The link is then only to be closed. */
MUST_CHECK bool link_park(struct link *link, int line_fd, uint64_t deadline_ms, struct error *err);
/* For a parked executor, which once sent that link_ready_frame(). link_wake() comes next. */
struct link *link_adopt(const struct buf *ready_frame, struct note_taker taker, struct error *err);
/*
 * Starts over on the line of a machine that has just been restored. Nothing that comes is taken unless it begins
 * with boot_id. That and the descriptor must outlast their use. A message that is not empty goes to the kernel's log.
 * It is NULL after link_wake_ahead().
 */
void link_wake(struct link *link, int line_fd, const char *boot_id, const char *message);
/* For a machine that is to be used later. Its answer stays on the line. */
MUST_CHECK bool link_wake_ahead(int line_fd, struct error *err);
/* Whether that answer has been taken. */
bool link_is_awake(const struct link *link);
bool link_is_on_line(const struct link *link);
/* Over SSH: ends the executor's input, which makes it exit, and waits for that. */
MUST_CHECK bool link_finish(struct link *link, uint64_t deadline_ms, struct error *err);
/* Does not wait. Takes NULL. */
void link_close(struct link *link);

/* Lasts as long as the link. */
const struct executor_info *link_info(const struct link *link);
const struct buf *link_ready_frame(const struct link *link);
/* The end of what the executor has written to stderr, raw. A line carries none. */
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
