#include "tests/fuzz/fuzz.h"

#include "base/file.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <wchar.h>

#define SEPARATOR "\n%%\n"
#define MAX_PEER_PARTS 64 /* what a socket's buffer surely holds */

void fuzz_fail_at(const char *file, int line, const char *format, ...)
{
	va_list args;

	fprintf(stderr, "%s:%d: FAILED: ", file, line);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	abort();
}

int socket(int domain, int type, int protocol)
{
	fuzz_fail("a parser opens a socket");
}

pid_t fork(void)
{
	fuzz_fail("a parser starts a program");
}

int access(const char *name, int type)
{
	errno = ENOENT;
	return -1;
}

void fuzz_same_at(const char *file, int line, const char *left, const char *right)
{
	if (strcmp(left, right) != 0)
		fuzz_fail_at(file, line, "these differ:\n%s\n-- and --\n%s", left, right);
}

bool fuzz_equal(const struct buf *left, const struct buf *right)
{
	return left->len == right->len && (!left->len || memcmp(left->data, right->data, left->len) == 0);
}

/* The C library decodes it, so that base/text.c is not its own judge. */
__attribute__((no_sanitize("coverage"))) bool fuzz_is_printable(const char *text, bool keep_lines)
{
	static locale_t utf8;
	size_t left = text ? strlen(text) : 0, len;
	wchar_t code;

	utf8 = utf8 ? utf8 : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	require(utf8);
	locale_t before = uselocale(utf8);

	for (; left; text += len, left -= len) {
		len = mbrtowc(&code, text, left, &(mbstate_t){ 0 });
		if (len > left || code > 0x10ffff || (code >= 0x7f && code < 0xa0) ||
		    (code < ' ' && !(keep_lines && (code == '\n' || code == '\t'))))
			break;
	}
	uselocale(before);
	return !left;
}

struct buf fuzz_buf(const void *data, size_t len)
{
	/* With no room to spare, so that the sanitizer sees a read past the end. */
	struct buf copy = { .data = xmalloc(len + 1), .cap = len + 1 };

	buf_add(&copy, data, len);
	buf_str(&copy);
	return copy;
}

struct buf fuzz_next_part(struct reader *in)
{
	struct reader ahead = *in;
	size_t len = reader_left(in);
	const uint8_t *start = reader_bytes(&ahead, len);
	const uint8_t *end = len ? memmem(start, len, SEPARATOR, strlen(SEPARATOR)) : NULL;

	reader_bytes(in, end ? end - start + strlen(SEPARATOR) : len);
	return fuzz_buf(start, end ? (size_t)(end - start) : len);
}

const char *fuzz_file(const void *data, size_t len)
{
	static char *path;
	static int fd;

	if (!path) {
		fd = memfd_create("input", MFD_CLOEXEC);
		path = xasprintf("/proc/self/fd/%d", fd);
	}
	require(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0 && file_write_all(fd, data, len));
	return path;
}

int fuzz_peer(struct reader *in, int type, bool hang_up)
{
	static int ends[2] = { -1, -1 };

	closep(&ends[1]);
	require(socketpair(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0);
	for (unsigned i = 0; i < MAX_PEER_PARTS && reader_left(in); i++) {
		SCOPED(buf_free) struct buf part = fuzz_next_part(in);

		require(send(ends[1], part.data, part.len, 0) == (ssize_t)part.len);
	}
	require(!hang_up || shutdown(ends[1], SHUT_WR) == 0);
	return ends[0];
}

struct conf_section *fuzz_section(const struct conf_key *keys, const char *const *settings)
{
	struct conf_section *section = conf_section_new("board", "fuzzed", "/lab.conf", 1);
	struct conf_problems *problems = conf_problems_new();

	for (; *settings; settings += 2)
		conf_set(section, settings[0], settings[1], 1);
	conf_declare(section, keys, problems);
	if (conf_problem_count(problems))
		fuzz_fail("%s", conf_problem_text(problems, 0));
	conf_problems_free(problems);
	return section;
}
