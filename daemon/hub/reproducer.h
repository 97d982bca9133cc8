/* A reproducer from another lab, made fit to run here. Any thread may call these. */
#ifndef DAEMON_HUB_REPRODUCER_H
#define DAEMON_HUB_REPRODUCER_H

#include "daemon/repro/recipe.h"

/*
 * Like recipe_parse(), but repairs and neutralizes each program, and bounds how long the recipe can keep a board.
 * The sender's sandbox counts for nothing: the recipe has the board's own. A call that sys lacks is an error.
 */
MUST_CHECK bool hub_reproducer_read(const struct sys *sys, const char *text, struct prog_pool *pool,
				    struct recipe *recipe, struct error *err);
/* The same for two reproducers that differ only in their options and pauses. */
uint64_t hub_reproducer_hash(const char *text);

#endif
