/* Keeps one program's changes to the sandbox's network from reaching later programs. */
#include "executor/worker.h"

#include <errno.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <linux/xfrm.h>
#include <sys/socket.h>
#include <unistd.h>

#define LOOPBACK_INDEX 1
#define GROUP(number) (1U << ((number)-1))

/* Bits for interfaces, by index modulo 64. */
struct interfaces {
	uint64_t born, alive;
};

union message {
	struct nlmsghdr header;
	char bytes[512];
};

static bool listen_to(int fd, int protocol, uint32_t groups)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = groups };

	close(fd);
	return worker_keep_fd(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, protocol), fd) &&
	       !bind(fd, (struct sockaddr *)&address, sizeof(address));
}

bool network_watch(void)
{
	/* Where these two fail, programs cannot change what they would tell of either. */
	listen_to(FD_FIREWALL, NETLINK_NETFILTER, GROUP(NFNLGRP_NFTABLES));
	listen_to(FD_IPSEC, NETLINK_XFRM, GROUP(XFRMNLGRP_SA) | GROUP(XFRMNLGRP_POLICY));
	return listen_to(FD_NETWORK, NETLINK_ROUTE,
			 RTMGRP_LINK | RTMGRP_NEIGH | RTMGRP_TC | RTMGRP_IPV4_IFADDR | RTMGRP_IPV4_ROUTE |
				 RTMGRP_IPV4_RULE | RTMGRP_IPV6_IFADDR | RTMGRP_IPV6_ROUTE | GROUP(RTNLGRP_IPV6_RULE) |
				 GROUP(RTNLGRP_NEXTHOP));
}

/* The interface that a message is about, or 0. */
static int interface_of(const struct nlmsghdr *header)
{
	if (header->nlmsg_len < NLMSG_LENGTH(sizeof(struct ifaddrmsg)))
		return 0;
	switch (header->nlmsg_type) {
	case RTM_NEWLINK:
	case RTM_DELLINK:
	case RTM_NEWADDR:
	case RTM_DELADDR:
	case RTM_NEWNEIGH:
	case RTM_NEWQDISC:
	case RTM_DELQDISC:
		/* All these kinds have it in the same place. */
		return (int)((const struct ifaddrmsg *)NLMSG_DATA(header))->ifa_index;
	case RTM_NEWROUTE:
	case RTM_DELROUTE:
		break;
	default:
		return 0;
	}

	int left = (int)RTM_PAYLOAD(header);
	for (const struct rtattr *item = RTM_RTA(NLMSG_DATA(header)); RTA_OK(item, left); item = RTA_NEXT(item, left))
		if (item->rta_type == RTA_OIF)
			return *(const int *)RTA_DATA(item);
	return 0;
}

/* Whether the message tells of a change to something that was there before. */
static bool note_message(struct interfaces *interfaces, const struct nlmsghdr *header)
{
	unsigned interface = interface_of(header), type = header->nlmsg_type;
	uint32_t flipped = type == RTM_NEWLINK ? ((const struct ifinfomsg *)NLMSG_DATA(header))->ifi_change : 0;
	uint64_t bit = 1ULL << interface % 64;

	/* Neighbours expire by themselves. */
	if (type == RTM_DELNEIGH)
		return false;
	if (interface <= LOOPBACK_INDEX)
		return true;
	if (flipped == UINT32_MAX) {
		interfaces->born |= bit;
		interfaces->alive |= bit;
	} else if (type == RTM_DELLINK) {
		interfaces->alive &= ~bit;
	}
	/* The kernel speaks of a live interface unasked: of its carrier, its neighbours and its IPv6 addresses. */
	return !(interfaces->born & bit) &&
	       (flipped || header->nlmsg_pid || type == RTM_DELLINK || type == RTM_DELADDR);
}

static bool has_news(int fd)
{
	bool any = false;
	char byte;

	while (recv(fd, &byte, sizeof(byte), 0) > 0 || errno == ENOBUFS)
		any = true;
	return any;
}

/* An interface that came and went with the program's descriptors, as a tun device does, is no change. */
bool network_changed(bool runner_died)
{
	struct interfaces interfaces = { .born = runner_died ? UINT64_MAX : 0 };
	bool changed = has_news(FD_FIREWALL);
	union message message;
	ssize_t len;

	changed |= has_news(FD_IPSEC);
	while ((len = recv(FD_NETWORK, &message, sizeof(message), 0)) > 0) {
		message.header.nlmsg_len = MIN(message.header.nlmsg_len, len);
		changed |= note_message(&interfaces, &message.header);
	}
	return changed || interfaces.alive || (len < 0 && errno != EAGAIN);
}

bool network_renew(void)
{
	return !unshare(CLONE_NEWNET) && sandbox_start_network() && network_watch();
}
