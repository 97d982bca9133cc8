/* Whether a state directory is whole. It only reads, beside a daemon or without one. Any thread may call these. */
#ifndef DAEMON_DATA_VERIFY_H
#define DAEMON_DATA_VERIFY_H

#include "base/error.h"

#include <jansson.h>

/* An object with state, ok, files and findings, as docs/data.md gives it. NULL if it could not be examined. */
json_t *data_verify(const char *state_dir, struct error *err);

/* Fails where no lab has ever stored anything. */
MUST_CHECK bool data_check_exists(const char *state_dir, struct error *err);
/* Fails where the database is missing or empty although crashes were stored, whose files a new one would overwrite. */
MUST_CHECK bool data_check_not_lost(const char *state_dir, struct error *err);
/* Whether a path from a row stays below the state directory. */
bool data_is_inside(const char *path);

#endif
