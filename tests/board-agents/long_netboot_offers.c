/* What a real dnsmasq offers to firmware that no guest here has: a Pi's, UEFI, and a PXE ROM that is not iPXE. */
#include "tests/board-agents/netboot_namespace.h"

#include <arpa/inet.h>
#include <linux/if_tun.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>

#define LAB \
	"[lab]\nstate = state\n" \
	"[template wired]\npower = command\npower.on = true\npower.off = true\n" \
	"console = command\nconsole.command = cat\n" \
	"[board pi]\ntemplate = wired\narch = arm64\ndeploy = rpi-netboot\ndeploy.serial = 12345678\n" \
	"deploy.firmware = boot\ndeploy.mac = 02:00:00:00:00:01\nssh.host = 192.0.2.11\n" \
	"[board pc]\ntemplate = wired\narch = x86_64\ndeploy = ipxe\ndeploy.loader = loader.bin\n" \
	"deploy.mac = 02:00:00:00:00:02\nssh.host = 192.0.2.12\n"

enum { PI = 1, PC = 2, STRANGER = 3 };
enum { BIOS = 0, UEFI = 7 };
enum { SERVER_PORT = 67, CLIENT_PORT = 68, PXE_PORT = 4011 };

/* RFC 2131, in an Ethernet frame. */
struct __attribute__((packed)) frame {
	struct ether_header ethernet;
	struct iphdr ip;
	struct udphdr udp;
	uint8_t op, htype, hlen, hops;
	uint32_t xid;
	uint16_t secs, flags;
	uint8_t ciaddr[4], yiaddr[4], siaddr[4], giaddr[4], chaddr[16];
	char sname[64], file[128];
	uint8_t options[1000];
};

struct client {
	uint8_t board, type;
	bool ipxe;
	/* A proxy's client has its address already, and asks again on another port. */
	bool second_request;
};

static int tap = -1;
static struct process *server;

static void add_options(struct frame *frame, struct client client)
{
	SCOPED(buf_free) struct buf options = { 0 };

	buf_add(&options, (uint8_t[]){ 99, 130, 83, 99, 53, 1, client.second_request ? 3 : 1 }, 7);
	buf_add(&options, (uint8_t[]){ 93, 2, 0, client.type, 55, 3, 1, 43, 60, 60, 32 }, 11);
	buf_printf(&options, "PXEClient:Arch:%05u:UNDI:002001", client.type);
	if (client.ipxe)
		buf_puts(&options, "\x4d\x04iPXE");
	buf_putc(&options, 255);
	memcpy(frame->options, options.data, options.len);
}

static uint32_t ask(struct client client)
{
	static uint32_t last_xid;
	struct frame frame = {
		.ethernet = { { 255, 255, 255, 255, 255, 255 }, { 2, 0, 0, 0, 0, client.board }, htons(ETHERTYPE_IP) },
		.ip = { .version = 4,
			.ihl = 5,
			.ttl = 64,
			.protocol = IPPROTO_UDP,
			.daddr = INADDR_BROADCAST,
			.tot_len = htons(sizeof(frame) - offsetof(struct frame, ip)) },
		.udp = { .source = htons(CLIENT_PORT),
			 .dest = htons(client.second_request ? PXE_PORT : SERVER_PORT),
			 .len = htons(sizeof(frame) - offsetof(struct frame, udp)) },
		.op = 1,
		.htype = 1,
		.hlen = 6,
		.xid = ++last_xid,
		.flags = htons(0x8000),
		.chaddr = { 2, 0, 0, 0, 0, client.board },
	};
	const uint8_t *header = (const uint8_t *)&frame + offsetof(struct frame, ip);
	uint32_t sum = 0;

	if (client.second_request) {
		memcpy(frame.ciaddr, (uint8_t[]){ 192, 0, 2, 200 }, 4);
		frame.ip.saddr = inet_addr("192.0.2.200");
	}
	for (size_t i = 0; i < sizeof(frame.ip); i += 2)
		sum += header[i] << 8 | header[i + 1];
	frame.ip.check = htons(~(sum % 0xffff));
	add_options(&frame, client);
	assert_int_equal(write(tap, &frame, sizeof(frame)), sizeof(frame));
	return frame.xid;
}

/* The bridge takes a moment to forward for a tap that has just been opened, so this asks until it is answered. */
static struct frame offer_to(struct client client)
{
	struct pollfd readable = { .fd = tap, .events = POLLIN };

	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; clock_ms() < deadline_ms;) {
		for (uint32_t xid = ask(client); poll(&readable, 1, 2000) > 0;) {
			struct frame frame = { 0 };

			if (read(tap, &frame, sizeof(frame)) <= 0 || frame.ip.protocol != IPPROTO_UDP || frame.op != 2)
				continue;
			if (frame.chaddr[5] == STRANGER)
				test_fail("a stranger got an offer");
			if (frame.xid == xid)
				return frame;
		}
	}
	test_fail("no offer:\n%s", test_read(test_path("dnsmasq.log")));
}

/* dnsmasq may move the name into option 67. */
static bool mentions(struct frame frame, const char *text)
{
	return memmem(&frame, sizeof(frame), text, strlen(text));
}

static int open_tap(void **state)
{
	struct ifreq request = { .ifr_name = "tap0", .ifr_flags = IFF_TAP | IFF_NO_PI };

	enter_namespace(state);
	shell("ip neighbour add 192.0.2.200 lladdr 02:00:00:00:00:02 dev lab0");
	tap = open("/dev/net/tun", O_RDWR | O_CLOEXEC);
	return tap < 0 || ioctl(tap, TUNSETIFF, &request) != 0;
}

static int stop_server(void **state)
{
	process_close(server);
	server = NULL;
	return 0;
}

/* dnsmasq answers in order, so an offer to the stranger would come before the Pi's. */
static struct frame only_the_pi_is_answered(void)
{
	offer_to((struct client){ .board = PI });
	ask((struct client){ .board = STRANGER });
	struct frame offer = offer_to((struct client){ .board = PI });

	assert_true(mentions(offer, "Raspberry Pi Boot"));
	return offer;
}

static void a_server_gives_addresses_and_chains(void **state)
{
	server = start_dnsmasq(LAB, "192.0.2.100,192.0.2.109");
	assert_int_equal(only_the_pi_is_answered().yiaddr[3], 11);
	for (int type = BIOS; type <= UEFI; type += UEFI) {
		struct frame first = offer_to((struct client){ .board = PC, .type = type });

		assert_int_equal(first.yiaddr[3], 12);
		assert_int_equal(first.siaddr[3], 1);
		assert_true(mentions(first, "pc/loader.bin"));
		assert_false(mentions(first, "Raspberry"));
		assert_true(
			mentions(offer_to((struct client){ .board = PC, .type = type, .ipxe = true }), "pc/boot.ipxe"));
	}
}

static void a_proxy_gives_no_address_and_chains(void **state)
{
	struct client uefi = { .board = PC, .type = UEFI, .second_request = true };

	server = start_dnsmasq(LAB, NULL);
	assert_int_equal(only_the_pi_is_answered().yiaddr[3], 0);
	assert_true(mentions(offer_to(uefi), "pc/loader.bin"));
	uefi.ipxe = true;
	assert_true(mentions(offer_to(uefi), "pc/boot.ipxe"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_server_gives_addresses_and_chains, stop_server),
		cmocka_unit_test_teardown(a_proxy_gives_no_address_and_chains, stop_server),
	};

	return cmocka_run_group_tests(tests, open_tap, NULL);
}
