#include "board-agents/emulated/qmp.h"

#include "base/clock.h"
#include "base/text.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

/* Generous, since the first answer comes only when QEMU has loaded the kernel, on a host that may be busy. */
#define ANSWER_MS 30000
#define READ_BYTES 4096

static ssize_t send_text(int socket, char *text, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = &(struct iovec){ text, strlen(text) }, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* fd goes along, unless it is -1. */
static bool send_command(struct qmp *qmp, const char *command, const char *arguments, int fd, struct error *err)
{
	json_error_t mistake;
	json_t *parsed = json_loads(arguments ? arguments : "{}", 0, &mistake);

	if (!parsed)
		return error_set(err, ERROR_INPUT, "the arguments are not JSON: %s", mistake.text);
	json_auto_t *request =
		json_pack("{s:s, s:o, s:I}", "execute", command, "arguments", parsed, "id", ++qmp->last_id);
	SCOPED(freep) char *text = json_dumps(request, JSON_COMPACT);

	if (!text)
		return error_set(err, ERROR_INPUT, "the command is not UTF-8");
	ssize_t sent = send_text(qmp->fd, text, fd);

	if (sent == (ssize_t)strlen(text))
		return true;
	qmp->hung_up = sent < 0 && errno != EAGAIN;
	return error_set(err, ERROR_LAB, "QEMU takes no commands");
}

static bool receive_more(struct qmp *qmp, uint64_t deadline_ms, struct error *err)
{
	struct pollfd polls[] = { { .fd = qmp->fd, .events = POLLIN }, { .fd = qmp->stop_fd, .events = POLLIN } };

	if (clock_ms() >= deadline_ms)
		return error_set(err, ERROR_LAB, "QEMU did not answer in %d s", ANSWER_MS / 1000);
	if (poll(polls, ARRAY_LEN(polls), clock_left_ms(deadline_ms)) <= 0)
		return true;
	if (!polls[0].revents)
		return error_set(err, ERROR_LAB, "interrupted");
	ssize_t got = recv(qmp->fd, buf_reserve(&qmp->input, READ_BYTES), READ_BYTES, MSG_DONTWAIT);

	qmp->input.len += MAX(got, 0);
	qmp->hung_up = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
	return !qmp->hung_up || error_set(err, ERROR_LAB, "QEMU hung up");
}

/* Passes over the greeting, events, and late answers to commands that were given up on. */
static json_t *receive_answer(struct qmp *qmp, struct error *err)
{
	uint64_t deadline = clock_ms() + ANSWER_MS;

	for (;;) {
		const char *line = buf_str(&qmp->input), *end = memchr(line, '\n', qmp->input.len);

		if (!end) {
			if (!receive_more(qmp, deadline, err))
				return NULL;
			continue;
		}
		json_t *message = json_loadb(line, end - line, 0, NULL);

		buf_consume(&qmp->input, end - line + 1);
		if (json_integer_value(json_object_get(message, "id")) == qmp->last_id)
			return message;
		json_decref(message);
	}
}

static json_t *execute(struct qmp *qmp, const char *command, const char *arguments, int fd, struct error *err)
{
	json_auto_t *answer = send_command(qmp, command, arguments, fd, err) ? receive_answer(qmp, err) : NULL;
	json_t *result = json_object_get(answer, "return");

	if (result)
		return json_incref(result);
	if (answer) {
		const char *cause = json_string_value(json_object_get(json_object_get(answer, "error"), "desc"));
		SCOPED(buf_free) struct buf shown = { 0 };

		if (cause)
			text_add_printable(&shown, cause, strlen(cause), false);
		error_format(err, ERROR_LAB, "%s", shown.len ? buf_str(&shown) : "refused");
	}
	error_format_prefix(err, "QMP %s", command);
	return NULL;
}

json_t *qmp_execute(struct qmp *qmp, const char *command, const char *arguments, struct error *err)
{
	return execute(qmp, command, arguments, -1, err);
}

bool qmp_pass_fd(struct qmp *qmp, int fd, struct error *err)
{
	json_auto_t *result = execute(qmp, "getfd", "{\"fdname\": \"" QMP_FD_NAME "\"}", fd, err);

	return result != NULL;
}

void qmp_close(struct qmp *qmp)
{
	closep(&qmp->fd);
	buf_free(&qmp->input);
	*qmp = (struct qmp){ .fd = -1, .stop_fd = -1 };
}
