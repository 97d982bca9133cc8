/* labfuzz demo: writes a lab.conf for emulated boards, and runs its campaign. */
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/campaign.h"
#include "cli/commands.h"
#include "cli/demo_files.h"
#include "cli/settings.h"
#include "cli/signals.h"
#include "daemon/lab.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#define CAMPAIGN "demo"
#define MAX_CONFIG_BYTES (4 << 20)

struct demo {
	bool wanted[ARCH_COUNT];
	struct demo_files files[ARCH_COUNT];
	bool planted, full;
	const char *listen;
	const char *descriptions, *extra_descriptions; /* absolute, or NULL */
	const char *state_dir, *config_path;
};

/* The first line vouches for the rest, which tells the demo's own file from one that somebody has edited. */
static char *first_line_for(const char *rest, size_t len)
{
	return xasprintf(
		"# 'labfuzz demo' writes this file on each start, unless it has been edited. Checksum %016" PRIx64 "\n",
		(uint64_t)XXH64(rest, len, 0));
}

static bool check_state(const struct demo *demo, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };
	struct stat info;

	if (lab_is_held(demo->state_dir))
		return error_set(err, ERROR_LAB, "another labfuzz is running on %s; stop it, or choose another --state",
				 demo->state_dir);
	if (lstat(demo->config_path, &info) != 0 && errno == ENOENT)
		return true;
	if (!file_read_text(demo->config_path, MAX_CONFIG_BYTES, &text, err))
		return false;
	size_t first_len = MIN(strcspn(buf_str(&text), "\n") + 1, text.len);
	SCOPED(freep) char *expected = first_line_for(text.data + first_len, text.len - first_len);

	return text_starts_with(buf_str(&text), expected) ||
	       error_set(
		       err, ERROR_INPUT,
		       "%s is not as the demo wrote it, so it stays: use it with 'labfuzz campaign run NAME -c FILE', "
		       "or choose another --state",
		       demo->config_path);
}

static void add_path(struct buf *out, const char *key, const char *path)
{
	buf_printf(out, "%-7s = ", key);
	conf_add_quoted(out, path);
	buf_putc(out, '\n');
}

static void add_virtual_devices(struct buf *out, const struct demo_files *files)
{
	add_path(out, "overlay", files->overlay);
	add_path(out, "setup", files->setup);
	buf_printf(out, "writable-sysfs = %s\nqemu.args      = %s\ndeploy.cmdline = %s\n", files->writable_sysfs,
		   files->qemu_args, files->cmdline);
}

static void add_modules(struct buf *out, const struct demo *demo, const struct demo_files *files)
{
	const char *modules[] = { demo->full ? files->spi_module : NULL, demo->planted ? files->module : NULL };

	if (!modules[0] && !modules[1])
		return;
	buf_puts(out, "modules =");
	for (size_t i = 0; i < ARRAY_LEN(modules); i++) {
		if (modules[i]) {
			buf_putc(out, ' ');
			conf_add_quoted(out, modules[i]);
		}
	}
	buf_putc(out, '\n');
}

static void add_board(struct buf *out, const struct demo *demo, enum arch arch)
{
	const struct demo_files *files = &demo->files[arch];
	const char *name = arch_names[arch];

	buf_printf(out,
		   "\n[board qemu-%s]\narch    = %s\ntags    = demo\npower   = qemu\nconsole = qemu\ndeploy  = qemu\n",
		   name, name);
	if (demo->planted || demo->full)
		buf_printf(out, "devices =%s%s%s\n", demo->planted ? " /dev/planted" : "", demo->full ? " " : "",
			   demo->full ? files->devices : "");
	if (demo->full)
		add_virtual_devices(out, files);
	buf_printf(out, "\n[kernel demo-%s]\narch    = %s\n", name, name);
	add_path(out, "image", files->kernel);
	add_path(out, "vmlinux", files->vmlinux);
	add_path(out, "root", files->root);
	buf_puts(out, "cmdline = dummy_hcd.num=4 # a USB port for each worker\n");
	add_modules(out, demo, files);
}

static bool write_config(const struct demo *demo, struct error *err)
{
	SCOPED(buf_free) struct buf body = { 0 };
	SCOPED(buf_free) struct buf kernels = { 0 };

	buf_printf(&body, "\n[lab]\nstate  = .\nlisten = %s\n", demo->listen);
	if (demo->descriptions)
		add_path(&body, "descriptions", demo->descriptions);
	if (demo->extra_descriptions)
		add_path(&body, "extra-descriptions", demo->extra_descriptions);
	for (int arch = 0; arch < ARCH_COUNT; arch++) {
		if (!demo->wanted[arch])
			continue;
		add_board(&body, demo, arch);
		buf_printf(&kernels, " demo-%s", arch_names[arch]);
	}
	buf_printf(&body, "\n[campaign " CAMPAIGN "]\nkernels =%s\nboards  = tag:demo\n", buf_str(&kernels));
	if (!demo->planted && !demo->descriptions)
		buf_puts(&body, "disable = *$planted* *$PLANTED*\n");

	SCOPED(freep) char *first_line = first_line_for(body.data, body.len);
	SCOPED(freep) char *text = xasprintf("%s%s", first_line, buf_str(&body));

	return file_write(demo->config_path, text, strlen(text), 0644, err);
}

static bool read_folder(const struct cli_args *args, const char *option, struct arena *arena, const char **folder,
			struct error *err)
{
	if (!cli_switch(args, option))
		return true;
	SCOPED(freep) char *path = realpath(cli_value(args, option), NULL);

	if (!path)
		return error_errno(err, ERROR_INPUT, "--%s: %s", option, cli_value(args, option));
	*folder = arena_strdup(arena, path);
	return true;
}

static bool read_options(const struct cli_args *args, struct arena *arena, struct demo *demo, struct error *err)
{
	const char *kernel = cli_switch(args, "kernel") ? cli_value(args, "kernel") : "small";

	demo->full = strcmp(kernel, "full") == 0;
	if (!demo->full && strcmp(kernel, "small") != 0)
		return error_set(err, ERROR_INPUT, "--kernel: expected small or full, not '%s'", kernel);
	/* Each full kernel takes long to build, so there is one unless --arch asks for the other. */
	enum arch only = demo->full ? ARCH_X86_64 : ARCH_COUNT;

	if (!cli_arch(args, &only, err) || !read_folder(args, "descriptions", arena, &demo->descriptions, err) ||
	    !read_folder(args, "extra-descriptions", arena, &demo->extra_descriptions, err))
		return false;
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++)
		demo->wanted[arch] = only == ARCH_COUNT || only == arch;
	demo->planted = !cli_switch(args, "no-planted-bugs");
	demo->listen = cli_switch(args, "listen") ? cli_value(args, "listen") : CONFIG_DEFAULT_LISTEN;
	if (!config_check_listen(demo->listen, err))
		return error_prefix(err, "--listen");
	demo->state_dir = cli_value(args, "state");
	if (!demo->state_dir) {
		SCOPED(freep) char *home = demo_xdg_dir("XDG_STATE_HOME", ".local/state", err);

		if (!home)
			return false;
		demo->state_dir = arena_printf(arena, "%s/demo", home);
	}
	if (!demo->state_dir[0])
		return error_set(err, ERROR_INPUT, "--state needs a folder's name");
	demo->config_path = arena_printf(arena, "%s/lab.conf", demo->state_dir);
	if (cli_switch(args, "config"))
		log_warn("the demo does not read %s: it writes %s", cli_value(args, "config"), demo->config_path);
	return true;
}

static bool set_up(struct demo *demo, struct arena *arena, struct error *err)
{
	/* Before a build that may take minutes, and again after it. */
	if (!file_make_dirs(demo->state_dir, 0700, err) || !check_state(demo, err))
		return false;
	for (int arch = 0; arch < ARCH_COUNT; arch++)
		if (demo->wanted[arch] && !demo_prepare(arch, demo->full, arena, &demo->files[arch], err))
			return false;
	return check_state(demo, err) && write_config(demo, err);
}

static enum exit_status run_demo(const struct cli_args *args)
{
	struct campaign_request request = { .name = CAMPAIGN, .any_port = !cli_switch(args, "listen") };
	SCOPED(arena_free) struct arena arena = { 0 };
	struct demo demo = { 0 };
	struct error err;

	signals_block();
	if (!campaign_read_options(args, &request, &err) || !read_options(args, &arena, &demo, &err) ||
	    !set_up(&demo, &arena, &err))
		return cli_fail(&err);

	SCOPED(config_freep) struct config *config = settings_load_path(demo.config_path, &err);

	if (!config)
		return cli_fail(&err);
	log_info("state: %s", config->state_dir);
	log_info("to sign in to the dashboard: labfuzz token create me --role operator --state %s", config->state_dir);
	request.outlasts_stop = !request.duration_ms;
	if (!request.duration_ms)
		log_info("the demo runs until Ctrl-C, then prints its summary");
	return campaign_run_here(config, &request);
}

static const struct cli_option options[] = {
	{ "arch", "ARCH", "only the x86_64 or only the arm64 board" },
	{ "kernel", "small|full", "full adds virtual drivers and more system calls, on x86_64 unless --arch is given" },
	{ "duration", "TIME", "such as 5m; without it, the demo runs until interrupted" },
	{ "state", "DIR", "where it keeps its corpus and bugs ($XDG_STATE_HOME/labfuzz/demo)" },
	{ "listen", "ADDR:PORT", "the dashboard's address (" CONFIG_DEFAULT_LISTEN ", or a free port)" },
	{ "descriptions", "DIR", "a folder of syzlang files, in place of the built-in ones" },
	{ "extra-descriptions", "DIR", "a folder of syzlang files, beside the others" },
	{ "no-planted-bugs", NULL, "leave out the driver with planted bugs" },
	{ 0 },
};

const struct command demo_command = {
	.name = "demo",
	.summary = "Fuzz an emulated lab of an x86_64 and an arm64 board",
	.options = options,
	.json = true,
	.run = run_demo,
};
