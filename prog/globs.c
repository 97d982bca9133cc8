/* Finds the patterns that a board must expand. */
#include "base/map.h"
#include "prog/prog.h"

#include <string.h>

struct glob_search {
	const char **patterns;
	size_t count;
	struct map visited;
};

static void find_globs(struct glob_search *search, const struct type *type)
{
	if (type->kind == TYPE_BUFFER && type->buffer.glob) {
		for (size_t i = 0; i < search->count; i++)
			if (strcmp(search->patterns[i], type->buffer.glob) == 0)
				return;
		PUSH(search->patterns, search->count, type->buffer.glob);
	} else if (type->kind == TYPE_PTR || type->kind == TYPE_ARRAY) {
		find_globs(search, type->kind == TYPE_PTR ? type->ptr.elem : type->array.elem);
	} else if ((type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) &&
		   !(*map_put(&search->visited, (uintptr_t)type))++) {
		for (size_t i = 0; i < type->group.nfields; i++)
			find_globs(search, type->group.fields[i].type);
	}
}

const char **prog_globs(const struct sys *sys, size_t *count)
{
	struct glob_search search = { 0 };

	for (const struct syscall *call = sys->calls; call < sys->calls + sys->ncalls; call++)
		for (size_t i = 0; i < call->nargs; i++)
			find_globs(&search, call->args[i].type);
	map_free(&search.visited);
	*count = search.count;
	PUSH(search.patterns, search.count, NULL);
	return search.patterns;
}
