/* A lab's bugs and their states. Any thread may call these. */
#ifndef DAEMON_LAB_BUGS_H
#define DAEMON_LAB_BUGS_H

#include "daemon/lab.h"
#include "daemon/life/life.h"
#include "daemon/store/bug_list.h"

/* Whether it names a state or a substate. */
MUST_CHECK bool lab_bugs_check_state(const char *word, struct error *err);
json_t *lab_bugs(struct lab *lab, const struct bug_filter *filter, struct page page, struct error *err);
/* As lab_bug(), but each sample's log is "". */
json_t *lab_bug_without_logs(struct lab *lab, int64_t id, struct error *err);
/* As life_set(). It fills in the change's newest_build. */
MUST_CHECK bool lab_bug_set(struct lab *lab, int64_t id, struct life_change change, struct error *err);

#endif
