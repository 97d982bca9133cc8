/* Which calls a campaign makes. */
#ifndef DAEMON_FUZZ_CHOICE_H
#define DAEMON_FUZZ_CHOICE_H

#include "sys/sys.h"

/*
 * Returns an entry for each call, which the caller frees. Both lists hold fnmatch patterns, then NULL. An empty
 * `enable` takes every call; any other also takes the calls that make the resources of its own, unless disabled.
 */
bool *choice_of_calls(const struct sys *sys, const char *const *enable, const char *const *disable, struct error *err);

#endif
