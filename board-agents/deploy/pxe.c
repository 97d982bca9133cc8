/* deploy = pxe: a pxelinux.cfg/01-MAC file, which PXELINUX and U-Boot's `pxe` command both read. */
#include "base/file.h"
#include "base/text.h"
#include "board-agents/deploy/tftp.h"

#include <unistd.h>

#define LABEL "labfuzz"
#define MAX_MENU_BYTES (1 << 20)

static const struct conf_key keys[] = {
	TFTP_KEYS(true),
	{ .name = "deploy.loader", .type = CONF_PATHS },
	{ 0 },
};

/* U-Boot expands variables and strips quotes in this line and PXELINUX does not, so no escape suits both. */
static bool check_cmdline(const char *cmdline, struct error *err)
{
	if (cmdline[0] == '#')
		return error_set(err, ERROR_LAB,
				 "the command line starts with #, which is a comment in a PXELINUX file");
	return tftp_check_text(cmdline, "$'\\", "a PXELINUX file", err);
}

static void pxe_check(const struct conf_section *conf, struct conf_problems *problems)
{
	tftp_check(conf, check_cmdline, problems);
}

static void *pxe_open(const struct deploy_setup *setup, struct error *err)
{
	SCOPED(freep) char *loader = tftp_loader(setup->conf);

	return tftp_open(setup, conf_name(setup->conf), loader);
}

static void add_menu(struct buf *menu, const char *prefix, const struct boot_files *files)
{
	buf_printf(menu, "default " LABEL "\nprompt 0\nlabel " LABEL "\n\tlinux %s" TFTP_KERNEL "\n", prefix);
	if (files->initrd)
		buf_printf(menu, "\tinitrd %s" TFTP_INITRD "\n", prefix);
	if (files->dtb)
		buf_printf(menu, "\tfdt %s" TFTP_DTB "\n", prefix);
	if (files->cmdline[0])
		buf_printf(menu, "\tappend %s\n", files->cmdline);
}

/* The root's pxelinux.cfg is shared with other boards, and perhaps with people. */
static bool publish_in_root(const struct tftp *tftp, const char *name, const char *heading, const struct buf *menu,
			    struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", tftp->root, name);
	SCOPED(buf_free) struct buf old = { 0 };

	if (access(path, F_OK) == 0 &&
	    (!file_read(path, MAX_MENU_BYTES, &old, err) || !text_starts_with(buf_str(&old), heading)))
		return error_set(err, ERROR_LAB, "%s was not written for this board; check deploy.mac, or move it away",
				 path);
	return tftp_publish(path, menu->data, menu->len, err);
}

/* Both readers look for the file, and for those that it names, from the folder of their boot file. */
static bool pxe_stage(void *state, const struct boot_files *files, struct error *err)
{
	const struct tftp *tftp = state;
	bool own_loader = conf_words(tftp->setup.conf, "deploy.loader")[0];
	char mac[TFTP_MAC_SIZE];

	tftp_mac(tftp->setup.conf, '-', mac);
	SCOPED(freep) char *name = xasprintf("pxelinux.cfg/01-%s", mac);
	SCOPED(freep) char *heading = xasprintf("# labfuzz writes this file for the board %s.\n", tftp->name);
	SCOPED(freep) char *prefix = xasprintf("%s/", tftp->name);
	SCOPED(tftp_folder_free) struct tftp_folder folder = { 0 };
	SCOPED(buf_free) struct buf menu = { 0 };

	buf_puts(&menu, heading);
	add_menu(&menu, own_loader ? "" : prefix, files);
	return check_cmdline(files->cmdline, err) && tftp_stage(tftp, files, &folder, err) &&
	       (own_loader ? tftp_folder_put(&folder, name, menu.data, menu.len, err)
			   : publish_in_root(tftp, name, heading, &menu, err)) &&
	       tftp_folder_finish(&folder, err);
}

static bool pxe_boot(void *state, const struct boot_files *files, uint64_t cursor, struct error *err)
{
	static const char *const failures[] = {
		/* PXELINUX */
		"Boot failed: press a key",
		"No DEFAULT or UI configuration",
		"kernel... failed",
		"Booting kernel failed",
		/* U-Boot */
		("Skipping " LABEL " for failure"),
		"Bad Linux ARM64 Image magic",
		NULL,
	};

	return tftp_await_kernel(state, files, cursor, failures, err);
}

const struct deploy_ops deploy_pxe_ops = {
	.name = "pxe",
	.keys = keys,
	.check = pxe_check,
	.open = pxe_open,
	.cmdline = tftp_cmdline,
	.stage = pxe_stage,
	.boot = pxe_boot,
	.close = tftp_close,
};
