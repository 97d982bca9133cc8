/* All report parsers share one matcher, since compiling its patterns would take most of each input's time. */
#include "report/match.h"

struct matcher *__real_matcher_new(void);
struct matcher *__wrap_matcher_new(void);
void __wrap_matcher_free(struct matcher *matcher);

struct matcher *__wrap_matcher_new(void)
{
	static struct matcher *shared;

	if (!shared)
		shared = __real_matcher_new();
	return shared;
}

void __wrap_matcher_free(struct matcher *matcher)
{
}
