/* Answers to dear queries, kept until what they read changes. Any thread may call these. */
#ifndef DAEMON_STORE_MEMO_H
#define DAEMON_STORE_MEMO_H

#include "daemon/store/sql.h"

struct memo;

struct memo *memo_new(void);
void memo_free(struct memo *memo);
/* Call it after each change. */
void memo_forget(struct memo *memo);

typedef json_t *memo_asker(void *ctx, struct error *err);

/*
 * A copy of the last answer to the query, or else what ask returns. The query's values are integers or text.
 * A NULL memo always asks.
 */
json_t *memo_answer(struct memo *memo, const struct statement *query, memo_asker *ask, void *ctx, struct error *err);

/* For what reads only bugs, their counts and their reproducers. NULL where another process may be writing. */
struct memo *store_bug_memo(struct store *store);

#endif
