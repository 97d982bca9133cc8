/*
 * deploy = ssh-install: the kernel goes beside the base system's, and the boot loader starts it once.
 * The default entry is never changed, so every other boot is the base system's.
 */
#include "board-agents/deploy/base_system.h"
#include "board-agents/ssh/shell.h"

#include <ctype.h>
#include <string.h>

/* By its path, or BusyBox's shell would run its own applet in place of the system's command. */
#define REBOOT "\"$(which reboot 2>/dev/null || echo reboot)\""
/* The entry's name, and the folder of its files. */
#define NAME "labfuzz"
#define MARK "# Written by labfuzz before each boot of a kernel under test."

enum loader { LOADER_GRUB, LOADER_SYSTEMD_BOOT, LOADER_TRYBOOT };

static const char *const loader_names[] = { "grub", "systemd-boot", "tryboot", NULL };

static const struct conf_key keys[] = {
	BASE_SYSTEM_KEYS,
	{ .name = "deploy.loader", .type = CONF_CHOICE, .required = true, .choices = loader_names },
	{ .name = "deploy.boot-dir", .check = settings_check_board_path },
	{ 0 },
};

/* The scripts get deploy.boot-dir, or nothing, as $boot. */
static bool run(struct base_system *base, const char *script, struct buf *out, struct error *err)
{
	const char *dir = conf_text(base->setup.conf, "deploy.boot-dir");
	SCOPED(buf_free) struct buf whole = { 0 };

	shell_add_variable(&whole, "boot", dir ? dir : "");
	buf_puts(&whole, script);
	return base_system_run(base, buf_str(&whole), out, err);
}

/* Runs a script that checks the boot loader and prints count lines, which are left in out. */
static bool survey(struct base_system *base, const char *script, struct buf *out, const char **lines, size_t count,
		   struct error *err)
{
	if (!run(base, script, out, err))
		return false;
	char *rest = buf_str(out);

	for (size_t i = 0; i < count; i++) {
		lines[i] = strsep(&rest, "\n");
		if (!rest)
			return error_set(err, ERROR_LAB, "the boot loader's tools printed less than expected");
	}
	return true;
}

static bool put_files(struct base_system *base, const char *boot_dir, const struct boot_files *files, struct error *err)
{
	SCOPED(freep) char *dir = xasprintf("%s/" NAME, boot_dir);

	return base_system_put_files(base, dir, files, err);
}

/* Fedora and SUSE call it grub2. */
#define GRUB_FIND \
	"boot=${boot:-/boot}; g=grub; command -v grub-reboot >/dev/null || g=grub2; dir=$boot/$g\n" \
	"command -v $g-reboot >/dev/null || die 'it has no grub-reboot or grub2-reboot command'\n"

/* Where GRUB cannot write its environment block, it cannot forget the entry either. */
static const char grub_survey[] = GRUB_FIND
	"for word in next_entry custom.cfg; do\n"
	"grep -qF $word \"$dir/grub.cfg\" || die \"$dir/grub.cfg does not use $word: make it with $g-mkconfig\"; done\n"
	"layers=$($g-probe --target=abstraction \"$dir/grubenv\"); fs=$($g-probe --target=fs \"$dir/grubenv\")\n"
	"for kind in $layers $fs; do case $kind in lvm | diskfilter | cryptodisk | btrfs | zfs)\n"
	"die \"GRUB cannot write $dir/grubenv on $kind, so an entry for one boot would stay for good\"; esac; done\n"
	"uuid=$($g-probe --target=fs_uuid \"$boot\"); path=$($g-mkrelpath \"$boot\")\n"
	"printf '%s\\n' \"$boot\" \"$dir\" \"$uuid\" \"${path%/}/" NAME "\"";

/* custom.cfg is read last, so no entry's number changes. */
static const char grub_arm[] =
	GRUB_FIND "line='if [ -f $prefix/" NAME ".cfg ]; then source $prefix/" NAME ".cfg; fi'\n"
		  "grep -qsxF \"$line\" \"$dir/custom.cfg\" || printf '\\n%s\\n' \"$line\" >>\"$dir/custom.cfg\"\n"
		  "sync; $g-reboot --boot-directory=\"$boot\" " NAME;

/* GRUB quotes as a shell does. It puts double quotes around a word with a blank, and the kernel takes them there. */
static bool add_grub_cmdline(struct buf *entry, const char *cmdline, struct error *err)
{
	if (strpbrk(cmdline, "\\'"))
		return error_set(err, ERROR_INPUT, "GRUB cannot pass on a backslash or an apostrophe in: %s", cmdline);
	for (const char *at = cmdline; *(at += strspn(at, " \t"));) {
		buf_puts(entry, " '");
		for (bool quoted = false; *at && (quoted || !isblank((unsigned char)*at)); at++) {
			if (*at == '"')
				quoted = !quoted;
			else
				buf_putc(entry, *at);
		}
		buf_putc(entry, '\'');
	}
	return true;
}

static void add_grub_file(struct buf *entry, const char *command, const char *dir, const char *name)
{
	buf_printf(entry, "\n\t%s ", command);
	shell_add_quoted(entry, dir);
	buf_printf(entry, "/%s", name);
}

static bool install_grub(struct base_system *base, const struct boot_files *files, struct error *err)
{
	enum { BOOT_DIR, GRUB_DIR, UUID, GRUB_PATH, FACTS };
	SCOPED(buf_free) struct buf answer = { 0 };
	SCOPED(buf_free) struct buf entry = { 0 };
	const char *facts[FACTS];

	if (!survey(base, grub_survey, &answer, facts, FACTS, err))
		return false;
	buf_puts(&entry, MARK "\nmenuentry " NAME " --id " NAME " {\n\tsearch --no-floppy --fs-uuid --set=root ");
	shell_add_quoted(&entry, facts[UUID]);
	add_grub_file(&entry, "linux", facts[GRUB_PATH], "kernel");
	if (!add_grub_cmdline(&entry, files->cmdline, err))
		return false;
	if (files->initrd)
		add_grub_file(&entry, "initrd", facts[GRUB_PATH], "initrd");
	if (files->dtb)
		add_grub_file(&entry, "devicetree", facts[GRUB_PATH], "dtb");
	buf_puts(&entry, "\n}\n");
	return put_files(base, facts[BOOT_DIR], files, err) &&
	       base_system_put(base, facts[GRUB_DIR], NAME ".cfg", &entry, err) && run(base, grub_arm, NULL, err) &&
	       base_system_leave(base, REBOOT, err);
}

#define SYSTEMD_BOOT_FIND \
	"command -v bootctl >/dev/null || die 'it has no bootctl command'\n" \
	"[ -n \"$boot\" ] || boot=$(bootctl --print-boot-path)\n"

static const char systemd_boot_survey[] =
	SYSTEMD_BOOT_FIND "[ -d \"$boot/loader/entries\" ] || die \"$boot/loader/entries is missing\"\n"
			  "printf '%s\\n' \"$boot\"";

/* Without a configured default, the entry that sorts first is it. A pending one-shot would be listed as the default. */
static const char systemd_boot_arm[] = SYSTEMD_BOOT_FIND
	"refuse() { rm -f \"$boot/loader/entries/" NAME ".conf\"; sync; die \"$@\"; }\n"
	"bootctl set-oneshot '' && list=$(bootctl list --no-pager) || refuse 'bootctl failed'\n"
	"default=$(printf '%s\\n' \"$list\" | sed -n '/title: .*(default)/,/^$/s/^ *id: //p')\n"
	"[ \"${default:-" NAME ".conf}\" != " NAME ".conf ] ||\n"
	"refuse \"the base system's entry would not stay the default: choose it with bootctl set-default\"\n"
	"sync; bootctl set-oneshot " NAME ".conf";

static bool install_systemd_boot(struct base_system *base, const struct boot_files *files, struct error *err)
{
	SCOPED(buf_free) struct buf answer = { 0 };
	SCOPED(buf_free) struct buf entry = { 0 };
	const char *boot_dir;

	buf_printf(&entry, MARK "\ntitle " NAME "\nlinux /" NAME "/kernel\n%s%soptions %s\n",
		   files->initrd ? "initrd /" NAME "/initrd\n" : "", files->dtb ? "devicetree /" NAME "/dtb\n" : "",
		   files->cmdline);
	return survey(base, systemd_boot_survey, &answer, &boot_dir, 1, err) && put_files(base, boot_dir, files, err) &&
	       base_system_put(base, boot_dir, "loader/entries/" NAME ".conf", &entry, err) &&
	       run(base, systemd_boot_arm, NULL, err) && base_system_leave(base, REBOOT, err);
}

/* After the folder, it prints config.txt without the lines that choose the base system's kernel. */
static const char tryboot_survey[] =
	"[ -n \"$boot\" ] || { boot=/boot/firmware; [ -f $boot/config.txt ] || boot=/boot; }\n"
	"[ -f \"$boot/config.txt\" ] || die \"$boot/config.txt is missing: set deploy.boot-dir\"\n"
	"[ ! -e \"$boot/tryboot.txt\" ] || grep -qF '" MARK "' \"$boot/tryboot.txt\" ||\n"
	"die \"$boot/tryboot.txt is not labfuzz's: move it away\"\n"
	"printf '%s\\n' \"$boot\"\n"
	"sed -E '/^(kernel|cmdline|initramfs|auto_initramfs|ramfsfile|ramfsaddr)[ =]/d' \"$boot/config.txt\"";

/* tryboot.txt stands in for config.txt, so it repeats the board's settings. Absolute paths ignore os_prefix. */
static bool install_tryboot(struct base_system *base, const struct boot_files *files, struct error *err)
{
	SCOPED(buf_free) struct buf answer = { 0 };
	SCOPED(buf_free) struct buf config = { 0 };
	SCOPED(buf_free) struct buf cmdline = { 0 };
	const char *boot_dir;

	if (!survey(base, tryboot_survey, &answer, &boot_dir, 1, err))
		return false;
	buf_printf(&config,
		   MARK "\n%s\n[all]\narm_64bit=1\nkernel=/" NAME "/kernel\ncmdline=/" NAME "/cmdline.txt\n%s%s",
		   boot_dir + strlen(boot_dir) + 1, files->initrd ? "initramfs /" NAME "/initrd followkernel\n" : "",
		   files->dtb ? "device_tree=/" NAME "/dtb\n" : "");
	buf_printf(&cmdline, "%s\n", files->cmdline);
	return put_files(base, boot_dir, files, err) &&
	       base_system_put(base, boot_dir, NAME "/cmdline.txt", &cmdline, err) &&
	       base_system_put(base, boot_dir, "tryboot.txt", &config, err) &&
	       base_system_leave(base, REBOOT " '0 tryboot'", err);
}

static bool ssh_install_boot(void *state, const struct boot_files *files, uint64_t cursor, struct error *err)
{
	static bool (*const installers[])(struct base_system *, const struct boot_files *, struct error *) = {
		[LOADER_GRUB] = install_grub,
		[LOADER_SYSTEMD_BOOT] = install_systemd_boot,
		[LOADER_TRYBOOT] = install_tryboot,
	};
	struct base_system *base = state;

	return base_system_visit(base, files, installers[conf_number(base->setup.conf, "deploy.loader")], err);
}

const struct deploy_ops deploy_ssh_install_ops = {
	.name = "ssh-install",
	.keys = keys,
	.open = base_system_open,
	.boot = ssh_install_boot,
	.distrust = base_system_distrust,
	.close = base_system_close,
};
