#include "console/child.h"

#include "base/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

#define QUOTED_BYTES 300
#define PIPE_BYTES 65536

struct child {
	struct process *process;
	char *program;
	int stderr_fd;
	struct buf last_words;
};

struct child *child_start(const char *const *argv, int in_fd, int out_fd, int extra_fd, struct error *err)
{
	int ends[2];

	/* Nothing reads the pipe for long stretches: a talkative child must lose words rather than stall. */
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
		error_format_errno(err, ERROR_LAB, "cannot run %s", argv[0]);
		return NULL;
	}
	struct child *child = xcalloc(1, sizeof(*child));

	child->program = xstrdup(argv[0]);
	child->stderr_fd = ends[0];
	child->process = process_start_with(argv, in_fd, out_fd, ends[1], extra_fd, err);
	close(ends[1]);
	if (child->process)
		return child;
	child_close(child);
	return NULL;
}

pid_t child_id(const struct child *child)
{
	return process_id(child->process);
}

static void collect_words(struct child *child)
{
	struct buf *words = &child->last_words;
	ssize_t got = read(child->stderr_fd, buf_reserve(words, PIPE_BYTES), PIPE_BYTES);

	words->len += MAX(got, 0);
	buf_consume(words, words->len - MIN(words->len, QUOTED_BYTES));
}

bool child_running(struct child *child, unsigned timeout_ms, struct error *err)
{
	struct buf *words = &child->last_words;
	SCOPED(buf_free) struct buf shown = { 0 };
	int status;
	bool ended = process_wait(child->process, timeout_ms, &status);

	collect_words(child);
	if (!ended)
		return true;
	for (size_t i = 0; i < words->len; i++)
		if (iscntrl((unsigned char)words->data[i]))
			words->data[i] = ' ';
	while (words->len && words->data[words->len - 1] == ' ')
		words->len--;
	text_add_printable(&shown, buf_str(words), words->len, false);
	return error_set(err, ERROR_LAB, "%s exited with status %d%s%s", child->program, status, shown.len ? ": " : "",
			 buf_str(&shown));
}

void child_close(struct child *child)
{
	if (!child)
		return;
	process_close(child->process);
	close(child->stderr_fd);
	buf_free(&child->last_words);
	free(child->program);
	free(child);
}
