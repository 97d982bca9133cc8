#include "daemon/inquiry/patches.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "daemon/store/inquiry_rows.h"

#include <fcntl.h>
#include <string.h>

#define GIT_TIMEOUT_MS 60000
#define MAX_BYTES (64 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HEADER_NAME "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-"

char *patches_path(const char *dir, size_t index)
{
	return xasprintf("%s/patch-%zu", dir, index + 1);
}

/*
 * A diff of a file with CRLF lines has them too, and must keep them. Its first line is never one of the file's, so
 * that one shows what the editor or the mailer did.
 */
static void undo_saving(struct buf *text)
{
	size_t first_len = strcspn(buf_str(text), "\r\n"), marks_len = 0;

	if (text->data[first_len] != '\n')
		text_normalize(text);
	while (text_starts_with(buf_str(text) + marks_len, BYTE_ORDER_MARK))
		marks_len += strlen(BYTE_ORDER_MARK);
	buf_consume(text, marks_len + strspn(text->data + marks_len, "\n"));
	if (text->len && text->data[text->len - 1] != '\n')
		buf_putc(text, '\n');
}

static bool has_line(const char *text, const char *start)
{
	SCOPED(freep) char *later = xasprintf("\n%s", start);

	return text_starts_with(text, start) || strstr(text, later);
}

static bool is_mail(const char *text)
{
	return (text_starts_with(text, "From ") || text[strspn(text, HEADER_NAME)] == ':') &&
	       has_line(text, "Subject:");
}

static bool add_diff(struct patches *patches, struct buf *text, struct error *err)
{
	SCOPED(freep) char *path = patches_path(patches->dir, patches->count);

	if (!has_line(buf_str(text), "diff --git ") && !(has_line(text->data, "+++ ") && has_line(text->data, "@@ -")))
		return true;
	if (++patches->count > STORE_MAX_PATCHES)
		return error_set(err, ERROR_INPUT, "there are more than %d patches; test a branch instead",
				 STORE_MAX_PATCHES);
	return file_write(path, text->data, text->len, 0600, err);
}

/* git undoes quoted-printable and base64, and finds attachments. */
static bool add_mail(struct patches *patches, const char *mail_path, struct error *err)
{
	SCOPED(freep) char *diff_path = xasprintf("%s.diff", mail_path);
	const char *const argv[] = { "git", "mailinfo", "-n", "/dev/null", diff_path, NULL };
	SCOPED(closep) int mail = open(mail_path, O_RDONLY | O_CLOEXEC);
	SCOPED(buf_free) struct buf diff = { 0 };
	int status;

	if (mail < 0)
		return error_errno(err, ERROR_LAB, "%s", mail_path);

	SCOPED(process_closep) struct process *git = process_start(argv, mail, -1, -1, err);

	if (!git)
		return false;
	if (!process_wait(git, GIT_TIMEOUT_MS, &status) || status != 0)
		return error_set(err, ERROR_INPUT, "git cannot read it as a mail");
	if (!file_read(diff_path, MAX_BYTES, &diff, err))
		return false;
	undo_saving(&diff);
	return add_diff(patches, &diff, err);
}

static bool add_mailbox(struct patches *patches, const char *scratch, const struct buf *text, struct error *err)
{
	SCOPED(freep) char *box = xasprintf("%s/mailbox", scratch);
	SCOPED(freep) char *into = xasprintf("-o%s", scratch);
	const char *const argv[] = { "git", "mailsplit", "-b", "--keep-cr", into, "--", box, NULL };
	SCOPED(buf_free) struct buf count = { 0 };

	if (!file_make_dirs(scratch, 0700, err) || !file_write(box, text->data, text->len, 0600, err) ||
	    !process_run(argv, GIT_TIMEOUT_MS, &count, NULL, err))
		return false;
	for (unsigned long i = 1, last = strtoul(buf_str(&count), NULL, 10); i <= last; i++) {
		SCOPED(freep) char *mail_path = xasprintf("%s/%04lu", scratch, i);

		if (!add_mail(patches, mail_path, err))
			return false;
	}
	return true;
}

bool patches_add(struct patches *patches, const char *name, struct buf *saved, struct error *err)
{
	SCOPED(freep) char *scratch = xasprintf("%s/mail", patches->dir);
	struct error ignored;

	undo_saving(saved);
	if (!is_mail(buf_str(saved)))
		return add_diff(patches, saved, err) || error_prefix(err, "%s", name);

	bool added = add_mailbox(patches, scratch, saved, err);

	return (file_remove_tree(scratch, added ? err : &ignored) && added) || error_prefix(err, "%s", name);
}
