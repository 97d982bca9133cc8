/* Runs the embedded demo/ scripts, which build the stock RAM root and the demo's kernels. Any thread may. */
#ifndef BOARD_AGENTS_DEMO_SCRIPTS_H
#define BOARD_AGENTS_DEMO_SCRIPTS_H

#include "base/arch.h"
#include "base/buf.h"
#include "base/interrupt.h"

/* "labfuzz" under the folder that an XDG variable names, or under its default below $HOME. The caller frees it. */
char *demo_xdg_dir(const char *variable, const char *below_home, struct error *err);

/* Runs demo/NAME ARCH [OPTION] from the cache, and appends its stdout to output. Its progress goes to stderr. */
MUST_CHECK bool demo_script_run(const char *name, enum arch arch, const char *option, const struct interrupt *interrupt,
				struct buf *output, struct error *err);

#endif
