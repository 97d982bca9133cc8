/* The guest's console carries its output, its requests and the replies, so it needs neither network nor SSH. */
#include "tests/support/lab_host.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "board-agents/emulated/machine.h"
#include "board-agents/rig.h"
#include "tests/support/demo.h"
#include "tests/support/section.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define INSIDE_VARIABLE "LABFUZZ_LAB_HOST"
#define ASK_MARK "@lab-host-ask "
#define QMP_MARK "@lab-host-qmp "
#define EXIT_MARK "@lab-host-exit "
#define PANIC_MARK "Kernel panic - not syncing"
/* Generous: it only ends a test that has failed already. */
#define SILENCE_MS (8 * 60 * 1000)
#define MAX_FILE_BYTES (1U << 30)

static struct arena kept;

bool lab_host_inside(void)
{
	return getenv(INSIDE_VARIABLE) != NULL;
}

struct initramfs {
	struct archive *archive;
	struct buf names; /* of its files, each between newlines */
};

static void add_entry(struct initramfs *out, const char *path, mode_t type, const char *data, size_t len)
{
	struct archive_entry *entry = archive_entry_new();

	archive_entry_copy_pathname(entry, path + 1);
	archive_entry_set_mode(entry, type | 0755);
	archive_entry_set_nlink(entry, 1);
	archive_entry_set_size(entry, (la_int64_t)len);
	if (archive_write_header(out->archive, entry) != ARCHIVE_OK ||
	    (len && archive_write_data(out->archive, data, len) != (la_ssize_t)len))
		test_fail("%s: %s", path, archive_error_string(out->archive));
	archive_entry_free(entry);
}

static void add_file(struct initramfs *out, const char *from, const char *path)
{
	SCOPED(buf_free) struct buf file = { 0 };
	const char *name = arena_printf(&kept, "\n%s\n", path);
	struct error err;

	if (strstr(buf_str(&out->names), name))
		return;
	buf_puts(&out->names, name);
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		add_entry(out, arena_strndup(&kept, path, slash - path), AE_IFDIR, NULL, 0);
	assert_ok(file_read(from, MAX_FILE_BYTES, &file, &err), &err);
	add_entry(out, path, AE_IFREG, file.data, file.len);
}

/* ldd prints "NAME => PATH (ADDRESS)" for a library, "PATH (ADDRESS)" for the loader, and no path if it is static. */
static void add_program(struct initramfs *out, const char *from)
{
	char *rest = arena_strdup(&kept, test_run(NULL, (const char *const[]){ "ldd", from, NULL }).out);

	add_file(out, from, arena_printf(&kept, "/usr/bin/%s", basename(from)));
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *path = strchr(line, '/'), *address = strrchr(line, '(');
		const char *arrow = strstr(line, " => ");

		if (!path || !address)
			continue;
		address[-1] = '\0';
		line += strspn(line, " \t");
		add_file(out, path, arrow ? arena_printf(&kept, "/lib/%.*s", (int)(arrow - line), line) : path);
	}
}

/* It replaces the demo's, whose move to a tmpfs would copy every library. Echo would repeat the replies. */
static void add_init(struct initramfs *out, const char *program)
{
	const char *script = arena_printf(&kept,
					  "#!/bin/sh\n"
					  "export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root " INSIDE_VARIABLE "=1\n"
					  "export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99\n"
					  "/etc/rc\n"
					  "mount -t configfs configfs /sys/kernel/config\n"
					  "stty -echo -onlcr\n"
					  "cd /tmp\n"
					  "/usr/bin/%s\n"
					  "status=$?\n"
					  "[ $status = 0 ] || dmesg | tail -n 30\n"
					  "echo " EXIT_MARK "$status\n"
					  "read -r _\n",
					  program);

	add_entry(out, "/init", AE_IFREG, script, strlen(script));
}

/* Uncompressed, because an emulated CPU copies much faster than it inflates. */
static const char *build_initramfs(const struct lab_host_options *options)
{
	const char *path = test_path("lab-host.cpio");
	SCOPED(freep) char *self = realpath("/proc/self/exe", NULL);
	SCOPED(closep) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	SCOPED(buf_free) struct buf root = { 0 };
	struct initramfs out = { .archive = archive_write_new() };
	struct error err;

	assert_ok(file_read(demo_root(LAB_HOST_ARCH), MAX_FILE_BYTES, &root, &err), &err);
	while (root.len % 4)
		buf_putc(&root, 0);
	if (!self || !file_write_all(fd, root.data, root.len) ||
	    archive_write_set_format_cpio_newc(out.archive) != ARCHIVE_OK ||
	    archive_write_open_fd(out.archive, fd) != ARCHIVE_OK)
		test_fail("cannot write %s: %s", path, strerror(errno));
	add_init(&out, basename(self));
	add_program(&out, self);
	for (const char *const *program = options->programs; program && *program; program++)
		add_program(&out, *program);
	for (const char *const *file = options->files; file && *file; file += 2)
		add_file(&out, file[0], file[1]);
	if (archive_write_close(out.archive) != ARCHIVE_OK)
		test_fail("%s: %s", path, archive_error_string(out.archive));
	archive_write_free(out.archive);
	buf_free(&out.names);
	return path;
}

static struct rig *boot(const struct lab_host_options *options)
{
	struct conf_section *board =
		section_parse("arch=%s\npower=qemu\nconsole=qemu\ndeploy=qemu\n", arch_names[LAB_HOST_ARCH]);
	struct conf_problems *problems = conf_problems_new();
	struct error err;

	if (options->qemu_args)
		conf_set(board, "qemu.args", options->qemu_args, 1);
	rig_declare(board, problems);
	assert_string_equal(section_problems(board, problems), "");

	/* A kernel message could land in the middle of a test's line. A panic lifts the limit. */
	struct boot_files files = {
		.arch = LAB_HOST_ARCH,
		.kernel = demo_kernel(LAB_HOST_ARCH),
		.initrd = build_initramfs(options),
		.cmdline = arena_printf(&kept, "loglevel=1 oops=panic %s", options->cmdline ? options->cmdline : ""),
	};
	struct rig *rig = rig_open(board, test_path("lab-host"), &err);

	assert_ok(rig && rig_stage(rig, &files, &err) && rig_power(rig, true, &err), &err);
	return rig;
}

/* A reply starts with + for success or - for failure. */
static void send_reply(struct rig *rig, bool worked, const char *text)
{
	SCOPED(freep) char *line = xasprintf("%c%.*s\n", worked ? '+' : '-', (int)strcspn(text, "\n"), text);
	struct error err;

	assert_ok(console_write(rig_console(rig), line, strlen(line), &err), &err);
}

static void answer_qmp(struct rig *rig, char *request)
{
	SCOPED(buf_free) struct buf result = { 0 };
	const char *command = strsep(&request, " ");
	struct error err;
	bool worked = machine_qmp(rig_machine(rig), command, request, &result, &err);

	send_reply(rig, worked, worked ? buf_str(&result) : err.text);
}

static void answer_request(struct rig *rig, const struct lab_host_options *options, const char *request)
{
	SCOPED(buf_free) struct buf reply = { 0 };

	if (options->answer)
		options->answer(request, &reply);
	send_reply(rig, options->answer != NULL, options->answer ? buf_str(&reply) : "there is no answer function");
}

/* Returns the exit status once it is known, else -1. */
static int handle_line(struct rig *rig, const struct lab_host_options *options, char *line)
{
	char *mark;

	if ((mark = strstr(line, EXIT_MARK)))
		return (int)strtol(mark + strlen(EXIT_MARK), NULL, 10);
	if ((mark = strstr(line, QMP_MARK)))
		answer_qmp(rig, mark + strlen(QMP_MARK));
	else if ((mark = strstr(line, ASK_MARK)))
		answer_request(rig, options, mark + strlen(ASK_MARK));
	else
		puts(line);
	return strstr(line, PANIC_MARK) ? 1 : -1;
}

int lab_host_run(const struct lab_host_options *options)
{
	SCOPED(rig_closep) struct rig *rig = boot(options);
	SCOPED(buf_free) struct buf output = { 0 };
	uint64_t cursor = 0, heard_ms = clock_ms();
	struct error err;

	while (clock_ms() - heard_ms < SILENCE_MS) {
		if (console_read(rig_console(rig), &cursor, &output, 1000))
			heard_ms = clock_ms();
		else
			assert_ok(rig_healthy(rig, &err), &err);
		for (const char *end; (end = memchr(buf_str(&output), '\n', output.len));) {
			SCOPED(freep) char *line = xstrndup(output.data, end - output.data);
			int status = handle_line(rig, options, line);

			if (status >= 0)
				return status;
			buf_consume(&output, end + 1 - output.data);
		}
	}
	test_fail("the lab host has fallen silent: %s", buf_str(&output));
}

static const char *exchange(const char *mark, const char *request)
{
	char reply[4096];

	printf("%s%s\n", mark, request);
	if (!fgets(reply, sizeof(reply), stdin))
		test_fail("%s: no reply", request);
	if (reply[0] != '+')
		test_fail("%s: %s", request, reply + 1);
	return arena_strndup(&kept, reply + 1, strcspn(reply + 1, "\n"));
}

const char *lab_host_ask(const char *format, ...)
{
	SCOPED(buf_free) struct buf request = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&request, format, args);
	va_end(args);
	return exchange(ASK_MARK, buf_str(&request));
}

const char *lab_host_qmp(const char *command, const char *arguments)
{
	return exchange(QMP_MARK, arguments ? arena_printf(&kept, "%s %s", command, arguments) : command);
}

const char *lab_host_shell(const char *format, ...)
{
	SCOPED(buf_free) struct buf command = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&command, format, args);
	va_end(args);
	struct outcome run = test_run(NULL, (const char *const[]){ "sh", "-c", buf_str(&command), NULL });

	if (run.status != 0)
		test_fail("%s: status %d: %s", buf_str(&command), run.status, run.err);
	return run.out;
}
