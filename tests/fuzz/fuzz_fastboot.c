/* A bootloader's fastboot replies, one packet a line. An input that starts with "FB" is a TCP stream instead. */
#include "board-agents/deploy/fastboot_tcp.c" /* NOLINT(bugprone-suspicious-include): its framing is static */
#include "tests/fuzz/fuzz.h"

static struct reader input;

static bool send_packet(struct fastboot_link *link, const void *data, size_t len, struct error *err)
{
	return true;
}

static bool receive_packet(struct fastboot_link *link, char reply[FASTBOOT_MAX_REPLY], size_t *len, struct error *err)
{
	if (!reader_left(&input))
		return error_set(err, ERROR_LAB, "the device has gone");
	for (*len = 0; *len < FASTBOOT_MAX_REPLY && reader_left(&input); ++*len) {
		char byte = (char)reader_byte(&input);

		if (byte == '\n')
			break;
		reply[*len] = byte;
	}
	return true;
}

static void boot(struct fastboot_link *link, const uint8_t *data, size_t size)
{
	SCOPED(buf_free) struct buf value = { 0 }, image = fuzz_buf("a kernel's image", 16);
	struct error err;

	if (explained(fastboot_getvar(link, "product", &value, &err) && fastboot_download(link, &image, &err) &&
			      fastboot_command(link, "boot", &err),
		      &err))
		require(memmem(data, size, "DATA", 4) && memmem(data, size, "OKAY", 4));
	else
		require(err.kind == ERROR_LAB && fuzz_is_printable(err.text, false));
	require(fuzz_is_printable(buf_str(&value), false));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct fastboot_transport lines = { .send = send_packet, .receive = receive_packet };
	struct fastboot_link link = { .transport = &lines, .board = "fuzzed", .deadline_ms = UINT64_MAX };
	struct error err;

	input = reader_of(data, size);
	if (size < 2 || memcmp(data, "FB", 2) != 0) {
		boot(&link, data, size);
		return 0;
	}
	/* Only the first part: joining several could make a tag that the input lacks. */
	SCOPED(buf_free) struct buf part = fuzz_next_part(&input);
	struct reader stream = reader_of(part.data, part.len);
	SCOPED(closep) int fd = fuzz_peer(&stream, SOCK_STREAM, true);
	struct tcp_link tcp = { .link = link, .fd = fd, .stop_fd = -1 };

	tcp.link.transport = &transport;
	if (explained(greet(&tcp, &err), &err))
		boot(&tcp.link, data, size);
	return 0;
}
