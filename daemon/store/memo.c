#include "daemon/store/memo.h"

#include "base/buf.h"
#include "base/lock.h"

#define MOST_ANSWERS 32

struct memo {
	pthread_mutex_t lock;
	uint64_t edition;
	json_t *answers; /* by query, oldest first */
};

struct memo *memo_new(void)
{
	struct memo *memo = xmalloc(sizeof(*memo));

	*memo = (struct memo){ .lock = PTHREAD_MUTEX_INITIALIZER, .answers = json_object() };
	return memo;
}

void memo_free(struct memo *memo)
{
	json_decref(memo->answers);
	free(memo);
}

void memo_forget(struct memo *memo)
{
	LOCKED(&memo->lock);
	memo->edition++;
	json_object_clear(memo->answers);
}

static void write_key(const struct statement *query, struct buf *key)
{
	buf_puts(key, query->sql);
	for (const struct sql_value *value = query->values; value < query->values + SQL_MAX_VALUES; value++)
		buf_printf(key, " %d,%lld,%zu:%.*s", value->type, (long long)value->integer, value->len,
			   (int)value->len, value->data ? (const char *)value->data : "");
}

static json_t *recall(struct memo *memo, const char *key, uint64_t *edition)
{
	LOCKED(&memo->lock);
	*edition = memo->edition;
	return json_deep_copy(json_object_get(memo->answers, key));
}

static void remember(struct memo *memo, const char *key, uint64_t edition, const json_t *answer)
{
	LOCKED(&memo->lock);
	if (edition != memo->edition)
		return;
	if (json_object_size(memo->answers) == MOST_ANSWERS)
		json_object_del(memo->answers, json_object_iter_key(json_object_iter(memo->answers)));
	json_object_set_new_nocheck(memo->answers, key, json_deep_copy(answer));
}

json_t *memo_answer(struct memo *memo, const struct statement *query, memo_asker *ask, void *ctx, struct error *err)
{
	SCOPED(buf_free) struct buf key = { 0 };
	uint64_t edition;

	if (!memo)
		return ask(ctx, err);
	write_key(query, &key);

	json_t *answer = recall(memo, buf_str(&key), &edition);

	if (!answer && (answer = ask(ctx, err)))
		remember(memo, buf_str(&key), edition, answer);
	return answer;
}
