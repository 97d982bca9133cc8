/* Bugs as text for a terminal, from the API's replies. */
#ifndef CLI_BUG_PRINT_H
#define CLI_BUG_PRINT_H

#include <jansson.h>

void bug_print_list(const json_t *reply);
/* The same for a list of some states only. */
void bug_print_chosen(const json_t *reply);
/* Its title, state, fix and duplicates. */
void bug_print_state(const json_t *bug);
/* Its last retests, and its history. */
void bug_print_history(const json_t *bug);
void bug_print(const json_t *bug);
/* Only what has come of reproducing it. */
void bug_print_repro(const json_t *bug);

#endif
