/* The configuration with which dnsmasq serves the boards that boot over the network. This only writes text. */
#ifndef BOARD_AGENTS_DEPLOY_DNSMASQ_H
#define BOARD_AGENTS_DEPLOY_DNSMASQ_H

#include "base/conf.h"

#include <netinet/in.h>

struct dnsmasq_network {
	const char *interface;
	struct in_addr subnet, netmask;
	bool leases;		    /* hand out addresses, instead of leaving that to another server */
	struct in_addr first, last; /* of the leases */
};

/* Whether a board needs a TFTP server on the lab's network. */
bool dnsmasq_serves(const struct conf_section *board);

/*
 * Appends the configuration for boards, which dnsmasq_serves(), to out. What the admin still has to
 * see to is appended to advice, a line each.
 */
MUST_CHECK bool dnsmasq_configure(const struct conf_section *const *boards, size_t count, const char *state_dir,
				  const struct dnsmasq_network *network, struct buf *out, struct buf *advice,
				  struct error *err);

#endif
