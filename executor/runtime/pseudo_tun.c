/* Frames into and out of the sandbox's network, through a tap interface with one imaginary neighbour. */
#include "executor/runtime/pseudo.h"
#include "executor/runtime/pseudo_support.h"
#include "executor/runtime/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <linux/if_tun.h>
#include <linux/rtnetlink.h>

/* The last byte of every address of the interface, and of its neighbour. */
#define TUN_LOCAL 0xaa
#define TUN_REMOTE 0xbb
#define TUN_MAX_CUTS 4
#define TUN_SETTLE_MS 1000
#define TUN_QUEUE_FRAMES 1000
#define TUN_HEAD_BYTES 128 /* room for the longest headers */
#define TUN_TCP_BYTES 20
#define TUN_TCP_RESET 0x4

int pseudo_tun_fd = -1;

struct tun_network {
	uint8_t family, prefix_bits, address_bytes;
	uint8_t address[16]; /* but for its last byte */
};

static const struct tun_network tun_ipv4 = { AF_INET, 24, 4, { 172, 20, 20 } };
static const struct tun_network tun_ipv6 = { AF_INET6, 64, 16, { 0xfe, 0x80 } };

static void tun_add_address(struct pseudo_message *message, unsigned type, const struct tun_network *network,
			    uint8_t host)
{
	struct tun_network copy = *network;

	copy.address[copy.address_bytes - 1] = host;
	pseudo_message_add(message, type, copy.address, copy.address_bytes);
}

static void tun_add_mac(struct pseudo_message *message, unsigned type, uint8_t host)
{
	const uint8_t mac[ETH_ALEN] = { 0xaa, 0xaa, 0xaa, 0xaa, 0xaa, host };

	pseudo_message_add(message, type, mac, sizeof(mac));
}

static long tun_bring_up(long route, int index)
{
	struct ifinfomsg link = { .ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP };
	struct pseudo_message message;

	/* IPv6 would otherwise keep changing the interface, and sending on it, for seconds. */
	sandbox_write_file("/proc/sys/net/ipv6/conf/" PSEUDO_TUN_NAME "/addr_gen_mode", "1");
	sandbox_write_file("/proc/sys/net/ipv6/conf/" PSEUDO_TUN_NAME "/router_solicitations", "0");
	/* A new namespace inherits this from the board, and it drops packets from most sources. */
	sandbox_write_file("/proc/sys/net/ipv4/conf/all/rp_filter", "0");
	sandbox_write_file("/proc/sys/net/ipv4/conf/" PSEUDO_TUN_NAME "/rp_filter", "0");
	pseudo_message_start(&message, RTM_NEWLINK, NLM_F_ACK, &link, sizeof(link));
	tun_add_mac(&message, IFLA_ADDRESS, TUN_LOCAL);
	return pseudo_message_exchange(route, &message);
}

static long tun_join(long route, int index, const struct tun_network *network)
{
	struct ifaddrmsg address = { network->family, network->prefix_bits, IFA_F_NODAD, 0, (unsigned)index };
	struct ndmsg neighbour = { .ndm_family = network->family, .ndm_ifindex = index, .ndm_state = NUD_PERMANENT };
	struct pseudo_message message;

	pseudo_message_start(&message, RTM_NEWADDR, NLM_F_ACK | NLM_F_CREATE, &address, sizeof(address));
	tun_add_address(&message, IFA_LOCAL, network, TUN_LOCAL);
	long result = pseudo_message_exchange(route, &message);
	if (result)
		return result;
	pseudo_message_start(&message, RTM_NEWNEIGH, NLM_F_ACK | NLM_F_CREATE, &neighbour, sizeof(neighbour));
	tun_add_address(&message, NDA_DST, network, TUN_REMOTE);
	tun_add_mac(&message, NDA_LLADDR, TUN_REMOTE);
	return pseudo_message_exchange(route, &message);
}

/* An IPv6 address gets its local route from a work queue, and receives nothing until then. */
static long tun_await_ipv6(long route, int index)
{
	struct pseudo_message message;

	for (unsigned waited_ms = 0; waited_ms < TUN_SETTLE_MS; waited_ms += 10, pseudo_nap(10)) {
		struct rtmsg query = { .rtm_family = AF_INET6 };

		pseudo_message_start(&message, RTM_GETROUTE, 0, &query, sizeof(query));
		tun_add_address(&message, RTA_DST, &tun_ipv6, TUN_LOCAL);
		pseudo_message_add(&message, RTA_IIF, &index, sizeof(index));
		if (!pseudo_message_exchange(route, &message) &&
		    message.body[offsetof(struct rtmsg, rtm_type)] == RTN_LOCAL)
			return 0;
	}
	return -ETIMEDOUT;
}

static long tun_configure(long route)
{
	struct ifreq request = { .ifr_name = PSEUDO_TUN_NAME };
	long result = raw(SYS_ioctl, route, SIOCGIFINDEX, &request);

	if (!result)
		result = tun_bring_up(route, request.ifr_ifindex);
	if (!result)
		result = tun_join(route, request.ifr_ifindex, &tun_ipv4);
	/* IPv6 may be missing or switched off. */
	if (!result && !tun_join(route, request.ifr_ifindex, &tun_ipv6))
		result = tun_await_ipv6(route, request.ifr_ifindex);
	return result;
}

static long tun_attach(long fd, short flags)
{
	struct ifreq request = { .ifr_name = PSEUDO_TUN_NAME, .ifr_flags = (short)(IFF_TAP | IFF_NO_PI | flags) };

	return raw(SYS_ioctl, fd, TUNSETIFF, &request);
}

int pseudo_tun_open(void)
{
	long fd = raw(SYS_openat, AT_FDCWD, "/dev/net/tun", O_RDWR | O_NONBLOCK);

	if (raw_failed(fd))
		return (int)fd;
	/* Only real root may have frames stay in the pieces that they were written in. */
	long result = tun_attach(fd, IFF_NAPI | IFF_NAPI_FRAGS) ? tun_attach(fd, 0) : 0;
	if (!result) {
		long route = raw(SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);

		result = raw_failed(route) ? route : tun_configure(route);
		raw(SYS_close, route);
	}
	if (result)
		raw(SYS_close, fd);
	return (int)(result ? result : fd);
}

long syz_emit_ethernet(const long *args)
{
	struct {
		uint32_t keep_rest, count, sizes[TUN_MAX_CUTS];
	} cuts = { .keep_rest = 1 };
	struct iovec pieces[TUN_MAX_CUTS + 1];
	size_t len = (size_t)args[0], at = 0, count = 0;

	if (pseudo_tun_fd < 0)
		return -ENODEV;
	if (args[2])
		memcpy(&cuts, (const void *)args[2], sizeof(cuts));
	for (size_t i = 0; i < pseudo_min(cuts.count, TUN_MAX_CUTS); i++) {
		size_t size = pseudo_min(cuts.sizes[i], len - at);

		/* The driver refuses an empty piece. */
		if (size)
			pieces[count++] = (struct iovec){ (void *)(args[1] + at), size };
		at += size;
	}
	if (cuts.keep_rest && at < len)
		pieces[count++] = (struct iovec){ (void *)(args[1] + at), len - at };
	return raw(SYS_writev, pseudo_tun_fd, pieces, count);
}

/* Where the TCP header starts in a frame, or 0. The frame is padded with zeros. */
static size_t tun_find_tcp(const uint8_t *frame)
{
	const uint8_t *ip = frame + ETH_HLEN;
	unsigned type = frame[2 * ETH_ALEN] << 8 | frame[2 * ETH_ALEN + 1];

	if (type == ETH_P_IP && ip[9] == IPPROTO_TCP)
		return ETH_HLEN + (ip[0] & 0xf) * 4U;
	return type == ETH_P_IPV6 && ip[6] == IPPROTO_TCP ? ETH_HLEN + 40 : 0;
}

long syz_extract_tcp_res(const long *args)
{
	uint32_t numbers[2]; /* sequence and acknowledgement, which follow the two ports */

	if (pseudo_tun_fd < 0)
		return -ENODEV;
	for (;;) {
		uint8_t frame[TUN_HEAD_BYTES] = { 0 };
		long len = raw(SYS_read, pseudo_tun_fd, frame, sizeof(frame));
		size_t tcp = tun_find_tcp(frame);

		if (len <= 0)
			return len ? len : -EAGAIN;
		if (!tcp || tcp + 4 + sizeof(numbers) > (size_t)len)
			continue;
		memcpy(numbers, frame + tcp + 4, sizeof(numbers));
		for (size_t i = 0; i < 2; i++)
			numbers[i] = htonl(ntohl(numbers[i]) + (uint32_t)args[1 + i]);
		memcpy((void *)args[0], numbers, sizeof(numbers));
		return 0;
	}
}

static void tun_swap(uint8_t *pair, size_t len)
{
	uint8_t first[sizeof(struct in6_addr)];

	memcpy(first, pair, len);
	memcpy(pair, pair + len, len);
	memcpy(pair + len, first, len);
}

static unsigned tun_sum(const uint8_t *bytes, size_t len)
{
	unsigned sum = 0;

	for (size_t i = 0; i < len; i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	return sum;
}

static void tun_put16(uint8_t *field, size_t value)
{
	field[0] = (uint8_t)(value >> 8);
	field[1] = (uint8_t)value;
}

static void tun_put_checksum(uint8_t *field, unsigned sum)
{
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	tun_put16(field, ~sum);
}

/* Turns a segment that the kernel sent into the reset that ends its connection, and sends that. */
static void tun_reset(uint8_t *frame, size_t tcp_at)
{
	uint8_t *ip = frame + ETH_HLEN, *tcp = frame + tcp_at;
	bool is_ipv4 = ip[0] >> 4 == 4;
	size_t address_bytes = is_ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	uint8_t *addresses = ip + (is_ipv4 ? 12 : 8);

	tun_swap(frame, ETH_ALEN);
	tun_swap(addresses, address_bytes);
	if (is_ipv4) {
		tun_put16(ip + 2, tcp_at - ETH_HLEN + TUN_TCP_BYTES);
		tun_put16(ip + 10, 0);
		tun_put_checksum(ip + 10, tun_sum(ip, tcp_at - ETH_HLEN));
	} else {
		tun_put16(ip + 4, TUN_TCP_BYTES);
	}
	tun_swap(tcp, 2);
	tun_swap(tcp + 4, 4);
	memset(tcp + 8, 0, TUN_TCP_BYTES - 8);
	tun_put16(tcp + 12, TUN_TCP_BYTES / 4 << 12 | TUN_TCP_RESET);
	tun_put_checksum(tcp + 16, tun_sum(addresses, 2 * address_bytes) + IPPROTO_TCP + TUN_TCP_BYTES +
					   tun_sum(tcp, TUN_TCP_BYTES));
	raw(SYS_write, pseudo_tun_fd, frame, tcp_at + TUN_TCP_BYTES);
}

/* A closed connection would otherwise keep its ports, and repeat its last words to later programs. */
void pseudo_tun_drain(void)
{
	for (unsigned count = 0; count < TUN_QUEUE_FRAMES; count++) {
		uint8_t frame[TUN_HEAD_BYTES] = { 0 };

		if (raw(SYS_read, pseudo_tun_fd, frame, sizeof(frame)) <= 0)
			return;
		if (tun_find_tcp(frame))
			tun_reset(frame, tun_find_tcp(frame));
	}
}
