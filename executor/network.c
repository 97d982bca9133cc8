/* Keeps one program's changes to the sandbox's network from reaching later programs. */
#include "executor/worker.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define LOOPBACK_INDEX 1

bool network_watch(void)
{
	struct sockaddr_nl address = {
		.nl_family = AF_NETLINK,
		.nl_groups = RTMGRP_LINK | RTMGRP_NEIGH | RTMGRP_TC | RTMGRP_IPV4_IFADDR | RTMGRP_IPV4_ROUTE |
			     RTMGRP_IPV4_RULE | RTMGRP_IPV6_IFADDR | RTMGRP_IPV6_ROUTE | 1U << (RTNLGRP_NEXTHOP - 1),
	};
	struct rlimit limit = { FD_END, FD_END };

	/* The limit that keeps programs away from FD_NETWORK binds the worker too. */
	setrlimit(RLIMIT_NOFILE, &limit);
	bool moved = os_move_fd(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_ROUTE), FD_NETWORK);
	limit.rlim_cur = PROGRAM_FDS;
	setrlimit(RLIMIT_NOFILE, &limit);
	return moved && !bind(FD_NETWORK, (struct sockaddr *)&address, sizeof(address));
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

/* An interface that came and went with the program's descriptors, as a tun device does, is no change. */
bool network_changed(void)
{
	union {
		struct nlmsghdr header;
		char bytes[512];
	} message;
	uint64_t added = 0;
	bool changed = false;
	ssize_t len;

	while ((len = recv(FD_NETWORK, &message, sizeof(message), 0)) > 0) {
		/* Neighbours expire by themselves. */
		if (message.header.nlmsg_type == RTM_DELNEIGH)
			continue;
		message.header.nlmsg_len = MIN(message.header.nlmsg_len, len);

		unsigned interface = interface_of(&message.header);
		if (interface <= LOOPBACK_INDEX)
			changed = true;
		else if (message.header.nlmsg_type == RTM_NEWLINK)
			added |= 1ULL << interface % 64;
		else if (message.header.nlmsg_type == RTM_DELLINK)
			added &= ~(1ULL << interface % 64);
	}
	return changed || added || (len < 0 && errno != EAGAIN);
}

bool network_renew(void)
{
	return !unshare(CLONE_NEWNET) && sandbox_start_network() && network_watch();
}
