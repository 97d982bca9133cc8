/* How the owner of a wait ends it early. */
#ifndef BASE_INTERRUPT_H
#define BASE_INTERRUPT_H

#include "base/error.h"

/* Waits ask at least this often. */
#define INTERRUPT_POLL_MS 25

/* A zeroed struct never interrupts. */
struct interrupt {
	/* False, with the cause, ends the wait. Called on the waiting thread. */
	bool (*may_go_on)(void *ctx, struct error *err);
	void *ctx;
};

MUST_CHECK static inline bool interrupt_check(const struct interrupt *interrupt, struct error *err)
{
	return !interrupt->may_go_on || interrupt->may_go_on(interrupt->ctx, err);
}

/* A may_go_on for a wait that ends once the descriptor at ctx, an int, is readable. */
bool interrupt_unless_readable(void *ctx, struct error *err);

#endif
