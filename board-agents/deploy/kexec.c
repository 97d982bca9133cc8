/* deploy = kexec: the board's base system loads the kernel into RAM and jumps to it. */
#include "board-agents/deploy/base_system.h"
#include "board-agents/ssh/shell.h"

/* systemd first unmounts the base system's disks, which the power cut to come would otherwise leave dirty. */
#define START "if [ -d /run/systemd/system ]; then systemctl kexec; else kexec -e; fi"

static const struct conf_key keys[] = {
	BASE_SYSTEM_KEYS,
	{ .name = "deploy.upload-dir", .fallback = "/run/labfuzz-boot", .check = settings_check_board_path },
	{ .name = "deploy.kexec-args", .type = CONF_COMMAND },
	{ 0 },
};

static void add_load_command(struct buf *script, const struct conf_section *conf, const struct boot_files *files)
{
	shell_add_variable(script, "d", conf_text(conf, "deploy.upload-dir"));
	shell_add_variable(script, "cmdline", files->cmdline);
	/* kexec_file_load takes no device tree. Without one, either system call will do. */
	buf_printf(script, "kexec -l \"$d/kernel\" --command-line=\"$cmdline\" %s%s",
		   files->dtb ? "--kexec-syscall --dtb=\"$d/dtb\"" : "--kexec-syscall-auto",
		   files->initrd ? " --initrd=\"$d/initrd\"" : "");
	for (const char *const *word = conf_words(conf, "deploy.kexec-args"); *word; word++) {
		buf_putc(script, ' ');
		shell_add_quoted(script, *word);
	}
}

static bool load_and_start(struct base_system *base, const struct boot_files *files, struct error *err)
{
	SCOPED(buf_free) struct buf load = { 0 };

	if (!base_system_run(base, "command -v kexec || die 'it has no kexec command: install kexec-tools'", NULL,
			     err) ||
	    !base_system_put_files(base, conf_text(base->setup.conf, "deploy.upload-dir"), files, err))
		return false;
	add_load_command(&load, base->setup.conf, files);
	if (!base_system_run(base, buf_str(&load), NULL, err))
		return error_prefix(err, "load the kernel, for which the base kernel needs %s",
				    files->dtb ? "CONFIG_KEXEC" : "CONFIG_KEXEC_FILE or CONFIG_KEXEC");
	return base_system_leave(base, START, err);
}

static bool kexec_boot(void *base, const struct boot_files *files, uint64_t cursor, struct error *err)
{
	return base_system_visit(base, files, load_and_start, err);
}

const struct deploy_ops deploy_kexec_ops = {
	.name = "kexec",
	.keys = keys,
	.open = base_system_open,
	.boot = kexec_boot,
	.distrust = base_system_distrust,
	.close = base_system_close,
};
