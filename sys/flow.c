/* How resources flow between calls: what each call takes and gives, and which calls can never get what they need. */
#include "sys/compiler.h"

enum role { ROLE_INPUT = 1 << 0, ROLE_OUTPUT = 1 << 1, ROLE_ALWAYS_MADE = 1 << 2 };

struct visit {
	struct node *node;
	enum dir dir;
	bool certain; /* every use of the call has this value: no union or optional pointer is on the way */
};

struct maker_list {
	const struct syscall **calls;
	size_t count;
};

struct tracer {
	struct compiler *compiler;
	struct visit *stack;
	size_t depth;
	/* The resources of the call being traced, and their roles by id. */
	const struct resource **met;
	size_t nmet;
	uint8_t *roles;
	struct maker_list *makers; /* by resource id */
};

static void tracer_free(struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->compiler->nresources; i++)
		free(tracer->makers[i].calls);
	free(tracer->makers);
	free(tracer->roles);
	free(tracer->met);
	free(tracer->stack);
}

static void plan_visit(struct tracer *tracer, const struct type *type, enum dir dir, bool certain)
{
	struct node *node = node_of(type);
	uint8_t way = 1 << (2 * dir + certain);

	if (node->visitor != tracer->compiler->visitor)
		node->visited = 0;
	node->visitor = tracer->compiler->visitor;
	if (!(node->visited & way))
		PUSH(tracer->stack, tracer->depth, ((struct visit){ node, dir, certain }));
	node->visited |= way;
}

static void meet(struct tracer *tracer, const struct visit *visit)
{
	const struct type *type = &visit->node->type;
	uint8_t *known = &tracer->roles[type->resource->id], roles = 0;

	if ((visit->dir & DIR_IN) && visit->certain && !type->optional)
		roles |= ROLE_INPUT;
	if (visit->dir & DIR_OUT)
		roles |= ROLE_OUTPUT | (visit->certain ? ROLE_ALWAYS_MADE : 0);
	if (roles && !*known)
		PUSH(tracer->met, tracer->nmet, type->resource);
	*known |= roles;
}

/* Returns the number of types that it looked at. */
static size_t step(struct tracer *tracer, const struct visit *visit)
{
	const struct type *type = &visit->node->type;

	if (type->kind == TYPE_RESOURCE)
		meet(tracer, visit);
	else if (type->kind == TYPE_PTR)
		plan_visit(tracer, type->ptr.elem, type->ptr.dir, visit->certain && !type->optional);
	else if (type->kind == TYPE_ARRAY)
		plan_visit(tracer, type->array.elem, visit->dir, visit->certain);
	if (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION)
		return 1;
	for (size_t i = type->group.nfields; i-- > 0;) {
		const struct field *field = &type->group.fields[i];

		plan_visit(tracer, field->type, field->dir ? field->dir : visit->dir,
			   visit->certain && type->kind == TYPE_STRUCT);
	}
	return type->group.nfields;
}

/* What an argument itself lacks, rather than a struct or a union that it leads to. */
static const char *own_lack(const struct type *type)
{
	while (type->kind == TYPE_PTR || type->kind == TYPE_ARRAY)
		type = type->kind == TYPE_PTR ? type->ptr.elem : type->array.elem;
	return node_of(type)->group ? NULL : node_of(type)->lacks;
}

/*
 * Fills `met` and `roles`, or sets draft->lacks. Where only a field's value is lacking the call stays, unrunnable,
 * since programs from elsewhere name it.
 */
static void trace(struct tracer *tracer, struct draft_call *draft)
{
	const struct syscall *call = &draft->call;

	while (tracer->nmet)
		tracer->roles[tracer->met[--tracer->nmet]->id] = 0;
	tracer->depth = 0;
	tracer->compiler->visitor++;
	if (call->result)
		plan_visit(tracer, call->result, DIR_OUT, true);
	for (size_t i = call->nargs; i-- > 0;) {
		plan_visit(tracer, call->args[i].type, DIR_IN, true);
		if (!draft->lacks)
			draft->lacks = own_lack(call->args[i].type);
	}
	while (tracer->depth && !draft->lacks) {
		struct visit visit = tracer->stack[--tracer->depth];

		if (visit.node->unsure)
			draft->lacks = visit.node->lacks;
		else if (visit.node->lacks && !call->unrunnable)
			draft->call.unrunnable = arena_printf(&tracer->compiler->kept, "%s has no %s",
							      arch_names[tracer->compiler->arch], visit.node->lacks);
		if (!draft->lacks && !compiler_spend(tracer->compiler, draft->pos, 4 * step(tracer, &visit)))
			return;
	}
}

static const struct resource *const *list_role(struct tracer *tracer, enum role role, size_t *count)
{
	const struct resource **list = arena_array(&tracer->compiler->kept, tracer->nmet, sizeof(*list));

	for (size_t i = 0; i < tracer->nmet; i++)
		if (tracer->roles[tracer->met[i]->id] & role)
			list[(*count)++] = tracer->met[i];
	return list;
}

static void enlist_maker(struct tracer *tracer, const struct syscall *call, struct pos pos)
{
	for (size_t i = 0; i < tracer->nmet; i++) {
		if (!(tracer->roles[tracer->met[i]->id] & ROLE_ALWAYS_MADE))
			continue;
		for (const struct resource *kind = tracer->met[i]; kind; kind = kind->parent) {
			struct maker_list *makers = &tracer->makers[kind->id];

			if (makers->count && makers->calls[makers->count - 1] == call)
				break;
			if (compiler_spend(tracer->compiler, pos, 4 * sizeof(call)))
				PUSH(makers->calls, makers->count, call);
		}
	}
}

static void mark_starved(struct compiler *compiler, struct syscall *calls)
{
	const struct sys *sys = &compiler->result;
	const char **why_off = arena_array(&compiler->scratch, sys->ncalls, sizeof(*why_off));

	sys_restrict_why(sys, why_off, &compiler->kept);
	for (size_t i = 0; i < sys->ncalls; i++)
		calls[i].unrunnable = why_off[i];
}

void flow_trace(struct compiler *compiler)
{
	struct arena *kept = &compiler->kept;
	struct syscall *calls = arena_array(kept, compiler->ncalls, sizeof(*calls));
	struct sys_omission *omissions = arena_array(kept, compiler->ncalls, sizeof(*omissions));
	struct sys *sys = &compiler->result;
	SCOPED(tracer_free)
	struct tracer tracer = { .compiler = compiler,
				 .roles = xcalloc(compiler->nresources + 1, sizeof(*tracer.roles)),
				 .makers = xcalloc(compiler->nresources + 1, sizeof(*tracer.makers)) };

	*sys = (struct sys){ .arch = compiler->arch,
			     .calls = calls,
			     .resources = compiler->resources,
			     .nresources = compiler->nresources,
			     .omissions = omissions };
	for (size_t i = 0; i < compiler->ncalls; i++) {
		struct draft_call *draft = &compiler->calls[i];

		trace(&tracer, draft);
		if (draft->lacks) {
			omissions[sys->nomissions++] =
				(struct sys_omission){ draft->call.name, arena_strdup(kept, draft->lacks) };
			continue;
		}
		struct syscall *call = &calls[sys->ncalls];

		*call = draft->call;
		call->id = sys->ncalls++;
		call->inputs = list_role(&tracer, ROLE_INPUT, &call->ninputs);
		call->outputs = list_role(&tracer, ROLE_OUTPUT, &call->noutputs);
		enlist_maker(&tracer, call, draft->pos);
	}
	for (size_t i = 0; i < compiler->nresources; i++) {
		const struct maker_list *makers = &tracer.makers[i];

		compiler->resources[i].makers =
			arena_memdup(kept, makers->calls, makers->count * sizeof(*makers->calls));
		compiler->resources[i].nmakers = makers->count;
	}
	mark_starved(compiler, calls);
}
