#include "board-agents/roster.h"

#include "base/lock.h"

#include <string.h>
#include <sys/queue.h>

#define RECENT_BYTES (64U << 10)

struct member {
	LIST_ENTRY(member) link;
	struct console *console;
	const char *board;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, member) members;

void roster_add(struct console *console, const char *board)
{
	struct member *member = xmalloc(sizeof(*member));

	*member = (struct member){ .console = console, .board = board };
	LOCKED(&lock);
	LIST_INSERT_HEAD(&members, member, link);
}

void roster_remove(struct console *console)
{
	LOCKED(&lock);
	for (struct member *member = LIST_FIRST(&members); member; member = LIST_NEXT(member, link)) {
		if (member->console == console) {
			LIST_REMOVE(member, link);
			free(member);
			return;
		}
	}
}

static bool has_shown(struct console *console, const char *text)
{
	SCOPED(buf_free) struct buf recent = { 0 };
	uint64_t end = console_position(console), cursor = end - MIN(end, RECENT_BYTES);

	console_read(console, &cursor, &recent, 0);
	return memmem(buf_str(&recent), recent.len, text, strlen(text));
}

char *roster_who_heard(const char *text, const struct console *except)
{
	LOCKED(&lock);
	for (const struct member *member = LIST_FIRST(&members); member; member = LIST_NEXT(member, link))
		if (member->console != except && has_shown(member->console, text))
			return xstrdup(member->board);
	return NULL;
}
