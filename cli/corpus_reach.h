/* What the `corpus` commands share: their way to the stored programs. */
#ifndef CLI_CORPUS_REACH_H
#define CLI_CORPUS_REACH_H

#include "cli/client.h"

/* A daemon's lab, or without one this command's own. A zeroed struct is closed. */
struct reach {
	struct config *config;
	struct lab *lab;
	struct client *client;
};

MUST_CHECK bool reach_open(struct reach *reach, const struct cli_args *args, bool to_change, struct error *err);
void reach_close(struct reach *reach);
/* Appends a variable to a path's query, unless the value is NULL. */
void reach_add_variable(struct buf *path, const char *key, const char *value);

extern const struct command corpus_audit_command, corpus_minimize_command, corpus_coverage_command;

#endif
