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
		.nl_groups = RTMGRP_LINK | RTMGRP_TC | RTMGRP_IPV4_IFADDR | RTMGRP_IPV4_ROUTE | RTMGRP_IPV4_RULE |
			     RTMGRP_IPV6_IFADDR | RTMGRP_IPV6_ROUTE,
	};
	struct rlimit limit = { FD_END, FD_END };

	/* The limit that keeps programs away from FD_NETWORK binds the worker too. */
	setrlimit(RLIMIT_NOFILE, &limit);
	bool moved = os_move_fd(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_ROUTE), FD_NETWORK);
	limit.rlim_cur = PROGRAM_FDS;
	setrlimit(RLIMIT_NOFILE, &limit);
	return moved && !bind(FD_NETWORK, (struct sockaddr *)&address, sizeof(address));
}

/* An interface that came and went with the program's descriptors, as a tun device does, is no change. */
bool network_changed(void)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
	} message;
	uint64_t added = 0;
	bool changed = false;
	ssize_t len;

	while ((len = recv(FD_NETWORK, &message, sizeof(message), 0)) > 0) {
		unsigned type = message.header.nlmsg_type;

		if ((size_t)len < sizeof(message) || (type != RTM_NEWLINK && type != RTM_DELLINK) ||
		    message.link.ifi_index == LOOPBACK_INDEX)
			changed = true;
		else if (type == RTM_NEWLINK)
			added |= 1ULL << message.link.ifi_index % 64;
		else
			added &= ~(1ULL << message.link.ifi_index % 64);
	}
	return changed || added || (len < 0 && errno != EAGAIN);
}

bool network_renew(void)
{
	return !unshare(CLONE_NEWNET) && sandbox_start_network() && network_watch();
}
