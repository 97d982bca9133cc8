/* deploy = uboot-tftp: stops U-Boot at its prompt and has it load the files. Its stored environment never changes. */
#include "board-agents/deploy/tftp.h"
#include "board-agents/deploy/uboot_memory.h"
#include "board-agents/deploy/uboot_prompt.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#define MAX_ADDRESS (1ULL << 56)
#define TRANSFERRED "Bytes transferred = "

static bool check_ipv4(const char *value, struct error *err)
{
	struct in_addr address;

	return inet_pton(AF_INET, value, &address) == 1 ||
	       error_set(err, ERROR_INPUT, "'%s' is not an IPv4 address such as 192.0.2.10", value);
}

static bool check_printable(const char *value, struct error *err)
{
	if (!value[strspn(value, " ")])
		return error_set(err, ERROR_INPUT, "needs a value");
	for (const char *at = value; *at; at++)
		if (*at < ' ' || *at > '~')
			return error_set(err, ERROR_INPUT, "takes printable ASCII only");
	return true;
}

/* U-Boot takes any unambiguous start of a command's name. */
static bool abbreviates(const char *word, const char *name, size_t shortest)
{
	return strlen(word) >= shortest && strncmp(word, name, strlen(word)) == 0;
}

static bool check_commands(const char *value, struct error *err)
{
	SCOPED(freep) char *copy = xstrdup(value);
	const char *previous = "";
	char *rest = NULL;

	for (const char *word; (word = strtok_r(rest ? NULL : copy, " ;&|'\"", &rest)); previous = word)
		if (abbreviates(word, "saveenv", strlen("savee")) ||
		    (strcmp(previous, "env") == 0 && abbreviates(word, "save", strlen("sa"))))
			return error_set(err, ERROR_INPUT,
					 "saving the environment on every boot would wear out the flash");
	return !value[0] || check_printable(value, err);
}

/* U-Boot reads every number as hexadecimal, and lab.conf would read this one as decimal. */
static bool check_address(const char *value, struct error *err)
{
	return strncasecmp(value, "0x", 2) == 0 ||
	       error_set(err, ERROR_INPUT, "write '%s' in hexadecimal, with 0x", value);
}

static const struct conf_key keys[] = {
	TFTP_KEYS(false),
	{ .name = "deploy.banner", .type = CONF_TEXT, .fallback = "stop autoboot", .check = check_printable },
	{ .name = "deploy.interrupt", .type = CONF_TEXT, .fallback = "space", .check = check_printable },
	{ .name = "deploy.prompt", .type = CONF_TEXT, .fallback = "=>", .check = check_printable },
	{ .name = "deploy.commands", .type = CONF_TEXT, .check = check_commands },
	{ .name = "deploy.tftp-server", .type = CONF_TEXT, .check = check_ipv4 },
	{ .name = "deploy.ip", .type = CONF_TEXT, .check = check_ipv4 },
	{ .name = "deploy.netmask", .type = CONF_TEXT, .check = check_ipv4 },
	{ .name = "deploy.gateway", .type = CONF_TEXT, .check = check_ipv4 },
	{ .name = "deploy.kernel-address", .type = CONF_NUMBER, .max = MAX_ADDRESS, .check = check_address },
	{ .name = "deploy.initrd-address", .type = CONF_NUMBER, .max = MAX_ADDRESS, .check = check_address },
	{ .name = "deploy.dtb-address", .type = CONF_NUMBER, .max = MAX_ADDRESS, .check = check_address },
	{ 0 },
};

static void uboot_tftp_check(const struct conf_section *conf, struct conf_problems *problems)
{
	static const char *const static_only[] = { "deploy.netmask", "deploy.gateway" };
	const char *power = conf_text(conf, "power");

	tftp_check(conf, uboot_check_cmdline, problems);
	if (conf_has(conf, "deploy.ip") && !conf_has(conf, "deploy.tftp-server"))
		conf_problem(problems, conf, "deploy.tftp-server", "deploy.ip needs deploy.tftp-server");
	for (size_t i = 0; i < ARRAY_LEN(static_only); i++)
		if (conf_has(conf, static_only[i]) && !conf_has(conf, "deploy.ip"))
			conf_problem(problems, conf, "deploy.ip", "%s needs deploy.ip", static_only[i]);
	if (power && strcmp(power, "qemu") == 0 && !conf_has(conf, "qemu.firmware") && !conf_has(conf, "qemu.args"))
		conf_problem(problems, conf, "qemu.firmware", "deploy = uboot-tftp needs a U-Boot as qemu.firmware");
}

static void *uboot_tftp_open(const struct deploy_setup *setup, struct error *err)
{
	return tftp_open(setup, conf_name(setup->conf), NULL);
}

static bool measure(struct uboot_memory *memory, const struct boot_files *files, struct error *err)
{
	const char *paths[UBOOT_FILE_COUNT] = {
		[UBOOT_KERNEL] = files->kernel, [UBOOT_INITRD] = files->initrd, [UBOOT_DTB] = files->dtb
	};

	return uboot_memory_measure(memory, files->arch, paths, err);
}

static bool uboot_tftp_stage(void *state, const struct boot_files *files, struct error *err)
{
	SCOPED(tftp_folder_free) struct tftp_folder folder = { 0 };
	struct uboot_memory memory;

	return uboot_check_cmdline(files->cmdline, err) && measure(&memory, files, err) &&
	       tftp_stage(state, files, &folder, err) && tftp_folder_finish(&folder, err);
}

static bool run_extra_commands(struct uboot *uboot, const struct conf_section *conf, struct error *err)
{
	const char *commands = conf_text(conf, "deploy.commands");
	struct error failure;

	if (!commands || !commands[0])
		return true;
	if (!uboot_run(uboot, err, "%s", commands))
		return error_prefix(err, "deploy.commands");
	bool unknown = screen_find(&uboot->screen, "Unknown command");

	/* The next command clears the screen. Without the hush shell, $? stays as it is and counts as success. */
	screen_fail(&uboot->screen, &failure, "deploy.commands failed");
	if (!uboot_run(uboot, err, "echo status $?"))
		return false;
	if (!unknown && !screen_find(&uboot->screen, "status 1"))
		return true;
	*err = failure;
	return false;
}

static bool read_address(struct uboot *uboot, const char *variable, uint64_t *address, struct error *err)
{
	SCOPED(buf_free) struct buf value = { 0 };
	char *end;

	if (!uboot_getenv(uboot, variable, &value, err))
		return false;
	*address = strtoull(buf_str(&value), &end, 16);
	return (value.len && !end[strspn(end, " ")] && *address <= MAX_ADDRESS) ||
	       screen_fail(&uboot->screen, err, "U-Boot's %s is no address", variable);
}

static bool find_addresses(struct uboot *uboot, const struct conf_section *conf, struct uboot_memory *memory,
			   struct error *err)
{
	for (size_t i = 0; i < UBOOT_FILE_COUNT; i++) {
		const char *key = uboot_files[i].key, *variable = uboot_files[i].variable;
		uint64_t *address = &memory->files[i].address;

		if (conf_has(conf, key)) {
			*address = conf_number(conf, key);
			continue;
		}
		/* A kernel that brings no device tree gets the one that U-Boot itself runs on. */
		if (!memory->files[i].size && (i != UBOOT_DTB || memory->arch != ARCH_ARM64))
			continue;
		if (!read_address(uboot, memory->files[i].size ? variable : "fdtcontroladdr", address, err))
			return error_prefix(err, "without %s", key);
	}
	return uboot_memory_check(memory, err);
}

static bool join_network(struct uboot *uboot, const struct conf_section *conf, struct error *err)
{
	static const char *const settings[][2] = {
		{ "deploy.ip", "ipaddr" },
		{ "deploy.netmask", "netmask" },
		{ "deploy.gateway", "gatewayip" },
		{ "deploy.tftp-server", "serverip" },
	};

	/* A transfer that fails comes back to the prompt, instead of starting again for ever. */
	if (!uboot_run(uboot, err, "setenv netretry no"))
		return false;
	if (!conf_has(conf, "deploy.ip")) {
		if (!uboot_run(uboot, err, "setenv autoload no") || !uboot_run(uboot, err, "dhcp"))
			return false;
		if (!screen_find(&uboot->screen, "bound to address"))
			return screen_fail(&uboot->screen, err, "U-Boot got no address by DHCP");
	}
	/* After DHCP, which overwrites serverip. */
	for (size_t i = 0; i < ARRAY_LEN(settings); i++)
		if (conf_has(conf, settings[i][0]) &&
		    !uboot_run(uboot, err, "setenv %s %s", settings[i][1], conf_text(conf, settings[i][0])))
			return false;
	return true;
}

static bool load(struct uboot *uboot, const char *path, uint64_t address, uint64_t size, struct error *err)
{
	if (!uboot_run(uboot, err, "tftpboot 0x%" PRIx64 " %s", address, path))
		return false;
	const char *result = screen_find(&uboot->screen, TRANSFERRED);

	if (!result)
		return screen_fail(&uboot->screen, err, "U-Boot could not load %s", path);
	uint64_t got = strtoull(result + strlen(TRANSFERRED), NULL, 10);

	return got == size || error_set(err, ERROR_LAB,
					"U-Boot loaded %" PRIu64 " bytes of %s, which has %" PRIu64
					"; does its TFTP server serve deploy.tftp-dir?",
					got, path, size);
}

static char *boot_command(const struct uboot_memory *memory)
{
	uint64_t initrd = memory->files[UBOOT_INITRD].address, initrd_size = memory->files[UBOOT_INITRD].size;
	struct buf command = { 0 };

	if (memory->arch == ARCH_X86_64) {
		buf_printf(&command, "zboot 0x%" PRIx64 " 0x%" PRIx64, memory->files[UBOOT_KERNEL].address,
			   memory->files[UBOOT_KERNEL].size);
		if (initrd_size)
			buf_printf(&command, " 0x%" PRIx64 " 0x%" PRIx64, initrd, initrd_size);
		return buf_take(&command);
	}
	buf_printf(&command, "booti 0x%" PRIx64, memory->files[UBOOT_KERNEL].address);
	if (initrd_size)
		buf_printf(&command, " 0x%" PRIx64 ":0x%" PRIx64, initrd, initrd_size);
	else
		buf_puts(&command, " -");
	buf_printf(&command, " 0x%" PRIx64, memory->files[UBOOT_DTB].address);
	return buf_take(&command);
}

static bool uboot_tftp_boot(void *state, const struct boot_files *files, uint64_t cursor, struct error *err)
{
	const struct tftp *tftp = state;
	const struct conf_section *conf = tftp->setup.conf;
	SCOPED(uboot_free) struct uboot uboot = uboot_at(&tftp->setup, cursor);
	struct uboot_memory memory;

	if (!uboot_check_cmdline(files->cmdline, err) || !measure(&memory, files, err) ||
	    !uboot_interrupt(&uboot, err) || !run_extra_commands(&uboot, conf, err) ||
	    !find_addresses(&uboot, conf, &memory, err) || !join_network(&uboot, conf, err))
		return false;
	for (size_t i = 0; i < UBOOT_FILE_COUNT; i++) {
		SCOPED(freep) char *path = xasprintf("%s/%s", tftp->name, uboot_files[i].served);

		if (memory.files[i].size && !load(&uboot, path, memory.files[i].address, memory.files[i].size, err))
			return false;
	}
	SCOPED(freep) char *command = boot_command(&memory);

	return uboot_set_bootargs(&uboot, files->cmdline, err) && uboot_start_kernel(&uboot, command, err);
}

const struct deploy_ops deploy_uboot_tftp_ops = {
	.name = "uboot-tftp",
	.keys = keys,
	.check = uboot_tftp_check,
	.open = uboot_tftp_open,
	.cmdline = tftp_cmdline,
	.stage = uboot_tftp_stage,
	.boot = uboot_tftp_boot,
	.close = tftp_close,
};
