/* The messages that labs exchange, as docs/hub.md gives them. Any thread may call these. */
#ifndef DAEMON_HUB_MESSAGE_H
#define DAEMON_HUB_MESSAGE_H

#include "base/error.h"

#include <jansson.h>

#define HUB_FORMAT 1
#define HUB_MAX_MESSAGE_BYTES (1 << 20)
#define HUB_MAX_PROGRAMS 256
#define HUB_MAX_TEXT_BYTES (512 << 10)
#define HUB_MAX_TITLE_BYTES 512
/* No message takes more than this beside its texts and its title. */
#define HUB_ENVELOPE_BYTES 512

struct hub_message {
	const char *lab, *name; /* the sender's identity, and what it calls itself */
	const char *arch;	/* may be one that this labfuzz does not know */
	const char *title;	/* NULL unless the message is a reproducer */
	json_t *texts;		/* the programs, or the one reproducer */
	json_t *root;		/* of a message that was read, which the rest points into */
};

/* The caller frees both. No two calls give the same body. */
char *hub_message_write(const struct hub_message *message);
char *hub_message_topic(const struct hub_message *message);
/* What a text, which is valid UTF-8, adds to a message. */
size_t hub_message_cost(const char *text);

/* Checks the form and the limits, and nothing of what the texts say. Free it whether or not this works. */
MUST_CHECK bool hub_message_read(struct hub_message *message, const char *body, size_t len, struct error *err);
void hub_message_free(struct hub_message *message);

#endif
