/* Checks what a person asks for, and settles what they have left open. Any thread may call these. */
#ifndef DAEMON_INQUIRY_REQUEST_H
#define DAEMON_INQUIRY_REQUEST_H

#include "daemon/inquiry/inquiries.h"

/* The record of a queued inquiry, without an id. bug is as lab_bug() gives it. */
json_t *request_draft(struct lab *lab, const json_t *bug, const struct inquiry_request *request, struct error *err);
/* Keeps a test's patches and URL in dir, which it empties first, and notes them in the record. */
MUST_CHECK bool request_keep_files(const struct inquiry_request *request, const char *dir, json_t *record,
				   struct error *err);

#endif
