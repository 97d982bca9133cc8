/*
 * A message in words. Each appends printable UTF-8, whatever the message holds, and cuts a title or a name that is
 * too long. Any thread may call these.
 */
#ifndef DAEMON_NOTIFY_WORDING_H
#define DAEMON_NOTIFY_WORDING_H

#include "base/buf.h"

#include <jansson.h>

/* One line. */
void wording_add_subject(struct buf *out, const json_t *message);
/* The text of a mail. */
void wording_add_body(struct buf *out, const json_t *message);
/* A few lines for a chat service, in which no title or name can be taken for markup, a link or a mention. */
void wording_add_chat(struct buf *out, const json_t *message);

#endif
