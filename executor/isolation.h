/* Where a call may run. Some are harmless or not by their arguments. */
#ifndef EXECUTOR_ISOLATION_H
#define EXECUTOR_ISOLATION_H

#include "executor/program.h"

/* An argument that a slot supplies is judged by its fallback. */
enum isolation isolation_for(const struct call *call, const long *args);

#endif
