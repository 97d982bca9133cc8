/* What the files of the `corpus` commands share. */
#ifndef CLI_CORPUS_H
#define CLI_CORPUS_H

#include "cli/cli.h"

extern const struct command corpus_audit_command, corpus_minimize_command, corpus_coverage_command;

#endif
