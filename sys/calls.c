/* Calls: their numbers, arguments, results and attributes. */
#include "base/text.h"
#include "sys/compiler.h"

#define MAX_TIMEOUT_MS 600000

#define PSEUDO_CALL(name, nargs) { #name, nargs },
static const struct {
	const char *name;
	size_t nargs;
} pseudo_calls[] = { WIRE_PSEUDO_CALLS(PSEUDO_CALL) };

/* Signatures have changed between revisions of syzkaller. Arguments named `after` only order calls. */
static void check_pseudo_signature(struct compiler *compiler, struct syscall *call)
{
	if (call->number < WIRE_PSEUDO_BASE || call->unrunnable)
		return;
	size_t wanted = pseudo_calls[(call->number - WIRE_PSEUDO_BASE) % ARRAY_LEN(pseudo_calls)].nargs,
	       nargs = call->nargs;

	while (nargs > wanted && text_starts_with(call->args[nargs - 1].name, "after"))
		nargs--;
	if (nargs != wanted)
		call->unrunnable = arena_printf(&compiler->kept, "the executor's %s takes %zu arguments, not %zu",
						call->base_name, wanted, call->nargs);
}

static void set_number(struct compiler *compiler, struct draft_call *draft)
{
	struct syscall *call = &draft->call;

	if (!text_starts_with(call->base_name, "syz_")) {
		struct expr name = { .kind = EXPR_NAME,
				     .pos = draft->pos,
				     .text = arena_printf(&compiler->scratch, "__NR_%s", call->base_name) };

		if (!compiler->extracting && !values_knows(compiler, &name))
			load_call_numbers(compiler);
		if (values_number(compiler, &name, &call->number, &draft->lacks) && call->number >= WIRE_PSEUDO_BASE)
			diag_add(&compiler->diag, draft->pos, "%s is too large for a call's number", name.text);
		return;
	}
	while (call->number < ARRAY_LEN(pseudo_calls) && strcmp(pseudo_calls[call->number].name, call->base_name) != 0)
		call->number++;
	if (call->number == ARRAY_LEN(pseudo_calls))
		call->unrunnable = arena_printf(&compiler->kept, "the executor has no pseudo-call %s", call->base_name);
	call->number += WIRE_PSEUDO_BASE;
}

static void set_result(struct compiler *compiler, const struct expr *expr, struct draft_call *draft)
{
	const struct node *result = types_compile(compiler, expr, PLACE_INNER);

	if (!result->unsure && (result->type.kind != TYPE_RESOURCE || result->type.format))
		diag_add(&compiler->diag, expr->pos, "a call returns a resource or nothing");
	draft->call.result = &result->type;
}

static void set_timeout(struct compiler *compiler, const struct expr *value, struct draft_call *draft, unsigned *ms)
{
	uint64_t number = 0;

	if (values_number(compiler, value, &number, &draft->lacks) && number > MAX_TIMEOUT_MS)
		diag_add(&compiler->diag, value->pos, "the timeout is over the limit of %d ms", MAX_TIMEOUT_MS);
	else
		*ms = number;
}

static void set_attr(struct compiler *compiler, const struct expr *attr, struct draft_call *draft)
{
	struct syscall *call = &draft->call;
	/* The last three have no effect: nothing checks an image, and the others mark what a tool wrote. */
	const struct {
		const char *name;
		bool *flag;
		unsigned *ms;
		bool takes_command;
	} attrs[] = {
		{ "disabled", .flag = &draft->disabled },
		{ "timeout", .ms = &call->timeout_ms },
		{ "prog_timeout", .ms = &call->prog_timeout_ms },
		{ "no_generate", .flag = &call->no_generate },
		{ "no_minimize", .flag = &call->no_minimize },
		{ "ignore_return", .flag = &call->ignore_return },
		{ "breaks_returns", .flag = &call->breaks_returns },
		{ "remote_cover", .flag = &call->remote_cover },
		{ "fsck", .takes_command = true },
		{ .name = "automatic" },
		{ .name = "automatic_helper" },
	};
	struct suggestion suggestion = { .word = attr->text };
	size_t i = 0;

	while (i < ARRAY_LEN(attrs) && (attr->kind != EXPR_NAME || strcmp(attrs[i].name, attr->text) != 0))
		i++;
	if (i == ARRAY_LEN(attrs)) {
		for (i = 0; i < ARRAY_LEN(attrs); i++)
			suggestion_offer(&suggestion, attrs[i].name);
		diag_unknown(&compiler->diag, attr->pos, "call attribute", &suggestion);
		return;
	}
	unsigned nargs = attrs[i].ms || attrs[i].takes_command;

	if (attr->nargs != nargs || attr->colon)
		diag_add(&compiler->diag, attr->pos, "'%s' takes %s", attr->text,
			 nargs ? "one argument" : "no arguments");
	else if (attrs[i].ms)
		set_timeout(compiler, attr->args, draft, attrs[i].ms);
	else if (attrs[i].takes_command && attr->args->kind != EXPR_STRING)
		diag_add(&compiler->diag, attr->args->pos, "expected a command in quotes");
	else if (attrs[i].flag)
		*attrs[i].flag = true;
}

static struct draft_call compile_call(struct compiler *compiler, const struct decl *decl)
{
	struct group *args = arena_array(&compiler->scratch, 1, sizeof(*args));
	struct draft_call draft = { .pos = decl->pos };

	draft.call.name = arena_strdup(&compiler->kept, decl->name);
	draft.call.base_name = arena_strndup(&compiler->kept, decl->name, strcspn(decl->name, "$"));
	set_number(compiler, &draft);
	if (decl->nmembers > WIRE_MAX_ARGS)
		diag_add(&compiler->diag, decl->members[WIRE_MAX_ARGS].pos, "over the limit of %d arguments",
			 WIRE_MAX_ARGS);
	args->decl = decl;
	groups_compile_members(compiler, args, NULL);
	draft.call.args = args->fields;
	draft.call.nargs = args->nfields;
	check_pseudo_signature(compiler, &draft.call);
	if (decl->type)
		set_result(compiler, decl->type, &draft);
	for (size_t i = 0; i < decl->nattrs; i++)
		set_attr(compiler, &decl->attrs[i], &draft);
	if (draft.disabled)
		draft.call.unrunnable = "its description disables it";
	return draft;
}

static void add_call(struct compiler *compiler, struct names *declared, const struct decl *decl)
{
	const struct decl *first = names_add(declared, decl->name, (void *)decl);

	if (first != decl) {
		diag_add(&compiler->diag, decl->pos, "'%s' is already declared at %s:%u", decl->name, first->pos.file,
			 first->pos.line);
		return;
	}
	if (compiler->ncalls == MAX_CALLS)
		diag_add(&compiler->diag, decl->pos, "over the limit of %d calls", MAX_CALLS);
	struct draft_call draft = compile_call(compiler, decl);

	PUSH(compiler->calls, compiler->ncalls, draft);
}

static int compare_drafts(const void *a, const void *b)
{
	return strcmp(((const struct draft_call *)a)->call.name, ((const struct draft_call *)b)->call.name);
}

void calls_compile(struct compiler *compiler)
{
	SCOPED(names_free) struct names declared = { 0 };

	for (size_t i = 0; i < compiler->nfiles; i++) {
		const struct description *file = &compiler->files[i];

		for (size_t j = 0; !file->excluded[compiler->arch] && j < file->ndecls; j++)
			if (file->decls[j].kind == DECL_CALL)
				add_call(compiler, &declared, &file->decls[j]);
	}
	if (compiler->ncalls)
		qsort(compiler->calls, compiler->ncalls, sizeof(*compiler->calls), compare_drafts);
}
