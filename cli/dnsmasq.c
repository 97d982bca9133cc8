/* labfuzz board dnsmasq: prints a configuration. It starts no server. */
#include "board-agents/deploy/dnsmasq.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/settings.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

#define MAX_PREFIX 30

/* dnsmasq would take a * as a wildcard. */
static bool check_interface(const char *name, struct error *err)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

	if (!name)
		return error_set(err, ERROR_INPUT, "name the interface that leads to the boards with --interface");
	return (name[0] && strlen(name) < IF_NAMESIZE && !name[strspn(name, allowed)]) ||
	       error_set(err, ERROR_INPUT, "--interface: '%s' is not the name of one interface", name);
}

/* Reads the address before the separator, and returns what follows it, or NULL. */
static const char *take_address(const char *text, char separator, struct in_addr *address)
{
	const char *end = strchr(text, separator);
	SCOPED(freep) char *part = end ? xstrndup(text, end - text) : NULL;

	return part && inet_pton(AF_INET, part, address) == 1 ? end + 1 : NULL;
}

static bool parse_subnet(const char *text, struct dnsmasq_network *network, struct error *err)
{
	const char *digits = take_address(text, '/', &network->subnet);
	unsigned long prefix = digits && !digits[strspn(digits, "0123456789")] ? strtoul(digits, NULL, 10) : 0;

	if (!prefix || prefix > MAX_PREFIX)
		return error_set(err, ERROR_INPUT, "--subnet: '%s' is not a subnet such as 192.0.2.0/24", text);
	network->netmask.s_addr = htonl(UINT32_MAX << (32 - prefix));
	return true;
}

static bool find_subnet(struct dnsmasq_network *network, struct error *err)
{
	struct ifaddrs *all;
	const struct ifaddrs *each;

	if (getifaddrs(&all) != 0)
		return error_errno(err, ERROR_LAB, "cannot list the interfaces");
	for (each = all; each; each = each->ifa_next) {
		if (strcmp(each->ifa_name, network->interface) != 0 || !each->ifa_addr || !each->ifa_netmask ||
		    each->ifa_addr->sa_family != AF_INET)
			continue;
		network->subnet = ((const struct sockaddr_in *)each->ifa_addr)->sin_addr;
		network->netmask = ((const struct sockaddr_in *)each->ifa_netmask)->sin_addr;
		break;
	}
	freeifaddrs(all);
	return network->netmask.s_addr ||
	       error_set(err, ERROR_INPUT, "this host has no IPv4 address on %s; give it one, or use --subnet",
			 network->interface);
}

static bool parse_range(const char *text, struct dnsmasq_network *network, struct error *err)
{
	const char *last = take_address(text, ',', &network->first);
	in_addr_t mask = network->netmask.s_addr;

	network->leases = true;
	if (!last || inet_pton(AF_INET, last, &network->last) != 1 ||
	    ntohl(network->first.s_addr) > ntohl(network->last.s_addr))
		return error_set(err, ERROR_INPUT, "--range: '%s' is not a range such as 192.0.2.100,192.0.2.199",
				 text);
	if ((network->first.s_addr & mask) != network->subnet.s_addr ||
	    (network->last.s_addr & mask) != network->subnet.s_addr)
		return error_set(err, ERROR_INPUT, "--range: %s is outside the subnet of %s", text, network->interface);
	return true;
}

static bool read_network(const struct cli_args *args, struct dnsmasq_network *network, struct error *err)
{
	const char *subnet = cli_value(args, "subnet"), *range = cli_value(args, "range");

	*network = (struct dnsmasq_network){ .interface = cli_value(args, "interface") };
	if (!check_interface(network->interface, err) ||
	    !(subnet ? parse_subnet(subnet, network, err) : find_subnet(network, err)))
		return false;
	network->subnet.s_addr &= network->netmask.s_addr;
	return !range || parse_range(range, network, err);
}

static bool check_operand(const struct config *config, const char *name, struct error *err)
{
	struct spelling spelling = { .word = name };

	for (size_t i = 0; i < config->nboards; i++) {
		if (strcmp(config->boards[i].name, name) == 0)
			return dnsmasq_serves(config->boards[i].section) ||
			       error_set(err, ERROR_INPUT, "board %s does not boot from a server on the lab's network",
					 name);
		spelling_offer(&spelling, config->boards[i].name);
	}
	if (!spelling.best)
		return error_set(err, ERROR_INPUT, "there is no board '%s'", name);
	return error_set(err, ERROR_INPUT, "there is no board '%s'; the nearest is '%s'", name, spelling.best);
}

static bool is_chosen(const struct cli_args *args, const struct board_config *board)
{
	for (size_t i = 0; cli_operand(args, i); i++)
		if (strcmp(cli_operand(args, i), board->name) == 0)
			return true;
	return !cli_operand(args, 0) && dnsmasq_serves(board->section);
}

static bool configure(const struct cli_args *args, const struct config *config, struct buf *text, struct buf *advice,
		      struct error *err)
{
	SCOPED(freep) const struct conf_section **boards = NULL;
	struct dnsmasq_network network;
	size_t count = 0;

	for (size_t i = 0; cli_operand(args, i); i++)
		if (!check_operand(config, cli_operand(args, i), err))
			return false;
	for (size_t i = 0; i < config->nboards; i++)
		if (is_chosen(args, &config->boards[i]))
			PUSH(boards, count, config->boards[i].section);
	return read_network(args, &network, err) &&
	       dnsmasq_configure(boards, count, config->state_dir, &network, text, advice, err);
}

static enum exit_status run_dnsmasq(const struct cli_args *args)
{
	struct error err;
	SCOPED(config_freep) struct config *config = settings_load(args, &err);
	SCOPED(buf_free) struct buf text = { 0 };
	SCOPED(buf_free) struct buf advice = { 0 };

	if (!config || !configure(args, config, &text, &advice, &err))
		return cli_fail(&err);
	for (char *rest = buf_str(&advice), *line; (line = strsep(&rest, "\n"));)
		if (line[0])
			log_warn("%s", line);
	if (!cli_switch(args, "json")) {
		fputs(buf_str(&text), stdout);
		return EXIT_DONE;
	}
	json_t *json = json_pack("{s:s}", "config", buf_str(&text));

	if (!json) {
		error_format(&err, ERROR_INPUT, "the served folder's path is not UTF-8, which JSON needs");
		return cli_fail(&err);
	}
	cli_print_json(json);
	return EXIT_DONE;
}

static const struct cli_option options[] = {
	{ "interface", "NAME", "the interface that leads to the boards; required" },
	{ "subnet", "ADDR/BITS", "its subnet, instead of the one that it has now" },
	{ "range", "FIRST,LAST", "hand out addresses too; without it, another DHCP server must" },
	{ 0 },
};

const struct command board_dnsmasq_command = {
	.name = "board dnsmasq",
	.operands = "[BOARD...]",
	.summary = "Print the dnsmasq configuration for the boards that boot over the network",
	.options = options,
	.json = true,
	.max_operands = SIZE_MAX,
	.run = run_dnsmasq,
};
