/* Checks on how structs, unions and calls refer to each other. Chains of pointers are too long to recurse along. */
#include "sys/compiler.h"

/* A type without its pointers, arrays and condition. *optional is set if the way there may be left untaken. */
static const struct node *innermost(const struct type *type, bool *optional)
{
	if (type_is_conditional(type))
		type = type->group.fields[0].type;
	while (type->kind == TYPE_PTR || type->kind == TYPE_ARRAY) {
		*optional |= type->kind == TYPE_PTR ? type->optional : !type->array.min_len;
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

/* A cycle without an optional pointer or an array that may be empty has no finite value. */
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

static void note_reference(struct compiler *compiler, struct group *group, const struct node *node)
{
	const struct type *type = &node->type;
	struct reference reference = { .pos = node->pos, .owner = group, .self = type };

	if (type->checksum) {
		reference.kind = REFERENCE_CHECKSUM;
		reference.path = (struct path){ &type->checksum->over, 1 };
	} else if (type->kind == TYPE_LEN) {
		reference.kind = type->len.unit == LEN_OFFSET ? REFERENCE_OFFSET : REFERENCE_SIZE;
		reference.path = (struct path){ type->len.path, type->len.npath };
	} else {
		return;
	}
	PUSH(compiler->references, compiler->nreferences, reference);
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

			if (!node->unsure)
				note_reference(compiler, group, node);
		}
	}
	for (size_t i = 0; i < compiler->nreferences; i++)
		paths_check(compiler, &compiler->references[i]);
}
