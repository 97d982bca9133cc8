/*
 * A harness's input as a program, so that it is stored, recorded and minimized like any other:
 * harness(&(0x7f0000000000)="0102", 0x2). Further calls are further inputs. Any thread may call these.
 */
#ifndef PROG_INPUT_H
#define PROG_INPUT_H

#include "prog/prog.h"

/* The descriptions with that one call. They last for good. */
NEVER_NULL const struct sys *input_sys(enum arch arch);
bool input_is_call(const struct syscall *call);

/* len is at most WIRE_MAX_INPUT_BYTES. */
NEVER_NULL struct prog *input_prog(enum arch arch, const void *data, size_t len);
/* Of the program's last call, and borrowed from it. Empty where it has none. */
struct bytes input_bytes(const struct prog *prog);

#endif
