/* Picks from the embedded text of executor/runtime/ the definitions that some C code needs, and no others. */
#ifndef PROG_C_RUNTIME_H
#define PROG_C_RUNTIME_H

#include "base/buf.h"

/* A symbol that the runtime may test with #ifdef, #ifndef, or #if or #elif with one defined(). */
struct c_switch {
	const char *name;
	bool on;
};

struct c_runtime;

/* Conditions on the switches, which end with a NULL name, are settled here and leave no trace. */
NEVER_NULL struct c_runtime *c_runtime_open(const struct c_switch *switches);
void c_runtime_close(struct c_runtime *runtime);

static inline void c_runtime_closep(struct c_runtime **runtime)
{
	c_runtime_close(*runtime);
}

/* Picks what code refers to, and what that refers to in turn. */
void c_runtime_pick_for(struct c_runtime *runtime, const char *code);
void c_runtime_put_includes(const struct c_runtime *runtime, struct buf *out);
void c_runtime_put_definitions(const struct c_runtime *runtime, struct buf *out);

#endif
