/* The text of a build's source files, from nowhere but the places that the build came from. */
#ifndef DAEMON_COVERAGE_SOURCE_TEXT_H
#define DAEMON_COVERAGE_SOURCE_TEXT_H

#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

/*
 * Appends the file as printable UTF-8. name is from the debug information, tree is the kernel's source or "", and
 * places is an atlas's. The error says why the text cannot be had.
 */
MUST_CHECK bool source_text_read(const char *name, const char *tree, const json_t *places, struct buf *out,
				 struct error *err);

#endif
