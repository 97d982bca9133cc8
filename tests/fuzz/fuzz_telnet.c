/* A terminal server's Telnet stream. It must read the same however it is split, and data must pass unchanged. */
#include "console/telnet.h"
#include "tests/fuzz/fuzz.h"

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
	return 0;
}
