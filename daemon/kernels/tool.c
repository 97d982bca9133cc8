#include "daemon/kernels/tool.h"

#include "base/conf.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_OUTPUT_BYTES (256 << 20)
#define READ_BYTES 65536
#define URL_ENDS " \t\n'\""

/*
 * When labfuzz dies the kernel kills only its children, and make's own would go on writing into a tree that is no
 * longer locked. So a watcher in the process group waits for the end of a pipe that we hold.
 */
static const char watched[] = "exec 3<&0; { read -r _ <&3; kill -s KILL 0; } & exec \"$@\" </dev/null 3<&-";

/* What a make, a git hook or a kernel developer's shell may have left for us. A name's start is enough. */
static const char *const unwanted[] = {
	"MAKEFLAGS=",
	"MFLAGS=",
	"MAKELEVEL=",
	"MAKEFILES=",
	"GNUMAKEFLAGS=",
	"ARCH=",
	"CROSS_COMPILE=",
	"LLVM=",
	"LOCALVERSION=",
	"KCFLAGS=",
	"KCPPFLAGS=",
	"KAFLAGS=",
	"KBUILD_",
	"KCONFIG_",
	"INSTALL_",
	"GIT_DIR=",
	"GIT_WORK_TREE=",
	"GIT_INDEX_FILE=",
	"GIT_OBJECT_DIRECTORY=",
	"GIT_ALTERNATE_",
	"GIT_COMMON_DIR=",
	"GIT_NAMESPACE=",
	"GIT_PREFIX=",
	"GIT_QUARANTINE_PATH=",
};

struct words {
	char **at;
	size_t count;
};

static void words_free(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->at[i]);
	free(words->at);
}

static void add_words(struct words *words, const char *const *more)
{
	for (; more && *more; more++)
		PUSH(words->at, words->count, xstrdup(*more));
}

static struct words wrap(const struct tool *tool)
{
	struct words words = { 0 };

	PUSH(words.at, words.count, xstrdup("env"));
	if (tool->dir)
		PUSH(words.at, words.count, xasprintf("--chdir=%s", tool->dir));
	for (char **variable = environ; *variable; variable++)
		for (size_t i = 0; i < ARRAY_LEN(unwanted); i++)
			if (text_starts_with(*variable, unwanted[i]))
				PUSH(words.at, words.count,
				     xasprintf("--unset=%.*s", (int)strcspn(*variable, "="), *variable));
	add_words(&words, tool->variables);
	add_words(&words, WORDS("/bin/sh", "-c", watched, "labfuzz"));
	add_words(&words, tool->argv);
	PUSH(words.at, words.count, NULL);
	return words;
}

void tool_add_redacted(struct buf *out, const char *text)
{
	for (const char *scheme; (scheme = strstr(text, "://"));) {
		const char *host = scheme + strlen("://");
		const char *user_end = memrchr(host, '@', strcspn(host, "/ \n"));

		buf_add(out, text, host - text);
		text = user_end ? user_end + 1 : host;

		size_t before_query = strcspn(text, "?" URL_ENDS);

		if (text[before_query] == '?') {
			buf_printf(out, "%.*s?...", (int)before_query, text);
			text += strcspn(text, URL_ENDS);
		}
	}
	buf_puts(out, text);
}

void tool_note(const struct tool_site *site, const char *format, ...)
{
	SCOPED(buf_free) struct buf raw = { 0 };
	SCOPED(buf_free) struct buf line = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&raw, format, args);
	va_end(args);
	tool_add_redacted(&line, buf_str(&raw));
	if (site->log_fd >= 0)
		dprintf(site->log_fd, "%s\n", buf_str(&line));
}

static void note_command(const struct tool_site *site, const char *const *argv)
{
	SCOPED(buf_free) struct buf line = { 0 };

	for (; *argv; argv++) {
		buf_putc(&line, ' ');
		conf_add_quoted(&line, *argv);
	}
	tool_note(site, "$%s", buf_str(&line));
}

static bool collect(int fd, struct buf *into, struct error *err)
{
	ssize_t got = 0;

	for (off_t at = 0; into && (got = pread(fd, buf_reserve(into, READ_BYTES), READ_BYTES, at)) > 0; at += got) {
		into->len += got;
		if (at > MAX_OUTPUT_BYTES)
			return error_set(err, ERROR_LAB, "a command printed more than %d MB", MAX_OUTPUT_BYTES >> 20);
	}
	return !got || error_errno(err, ERROR_LAB, "cannot read what a command printed");
}

static bool run_to_end(const struct tool_site *site, const struct tool *tool, int out_fd, int err_fd, int *status,
		       struct error *err)
{
	SCOPED(words_free) struct words words = wrap(tool);
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_errno(err, ERROR_LAB, "cannot run %s", tool->argv[0]);
	struct process *process = process_start((const char *const *)words.at, ends[0], out_fd, err_fd, err);
	bool going = process != NULL;

	while (going && !process_wait(process, INTERRUPT_POLL_MS, status))
		going = interrupt_check(&site->interrupt, err);
	process_close(process);
	close(ends[0]);
	close(ends[1]);
	return going;
}

bool tool_run(const struct tool_site *site, const struct tool *tool, int *status, struct error *err)
{
	SCOPED(closep) int out_fd = tool->out ? memfd_create("stdout", MFD_CLOEXEC) : -1;
	SCOPED(closep) int err_fd = tool->errors ? memfd_create("stderr", MFD_CLOEXEC) : -1;

	if ((tool->out && out_fd < 0) || (tool->errors && err_fd < 0))
		return error_errno(err, ERROR_LAB, "cannot run %s", tool->argv[0]);
	if (!interrupt_check(&site->interrupt, err))
		return false;
	if (!tool->quiet)
		note_command(site, tool->argv);
	if (!run_to_end(site, tool, tool->out ? out_fd : site->log_fd, tool->errors ? err_fd : site->log_fd, status,
			err) ||
	    !collect(out_fd, tool->out, err) || !collect(err_fd, tool->errors, err))
		return false;
	if (tool->errors && tool->errors->len)
		tool_note(site, "%.*s", (int)tool->errors->len - text_ends_with(buf_str(tool->errors), "\n"),
			  tool->errors->data);
	return true;
}

bool tool_copy(const struct tool_site *site, const char *from, const char *to, struct error *err)
{
	SCOPED(buf_free) struct buf errors = { 0 };
	const char *const argv[] = { "cp", "-RHT", "--reflink=auto", "--no-preserve=mode", "--", from, to, NULL };
	int status;

	if (!tool_run(site, &(struct tool){ argv, .errors = &errors, .quiet = true }, &status, err))
		return false;
	return status == 0 || error_set(err, ERROR_LAB, "%.*s", (int)strcspn(buf_str(&errors), "\n"), buf_str(&errors));
}
