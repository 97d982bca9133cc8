/* deploy = dfu: the bootloader stops in DFU mode, and gets each file in an alternate setting of its own. */
#include "base/file.h"
#include "board-agents/deploy/deploy.h"
#include "board-agents/deploy/dfu_link.h"
#include "board-agents/deploy/flashed.h"
#include "power/usb_choice.h"

#include <string.h>

#define DAY_MS (24 * 3600 * 1000)
#define MAX_FILE_BYTES (1U << 30)
#define NO_ALT "none"

enum storage { IN_RAM, IN_FLASH };
enum start { BY_DETACH, BY_RESET };
/* In the order of sending. */
enum role { KERNEL, INITRD, DTB, ENV, ROLE_COUNT };

static const char *const storages[] = { [IN_RAM] = "ram", [IN_FLASH] = "flash", NULL };
static const char *const starts[] = { [BY_DETACH] = "detach", [BY_RESET] = "reset", NULL };

static const struct {
	const char *name, *key;
} roles[ROLE_COUNT] = {
	[KERNEL] = { "kernel", "deploy.kernel-alt" },
	[INITRD] = { "initrd", "deploy.initrd-alt" },
	[DTB] = { "dtb", "deploy.dtb-alt" },
	[ENV] = { "env", "deploy.env-alt" },
};

static const struct conf_key keys[] = {
	{ USB_PATH_KEY("deploy") },
	{ USB_SERIAL_KEY("deploy") },
	{ .name = "deploy.wait-time", .type = CONF_DURATION, .fallback = "1m", .min = 1, .max = DAY_MS },
	{ .name = "deploy.timeout", .type = CONF_DURATION, .fallback = "5m", .min = 1, .max = DAY_MS },
	{ .name = "deploy.kernel-alt", .type = CONF_TEXT, .required = true },
	{ .name = "deploy.initrd-alt", .type = CONF_TEXT, .check = usb_check_filled },
	{ .name = "deploy.dtb-alt", .type = CONF_TEXT, .check = usb_check_filled },
	{ .name = "deploy.env-alt", .type = CONF_TEXT, .required = true },
	{ .name = "deploy.storage", .type = CONF_CHOICE, .fallback = "ram", .choices = storages },
	{ .name = "deploy.start", .type = CONF_CHOICE, .fallback = "detach", .choices = starts },
	{ 0 },
};

/* An empty image is not sent. */
struct payload {
	struct buf images[ROLE_COUNT];
};

static void payload_free(struct payload *payload)
{
	for (size_t i = 0; i < ROLE_COUNT; i++)
		buf_free(&payload->images[i]);
}

static const char *alt_name(const struct conf_section *conf, enum role role)
{
	const char *name = conf_text(conf, roles[role].key);

	return role == ENV && name && strcmp(name, NO_ALT) == 0 ? NULL : name;
}

static void dfu_check(const struct conf_section *conf, struct conf_problems *problems)
{
	usb_require_choice(conf, "deploy", problems);
	for (enum role role = KERNEL; role < ROLE_COUNT; role++)
		for (enum role earlier = KERNEL; earlier < role; earlier++) {
			const char *name = alt_name(conf, role), *other = alt_name(conf, earlier);

			if (name && other && strcmp(name, other) == 0)
				conf_problem(problems, conf, roles[role].key, "%s would overwrite %s", roles[role].key,
					     roles[earlier].key);
		}
}

static void *dfu_open(const struct deploy_setup *setup, struct error *err)
{
	return xmemdup(setup, sizeof(*setup));
}

/* What U-Boot's `env import -t` reads: a backslash protects the next byte, and a NUL ends the text. */
static void write_env(struct payload *payload, const char *cmdline)
{
	struct buf *env = &payload->images[ENV];

	buf_puts(env, "bootargs=");
	for (const char *at = cmdline; *at; at++) {
		if (*at == '\\' || *at == '\n')
			buf_putc(env, '\\');
		buf_putc(env, *at);
	}
	buf_putc(env, '\n');
	for (enum role role = KERNEL; role < ENV; role++)
		buf_printf(env, "%s_size=0x%zx\n", roles[role].name, payload->images[role].len);
	buf_putc(env, '\0');
}

static bool load(const struct conf_section *conf, const struct boot_files *files, struct payload *payload,
		 struct error *err)
{
	const char *paths[] = { [KERNEL] = files->kernel, [INITRD] = files->initrd, [DTB] = files->dtb };

	for (enum role role = KERNEL; role < ENV; role++) {
		if (!paths[role])
			continue;
		if (!alt_name(conf, role))
			return error_set(err, ERROR_INPUT, "%s must name the alternate setting for %s", roles[role].key,
					 paths[role]);
		if (!file_read(paths[role], MAX_FILE_BYTES, &payload->images[role], err))
			return false;
		if (!payload->images[role].len)
			return error_set(err, ERROR_INPUT, "%s is empty", paths[role]);
	}
	if (alt_name(conf, ENV))
		write_env(payload, files->cmdline);
	return true;
}

/* Finds a mistake before the board is switched on. */
static bool dfu_stage(void *state, const struct boot_files *files, struct error *err)
{
	const struct deploy_setup *setup = state;
	SCOPED(payload_free) struct payload payload = { 0 };

	return load(setup->conf, files, &payload, err);
}

static bool send_image(const struct deploy_setup *setup, struct dfu_link *link, enum role role, unsigned alt,
		       const struct buf *image, struct error *err)
{
	struct flashing flashing = {
		.dir = setup->dir,
		.role = roles[role].name,
		.serial = dfu_serial(link),
		.place = alt_name(setup->conf, role),
		.image = image,
	};
	bool lasts = conf_number(setup->conf, "deploy.storage") == IN_FLASH;

	if (lasts && flashed_already(&flashing))
		return true;
	return (flashed_begin(&flashing, err) && dfu_download(link, alt, image, err) &&
		(!lasts || flashed_finish(&flashing, err))) ||
	       error_prefix(err, "alternate setting \"%s\"", flashing.place);
}

/* Every name is looked up first, so that a wrong one leaves the board as it was. */
static bool send_all(const struct deploy_setup *setup, struct dfu_link *link, const struct payload *payload,
		     struct error *err)
{
	unsigned alts[ROLE_COUNT] = { 0 }, count = 0;

	for (enum role role = KERNEL; role < ROLE_COUNT; role++) {
		if (!payload->images[role].len)
			continue;
		if (!dfu_find_alt(link, alt_name(setup->conf, role), &alts[role], err))
			return error_prefix(err, "%s", roles[role].key);
		count++;
	}
	if (count > 1 && !dfu_takes_several(link))
		return error_set(err, ERROR_LAB, "the device needs a reset after one download, and this boot has %u",
				 count);
	for (enum role role = KERNEL; role < ROLE_COUNT; role++)
		if (payload->images[role].len &&
		    !send_image(setup, link, role, alts[role], &payload->images[role], err))
			return false;
	return true;
}

static bool dfu_boot(void *state, const struct boot_files *files, uint64_t cursor, struct error *err)
{
	const struct deploy_setup *setup = state;
	const struct conf_section *conf = setup->conf;
	SCOPED(payload_free) struct payload payload = { 0 };

	if (!load(conf, files, &payload, err))
		return false;
	SCOPED(dfu_link_closep)
	struct dfu_link *link = dfu_link_open(conf, conf_number(conf, "deploy.wait-time"),
					      conf_number(conf, "deploy.timeout"), setup->stop_fd, err);

	if (!link)
		return error_prefix(err, "waiting for DFU");
	return (send_all(setup, link, &payload, err) &&
		dfu_leave(link, conf_number(conf, "deploy.start") == BY_RESET, err)) ||
	       error_prefix(err, "DFU");
}

static void dfu_distrust(void *state)
{
	flashed_forget(((struct deploy_setup *)state)->dir);
}

const struct deploy_ops deploy_dfu_ops = {
	.name = "dfu",
	.keys = keys,
	.check = dfu_check,
	.open = dfu_open,
	.stage = dfu_stage,
	.boot = dfu_boot,
	.distrust = dfu_distrust,
	.close = free,
};
