/* deploy = fastboot: the bootloader stops in fastboot, and gets an Android boot image to run or to flash. */
#include "base/clock.h"
#include "board-agents/deploy/bootimg.h"
#include "board-agents/deploy/deploy.h"
#include "board-agents/deploy/fastboot_images.h"
#include "board-agents/deploy/fastboot_link.h"
#include "board-agents/deploy/flashed.h"
#include "power/usb_choice.h"

#include <ctype.h>
#include <string.h>

#define DAY_MS (24 * 3600 * 1000)

static bool check_partition(const char *value, struct error *err)
{
	size_t max_len = FASTBOOT_MAX_COMMAND - strlen("flash:");

	if (!usb_check_filled(value, err))
		return false;
	for (const char *at = value; *at; at++)
		if (!isgraph((unsigned char)*at))
			return error_set(err, ERROR_INPUT, "a partition's name is one word of ASCII");
	return strlen(value) <= max_len ||
	       error_set(err, ERROR_INPUT, "a partition's name has at most %zu characters", max_len);
}

#define USUAL_PORT "5554"

static const char *const start_commands[] = { "continue", "reboot", NULL };

static const struct conf_key keys[] = {
	{ USB_PATH_KEY("deploy") },
	{ USB_SERIAL_KEY("deploy") },
	{ .name = "deploy.host", .type = CONF_TEXT, .check = usb_check_filled },
	{ .name = "deploy.port", .type = CONF_NUMBER, .fallback = USUAL_PORT, .min = 1, .max = 65535 },
	{ .name = "deploy.wait-time", .type = CONF_DURATION, .fallback = "1m", .min = 1, .max = DAY_MS },
	{ .name = "deploy.timeout", .type = CONF_DURATION, .fallback = "5m", .min = 1, .max = DAY_MS },
	{ .name = "deploy.partition", .type = CONF_TEXT, .check = check_partition },
	{ .name = FASTBOOT_VENDOR_KEY, .type = CONF_TEXT, .check = check_partition },
	{ .name = "deploy.start", .type = CONF_CHOICE, .fallback = "continue", .choices = start_commands },
	{ .name = "deploy.header-version", .type = CONF_NUMBER, .fallback = "0", .max = BOOTIMG_MAX_VERSION },
	{ .name = "deploy.page-size", .type = CONF_NUMBER, .fallback = "2048", .min = 2048, .max = 131072 },
	{ .name = "deploy.base", .type = CONF_NUMBER, .fallback = "0x10000000", .max = UINT32_MAX },
	{ .name = "deploy.kernel-offset", .type = CONF_NUMBER, .fallback = "0x8000", .max = UINT32_MAX },
	{ .name = "deploy.ramdisk-offset", .type = CONF_NUMBER, .fallback = "0x1000000", .max = UINT32_MAX },
	{ .name = "deploy.tags-offset", .type = CONF_NUMBER, .fallback = "0x100", .max = UINT32_MAX },
	{ .name = "deploy.dtb-offset", .type = CONF_NUMBER, .fallback = "0x1f00000", .max = INT64_MAX },
	{ .name = "deploy.gzip-kernel", .type = CONF_BOOL, .fallback = "no" },
	{ .name = "deploy.append-dtb", .type = CONF_BOOL, .fallback = "no" },
	{ 0 },
};

struct fastboot {
	struct deploy_setup setup;
	struct fastboot_images staged; /* kept only until the boot that they are for */
};

static void fastboot_check(const struct conf_section *conf, struct conf_problems *problems)
{
	bool usb = usb_is_chosen(conf, "deploy"), tcp = conf_line(conf, "deploy.host");

	if (!usb && !tcp)
		conf_problem(problems, conf, "deploy",
			     "deploy.usb-path, deploy.usb-serial or deploy.host must name the device");
	if (usb && tcp)
		conf_problem(problems, conf, "deploy.host", "deploy.host is for TCP, but a USB device is named too");
	/* The defaults pass, since `labfuzz check` spells them out. */
	if (usb && !tcp && conf_has(conf, "deploy.port") && strcmp(conf_text(conf, "deploy.port"), USUAL_PORT) != 0)
		conf_problem(problems, conf, "deploy.port", "deploy.port needs deploy.host");
	if (conf_number(conf, "deploy.start") != 0 && !conf_line(conf, "deploy.partition"))
		conf_problem(problems, conf, "deploy.start", "deploy.start needs deploy.partition");
	fastboot_images_check(conf, problems);
}

static void *fastboot_open(const struct deploy_setup *setup, struct error *err)
{
	struct fastboot fastboot = { .setup = *setup };

	return xmemdup(&fastboot, sizeof(fastboot));
}

static bool fastboot_stage(void *state, const struct boot_files *files, struct error *err)
{
	struct fastboot *fastboot = state;

	fastboot_images_free(&fastboot->staged);
	return fastboot_images_make(fastboot->setup.conf, files, &fastboot->staged, err);
}

static bool flash(const struct deploy_setup *setup, struct fastboot_link *link, const char *role, const char *partition,
		  const struct buf *image, struct error *err)
{
	SCOPED(freep) char *command = xasprintf("flash:%s", partition);
	SCOPED(buf_free) struct buf serial = { 0 };

	if (!fastboot_getvar(link, "serialno", &serial, err))
		return false;
	struct flashing flashing = {
		.dir = setup->dir, .role = role, .serial = buf_str(&serial), .place = partition, .image = image
	};

	return flashed_already(&flashing) || (flashed_begin(&flashing, err) && fastboot_download(link, image, err) &&
					      fastboot_command(link, command, err) && flashed_finish(&flashing, err));
}

static bool send_and_start(const struct deploy_setup *setup, struct fastboot_link *link,
			   const struct fastboot_images *images, struct error *err)
{
	const char *partition = conf_text(setup->conf, "deploy.partition");
	const char *vendor_partition = conf_text(setup->conf, FASTBOOT_VENDOR_KEY);

	if (vendor_partition && !flash(setup, link, "vendor_boot", vendor_partition, &images->vendor, err))
		return false;
	if (!partition)
		return fastboot_download(link, &images->boot, err) && fastboot_command(link, "boot", err);
	return flash(setup, link, "boot", partition, &images->boot, err) &&
	       fastboot_command(link, start_commands[conf_number(setup->conf, "deploy.start")], err);
}

static bool fastboot_boot(void *state, const struct boot_files *files, uint64_t cursor, struct error *err)
{
	struct fastboot *fastboot = state;
	const struct conf_section *conf = fastboot->setup.conf;
	SCOPED(fastboot_images_free) struct fastboot_images images = fastboot->staged;

	fastboot->staged = (struct fastboot_images){ 0 };
	/* Nothing is staged before a warm reset. */
	if (!images.boot.len && !fastboot_images_make(conf, files, &images, err))
		return false;
	uint64_t deadline_ms = clock_ms() + conf_number(conf, "deploy.wait-time");
	SCOPED(fastboot_closep)
	struct fastboot_link *link = conf_has(conf, "deploy.host")
					     ? fastboot_tcp_open(conf, deadline_ms, fastboot->setup.stop_fd, err)
					     : fastboot_usb_open(conf, deadline_ms, fastboot->setup.stop_fd, err);

	if (!link)
		return error_prefix(err, "waiting for fastboot");
	link->deadline_ms = clock_ms() + conf_number(conf, "deploy.timeout");
	return send_and_start(&fastboot->setup, link, &images, err) || error_prefix(err, "fastboot");
}

static void fastboot_distrust(void *state)
{
	flashed_forget(((struct fastboot *)state)->setup.dir);
}

static void fastboot_close(void *state)
{
	fastboot_images_free(&((struct fastboot *)state)->staged);
	free(state);
}

const struct deploy_ops deploy_fastboot_ops = {
	.name = "fastboot",
	.keys = keys,
	.check = fastboot_check,
	.open = fastboot_open,
	.stage = fastboot_stage,
	.boot = fastboot_boot,
	.distrust = fastboot_distrust,
	.close = fastboot_close,
};
