/* A lab's bugs by their states. Any thread may call these. */
#ifndef DAEMON_LAB_BUGS_H
#define DAEMON_LAB_BUGS_H

#include "daemon/lab.h"
#include "daemon/life/life.h"

/* Whether it names a state or a substate. */
MUST_CHECK bool lab_bugs_check_state(const char *word, struct error *err);
/* As lab_bugs(), with only those in one of these states or substates, which commas separate. */
json_t *lab_bugs_in(struct lab *lab, const char *states, struct error *err);
/* As life_set(). It fills in the change's newest_build. */
MUST_CHECK bool lab_bug_set(struct lab *lab, int64_t id, struct life_change change, struct error *err);

#endif
