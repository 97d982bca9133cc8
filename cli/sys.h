/* What the `sys` commands share. */
#ifndef CLI_SYS_H
#define CLI_SYS_H

#include "base/buf.h"
#include "cli/cli.h"

extern const struct command sys_extract_command;
extern const struct command sys_layouts_command;
extern const struct command sys_describe_command;

/* Mistakes go out bare, as a compiler's do, so that editors can jump to them. Without any, err does. */
enum exit_status sys_fail_with(struct buf *diagnostics, const struct error *err);

#endif
