/* A real mail or webhook server on loopback, which reports what it was sent as JSON. receiver.py gives the keys. */
#ifndef TESTS_SUPPORT_RECEIVER_H
#define TESTS_SUPPORT_RECEIVER_H

#include "tests/support/background.h"

/* The password of the user "lab", and the key of the signatures that it expects. */
#define RECEIVER_SECRET "s3cret 'p\xc3\xa4ss\"$word"

struct receiver {
	struct background server;
	unsigned port;
	const char *folder;
	const char *certificate; /* a file, where it uses TLS */
};

/* kind is http, https, smtp, starttls or smtps. */
struct receiver receiver_start(const char *kind);
void receiver_stop(struct receiver *receiver);
/*
 * "" takes everything. For HTTP, "STATUS" or "hang", perhaps with a word that the body must hold. For SMTP,
 * "550 ADDRESS", "554 WORD" of the subject, or "hang" and RCPT, DATA or QUIT.
 */
void receiver_set_mode(const struct receiver *receiver, const char *mode);
/* Each waits for at least `count`, and returns an array of all so far. */
json_t *receiver_taken(const struct receiver *receiver, size_t count);
json_t *receiver_refused(const struct receiver *receiver, size_t count);

#endif
