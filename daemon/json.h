/* Pieces of the lab's JSON that more than one view uses. Each returns a new reference. */
#ifndef DAEMON_JSON_H
#define DAEMON_JSON_H

#include "daemon/config.h"

#include <jansson.h>

/* Any bytes as a printable string; null for NULL or "". */
json_t *json_text(const char *text);
json_t *json_tenths(double value);
json_t *json_seconds(uint64_t ms);
/* What json_seconds() put under key, or 0. */
uint64_t json_read_ms(const json_t *object, const char *key);
/* Sets key to json_text(text). */
void json_set_text(json_t *object, const char *key, const char *text);
/* An idle board, with every key that a busy one has. */
json_t *json_board(const struct board_config *board);

#endif
