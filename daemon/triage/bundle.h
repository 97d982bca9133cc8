/* A bug as one archive to hand on. Any thread may call these. bug is as lab_bug() gives it. */
#ifndef DAEMON_TRIAGE_BUNDLE_H
#define DAEMON_TRIAGE_BUNDLE_H

#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

/* The sample to show: the newest whole one from the reproducer's build, or failing that from any. NULL if there is
 * none. */
const json_t *bundle_sample(const json_t *bug);
/* Appends a message with headers, for a person to review and send. */
void bundle_add_mail(const json_t *bug, struct buf *out);
/* Appends a gzipped tar archive of one folder. */
MUST_CHECK bool bundle_write(const json_t *bug, const char *state_dir, struct buf *out, struct error *err);
/* Appends a printable line that starts with the label for each of the sample's modules that has a commit. */
void bundle_add_modules(const json_t *sample, const char *label, struct buf *out);

#endif
