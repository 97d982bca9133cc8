#include "tests/support/receiver.h"

#include "base/clock.h"
#include "base/file.h"

#include <signal.h>

#define PATIENCE_MS (90 * 1000)
#define POLL_MS 50

static void put_file(const struct receiver *receiver, const char *name, const char *text)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", receiver->folder, name);
	struct error err;

	assert_ok(file_write(path, text, strlen(text), 0600, &err), &err);
}

static const char *make_certificate(const char *name)
{
	SCOPED(freep) char *key = xasprintf("%s/key.pem", name);
	SCOPED(freep) char *certificate = xasprintf("%s/cert.pem", name);
	const char *const argv[] = { "openssl", "req",
				     "-x509",	"-newkey",
				     "ed25519", "-nodes",
				     "-subj",	"/CN=receiver",
				     "-addext", "subjectAltName=IP:127.0.0.1",
				     "-keyout", test_path(key),
				     "-out",	test_path(certificate),
				     NULL };

	assert_int_equal(test_run(NULL, argv).status, 0);
	return test_path(certificate);
}

struct receiver receiver_start(const char *kind)
{
	static unsigned count;
	SCOPED(freep) char *name = xasprintf("receiver%u", count++);
	struct receiver receiver = { .folder = test_path(name) };
	struct error err;

	assert_ok(file_make_dirs(receiver.folder, 0700, &err), &err);
	put_file(&receiver, "mode", "");
	put_file(&receiver, "taken", "");
	put_file(&receiver, "refused", "");
	if (strcmp(kind, "http") != 0 && strcmp(kind, "smtp") != 0)
		receiver.certificate = make_certificate(name);
	/* Debian's packages are for this interpreter, whichever comes first in PATH. */
	receiver.server = background_start((const char *const[]){ "/usr/bin/python3", "-I", "tests/support/receiver.py",
								  kind, receiver.folder, NULL });
	while (!strchr(test_read(receiver.server.out_path), '\n'))
		if (process_wait(receiver.server.process, POLL_MS, NULL))
			test_fail("the receiver did not start:\n%s", test_read(receiver.server.err_path));
	receiver.port = strtoul(test_read(receiver.server.out_path), NULL, 10);
	return receiver;
}

void receiver_stop(struct receiver *receiver)
{
	background_finish(&receiver->server, SIGKILL);
}

void receiver_set_mode(const struct receiver *receiver, const char *mode)
{
	put_file(receiver, "mode", mode);
}

static json_t *read_lines(const char *path)
{
	SCOPED(buf_free) struct buf text = { 0 };
	json_t *entries = json_array();
	struct error err;

	assert_ok(file_read(path, SIZE_MAX / 2, &text, &err), &err);
	for (const char *line = buf_str(&text), *end; (end = strchr(line, '\n')); line = end + 1)
		assert_int_equal(json_array_append_new(entries, json_loadb(line, end - line, 0, NULL)), 0);
	return entries;
}

static json_t *await_entries(const struct receiver *receiver, const char *name, size_t count)
{
	SCOPED(freep) char *path = xasprintf("%s/%s", receiver->folder, name);

	for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS;; clock_sleep_ms(POLL_MS)) {
		json_auto_t *entries = read_lines(path);

		if (json_array_size(entries) >= count)
			return json_incref(entries);
		if (clock_ms() > deadline_ms)
			test_fail("%zu of %zu messages were %s. The receiver's log:\n%s", json_array_size(entries),
				  count, name, test_read(receiver->server.err_path));
	}
}

json_t *receiver_taken(const struct receiver *receiver, size_t count)
{
	return await_entries(receiver, "taken", count);
}

json_t *receiver_refused(const struct receiver *receiver, size_t count)
{
	return await_entries(receiver, "refused", count);
}
