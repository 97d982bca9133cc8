/* Turns the C form of programs (prog/csource.h) into an executable for a board. Any thread may call this. */
#ifndef DAEMON_TRIAGE_COMPILE_H
#define DAEMON_TRIAGE_COMPILE_H

#include "base/arch.h"
#include "base/buf.h"

/*
 * Appends a static executable to binary, and leaves no file behind.
 * A missing compiler is an ERROR_LAB that names the package to install.
 */
MUST_CHECK bool compile_reproducer(enum arch arch, const char *source, size_t len, struct buf *binary,
				   struct error *err);
/* The same with -Wall and -Wextra, where a warning is a failure. A lab must not lose a reproducer to a new warning. */
MUST_CHECK bool compile_strictly(enum arch arch, const char *source, size_t len, struct buf *binary, struct error *err);

#endif
