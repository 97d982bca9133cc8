/* deploy = ipxe: a script in the board's folder. It names its files from there, so HTTP can serve it as well. */
#include "board-agents/deploy/tftp.h"

#include <string.h>

#define OR_FAIL " || goto failed\n"
#define FAILED "labfuzz: iPXE cannot boot the kernel"

static const struct conf_key keys[] = {
	TFTP_KEYS(false),
	{ .name = "deploy.loader", .type = CONF_PATHS },
	{ 0 },
};

/* iPXE expands a word until no ${...} is left in it, so nothing can stand for that. */
static bool check_cmdline(const char *cmdline, struct error *err)
{
	const char *setting = strstr(cmdline, "${");

	if (setting)
		return error_set(err, ERROR_LAB, "the command line has a ${, which cannot be quoted for iPXE, at: %s",
				 setting);
	return tftp_check_text(cmdline, "", "iPXE", err);
}

static void ipxe_check(const struct conf_section *conf, struct conf_problems *problems)
{
	tftp_check(conf, check_cmdline, problems);
}

static void *ipxe_open(const struct deploy_setup *setup, struct error *err)
{
	SCOPED(freep) char *script = xasprintf("%s/" TFTP_IPXE_SCRIPT, conf_name(setup->conf));

	return tftp_open(setup, conf_name(setup->conf), script);
}

/*
 * iPXE has no quotes. It splits a line at blanks and looks for comments and operators before it expands
 * settings, so an empty expansion in front makes a word plain text, and by itself keeps a second blank.
 */
static void add_words(struct buf *script, const char *cmdline)
{
	SCOPED(freep) char *copy = xstrdup(cmdline);

	for (char *rest = copy[0] ? copy : NULL, *word; (word = strsep(&rest, " "));)
		buf_printf(script, " %s%s", !word[0] || strchr("#|&;", word[0]) ? "${}" : "", word);
}

static void add_script(struct buf *script, const struct boot_files *files)
{
	buf_puts(script, "#!ipxe\nkernel " TFTP_KERNEL);
	/* Under UEFI, an older iPXE or kernel finds the initrd only by this name. */
	if (files->initrd)
		buf_puts(script, " initrd=" TFTP_INITRD);
	add_words(script, files->cmdline);
	buf_puts(script, OR_FAIL);
	if (files->initrd)
		buf_puts(script, "initrd " TFTP_INITRD OR_FAIL);
	if (files->dtb)
		buf_puts(script, "fdt " TFTP_DTB OR_FAIL);
	/* Leaving the script would let the firmware go on to whatever is on the disk. */
	buf_puts(script, "boot" OR_FAIL ":failed\necho " FAILED "\nshell\n");
}

static bool ipxe_stage(void *state, const struct boot_files *files, struct error *err)
{
	SCOPED(tftp_folder_free) struct tftp_folder folder = { 0 };
	SCOPED(buf_free) struct buf script = { 0 };

	add_script(&script, files);
	return check_cmdline(files->cmdline, err) && tftp_stage(state, files, &folder, err) &&
	       tftp_folder_put(&folder, TFTP_IPXE_SCRIPT, script.data, script.len, err) &&
	       tftp_folder_finish(&folder, err);
}

static bool ipxe_boot(void *state, const struct boot_files *files, uint64_t cursor, struct error *err)
{
	static const char *const failures[] = { FAILED, NULL };

	return tftp_await_kernel(state, files, cursor, failures, err);
}

const struct deploy_ops deploy_ipxe_ops = {
	.name = "ipxe",
	.keys = keys,
	.check = ipxe_check,
	.open = ipxe_open,
	.cmdline = tftp_cmdline,
	.stage = ipxe_stage,
	.boot = ipxe_boot,
	.close = tftp_close,
};
