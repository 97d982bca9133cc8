/*
 * What pauses a lab that could not store its results: a disk that is nearly full, or a damaged database. Any thread may
 * call these, with any lock. Those that only ask take NULL, which is never on.
 */
#ifndef DAEMON_DATA_BRAKE_H
#define DAEMON_DATA_BRAKE_H

#include "base/interrupt.h"

#include <jansson.h>

struct brake;

/* state_dir must outlive it. */
struct brake *brake_new(const char *state_dir);
void brake_free(struct brake *brake);
/* 0 leaves it to the size of the disk. */
void brake_set_min_free(struct brake *brake, uint64_t bytes);
/* Looks at the disk, logs a change, and returns whether the brake is on. */
bool brake_check(struct brake *brake);
/* Puts it on for good. */
void brake_note_damage(struct brake *brake, const char *fault);

/* What the lab waits for, as a static text, or NULL unless it is on. */
const char *brake_waiting_for(struct brake *brake);
/* False, with the cause, if it is on for good. */
MUST_CHECK bool brake_can_lift(struct brake *brake, struct error *err);
/* Waits until it is off, unless it is on for good. */
MUST_CHECK bool brake_wait(struct brake *brake, const struct interrupt *interrupt, struct error *err);
/* Null unless it is on, and then an object with since, reason and message. */
json_t *brake_describe(struct brake *brake);

#endif
