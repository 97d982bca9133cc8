#include "board-agents/link.h"

#include "base/clock.h"

/* An executor sends one a second. The limit allows for an hour of them piling up while the host was suspended. */
#define MAX_HEARTBEATS_A_SECOND 4096

struct link {
	struct remote *remote;
	struct exec *channel;
	struct buf outbox;
	size_t taken;  /* bytes of the channel's output that have been decoded */
	size_t looked; /* bytes of it that are known to hold no further frame */
	struct arena info_arena, reply_arena;
	struct executor_info info;
	struct reply reply;
	uint64_t heard_ms;
	uint64_t counted_second;
	unsigned heartbeats;
};

static bool send_outbox(struct link *link, struct error *err)
{
	size_t sent = 0;

	if (!exec_write(link->channel, link->outbox.data, link->outbox.len, &sent, err))
		return false;
	buf_consume(&link->outbox, sent);
	return true;
}

/* Decodes into link->reply, and sets *got if a whole frame had come. */
static bool take_frame(struct link *link, struct arena *arena, bool *got, struct error *err)
{
	struct buf *input = exec_output(link->channel);
	size_t used = 0;

	*got = false;
	if (link->taken < input->len &&
	    !protocol_take_reply(input->data + link->taken, input->len - link->taken, &used, arena, &link->reply, err))
		return false;
	if (!used) {
		buf_consume(input, link->taken);
		link->taken = 0;
		link->looked = input->len;
		return !exec_has_ended(link->channel) || exec_failed(link->channel, err);
	}
	link->taken += used;
	link->heard_ms = clock_ms();
	*got = true;
	return link->reply.type != WIRE_FATAL || error_set(err, ERROR_KERNEL, "%s", link->reply.fatal);
}

static bool await_ready(struct link *link, uint64_t deadline_ms, struct error *err)
{
	for (bool got = false;;) {
		if (!send_outbox(link, err) || !take_frame(link, &link->info_arena, &got, err))
			return false;
		if (got && link->reply.type == WIRE_READY)
			break;
		if (got && link->reply.type == WIRE_RESULT)
			return error_set(err, ERROR_KERNEL, "it sent a result before it was ready");
		if (!got && !remote_wait(link->remote, deadline_ms, err))
			return false;
	}
	link->info = link->reply.info;
	return true;
}

struct link *link_open(struct remote *remote, const char *command, const struct hello *hello, uint64_t deadline_ms,
		       struct error *err)
{
	struct link *link = xcalloc(1, sizeof(*link));

	link->remote = remote;
	link->channel = exec_start(remote, command, deadline_ms, err);
	protocol_put_hello(&link->outbox, hello);
	if (link->channel && await_ready(link, deadline_ms, err))
		return link;
	error_format_prefix(err, "start the executor");
	link_close(link);
	return NULL;
}

bool link_finish(struct link *link, uint64_t deadline_ms, struct error *err)
{
	exec_end_input(link->channel);
	while (!exec_has_ended(link->channel)) {
		exec_output(link->channel)->len = link->taken = link->looked = 0;
		if (!remote_wait(link->remote, deadline_ms, err))
			return error_prefix(err, "stop the executor");
	}
	return true;
}

void link_close(struct link *link)
{
	if (!link)
		return;
	exec_close(link->channel);
	buf_free(&link->outbox);
	arena_free(&link->info_arena);
	arena_free(&link->reply_arena);
	free(link);
}

const struct executor_info *link_info(const struct link *link)
{
	return &link->info;
}

const struct buf *link_warnings(const struct link *link)
{
	return exec_errors(link->channel);
}

struct buf *link_outbox(struct link *link)
{
	return &link->outbox;
}

bool link_has_news(const struct link *link)
{
	return exec_output(link->channel)->len > link->looked || exec_has_ended(link->channel);
}

bool link_exchange(struct link *link, unsigned timeout_ms, struct error *err)
{
	if (send_outbox(link, err) && (link_has_news(link) || remote_poll(link->remote, timeout_ms, err)))
		return true;
	return error_prefix(err, "SSH");
}

static bool count_heartbeat(struct link *link, struct error *err)
{
	if (link->counted_second != link->heard_ms / 1000) {
		link->counted_second = link->heard_ms / 1000;
		link->heartbeats = 0;
	}
	return ++link->heartbeats <= MAX_HEARTBEATS_A_SECOND || error_set(err, ERROR_KERNEL, "a flood of heartbeats");
}

static bool take_result(struct link *link, const struct run_result **result, struct error *err)
{
	for (bool got = false;;) {
		arena_free(&link->reply_arena);
		if (!take_frame(link, &link->reply_arena, &got, err))
			return false;
		if (!got)
			return true;
		if (link->reply.type == WIRE_RESULT) {
			*result = &link->reply.result;
			return true;
		}
		if (link->reply.type == WIRE_READY)
			return error_set(err, ERROR_KERNEL, "it said twice that it is ready");
		if (!count_heartbeat(link, err))
			return false;
	}
}

bool link_take(struct link *link, const struct run_result **result, struct error *err)
{
	*result = NULL;
	return take_result(link, result, err) || error_prefix(err, "executor");
}

uint64_t link_heard_ms(const struct link *link)
{
	return link->heard_ms;
}
