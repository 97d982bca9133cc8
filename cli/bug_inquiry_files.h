/* Reading what `bug test --patch` names. */
#ifndef CLI_BUG_INQUIRY_FILES_H
#define CLI_BUG_INQUIRY_FILES_H

#include "base/error.h"

#include <jansson.h>

/* The `patches` of a request, from a file, "-" or a folder that holds a series. */
json_t *inquiry_read_patches(const char *path, struct error *err);

#endif
