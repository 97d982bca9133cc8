/* The whole lab in one small object, for a page that stays open. Any thread may call this. */
#ifndef DAEMON_OVERVIEW_H
#define DAEMON_OVERVIEW_H

#include "daemon/lab.h"

/* docs/api.md gives the keys. */
json_t *overview_make(struct lab *lab, struct error *err);
/* For a caller that already has the result of lab_status(). */
json_t *overview_of_status(struct lab *lab, const json_t *status, struct error *err);

#endif
