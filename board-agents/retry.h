/* How long a board that does not come up is waited for, and when it is given up on. */
#ifndef BOARD_AGENTS_RETRY_H
#define BOARD_AGENTS_RETRY_H

#include "base/conf.h"

void retry_declare(struct conf_section *board, struct conf_problems *problems);

/* Whether that many failed attempts in a row call for quarantine. */
bool retry_is_exhausted(const struct conf_section *board, unsigned failures);
/*
 * The pause after the last of them. It doubles from a second up to the probe interval, in quarantine too, so that a
 * short outage costs no more than its own length again.
 */
uint64_t retry_pause_ms(const struct conf_section *board, unsigned failures);

#endif
