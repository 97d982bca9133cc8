#include "board-agents/deploy/dnsmasq.h"

#include "board-agents/deploy/tftp.h"

#include <arpa/inet.h>
#include <grp.h>
#include <string.h>
#include <sys/stat.h>

#define KNOWN_TAG "labfuzz"
#define IPXE_TAG "labfuzz-ipxe"
#define BOARD_TAG "labfuzz-board-%s"

/* Client architectures of DHCP option 93, then -1. On x86: BIOS, and the two numbers that 64-bit UEFI goes by. */
static const int client_types[ARCH_COUNT][4] = { [ARCH_X86_64] = { 0, 7, 9, -1 }, [ARCH_ARM64] = { 11, -1 } };

struct writer {
	const struct dnsmasq_network *network;
	struct buf *out, *advice;
};

static bool deploys_by(const struct conf_section *board, const char *method)
{
	return strcmp(conf_text(board, "deploy"), method) == 0;
}

bool dnsmasq_serves(const struct conf_section *board)
{
	/* Only a method that uses TFTP has deploy.tftp-dir among its keys. */
	const struct conf_key *key;

	for (size_t cursor = 0; (key = conf_next_key(board, &cursor));)
		if (strcmp(key->name, "deploy.tftp-dir") == 0)
			return !conf_bool(board, "qemu.tftp");
	return false;
}

static void add_address(struct buf *out, const char *before, struct in_addr address)
{
	char text[INET_ADDRSTRLEN];

	buf_printf(out, "%s%s", before, inet_ntop(AF_INET, &address, text, sizeof(text)));
}

static bool add_option(struct buf *out, const char *name, const char *value, struct error *err)
{
	buf_printf(out, "%s=\"", name);
	for (const char *at = value; *at; at++) {
		if ((unsigned char)*at < ' ')
			return error_set(err, ERROR_INPUT, "dnsmasq's %s cannot hold a control character: %s", name,
					 value);
		if (*at == '"' || *at == '\\')
			buf_putc(out, '\\');
		buf_putc(out, *at);
	}
	buf_puts(out, "\"\n");
	return true;
}

/* dnsmasq gives up root, and the state directory is closed to all but its owner and group. */
static bool add_access(const struct writer *writer, const char *root, struct error *err)
{
	const struct group *group = NULL;
	struct stat info;

	for (size_t len = 1; len <= strlen(root); len++) {
		SCOPED(freep) char *folder = root[len] == '/' || !root[len] ? xstrndup(root, len) : NULL;

		if (!folder)
			continue;
		if (stat(folder, &info) != 0) {
			if (root[len])
				buf_printf(
					writer->advice,
					"cannot tell yet whether dnsmasq may enter %s; run this again once it exists\n",
					folder);
			break;
		}
		if (info.st_mode & S_IXOTH || (group && info.st_gid == group->gr_gid && info.st_mode & S_IXGRP))
			continue;
		if (group || !(info.st_mode & S_IXGRP) || !info.st_gid || !(group = getgrgid(info.st_gid))) {
			buf_printf(writer->advice,
				   "dnsmasq may not enter %s; give that folder a group of its own and the mode 750, "
				   "or set deploy.tftp-dir\n",
				   folder);
			return true;
		}
	}
	return !group || add_option(writer->out, "group", group->gr_name, err);
}

static bool add_server(const struct writer *writer, const char *root, struct error *err)
{
	const struct dnsmasq_network *network = writer->network;
	struct buf *out = writer->out;

	buf_puts(out, "# Printed by `labfuzz board dnsmasq`. No DNS, and one interface only.\nport=0\n");
	if (!add_option(out, "interface", network->interface, err))
		return false;
	buf_puts(out, "except-interface=lo\nbind-dynamic\n\nenable-tftp\ntftp-no-fail\n");
	if (!add_option(out, "tftp-root", root, err) || !add_access(writer, root, err))
		return false;
	if (network->leases) {
		add_address(out, "\ndhcp-range=", network->first);
		add_address(out, ",", network->last);
		add_address(out, ",", network->netmask);
	} else {
		add_address(out, "\n# Another server hands out the addresses.\ndhcp-range=", network->subnet);
		add_address(out, ",proxy,", network->netmask);
	}
	buf_puts(out, "\n# Only the boards below get an answer.\ndhcp-ignore=tag:!" KNOWN_TAG "\n"
		      "dhcp-userclass=set:" IPXE_TAG ",iPXE\n");
	return true;
}

/* A proxy answers only from its menu of services, and a menu of one entry boots at once. */
static void add_boot_file(const struct writer *writer, const struct conf_section *board, const char *condition,
			  const char *file)
{
	const char *name = conf_name(board);

	if (writer->network->leases) {
		buf_printf(writer->out, "dhcp-boot=tag:" BOARD_TAG ",%s%s\n", name, condition, file);
		return;
	}
	for (const int *type = client_types[conf_number(board, "arch")]; *type >= 0; type++)
		buf_printf(writer->out, "pxe-service=tag:" BOARD_TAG ",%s%d,labfuzz,%s\n", name, condition, *type,
			   file);
}

static void add_boot_files(const struct writer *writer, const struct conf_section *board)
{
	const char *name = conf_name(board);
	SCOPED(freep) char *loader = tftp_loader(board);
	SCOPED(freep) char *script = xasprintf("%s/" TFTP_IPXE_SCRIPT, name);

	if (deploys_by(board, "rpi-netboot")) {
		buf_printf(writer->out, "pxe-service=tag:" BOARD_TAG ",0,\"Raspberry Pi Boot\"\n", name);
	} else if (deploys_by(board, "ipxe")) {
		/* The firmware gets iPXE, which asks again and gets the script. */
		if (loader)
			add_boot_file(writer, board, "tag:!" IPXE_TAG ",", loader);
		else
			buf_printf(writer->advice, "board %s has no deploy.loader, so its firmware must be iPXE\n",
				   name);
		add_boot_file(writer, board, "tag:" IPXE_TAG ",", script);
	} else if (loader) {
		add_boot_file(writer, board, "", loader);
	} else if (deploys_by(board, "pxe")) {
		buf_printf(writer->advice,
			   "board %s has no deploy.loader, so it must be a U-Boot that runs `pxe get`%s\n", name,
			   writer->network->leases ? "" : " with this host as its serverip");
	} else if (!writer->network->leases && !conf_has(board, "deploy.tftp-server")) {
		buf_printf(writer->advice,
			   "board %s needs deploy.tftp-server, unless the DHCP server names this host\n", name);
	}
}

/* The firmware and Linux ask under different client IDs, and SSH has to find the board after each boot. */
static bool add_lease(const struct writer *writer, const struct conf_section *board, const char *mac, struct error *err)
{
	const struct dnsmasq_network *network = writer->network;
	const char *host = conf_text(board, "ssh.host");
	struct in_addr address;

	if (!host)
		return true;
	if (inet_pton(AF_INET, host, &address) != 1) {
		buf_printf(writer->advice,
			   "board %s gets no fixed address, since its ssh.host is no IPv4 address; "
			   "add dhcp-host=%s,ADDRESS\n",
			   conf_name(board), mac);
		return true;
	}
	if ((address.s_addr & network->netmask.s_addr) != network->subnet.s_addr)
		return error_set(err, ERROR_INPUT, "board %s: ssh.host %s is outside the subnet of %s",
				 conf_name(board), host, network->interface);
	buf_printf(writer->out, "dhcp-host=%s,id:*", mac);
	add_address(writer->out, ",", address);
	buf_putc(writer->out, '\n');
	return true;
}

static bool add_board(const struct writer *writer, const struct conf_section *board, struct error *err)
{
	const char *name = conf_name(board);
	char mac[TFTP_MAC_SIZE];

	buf_printf(writer->out, "\n# %s: %s\n", name, conf_text(board, "deploy"));
	if (tftp_mac(board, ':', mac)) {
		buf_printf(writer->out, "dhcp-mac=set:" KNOWN_TAG ",%s\ndhcp-mac=set:" BOARD_TAG ",%s\n", mac, name,
			   mac);
		if (writer->network->leases && !add_lease(writer, board, mac, err))
			return false;
	} else if (writer->network->leases || !deploys_by(board, "uboot-tftp")) {
		return error_set(err, ERROR_INPUT, "board %s needs deploy.mac, so that dnsmasq can tell it from others",
				 name);
	}
	add_boot_files(writer, board);
	return true;
}

static bool check_pair(const struct conf_section *a, const struct conf_section *b, const char *state_dir,
		       struct error *err)
{
	SCOPED(freep) char *a_root = tftp_root(a, state_dir);
	SCOPED(freep) char *b_root = tftp_root(b, state_dir);
	char a_mac[TFTP_MAC_SIZE], b_mac[TFTP_MAC_SIZE];

	if (strcmp(a_root, b_root) != 0)
		return error_set(err, ERROR_INPUT,
				 "dnsmasq serves one folder, but the deploy.tftp-dir of %s is %s and that of %s is %s",
				 conf_name(a), a_root, conf_name(b), b_root);
	if (tftp_mac(a, ':', a_mac) && tftp_mac(b, ':', b_mac) && strcmp(a_mac, b_mac) == 0)
		return error_set(err, ERROR_INPUT, "boards %s and %s have the same deploy.mac", conf_name(a),
				 conf_name(b));
	return true;
}

bool dnsmasq_configure(const struct conf_section *const *boards, size_t count, const char *state_dir,
		       const struct dnsmasq_network *network, struct buf *out, struct buf *advice, struct error *err)
{
	const struct writer writer = { network, out, advice };

	if (!count)
		return error_set(err, ERROR_INPUT,
				 "no board on the lab's network has deploy = uboot-tftp, pxe, ipxe or rpi-netboot");
	SCOPED(freep) char *root = tftp_root(boards[0], state_dir);

	if (!add_server(&writer, root, err))
		return false;
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < i; j++)
			if (!check_pair(boards[j], boards[i], state_dir, err))
				return false;
		if (!add_board(&writer, boards[i], err))
			return false;
	}
	return true;
}
