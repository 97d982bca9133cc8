/*
 * A terminal server's Telnet stream. It must read the same however it is split, and data must pass unchanged.
 * For the handshake of RFC 2217, each part of the input is one read.
 */
#include "console/socket.h"
#include "console/telnet.h"
#include "tests/fuzz/fuzz.h"

#include <sys/socket.h>

static struct reader parts;

int console_socket_open(const struct console_setup *setup, struct error *err)
{
	return fuzz_peer(&parts, SOCK_SEQPACKET, true);
}

static void hear(void *ctx, const uint8_t *sub, size_t len)
{
	buf_add(ctx, sub, len);
}

/* Appends the data, the subnegotiations and the answers. */
static void decode(const void *stream, size_t size, size_t piece, struct buf *out)
{
	SCOPED(buf_free) struct buf copy = fuzz_buf(stream, size), heard = { 0 };
	struct telnet telnet = { .hear = hear, .ctx = &heard };

	telnet_start(&telnet);
	telnet.outbox.len = 0;
	for (size_t at = 0; at < size; at += piece)
		buf_add(out, copy.data + at, telnet_decode(&telnet, copy.data + at, MIN(piece, size - at)));
	buf_add(out, heard.data, heard.len);
	buf_add(out, telnet.outbox.data, telnet.outbox.len);
	buf_free(&telnet.outbox);
}

/* What the board printed meanwhile must not be lost or changed. */
static void check_handshake(const uint8_t *data, size_t size)
{
	const struct console_ops *ops = &console_rfc2217_ops;
	static struct console_setup setup = { .stop_fd = -1 };
	SCOPED(buf_free) struct buf stream = { 0 }, expected = { 0 }, output = { 0 };
	void *link;
	struct error err;

	if (!setup.conf)
		setup.conf = fuzz_section(
			ops->keys, (const char *const[]){ "console.host", "a.invalid", "console.port", "1", NULL });
	parts = reader_of(data, size);
	if (!explained(link = ops->open(&setup, &err), &err)) {
		require(err.kind == ERROR_LAB && fuzz_is_printable(err.text, false));
		return;
	}
	ops->early_output(link, &output);
	ops->close(link);
	for (parts = reader_of(data, size); reader_left(&parts);) {
		SCOPED(buf_free) struct buf part = fuzz_next_part(&parts);

		buf_add(&stream, part.data, part.len);
	}
	decode(stream.data, stream.len, stream.len, &expected);
	require(output.len < expected.len && memcmp(buf_str(&output), expected.data, output.len) == 0);
	require(memchr(expected.data, TELNET_COM_PORT, expected.len));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buf_free) struct buf input = fuzz_buf(data, size), whole = { 0 }, split = { 0 }, passed = { 0 };
	struct telnet sender = { 0 };

	decode(data, size, size, &whole);
	decode(data, size, 1, &split);
	require(fuzz_equal(&whole, &split));

	telnet_start(&sender);
	sender.outbox.len = 0;
	telnet_put_data(&sender, input.data, size);
	decode(sender.outbox.data, sender.outbox.len, 1, &passed);
	require(fuzz_equal(&input, &passed));
	buf_free(&sender.outbox);
	check_handshake(data, size);
	return 0;
}
