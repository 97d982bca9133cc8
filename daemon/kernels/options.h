/*
 * A kernel's configuration, as a JSON object from each option's name to its value as written, or "n" where it is not
 * set. Any thread.
 */
#ifndef DAEMON_KERNELS_OPTIONS_H
#define DAEMON_KERNELS_OPTIONS_H

#include "base/buf.h"
#include "base/error.h"
#include "executor/wire.h"

#include <jansson.h>

/* Adds the text's options, over those that are there. The error gives name and the line. It cuts the text up. */
MUST_CHECK bool options_parse(json_t *options, struct buf *text, const char *name, struct error *err);
MUST_CHECK bool options_read(json_t *options, const char *path, struct error *err);
/* Puts those of `more` last, where Kconfig lets them decide a choice. */
void options_merge(json_t *options, json_t *more);
void options_format(json_t *options, struct buf *out);

/* An array with {option, wanted, got} for each of `wanted` that `got` has otherwise. */
json_t *options_lost(json_t *wanted, const json_t *got);
/* An array with {option, required, why} for each that fuzzing needs or gains from, and that is off. */
json_t *options_missing(const json_t *options, enum wire_feedback feedback);
/* Appends the fragment that turns those on. */
void options_add_fragment(const json_t *options, enum wire_feedback feedback, struct buf *out);

#endif
