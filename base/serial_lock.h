/* Keeps two programs from reading one terminal device, where each would get a part of the bytes. */
#ifndef BASE_SERIAL_LOCK_H
#define BASE_SERIAL_LOCK_H

#include "base/error.h"

/* In both, device is a path without links. */

/* Fails, naming it, if a process has the device open or owns its UUCP lock file. It does not open the device. */
MUST_CHECK bool serial_check_unused(const char *device, struct error *err);
/* Opens a terminal, non-blocking, and takes its flock. It refuses one that a session runs on. Returns -1 on failure. */
int serial_open_locked(const char *device, struct error *err);

#endif
