/* Which commit a bisection tries next. */
#ifndef DAEMON_INQUIRY_BISECT_PICK_H
#define DAEMON_INQUIRY_BISECT_PICK_H

#include "daemon/inquiry/ancestry.h"

/*
 * suspects is as ancestry_between() gives it, and its first has been tried. Returns one of the others that is not
 * skipped, or NULL once trying more is unlikely to narrow them.
 */
const struct commit *bisect_pick(const struct commits *suspects, const struct commits *skipped);

#endif
