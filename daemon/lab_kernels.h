/* What may be asked of a lab's kernels. The rules of lab.h hold, and docs/kernels.md gives the keys. */
#ifndef DAEMON_LAB_KERNELS_H
#define DAEMON_LAB_KERNELS_H

#include "daemon/kernels/workshop.h"
#include "daemon/lab.h"

struct workshop *lab_workshop(struct lab *lab);
/* Each kernel of lab.conf and each that has builds, with those. */
json_t *lab_kernels(struct lab *lab, struct error *err);
/* Appends a build's log, or the end of a very long one, as printable UTF-8. */
MUST_CHECK bool lab_build_log(struct lab *lab, int64_t id, struct buf *out, struct error *err);

#endif
