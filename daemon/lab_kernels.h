/* What may be asked of a lab's kernels. The rules of lab.h hold, and docs/kernels.md gives the keys. */
#ifndef DAEMON_LAB_KERNELS_H
#define DAEMON_LAB_KERNELS_H

#include "daemon/kernels/workshop.h"
#include "daemon/lab.h"

struct workshop *lab_workshop(struct lab *lab);
/* Each kernel of lab.conf and each that has builds, with those. */
json_t *lab_kernels(struct lab *lab, struct error *err);

#define BUILD_LOG_MAX_BYTES (16 << 20)

/* Appends a build's log as printable UTF-8, or the whole lines in its last max_bytes. */
MUST_CHECK bool lab_build_log(struct lab *lab, int64_t id, size_t max_bytes, struct buf *out, struct error *err);

#endif
