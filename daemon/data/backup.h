/* A copy of a state directory as of one moment, beside a daemon or without one. Any thread may call this. */
#ifndef DAEMON_DATA_BACKUP_H
#define DAEMON_DATA_BACKUP_H

#include "base/error.h"

#include <jansson.h>

/*
 * Makes the folder `to`, whole or not at all. It is a state directory itself, and the result is what data_verify()
 * says of it, with its size in `bytes`.
 */
json_t *data_backup(const char *state_dir, const char *to, bool with_builds, struct error *err);

#endif
