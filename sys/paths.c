/* The paths of lengths, checksums and conditions. Each must resolve in every call that uses its struct. */
#include "sys/compiler.h"

bool paths_compile(struct compiler *compiler, const struct expr *first, struct node *node, struct path *path)
{
	size_t count = 0;

	for (const struct expr *step = first; step; step = step->colon, count++) {
		if (step->kind != EXPR_NAME || step->nargs) {
			types_reject(compiler, node, step->pos, "expected a field's name");
			return false;
		}
	}
	const char **steps = arena_array(&compiler->kept, count, sizeof(*steps));

	*path = (struct path){ steps, count };
	for (const struct expr *step = first; step; step = step->colon) {
		*steps++ = arena_strdup(&compiler->kept, step->text);
		node->unsure |= !compiler_spend(compiler, step->pos, strlen(step->text) + sizeof(*steps));
	}
	return true;
}

static const struct field *find_field(struct compiler *compiler, const struct reference *ref, const struct group *group,
				      const char *name)
{
	return compiler_spend(compiler, ref->pos, 16 + strlen(name)) ? names_find(&group->by_name, name) : NULL;
}

static void reject_field(struct compiler *compiler, const struct reference *ref, const struct group *group,
			 const char *name)
{
	struct suggestion suggestion = { .word = name };

	if (!compiler_spend(compiler, ref->pos, SUGGESTION_WORK * group->nfields))
		return;
	for (size_t i = 0; i < group->nfields; i++)
		suggestion_offer(&suggestion, group->fields[i].name);
	diag_add(&compiler->diag, ref->pos, "'%s' has no %s '%s'%s", group->decl->name,
		 group->node ? "field" : "argument", name,
		 suggestion.best ? arena_printf(&compiler->scratch, "; the nearest is '%s'", suggestion.best) : "");
}

/* A resource's or a checksum's value is not known until the program runs. */
static bool has_value(const struct type *type)
{
	return !type->checksum && (type->kind == TYPE_INT || type->kind == TYPE_CONST || type->kind == TYPE_FLAGS ||
				   type->kind == TYPE_LEN || type->kind == TYPE_PROC);
}

/* Follows the path from its step `at`, which names a field of group. With no steps left, group is the target. */
static void follow_fields(struct compiler *compiler, const struct reference *ref, const struct group *group, size_t at)
{
	const char *const *path = ref->path.steps;
	size_t npath = ref->path.nsteps;

	if (at == npath && ref->kind == REFERENCE_VALUE)
		diag_add(&compiler->diag, ref->pos, "a condition needs an integer field");
	else if (at == npath && !group->node)
		diag_add(&compiler->diag, ref->pos, "a call has no size: name one of its arguments");
	else if (ref->kind == REFERENCE_OFFSET && (at == npath || (at + 1 == npath && !group->node)))
		diag_add(&compiler->diag, ref->pos, "offsetof needs a field of a struct");
	for (; at < npath; at++) {
		if (group->decl->kind == DECL_UNION) {
			diag_add(&compiler->diag, ref->pos, "a path cannot lead into the union '%s'",
				 group->decl->name);
			return;
		}
		const struct field *field = find_field(compiler, ref, group, path[at]);

		if (!field) {
			reject_field(compiler, ref, group, path[at]);
			return;
		}
		const struct type *type = field->type;

		if (type_is_conditional(type) && (ref->kind == REFERENCE_VALUE || at + 1 < npath)) {
			diag_add(&compiler->diag, ref->pos, "'%s' has a condition, so a path cannot rely on it",
				 field->name);
			return;
		}
		while (type->kind == TYPE_PTR)
			type = type->ptr.elem;
		if (type == ref->self)
			diag_add(&compiler->diag, ref->pos, "'%s' cannot measure itself", field->name);
		if (at + 1 == npath && ref->kind == REFERENCE_VALUE && !node_of(type)->unsure && !has_value(type))
			diag_add(&compiler->diag, ref->pos, "a condition needs an integer field, and '%s' is none",
				 field->name);
		group = node_of(type)->group;
		if (at + 1 < npath && !group) {
			if (!node_of(type)->unsure)
				diag_add(&compiler->diag, ref->pos, "'%s' is not a struct, so it has no field '%s'",
					 field->name, path[at + 1]);
			return;
		}
	}
}

/* Each further "parent" in the path is one level up, wherever group is used. */
static void follow_parents(struct compiler *compiler, const struct reference *ref, const struct group *group, size_t at)
{
	if (at == ref->path.nsteps || strcmp(ref->path.steps[at], "parent") != 0) {
		follow_fields(compiler, ref, group, at);
		return;
	}
	if (!compiler_enter(compiler, ref->pos))
		return;
	for (const struct holder *holder = group->holders; holder; holder = holder->next) {
		if (holder->group->node)
			follow_parents(compiler, ref, holder->group, at + 1);
		else
			diag_add(&compiler->diag, ref->pos, "'%s' is not inside a struct where %s uses it",
				 group->decl->name, holder->group->decl->name);
	}
	compiler_leave(compiler);
}

static bool is_named(const struct group *group, const char *name)
{
	return strcmp(group->node ? group->decl->name : "syscall", name) == 0;
}

/* Climbs from owner through everything that holds it, to each place where the path can start. */
static void follow_from_above(struct compiler *compiler, const struct reference *ref, struct group *owner)
{
	const char *root = ref->path.steps[0];
	SCOPED(freep) struct group **stack = NULL;
	size_t depth = 0;

	owner->visitor = ++compiler->visitor;
	PUSH(stack, depth, owner);
	while (depth) {
		const struct group *group = stack[--depth];

		if (is_named(group, root)) {
			follow_fields(compiler, ref, group, 1);
			continue;
		}
		if (!group->node) {
			diag_add(&compiler->diag, ref->pos, "'%s' is not inside a '%s' where %s uses it",
				 owner->decl->name, root, group->decl->name);
			return;
		}
		for (const struct holder *holder = group->holders; holder; holder = holder->next) {
			if (!compiler_spend(compiler, ref->pos, 4))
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

static void check_path(struct compiler *compiler, const struct reference *ref, struct group *owner)
{
	const char *root = ref->path.steps[0];

	if (strcmp(root, "parent") == 0 && !owner->node)
		diag_add(&compiler->diag, ref->pos, "a call's argument has no parent: name another argument");
	else if (strcmp(root, "parent") == 0)
		follow_parents(compiler, ref, owner, 1);
	else if (strcmp(root, "syscall") == 0 ||
		 (owner->node && names_a_group(compiler, root) && !find_field(compiler, ref, owner, root)))
		follow_from_above(compiler, ref, owner);
	else if (!names_find(&compiler->broken, root))
		follow_fields(compiler, ref, owner, 0);
}

static void check_checksum(struct compiler *compiler, const struct reference *ref)
{
	const char *over = ref->path.steps[0];

	if (ref->owner->decl->kind != DECL_STRUCT)
		diag_add(&compiler->diag, ref->pos, "a checksum must be a struct's field");
	else if (names_a_group(compiler, over))
		follow_from_above(compiler, ref, ref->owner);
	else if (strcmp(over, "parent") != 0 && !names_find(&compiler->broken, over))
		diag_add(&compiler->diag, ref->pos, "a checksum covers 'parent' or a struct around it, not '%s'", over);
}

void paths_check(struct compiler *compiler, const struct reference *ref)
{
	if (ref->kind == REFERENCE_CHECKSUM)
		check_checksum(compiler, ref);
	else if (!ref->from_above)
		check_path(compiler, ref, ref->owner);
	for (const struct holder *holder = ref->owner->holders; ref->from_above && holder; holder = holder->next)
		if (compiler_spend(compiler, ref->pos, 4))
			check_path(compiler, ref, holder->group);
}
