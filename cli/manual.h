/* The manual page and bash's completion, written from the table of commands. Each prints on stdout. */
#ifndef CLI_MANUAL_H
#define CLI_MANUAL_H

#include "cli/cli.h"

void manual_print_page(void);
void manual_print_completion(void);

#endif
