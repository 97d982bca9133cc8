#include "board-agents/link.h"

#include "base/clock.h"
#include "board-agents/line.h"

#include <string.h>

/* An executor sends one a second. The limit allows for an hour of them piling up while the host was suspended. */
#define MAX_HEARTBEATS_A_SECOND 4096

struct link {
	struct remote *remote;
	struct exec *channel; /* NULL on a line */
	int line_fd;
	struct buf line_input;
	const char *awaited_boot_id; /* or NULL */
	struct note_taker taker;
	struct buf outbox, ready_frame;
	size_t taken;  /* bytes of the input that have been decoded */
	size_t looked; /* bytes of it that are known to hold no further frame */
	struct arena info_arena, reply_arena;
	struct executor_info info;
	struct reply reply;
	struct run_result last;
	bool may_repeat;  /* the last result has no calls, and only REPEAT has followed it */
	unsigned repeats; /* of it that are yet to be taken */
	uint64_t heard_ms;
	uint64_t counted_second;
	unsigned heartbeats;
};

static struct buf *input_of(const struct link *link)
{
	return link->channel ? exec_output(link->channel) : (struct buf *)&link->line_input;
}

static bool has_ended(const struct link *link)
{
	return link->channel && exec_has_ended(link->channel);
}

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
	struct buf *input = input_of(link);
	size_t used = 0;

	*got = false;
	if (link->taken < input->len &&
	    !protocol_take_reply(input->data + link->taken, input->len - link->taken, &used, arena, &link->reply, err))
		return false;
	if (!used) {
		buf_consume(input, link->taken);
		link->taken = 0;
		link->looked = input->len;
		return !has_ended(link) || exec_failed(link->channel, err);
	}
	if (link->reply.type == WIRE_READY && !link->ready_frame.len)
		buf_add(&link->ready_frame, input->data + link->taken, used);
	link->taken += used;
	link->heard_ms = clock_ms();
	*got = true;
	if (link->reply.type == WIRE_NOTE && link->taker.take && !link->awaited_boot_id)
		return link->taker.take(link->taker.ctx, &link->reply.note, err);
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

struct link *link_open(struct remote *remote, const char *command, const struct hello *hello, struct note_taker taker,
		       uint64_t deadline_ms, struct error *err)
{
	struct link *link = xcalloc(1, sizeof(*link));

	link->remote = remote;
	link->taker = taker;
	link->line_fd = -1;
	link->channel = exec_start(remote, command, deadline_ms, err);
	protocol_put_hello(&link->outbox, hello);
	if (link->channel && await_ready(link, deadline_ms, err))
		return link;
	error_format_prefix(err, "start the executor");
	link_close(link);
	return NULL;
}

bool link_park(struct link *link, int line_fd, uint64_t deadline_ms, struct error *err)
{
	const struct run_result *result;

	protocol_put_park(&link->outbox);
	while (!link->line_input.len)
		if (!send_outbox(link, err) || !remote_wait(link->remote, deadline_ms, err) ||
		    !line_exchange(line_fd, &(struct buf){ 0 }, &link->line_input, 0, err) ||
		    !link_take(link, &result, err))
			return error_prefix(err, "park the executor");
	return true;
}

struct link *link_adopt(const struct buf *ready_frame, struct note_taker taker, struct error *err)
{
	struct link *link = xmalloc(sizeof(*link));
	bool got;

	*link = (struct link){ .line_fd = -1, .taker = taker };
	buf_add(&link->line_input, ready_frame->data, ready_frame->len);
	if (take_frame(link, &link->info_arena, &got, err) &&
	    ((got && link->reply.type == WIRE_READY) || error_set(err, ERROR_LAB, "the executor never was ready"))) {
		link->info = link->reply.info;
		return link;
	}
	link_close(link);
	return NULL;
}

void link_wake(struct link *link, int line_fd, const char *boot_id, const char *message)
{
	link->line_fd = line_fd;
	link->awaited_boot_id = boot_id;
	link->line_input.len = link->outbox.len = link->taken = link->looked = link->repeats = 0;
	link->may_repeat = false;
	link->heard_ms = clock_ms();
	if (message)
		protocol_put_wake(&link->outbox, message);
}

bool link_wake_ahead(int line_fd, struct error *err)
{
	SCOPED(buf_free) struct buf frame = { 0 };

	protocol_put_wake(&frame, "");
	return line_send(line_fd, &frame, err);
}

bool link_is_awake(const struct link *link)
{
	return !link->awaited_boot_id;
}

bool link_is_on_line(const struct link *link)
{
	return !link->channel;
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
	if (link->line_fd >= 0)
		line_hang_up(link->line_fd);
	buf_free(&link->line_input);
	buf_free(&link->ready_frame);
	buf_free(&link->outbox);
	arena_free(&link->info_arena);
	arena_free(&link->reply_arena);
	free(link);
}

const struct executor_info *link_info(const struct link *link)
{
	return &link->info;
}

const struct buf *link_ready_frame(const struct link *link)
{
	return &link->ready_frame;
}

const struct buf *link_warnings(const struct link *link)
{
	static const struct buf none;

	return link->channel ? exec_errors(link->channel) : &none;
}

struct buf *link_outbox(struct link *link)
{
	return &link->outbox;
}

bool link_has_news(const struct link *link)
{
	return link->repeats || input_of(link)->len > link->looked || has_ended(link);
}

bool link_exchange(struct link *link, unsigned timeout_ms, struct error *err)
{
	if (!link->channel)
		return line_exchange(link->line_fd, &link->outbox, &link->line_input,
				     link_has_news(link) ? 0 : timeout_ms, err);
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

static bool take_awakening(struct link *link, struct error *err)
{
	if (!link->awaited_boot_id || link->reply.type != WIRE_AWAKE)
		return error_set(err, ERROR_KERNEL, "it is not the one that was parked in the snapshot");
	if (strcmp(link->reply.boot_id, link->awaited_boot_id) != 0)
		return error_set(err, ERROR_LAB, "it is of boot %.40s, and the snapshot of %s", link->reply.boot_id,
				 link->awaited_boot_id);
	link->awaited_boot_id = NULL;
	return true;
}

static bool take_result(struct link *link, const struct run_result **result, struct error *err)
{
	for (bool got = false; !link->repeats;) {
		arena_free(&link->reply_arena);
		if (!take_frame(link, &link->reply_arena, &got, err))
			return false;
		if (!got)
			return true;
		if ((link->awaited_boot_id || link->reply.type == WIRE_AWAKE) && !take_awakening(link, err))
			return false;
		if (link->reply.type == WIRE_REPEAT && !link->may_repeat)
			return error_set(err, ERROR_KERNEL, "it repeated something other than a result without calls");
		link->repeats = link->reply.repeats;
		link->may_repeat = link->repeats || (link->reply.type == WIRE_RESULT && !link->reply.result.ncalls);
		if (link->reply.type == WIRE_RESULT) {
			link->last = link->reply.result;
			*result = &link->last;
			return true;
		}
		if (link->reply.type == WIRE_READY)
			return error_set(err, ERROR_KERNEL, "it said twice that it is ready");
		if (link->reply.type == WIRE_HEARTBEAT && !count_heartbeat(link, err))
			return false;
	}
	link->repeats--;
	link->last.seq++;
	*result = &link->last;
	return true;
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
