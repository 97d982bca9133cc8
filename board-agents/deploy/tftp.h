/* What the deploy methods that boot over TFTP share: keys, the names of served files, and an emulated board's server.
 */
#ifndef BOARD_AGENTS_DEPLOY_TFTP_H
#define BOARD_AGENTS_DEPLOY_TFTP_H

#include "board-agents/deploy/deploy.h"
#include "board-agents/deploy/tftp_folder.h"

/* In a board's folder. */
#define TFTP_KERNEL "kernel"
#define TFTP_INITRD "initrd"
#define TFTP_DTB "dtb"
#define TFTP_IPXE_SCRIPT "boot.ipxe"

/* Six pairs of digits, what lies between them, and a NUL. */
#define TFTP_MAC_SIZE 18

/* For the start of a method's table of keys. */
/* clang-format off */
#define TFTP_KEYS(mac_required) \
	{ .name = "deploy.tftp-dir", .type = CONF_PATH }, \
	{ .name = "deploy.mac", .type = CONF_TEXT, .required = (mac_required), .check = tftp_check_mac }, \
	{ .name = "deploy.timeout", .type = CONF_DURATION, .fallback = "5m", .min = 1, .max = 24 * 3600 * 1000 }
/* clang-format on */

MUST_CHECK bool tftp_check_mac(const char *value, struct error *err);
/* deploy.mac in lower case, with that separator. False if the board has none. */
bool tftp_mac(const struct conf_section *conf, char separator, char mac[TFTP_MAC_SIZE]);
/* The server's root for this board. The caller frees it. */
char *tftp_root(const struct conf_section *conf, const char *state_dir);
/* Where the first file of deploy.loader is served, from the root, or NULL. The caller frees it. */
char *tftp_loader(const struct conf_section *conf);

/* Refuses control characters, bytes beyond ASCII, and those in `special`, which `reader` would not take as text. */
MUST_CHECK bool tftp_check_text(const char *cmdline, const char *special, const char *reader, struct error *err);
/* For a method's check. check_cmdline is the test that it applies to the whole command line later. */
void tftp_check(const struct conf_section *conf, bool (*check_cmdline)(const char *, struct error *),
		struct conf_problems *problems);

/* A method's state. */
struct tftp {
	struct deploy_setup setup;
	char *root;
	char *name; /* of the board's folder */
};

/* boot_file is what an emulated board's DHCP server names, or NULL. */
NEVER_NULL struct tftp *tftp_open(const struct deploy_setup *setup, const char *folder_name, const char *boot_file);
/* These two fit struct deploy_ops. */
const char *tftp_cmdline(void *state);
void tftp_close(void *state);

/* Begins the folder with the kernel, initrd, device tree and deploy.loader. The caller adds to it and finishes it. */
MUST_CHECK bool tftp_stage(const struct tftp *tftp, const struct boot_files *files, struct tftp_folder *folder,
			   struct error *err);

/*
 * For firmware that needs no leading: waits until it has done its part, so that its failure is the lab's and
 * not the kernel's. `failures` are the texts, then NULL, after which it will not get any further.
 */
MUST_CHECK bool tftp_await_kernel(const struct tftp *tftp, const struct boot_files *files, uint64_t cursor,
				  const char *const *failures, struct error *err);

#endif
