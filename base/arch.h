/* The architectures that boards may have. Both are 64-bit and little-endian. */
#ifndef BASE_ARCH_H
#define BASE_ARCH_H

#include "base/error.h"

enum arch { ARCH_X86_64, ARCH_ARM64, ARCH_COUNT };

/* "x86_64" and "arm64", then NULL. */
extern const char *const arch_names[ARCH_COUNT + 1];

MUST_CHECK bool arch_parse(const char *text, enum arch *arch, struct error *err);

#endif
