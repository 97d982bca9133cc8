/* Checks on how structs, unions and calls refer to each other. Chains of pointers are too long to recurse along. */
#include "sys/compiler.h"

struct holder {
	struct group *group;
	struct holder *next;
};

/* What is left of a type without its pointers and arrays. *optional is set if the way there may be left untaken. */
static const struct node *innermost(const struct type *type, bool *optional)
{
	while (type->kind == TYPE_PTR || type->kind == TYPE_ARRAY) {
		*optional |= type->kind == TYPE_PTR && type->optional;
		type = type->kind == TYPE_PTR ? type->ptr.elem : type->array.elem;
	}
	return node_of(type);
}

static void find_holders(struct compiler *compiler, struct group *group)
{
	for (size_t i = 0; i < group->nfields; i++) {
		bool optional = false;
		struct group *held = innermost(group->fields[i].type, &optional)->group;

		if (!held || (held->holders && held->holders->group == group))
			continue;
		struct holder *holder = arena_array(&compiler->scratch, 1, sizeof(*holder));

		*holder = (struct holder){ group, held->holders };
		held->holders = holder;
	}
}

struct cycle_step {
	struct group *group;
	size_t next_field;
};

/* A cycle without an optional pointer has no finite value. */
static void find_cycles(struct compiler *compiler, struct group *start)
{
	SCOPED(freep) struct cycle_step *stack = NULL;
	size_t depth = 0;

	if (start->cycle_search != NOT_STARTED)
		return;
	start->cycle_search = IN_PROGRESS;
	PUSH(stack, depth, ((struct cycle_step){ start, 0 }));
	while (depth) {
		struct group *group = stack[depth - 1].group;
		size_t field = stack[depth - 1].next_field++;
		bool optional = false;

		if (field == group->nfields) {
			group->cycle_search = FINISHED;
			depth--;
			continue;
		}
		struct group *held = innermost(group->fields[field].type, &optional)->group;

		if (!held || optional || held->cycle_search == FINISHED)
			continue;
		if (held->cycle_search == IN_PROGRESS) {
			diag_add(&compiler->diag, group->decl->members[field].pos,
				 "'%s' leads back to '%s' without end: mark a pointer on the way opt",
				 group->fields[field].name, held->decl->name);
			continue;
		}
		held->cycle_search = IN_PROGRESS;
		PUSH(stack, depth, ((struct cycle_step){ held, 0 }));
	}
}

static const struct field *find_field(struct compiler *compiler, const struct node *len, const struct group *group,
				      const char *name)
{
	if (!compiler_spend(compiler, len->pos, 4 * group->nfields))
		return NULL;
	for (size_t i = 0; i < group->nfields; i++)
		if (strcmp(group->fields[i].name, name) == 0)
			return &group->fields[i];
	return NULL;
}

static void reject_field(struct compiler *compiler, const struct node *len, const struct group *group, const char *name)
{
	struct suggestion suggestion = { .word = name };

	if (!compiler_spend(compiler, len->pos, SUGGESTION_WORK * group->nfields))
		return;
	for (size_t i = 0; i < group->nfields; i++)
		suggestion_offer(&suggestion, group->fields[i].name);
	diag_add(&compiler->diag, len->pos, "'%s' has no %s '%s'%s", group->decl->name,
		 group->node ? "field" : "argument", name,
		 suggestion.best ? arena_printf(&compiler->scratch, "; the nearest is '%s'", suggestion.best) : "");
}

/* Follows the path from its step `at`, which names a field of group. With no steps left, group is the target. */
static void follow_fields(struct compiler *compiler, const struct node *len, const struct group *group, size_t at)
{
	const char *const *path = len->type.len.path;
	size_t npath = len->type.len.npath;

	if (at == npath && !group->node)
		diag_add(&compiler->diag, len->pos, "a call has no size: name one of its arguments");
	else if (len->type.len.unit == LEN_OFFSET && (at == npath || (at + 1 == npath && !group->node)))
		diag_add(&compiler->diag, len->pos, "offsetof needs a field of a struct");
	for (; at < npath; at++) {
		if (group->decl->kind == DECL_UNION) {
			diag_add(&compiler->diag, len->pos, "a path cannot lead into the union '%s'",
				 group->decl->name);
			return;
		}
		const struct field *field = find_field(compiler, len, group, path[at]);

		if (!field) {
			reject_field(compiler, len, group, path[at]);
			return;
		}
		const struct type *type = field->type;

		while (type->kind == TYPE_PTR)
			type = type->ptr.elem;
		if (type == &len->type)
			diag_add(&compiler->diag, len->pos, "'%s' cannot measure itself", field->name);
		group = node_of(type)->group;
		if (at + 1 < npath && !group) {
			if (!node_of(type)->unsure)
				diag_add(&compiler->diag, len->pos, "'%s' is not a struct, so it has no field '%s'",
					 field->name, path[at + 1]);
			return;
		}
	}
}

/* Each further "parent" in the path is one level up, wherever group is used. */
static void follow_parents(struct compiler *compiler, const struct node *len, const struct group *group, size_t at)
{
	if (at == len->type.len.npath || strcmp(len->type.len.path[at], "parent") != 0) {
		follow_fields(compiler, len, group, at);
		return;
	}
	if (!compiler_enter(compiler, len->pos))
		return;
	for (const struct holder *holder = group->holders; holder; holder = holder->next) {
		if (holder->group->node)
			follow_parents(compiler, len, holder->group, at + 1);
		else
			diag_add(&compiler->diag, len->pos, "'%s' is not inside a struct where %s uses it",
				 group->decl->name, holder->group->decl->name);
	}
	compiler_leave(compiler);
}

static bool is_named(const struct group *group, const char *name)
{
	return strcmp(group->node ? group->decl->name : "syscall", name) == 0;
}

/* Climbs from owner through everything that holds it, to each place where the path can start. */
static void follow_from_above(struct compiler *compiler, const struct node *len, struct group *owner)
{
	const char *root = len->type.len.path[0];
	SCOPED(freep) struct group **stack = NULL;
	size_t depth = 0;

	owner->visitor = ++compiler->visitor;
	PUSH(stack, depth, owner);
	while (depth) {
		const struct group *group = stack[--depth];

		if (is_named(group, root)) {
			follow_fields(compiler, len, group, 1);
			continue;
		}
		if (!group->node) {
			diag_add(&compiler->diag, len->pos, "'%s' is not inside a '%s' where %s uses it",
				 owner->decl->name, root, group->decl->name);
			return;
		}
		for (const struct holder *holder = group->holders; holder; holder = holder->next) {
			if (!compiler_spend(compiler, len->pos, 4))
				return;
			if (holder->group->visitor != compiler->visitor)
				PUSH(stack, depth, holder->group);
			holder->group->visitor = compiler->visitor;
		}
	}
}

static bool names_a_group(const struct compiler *compiler, const char *name)
{
	const struct symbol *symbol = names_find(&compiler->types, name);

	return symbol && (symbol->decl->kind == DECL_STRUCT || symbol->decl->kind == DECL_UNION);
}

static void check_path(struct compiler *compiler, const struct node *len, struct group *owner)
{
	const char *root = len->type.len.path[0];

	if (strcmp(root, "parent") == 0 && !owner->node)
		diag_add(&compiler->diag, len->pos, "a call's argument has no parent: name another argument");
	else if (strcmp(root, "parent") == 0)
		follow_parents(compiler, len, owner, 1);
	else if (strcmp(root, "syscall") == 0 ||
		 (owner->node && names_a_group(compiler, root) && !find_field(compiler, len, owner, root)))
		follow_from_above(compiler, len, owner);
	else if (!names_find(&compiler->broken, root))
		follow_fields(compiler, len, owner, 0);
}

void links_check(struct compiler *compiler)
{
	for (size_t i = 0; i < compiler->ngroups; i++)
		find_holders(compiler, compiler->groups[i]);
	for (size_t i = 0; i < compiler->ngroups; i++) {
		struct group *group = compiler->groups[i];

		find_cycles(compiler, group);
		for (size_t j = 0; j < group->nfields; j++) {
			bool optional = false;
			const struct node *node = innermost(group->fields[j].type, &optional);

			if (node->type.kind == TYPE_LEN && !node->unsure)
				check_path(compiler, node, group);
		}
	}
}
