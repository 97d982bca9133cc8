/* The imported programs that a kernel build has yet to try. They claim no signal. Any thread may call these. */
#ifndef DAEMON_FUZZ_IMPORTED_H
#define DAEMON_FUZZ_IMPORTED_H

#include "daemon/store/store.h"
#include "prog/prog.h"

struct imported;

/* Goes on from about where the build last stopped. store and sys must outlive it. */
struct imported *imported_open(struct store *store, const struct sys *sys, const struct build_row *build,
			       struct error *err);
/* Takes NULL. */
void imported_close(struct imported *imported);
/* The next program, or NULL. One that is imported meanwhile comes within a few seconds of now_ms. */
struct prog *imported_take(struct imported *imported, uint64_t now_ms);

#endif
