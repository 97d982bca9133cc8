/*
 * How a backup or a check, in any process, keeps the files that the rows refer to from going away under it. It pins
 * the directory before it reads the rows. Whoever removes such a file first commits the change of the rows, and then
 * leaves the file to retention if there is a pin. Neither ever waits for the other.
 */
#ifndef DAEMON_DATA_PIN_H
#define DAEMON_DATA_PIN_H

#include "base/error.h"

/* Closing the result takes the pin away; -1 is failure. */
int data_pin(const char *state_dir, struct error *err);
/* Also true where that cannot be told. */
bool data_is_pinned(const char *state_dir);

#endif
