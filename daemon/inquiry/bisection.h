/* A bisection in the lab: its ends, its steps and its answer in words. The search itself is bisect.h. */
#ifndef DAEMON_INQUIRY_BISECTION_H
#define DAEMON_INQUIRY_BISECTION_H

#include "daemon/inquiry/inquiry.h"

/* As inquiry_run(). */
MUST_CHECK bool bisection_run(struct inquiry *inquiry, struct error *err);

#endif
