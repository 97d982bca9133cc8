#include "board-agents/deploy/tftp.h"

#include "board-agents/emulated/machine.h"
#include "board-agents/emulated/qemu.h"

#include <ctype.h>
#include <string.h>

/* What no firmware, script or dnsmasq option gives a meaning in a file's name. */
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

bool tftp_check_mac(const char *value, struct error *err)
{
	bool good = strlen(value) == TFTP_MAC_SIZE - 1;

	for (size_t i = 0; good && value[i]; i++)
		good = i % 3 == 2 ? value[i] == ':' || value[i] == '-' : isxdigit((unsigned char)value[i]);
	return good || error_set(err, ERROR_INPUT, "'%s' is not a MAC address such as 02:00:00:12:34:ab", value);
}

bool tftp_mac(const struct conf_section *conf, char separator, char mac[TFTP_MAC_SIZE])
{
	const char *written = conf_text(conf, "deploy.mac");

	if (!written)
		return false;
	for (size_t i = 0; i < TFTP_MAC_SIZE - 1; i++)
		mac[i] = i % 3 == 2 ? separator : tolower((unsigned char)written[i]);
	mac[TFTP_MAC_SIZE - 1] = '\0';
	return true;
}

char *tftp_root(const struct conf_section *conf, const char *state_dir)
{
	const char *named = conf_text(conf, "deploy.tftp-dir");

	return named ? xstrdup(named) : xasprintf("%s/tftp", state_dir);
}

char *tftp_loader(const struct conf_section *conf)
{
	const char *first = conf_words(conf, "deploy.loader")[0];

	return first ? xasprintf("%s/%s", conf_name(conf), basename(first)) : NULL;
}

bool tftp_check_text(const char *cmdline, const char *special, const char *reader, struct error *err)
{
	for (const char *at = cmdline; *at; at++) {
		unsigned char byte = *at;

		if (byte < ' ' || byte > '~')
			return error_set(err, ERROR_LAB,
					 "the command line has the byte 0x%02x, which %s cannot be given", byte,
					 reader);
		if (strchr(special, byte))
			return error_set(err, ERROR_LAB,
					 "the command line has a %c, which cannot be quoted for %s, at: %s", byte,
					 reader, at);
	}
	return true;
}

static bool is_plain(const char *name)
{
	return name[0] && !strchr(".-", name[0]) && !name[strspn(name, PLAIN_CHARACTERS)];
}

static void check_loaders(const struct conf_section *conf, struct conf_problems *problems)
{
	static const char *const taken[] = { TFTP_KERNEL, TFTP_INITRD, TFTP_DTB, TFTP_IPXE_SCRIPT, "pxelinux.cfg" };
	const char *const *paths = conf_words(conf, "deploy.loader");

	for (size_t i = 0; paths[i]; i++) {
		const char *name = basename(paths[i]);
		bool clashes = false;

		for (size_t j = 0; j < ARRAY_LEN(taken); j++)
			clashes |= strcmp(name, taken[j]) == 0;
		for (size_t j = 0; j < i; j++)
			clashes |= strcmp(name, basename(paths[j])) == 0;
		if (clashes)
			conf_problem(problems, conf, "deploy.loader",
				     "deploy.loader: another file in the board's folder is named '%s'", name);
		/* dnsmasq appends ".0" to a boot file without a dot. */
		else if (!is_plain(name) || (i == 0 && !strchr(name, '.')))
			conf_problem(problems, conf, "deploy.loader",
				     "deploy.loader: '%s' needs a name of letters, digits, - and _, with a suffix",
				     name);
	}
}

void tftp_check(const struct conf_section *conf, bool (*check_cmdline)(const char *, struct error *),
		struct conf_problems *problems)
{
	const char *cmdline = conf_text(conf, "deploy.cmdline");
	struct error err;

	if (!is_plain(conf_name(conf)))
		conf_problem(problems, conf, NULL,
			     "a board that boots over TFTP needs a name of letters, digits, and after the first . - _");
	if (cmdline && !check_cmdline(cmdline, &err))
		conf_problem(problems, conf, "deploy.cmdline", "deploy.cmdline: %s", err.text);
	check_loaders(conf, problems);
}

/* A board's private folder is STATE/boards/NAME. */
static char *state_dir_of(const char *board_dir)
{
	char *dir = xstrdup(board_dir);

	for (int level = 0; level < 2; level++) {
		char *slash = strrchr(dir, '/');

		if (!slash) {
			free(dir);
			return xstrdup(".");
		}
		*slash = '\0';
	}
	return dir;
}

struct tftp *tftp_open(const struct deploy_setup *setup, const char *folder_name, const char *boot_file)
{
	SCOPED(freep) char *state_dir = state_dir_of(setup->dir);
	struct tftp tftp = { *setup, tftp_root(setup->conf, state_dir), xstrdup(folder_name) };
	char mac[TFTP_MAC_SIZE];

	if (setup->machine)
		machine_serve(setup->machine, tftp.root, boot_file, tftp_mac(setup->conf, ':', mac) ? mac : NULL);
	return xmemdup(&tftp, sizeof(tftp));
}

const char *tftp_cmdline(void *state)
{
	const struct tftp *tftp = state;

	return tftp->setup.machine ? qemu_console_option(machine_arch(tftp->setup.machine)) : NULL;
}

void tftp_close(void *state)
{
	struct tftp *tftp = state;

	free(tftp->root);
	free(tftp->name);
	free(tftp);
}

bool tftp_stage(const struct tftp *tftp, const struct boot_files *files, struct tftp_folder *folder, struct error *err)
{
	const struct conf_section *conf = tftp->setup.conf;

	if (files->dtb && files->arch == ARCH_X86_64)
		return error_set(err, ERROR_LAB, "x86_64 firmware takes no device tree, so %s cannot be used",
				 files->dtb);
	if (!tftp_folder_begin(folder, tftp->root, tftp->name, conf_name(conf), err) ||
	    !tftp_folder_copy(folder, TFTP_KERNEL, files->kernel, err) ||
	    (files->initrd && !tftp_folder_copy(folder, TFTP_INITRD, files->initrd, err)) ||
	    (files->dtb && !tftp_folder_copy(folder, TFTP_DTB, files->dtb, err)))
		return false;
	for (const char *const *path = conf_words(conf, "deploy.loader"); *path; path++)
		if (!tftp_folder_copy(folder, basename(*path), *path, err))
			return error_prefix(err, "deploy.loader");
	return true;
}
