/* Where programs start and end in a text that holds several. It needs no descriptions. Any thread may call these. */
#ifndef PROG_PARAGRAPH_H
#define PROG_PARAGRAPH_H

#include "base/util.h"

/*
 * The length of the first program, with the blank line that ends it. A blank line does not end it where the
 * calls after that use a variable which only the calls before it define.
 */
size_t prog_paragraph_len(const char *text, size_t len);
/* Whether the text stops in the middle of a call, without a newline. */
bool prog_text_is_cut(const char *text, size_t len);

#endif
