/*
 * A board's power switch. This layer paces power-on and reads the state back,
 * so that a switch that did not move is never reported as done. One thread uses it at a time.
 */
#ifndef POWER_POWER_H
#define POWER_POWER_H

#include "base/error.h"

enum power_state { POWER_UNKNOWN, POWER_OFF, POWER_ON };

struct power;

const char *power_state_name(enum power_state state);

/*
 * Switching on first waits for the off time, the stagger and the cap on cycles, which can take up to
 * an hour. After a failure the state is unknown.
 */
MUST_CHECK bool power_set(struct power *power, bool on, struct error *err);
/* Asks the device where it can answer. Otherwise gives what was last set, which starts as unknown. */
MUST_CHECK bool power_get(struct power *power, enum power_state *state, struct error *err);
bool power_can_reset(const struct power *power);
/* Restarts the board without cutting its power. Fails where the driver cannot. */
MUST_CHECK bool power_reset(struct power *power, struct error *err);

#endif
