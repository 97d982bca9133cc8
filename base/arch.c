#include "base/arch.h"

#include <string.h>

const char *const arch_names[ARCH_COUNT + 1] = { [ARCH_X86_64] = "x86_64", [ARCH_ARM64] = "arm64" };

bool arch_parse(const char *text, enum arch *arch, struct error *err)
{
	for (int i = 0; i < ARCH_COUNT; i++) {
		if (strcmp(text, arch_names[i]) == 0) {
			*arch = i;
			return true;
		}
	}
	return error_set(err, ERROR_INPUT, "unknown architecture '%s': use x86_64 or arm64", text);
}
