/* Bugs as text for a terminal, from the API's replies. */
#ifndef CLI_BUG_PRINT_H
#define CLI_BUG_PRINT_H

#include <jansson.h>

void bug_print_list(const json_t *reply);
void bug_print(const json_t *bug);
/* Only what has come of reproducing it. */
void bug_print_repro(const json_t *bug);

#endif
