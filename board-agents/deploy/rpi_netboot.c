/* deploy = rpi-netboot: a Raspberry Pi 4's EEPROM fetches a whole boot partition from a folder named by its serial. */
#include "base/file.h"
#include "board-agents/deploy/tftp.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

/* The boot loader uses the last eight of the sixteen digits in /proc/cpuinfo. */
#define SERIAL_DIGITS 8
#define MAX_CONFIG_BYTES (1 << 20)

static bool check_serial(const char *value, struct error *err)
{
	size_t len = strlen(value);

	if ((len == SERIAL_DIGITS || len == 2 * SERIAL_DIGITS) && strspn(value, "0123456789abcdefABCDEF") == len)
		return true;
	return error_set(err, ERROR_INPUT, "'%s' is not the 8 or 16 hexadecimal digits of a serial number", value);
}

static const struct conf_key keys[] = {
	TFTP_KEYS(false),
	{ .name = "deploy.serial", .type = CONF_TEXT, .required = true, .check = check_serial },
	{ .name = "deploy.firmware", .type = CONF_PATH, .required = true },
	{ 0 },
};

/*
 * A copy of a boot partition also holds what must not be served: passwords for the first boot, and
 * pieeprom.upd, which the boot loader would write to its EEPROM.
 */
static const struct firmware_files {
	const char *subfolder, *pattern;
} firmware_files[] = {
	{ "", "start4*.elf" },	  { "", "fixup4*.dat" },     { "", "bcm2711*.dtb" },	{ "", "armstub*.bin" },
	{ "overlays/", "*.dtb" }, { "overlays/", "*.dtbo" }, { "overlays/", "README" },
};

static bool check_cmdline(const char *cmdline, struct error *err)
{
	return tftp_check_text(cmdline, "", "cmdline.txt", err);
}

static void rpi_check(const struct conf_section *conf, struct conf_problems *problems)
{
	const char *arch = conf_text(conf, "arch");

	tftp_check(conf, check_cmdline, problems);
	if (arch && strcmp(arch, arch_names[ARCH_ARM64]) != 0)
		conf_problem(problems, conf, "deploy", "deploy = rpi-netboot needs arch = arm64");
}

static void *rpi_open(const struct deploy_setup *setup, struct error *err)
{
	const char *serial = conf_text(setup->conf, "deploy.serial");
	SCOPED(freep) char *name = xstrdup(serial + strlen(serial) - SERIAL_DIGITS);

	for (char *digit = name; *digit; digit++)
		*digit = tolower((unsigned char)*digit);
	return tftp_open(setup, name, NULL);
}

static bool copy_file(struct tftp_folder *folder, const char *firmware, const char *name, struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", firmware, name);

	return tftp_folder_copy(folder, name, path, err);
}

static bool copy_matches(struct tftp_folder *folder, const char *firmware, const struct firmware_files *wanted,
			 struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", firmware, wanted->subfolder);
	DIR *dir = opendir(path);
	bool ok = true;

	if (!dir)
		return errno == ENOENT || error_errno(err, ERROR_LAB, "%s", path);
	for (const struct dirent *entry; ok && (entry = readdir(dir));) {
		SCOPED(freep) char *name = xasprintf("%s%s", wanted->subfolder, entry->d_name);

		ok = fnmatch(wanted->pattern, entry->d_name, FNM_PERIOD) != 0 || copy_file(folder, firmware, name, err);
	}
	closedir(dir);
	return ok;
}

static bool check_firmware(const char *firmware, struct error *err)
{
	static const char *const needed[] = { "start4.elf", "fixup4.dat" };

	for (size_t i = 0; i < ARRAY_LEN(needed); i++) {
		SCOPED(freep) char *path = xasprintf("%s/%s", firmware, needed[i]);

		if (access(path, R_OK) != 0)
			return error_errno(err, ERROR_LAB, "deploy.firmware: %s", path);
	}
	return true;
}

static bool has_device_tree(const struct tftp_folder *folder)
{
	for (size_t i = 0; i < folder->nnames; i++)
		if (strcmp(folder->names[i], TFTP_DTB) == 0 || fnmatch("bcm2711*.dtb", folder->names[i], 0) == 0)
			return true;
	return false;
}

static bool copy_includes(struct tftp_folder *folder, const char *firmware, const char *config, struct error *err)
{
	SCOPED(freep) char *copy = xstrdup(config);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		char *words = NULL;
		const char *keyword = strtok_r(line, " \t", &words), *name = strtok_r(NULL, " \t", &words);

		if (!name || strcmp(keyword, "include") != 0)
			continue;
		if (fnmatch("*.txt", name, FNM_PATHNAME | FNM_PERIOD) != 0)
			return error_set(err, ERROR_LAB, "config.txt includes %s, which is no .txt file beside it",
					 name);
		if (!copy_file(folder, firmware, name, err))
			return false;
	}
	return true;
}

/* The admin's settings come first, since the last setting of a name counts. [all] ends their filters. */
static bool put_config(struct tftp_folder *folder, const char *firmware, const struct boot_files *files,
		       struct error *err)
{
	SCOPED(freep) char *path = xasprintf("%s/config.txt", firmware);
	SCOPED(buf_free) struct buf config = { 0 };

	if (access(path, F_OK) == 0 && !file_read_text(path, MAX_CONFIG_BYTES, &config, err)) {
		err->kind = ERROR_LAB;
		return false;
	}
	if (!copy_includes(folder, firmware, buf_str(&config), err))
		return false;
	if (config.len && config.data[config.len - 1] != '\n')
		buf_putc(&config, '\n');
	buf_puts(&config, "[all]\narm_64bit=1\nenable_uart=1\nkernel=" TFTP_KERNEL "\ncmdline=cmdline.txt\n");
	if (files->initrd)
		buf_puts(&config, "initramfs " TFTP_INITRD " followkernel\n");
	if (files->dtb)
		buf_puts(&config, "device_tree=" TFTP_DTB "\n");
	return tftp_folder_put(folder, "config.txt", config.data, config.len, err);
}

static bool rpi_stage(void *state, const struct boot_files *files, struct error *err)
{
	const struct tftp *tftp = state;
	const char *firmware = conf_text(tftp->setup.conf, "deploy.firmware");
	SCOPED(freep) char *cmdline = xasprintf("%s\n", files->cmdline);
	SCOPED(tftp_folder_free) struct tftp_folder folder = { 0 };

	if (!check_cmdline(files->cmdline, err) || !check_firmware(firmware, err) ||
	    !tftp_stage(tftp, files, &folder, err))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(firmware_files); i++)
		if (!copy_matches(&folder, firmware, &firmware_files[i], err))
			return error_prefix(err, "deploy.firmware");
	if (!has_device_tree(&folder))
		return error_set(err, ERROR_LAB, "deploy.firmware: %s has no bcm2711*.dtb, and the kernel brings none",
				 firmware);
	if (!put_config(&folder, firmware, files, err))
		return error_prefix(err, "deploy.firmware");
	return tftp_folder_put(&folder, "cmdline.txt", cmdline, strlen(cmdline), err) &&
	       tftp_folder_finish(&folder, err);
}

/* The boot loader starts over after a failure, so none of its messages is final. */
static bool rpi_boot(void *state, const struct boot_files *files, uint64_t cursor, struct error *err)
{
	return tftp_await_kernel(state, files, cursor, (const char *const[]){ NULL }, err);
}

const struct deploy_ops deploy_rpi_netboot_ops = {
	.name = "rpi-netboot",
	.keys = keys,
	.check = rpi_check,
	.open = rpi_open,
	.stage = rpi_stage,
	.boot = rpi_boot,
	.close = tftp_close,
};
