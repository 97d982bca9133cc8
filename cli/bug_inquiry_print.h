/* Bisections and tests of patches as text for a terminal. */
#ifndef CLI_BUG_INQUIRY_PRINT_H
#define CLI_BUG_INQUIRY_PRINT_H

#include "base/buf.h"

#include <jansson.h>

/* Appends a step on one line. */
void inquiry_format_step(struct buf *out, const json_t *step);
/* Prints one with its steps and its answer. */
void inquiry_print(const json_t *inquiry);
/* Prints those of a bug, each after an empty line. */
void inquiry_print_all(const json_t *bug);

#endif
