/* A [board] section without a lab.conf, for tests of drivers. */
#ifndef TESTS_SUPPORT_SECTION_H
#define TESTS_SUPPORT_SECTION_H

#include "base/buf.h"
#include "base/conf.h"

/* Takes lines of "key=value" and declares `arch`, as the config loader does. It lasts until the program ends. */
struct conf_section *section_parse(const char *format, ...) PRINTF_LIKE(1, 2);
/* Finishes a declared section and frees problems. Returns them a line each, as text that lasts as long. */
const char *section_problems(struct conf_section *section, struct conf_problems *problems);

#endif
