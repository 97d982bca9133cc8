/* console = rfc2217 against ser2net, and against a scripted server for what ser2net never does. */
#include "base/process.h"
#include "console/telnet.h"
#include "tests/console/fixture.h"

#include <termios.h>

/* For literals that hold NULs. */
#define SAY(bytes) assert_true(file_write_all(peer, bytes, sizeof(bytes) - 1))
#define EXPECT(bytes) expect_bytes(bytes, sizeof(bytes) - 1)

#define COM_PORT(command) "\xff\xfa\x2c" command "\xff\xf0"
#define GREETING "\xff\xfb\x00\xff\xfd\x00\xff\xfb\x03\xff\xfd\x03\xff\xfb\x2c"
#define AGREEMENT "\xff\xfd\x00\xff\xfb\x00\xff\xfd\x03\xff\xfb\x03\xff\xfd\x2c"
#define SET_8N1 COM_PORT("\x02\x08") COM_PORT("\x03\x01") COM_PORT("\x04\x01")

static struct process *ser2net;
static unsigned ser2net_port;

static int stop_ser2net(void **state)
{
	process_close(ser2net);
	ser2net = NULL;
	return 0;
}

static int clean_up_all(void **state)
{
	return clean_up(state) || stop_ser2net(state);
}

/* The port stays ours between its runs, bound and not listening, so that no other test can take it. */
static void start_ser2net(const char *accepter, const char *connector)
{
	SCOPED(freep)
	char *conf = xasprintf("connection: &board\n  accepter: %stcp,127.0.0.1,%u\n  connector: %s\n", accepter,
			       ser2net_port, connector);
	const char *argv[] = { "/usr/sbin/ser2net",
			       "-n",
			       "-u",
			       "-P",
			       test_path("ser2net.pid"),
			       "-c",
			       test_write("ser2net.yaml", conf),
			       NULL };
	struct error err;

	ser2net = process_start(argv, -1, -1, -1, &err);
	assert_ok(ser2net, &err);
}

static void start_ser2net_on_pty(const char *accepter)
{
	SCOPED(freep) char *connector = xasprintf("serialdev,%s,9600n81,local", test_path("tty"));

	start_ser2net(accepter, connector);
}

static void open_ser2net(const char *more_keys)
{
	open_console(&console_rfc2217_ops,
		     section_parse("console.host=127.0.0.1\nconsole.port=%u\n%s", ser2net_port, more_keys));
}

static void ser2net_sets_the_line_passes_every_byte_and_may_restart(void **state)
{
	struct termios mode;

	serve_pty(test_path("tty"));
	open_ser2net("console.baud=57600");
	for (int run = 0; run < 2; run++) {
		expect_away("Connection refused");
		start_ser2net_on_pty("telnet(rfc2217),");
		expect_back();
		assert_int_equal(tcgetattr(peer, &mode), 0);
		assert_int_equal(cfgetospeed(&mode), B57600);
		expect_both_ways_to_be_clean();
		stop_ser2net(NULL);
		hang_up(&peer);
		serve_pty(test_path("tty"));
	}
}

/* Confirms each setting, and notes the BREAK controls. */
static void confirm(void *ctx, const uint8_t *sub, size_t len)
{
	struct telnet server = { 0 };
	uint8_t reply[sizeof(server.sub)];

	memcpy(reply, sub, len);
	reply[1] += 100;
	telnet_put_sub(&server, reply, len);
	assert_true(file_write_all(peer, server.outbox.data, server.outbox.len));
	buf_free(&server.outbox);
	if (len == 3 && sub[1] == 5 && (sub[2] == 5 || sub[2] == 6))
		buf_puts(ctx, sub[2] == 5 ? "on " : "off ");
}

static void play_server(struct telnet *server, uint64_t deadline_ms)
{
	char data[256];

	assert_true(clock_ms() < deadline_ms);
	if (poll(&(struct pollfd){ .fd = peer, .events = POLLIN }, 1, 10) != 1)
		return;
	ssize_t got = read(peer, data, sizeof(data));

	assert_true(got > 0);
	telnet_decode(server, data, got);
}

/* A pseudo-terminal cannot show a BREAK, so ser2net's device is a second server, played by the test. */
static void ser2net_passes_a_break_on(void **state)
{
	SCOPED(buf_free) struct buf heard = { 0 };
	struct telnet server = { .hear = confirm, .ctx = &heard };
	uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
	unsigned port;
	struct error err;

	listener = test_hold_port(&port);
	assert_int_equal(listen(listener, 1), 0);
	SCOPED(freep) char *connector = xasprintf("telnet(rfc2217),tcp,127.0.0.1,%u", port);

	open_ser2net("");
	start_ser2net("telnet(rfc2217),", connector);
	answer();
	SAY(AGREEMENT);
	while (!console_healthy(con, &err))
		play_server(&server, deadline_ms);
	heard.len = 0;
	assert_ok(console_break(con, &err), &err);
	while (strcmp(buf_str(&heard), "on off ") != 0)
		play_server(&server, deadline_ms);
	buf_free(&server.outbox);
}

static void a_wrong_ser2net_setting_is_explained(void **state)
{
	serve_pty(test_path("tty"));
	open_ser2net("");
	start_ser2net_on_pty("telnet,");
	expect_away("the server refuses RFC 2217");
	stop_ser2net(NULL);
	unlink(test_path("tty"));
	start_ser2net_on_pty("telnet(rfc2217),");
	expect_away("the server hung up: Device open failure");
}

static void the_handshake_follows_the_rfc_and_keeps_early_output(void **state)
{
	struct error err;

	open_tcp(&console_rfc2217_ops, "console.baud=65280\nconsole.flow=rts-cts");
	answer();
	EXPECT(GREETING);
	/* It also offers to echo, and asks for our terminal type. */
	SAY("early \xff\xfb\x01\xff\xfd\x18" AGREEMENT);
	EXPECT("\xff\xfd\x01\xff\xfc\x18" SET_8N1 COM_PORT("\x05\x03") COM_PORT("\x01\x00\x00\xff\xff\x00"));
	SAY("words" COM_PORT("\x65\x00\x00\xff\xff\x00"));
	expect("early words");
	assert_ok(console_break(con, &err), &err);
	assert_ok(console_write(con, "h\xff", 2, &err), &err);
	EXPECT(COM_PORT("\x05\x05") COM_PORT("\x05\x06") "h\xff\xff");
}

static void another_baud_rate_is_an_error(void **state)
{
	open_tcp(&console_rfc2217_ops, "");
	answer();
	EXPECT(GREETING);
	SAY(AGREEMENT);
	EXPECT(SET_8N1 COM_PORT("\x05\x01") COM_PORT("\x01\x00\x01\xc2\x00"));
	SAY(COM_PORT("\x65\x00\x00\x25\x80"));
	expect_away("cannot run at 115200 baud: the server chose 9600");
}

static void a_raw_port_is_recognised(void **state)
{
	SCOPED(freep) char *text = xcalloc(1, 1 << 16);

	open_tcp(&console_rfc2217_ops, "");
	answer();
	/* Output without a Telnet answer in it ends the handshake sooner than silence does. */
	while (file_write_all(peer, text, 1 << 16))
		;
	expect_away("for a raw port, use console = tcp");
}

static void count_sub(void *ctx, const uint8_t *sub, size_t len)
{
	++*(unsigned *)ctx;
}

static void commands_may_be_split_anywhere(void **state)
{
	/* Binary mode is refused, so CR NUL means CR. */
	static const char stream[] = "\xff\xfc\x00\xff\xfe\x00"
				     "1\xff\xff"
				     "2\xff\xf1" COM_PORT("\x64 a signature that is \xff\xff too long to keep") "3\r\0"
														"4";

	for (size_t split = 0; split < sizeof(stream); split++) {
		unsigned subs = 0;
		struct telnet telnet = { .hear = count_sub, .ctx = &subs };
		char data[sizeof(stream)];

		telnet_start(&telnet);
		telnet.outbox.len = 0;
		memcpy(data, stream, split);
		size_t len = telnet_decode(&telnet, data, split), rest = sizeof(stream) - split;

		memcpy(data + len, stream + split, rest);
		telnet_decode(&telnet, data + len, rest);
		assert_string_equal(data, "1\xff"
					  "23\r4");
		assert_int_equal(subs, 1);
		telnet_put_data(&telnet, "\r", 1);
		assert_int_equal(telnet.outbox.len, 2);
		assert_memory_equal(telnet.outbox.data, "\r\0", 2);
		buf_free(&telnet.outbox);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(ser2net_sets_the_line_passes_every_byte_and_may_restart, clean_up_all),
		cmocka_unit_test_teardown(ser2net_passes_a_break_on, clean_up_all),
		cmocka_unit_test_teardown(a_wrong_ser2net_setting_is_explained, clean_up_all),
		cmocka_unit_test_teardown(the_handshake_follows_the_rfc_and_keeps_early_output, clean_up),
		cmocka_unit_test_teardown(another_baud_rate_is_an_error, clean_up),
		cmocka_unit_test_teardown(a_raw_port_is_recognised, clean_up),
		cmocka_unit_test(commands_may_be_split_anywhere),
	};
	SCOPED(closep) int held = test_hold_port(&ser2net_port);

	setsockopt(held, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
