/* console = rfc2217: a terminal server's Telnet port with COM port control, which sets the line and carries BREAK. */
#include "base/clock.h"
#include "base/lock.h"
#include "base/text.h"
#include "console/socket.h"
#include "console/telnet.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define HANDSHAKE_MS 10000
#define PIECE_BYTES 4096
#define MAX_EARLY_BYTES (1 << 20)
#define QUOTED_BYTES 200

enum { SET_BAUDRATE = 1, SET_DATASIZE, SET_PARITY, SET_STOPSIZE, SET_CONTROL, SERVER_OFFSET = 100 };
enum { PARITY_NONE = 1 };
enum { FLOW_NONE = 1, FLOW_XON_XOFF, FLOW_HARDWARE, BREAK_ON = 5, BREAK_OFF };

static const struct conf_key keys[] = {
	CONSOLE_HOST_KEY, CONSOLE_TCP_PORT_KEY, CONSOLE_BAUD_KEY, CONSOLE_FLOW_KEY, { 0 },
};

struct link {
	const struct console_setup *setup;
	int fd;
	struct buf early;

	/*
	 * decode runs beside encode and send_break. After the handshake its answers wait in the outbox for
	 * one of those, so that none lands inside a half-written escape.
	 */
	pthread_mutex_t lock;
	struct telnet telnet;
	bool baud_known;
	uint32_t baud;
};

static void hear(void *ctx, const uint8_t *sub, size_t len)
{
	struct link *link = ctx;

	if (len < 6 || sub[0] != TELNET_COM_PORT || sub[1] != SERVER_OFFSET + SET_BAUDRATE)
		return;
	link->baud = (uint32_t)sub[2] << 24 | sub[3] << 16 | sub[4] << 8 | sub[5];
	link->baud_known = true;
}

static void put_setting(struct link *link, uint8_t command, uint8_t value)
{
	telnet_put_sub(&link->telnet, (uint8_t[]){ TELNET_COM_PORT, command, value }, 3);
}

/* Half a command would garble what follows, and half a BREAK would never end. So a failure ends the connection. */
static bool send_outbox(struct link *link, struct error *err)
{
	struct buf *outbox = &link->telnet.outbox;
	ssize_t len = (ssize_t)outbox->len;

	outbox->len = 0;
	errno = ENOBUFS;
	if (!len || send(link->fd, outbox->data, len, MSG_NOSIGNAL) == len)
		return true;
	error_format_errno(err, ERROR_LAB, "cannot write");
	shutdown(link->fd, SHUT_RDWR);
	return false;
}

/* A server whose device is missing or taken says so in plain text. */
static bool hung_up(struct link *link, struct error *err)
{
	SCOPED(buf_free) struct buf quoted = { 0 };
	const char *text = buf_str(&link->early);
	size_t len = link->early.len;

	while (len && (text[len - 1] == '\r' || text[len - 1] == '\n'))
		len--;
	text_add_printable(&quoted, text + len - MIN(len, QUOTED_BYTES), MIN(len, QUOTED_BYTES), false);
	return error_set(err, ERROR_LAB, "the server hung up%s%s", len ? ": " : "", buf_str(&quoted));
}

/* One round of the handshake. `silence` is the error if the deadline has passed. */
static bool converse(struct link *link, uint64_t deadline_ms, const char *silence, struct error *err)
{
	struct pollfd polls[] = { { .fd = link->setup->stop_fd, .events = POLLIN },
				  { .fd = link->fd, .events = POLLIN } };
	struct error unsent;

	/* If the server has gone, its last words say more than the failed write. */
	send_outbox(link, &unsent);
	if (clock_ms() >= deadline_ms || link->early.len > MAX_EARLY_BYTES)
		return error_set(err, ERROR_LAB, "%s", silence);
	if (poll(polls, ARRAY_LEN(polls), clock_left_ms(deadline_ms)) <= 0)
		return true;
	if (polls[0].revents)
		return error_set(err, ERROR_LAB, "interrupted");
	char *piece = buf_reserve(&link->early, PIECE_BYTES);
	ssize_t got = recv(link->fd, piece, PIECE_BYTES, 0);

	if (got <= 0)
		return (got < 0 && (errno == EAGAIN || errno == EINTR)) || hung_up(link, err);
	link->early.len += telnet_decode(&link->telnet, piece, got);
	return true;
}

static bool negotiate(struct link *link, uint64_t deadline_ms, struct error *err)
{
	telnet_start(&link->telnet);
	while (link->telnet.ours[TELNET_COM_PORT] == TELNET_ASKED)
		if (!converse(link, deadline_ms, "the server does not speak Telnet; for a raw port, use console = tcp",
			      err))
			return false;
	return link->telnet.ours[TELNET_COM_PORT] == TELNET_ON ||
	       error_set(err, ERROR_LAB, "the server refuses RFC 2217: turn it on for this port");
}

/* Only the answer about the rate is checked, since servers differ in the others. It comes last, to vouch for them. */
static bool set_line(struct link *link, uint64_t deadline_ms, struct error *err)
{
	static const uint8_t flows[] = {
		[SERIAL_FLOW_NONE] = FLOW_NONE,
		[SERIAL_FLOW_RTS_CTS] = FLOW_HARDWARE,
		[SERIAL_FLOW_XON_XOFF] = FLOW_XON_XOFF,
	};
	uint32_t baud = conf_number(link->setup->conf, "console.baud");

	put_setting(link, SET_DATASIZE, 8);
	put_setting(link, SET_PARITY, PARITY_NONE);
	put_setting(link, SET_STOPSIZE, 1);
	put_setting(link, SET_CONTROL, flows[conf_number(link->setup->conf, "console.flow")]);
	telnet_put_sub(&link->telnet,
		       (uint8_t[]){ TELNET_COM_PORT, SET_BAUDRATE, baud >> 24, baud >> 16, baud >> 8, baud }, 6);
	for (link->baud_known = false; !link->baud_known;)
		if (!converse(link, deadline_ms, "the server does not confirm the baud rate", err))
			return false;
	if (!serial_baud_matches(baud, link->baud))
		return error_set(err, ERROR_LAB, "the port cannot run at %u baud: the server chose %u", baud,
				 link->baud);
	return send_outbox(link, err);
}

static void link_close(void *state)
{
	struct link *link = state;

	closep(&link->fd);
	buf_free(&link->early);
	buf_free(&link->telnet.outbox);
	free(link);
}

static void *link_open(const struct console_setup *setup, struct error *err)
{
	int fd = console_socket_open(setup, err);

	if (fd < 0)
		return NULL;
	struct link *link = xmalloc(sizeof(*link));
	uint64_t deadline_ms = clock_ms() + HANDSHAKE_MS;

	*link = (struct link){
		.setup = setup,
		.fd = fd,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.telnet = { .hear = hear, .ctx = link },
	};
	if (negotiate(link, deadline_ms, err) && set_line(link, deadline_ms, err))
		return link;
	console_socket_blame(setup->conf, err);
	link_close(link);
	return NULL;
}

static int link_fd(void *state)
{
	return ((struct link *)state)->fd;
}

static void link_early_output(void *state, struct buf *out)
{
	struct link *link = state;

	buf_add(out, buf_str(&link->early), link->early.len);
	buf_free(&link->early);
}

static size_t link_decode(void *state, char *data, size_t len)
{
	struct link *link = state;

	LOCKED(&link->lock);
	return telnet_decode(&link->telnet, data, len);
}

static void link_encode(void *state, const char *data, size_t len, struct buf *out)
{
	struct link *link = state;

	LOCKED(&link->lock);
	telnet_put_data(&link->telnet, data, len);
	buf_add(out, link->telnet.outbox.data, link->telnet.outbox.len);
	link->telnet.outbox.len = 0;
}

static bool set_break(struct link *link, uint8_t value, struct error *err)
{
	LOCKED(&link->lock);
	put_setting(link, SET_CONTROL, value);
	return send_outbox(link, err) || error_prefix(err, "send a BREAK");
}

static bool link_break(void *state, struct error *err)
{
	if (!set_break(state, BREAK_ON, err))
		return false;
	clock_sleep_ms(CONSOLE_BREAK_MS);
	return set_break(state, BREAK_OFF, err);
}

static void link_explain(void *state, struct error *err)
{
	console_socket_blame(((struct link *)state)->setup->conf, err);
}

const struct console_ops console_rfc2217_ops = {
	.name = "rfc2217",
	.keys = keys,
	.open = link_open,
	.fd = link_fd,
	.early_output = link_early_output,
	.decode = link_decode,
	.encode = link_encode,
	.send_break = link_break,
	.explain = link_explain,
	.close = link_close,
};
