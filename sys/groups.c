/* Structs and unions: their fields and attributes. Each is compiled once, a template once for each set of arguments. */
#include "sys/compiler.h"

/* About the bytes that each takes, with its share of the table of names. */
#define GROUP_WORK 400
#define FIELD_WORK 100

static void start_overlay(struct compiler *compiler, struct group *group, const struct expr *attr, size_t index)
{
	if (group->decl->kind != DECL_STRUCT)
		diag_add(&compiler->diag, attr->pos, "only a struct's field can have out_overlay");
	else if (!index)
		diag_add(&compiler->diag, attr->pos, "out_overlay cannot be on the first field: the inputs come first");
	else if (group->node->type.group.overlay)
		diag_add(&compiler->diag, attr->pos, "the struct already has out_overlay");
	else
		group->node->type.group.overlay = index;
}

static void compile_field_attrs(struct compiler *compiler, struct group *group, const struct member *member,
				const struct expr *args, struct field *field)
{
	const struct decl *decl = group->decl;

	for (size_t i = 0; i < member->nattrs; i++) {
		const struct expr *attr = templates_expand(compiler, decl, args, &member->attrs[i]);

		if (!attr)
			return;
		if (decl->kind == DECL_CALL)
			diag_add(&compiler->diag, attr->pos, "a call's argument takes no attributes");
		else if (types_direction(attr) && field->dir)
			diag_add(&compiler->diag, attr->pos, "the field already has a direction");
		else if (types_direction(attr))
			field->dir = types_direction(attr);
		else if (strcmp(attr->text, "if") == 0)
			conditions_compile(compiler, group, attr, field);
		else if (expr_is(attr, "out_overlay"))
			start_overlay(compiler, group, attr, field - group->fields);
		else
			diag_add(&compiler->diag, attr->pos, "expected in, out, inout, out_overlay or if[CONDITION]");
	}
}

static void check_field_name(struct compiler *compiler, struct names *taken, const struct member *member,
			     struct field *field)
{
	if (names_add(taken, member->name, field) != field)
		diag_add(&compiler->diag, member->pos, "the name '%s' is used twice", member->name);
	else if (strcmp(member->name, "parent") == 0 || strcmp(member->name, "syscall") == 0)
		diag_add(&compiler->diag, member->pos, "the name '%s' is reserved for the paths of lengths",
			 member->name);
}

void groups_compile_members(struct compiler *compiler, struct group *group, const struct expr *args)
{
	const struct decl *decl = group->decl;
	enum place place = decl->kind == DECL_CALL     ? PLACE_ARGUMENT
			   : decl->kind == DECL_STRUCT ? PLACE_FIELD
						       : PLACE_INNER;
	unsigned outer_nesting = compiler->nesting;

	if (!compiler_spend(compiler, decl->pos, GROUP_WORK + decl->nmembers * FIELD_WORK))
		return;
	PUSH(compiler->groups, compiler->ngroups, group);
	group->nfields = decl->nmembers;
	group->fields = arena_array(&compiler->kept, group->nfields, sizeof(*group->fields));
	compiler->nesting = 0;
	for (size_t i = 0; i < decl->nmembers; i++) {
		const struct member *member = &decl->members[i];
		const struct expr *type = templates_expand(compiler, decl, args, &member->type);
		struct node *node = type ? types_compile(compiler, type, place) : types_new_node(compiler, member->pos);
		struct field *field = &group->fields[i];

		node->unsure |= !type;
		field->name = arena_strdup(&compiler->kept, member->name);
		field->type = &node->type;
		check_field_name(compiler, &group->by_name, member, field);
		compile_field_attrs(compiler, group, member, args, field);
	}
	compiler->nesting = outer_nesting;
}

static void compile_byte_count(struct compiler *compiler, const struct expr *attr, struct node *node, uint64_t *bytes)
{
	if (attr->nargs != 1 || attr->colon)
		types_reject(compiler, node, attr->pos, "expected %s[BYTES]", attr->text);
	else if (!values_number(compiler, &attr->args[0], bytes, &node->lacks))
		node->unsure = true;
	else if (!*bytes || *bytes > MAX_TYPE_BYTES)
		types_reject(compiler, node, attr->args[0].pos, "expected 1 byte to the limit of %llu MB",
			     MAX_TYPE_BYTES >> 20);
}

static void compile_attr(struct compiler *compiler, const struct expr *attr, struct node *node,
			 struct layout_rules *rules)
{
	bool is_struct = node->type.kind == TYPE_STRUCT;

	if (is_struct && expr_is(attr, "packed")) {
		rules->packed = true;
	} else if (!is_struct && expr_is(attr, "varlen")) {
		rules->varlen = true;
	} else if (strcmp(attr->text, "size") == 0) {
		compile_byte_count(compiler, attr, node, &rules->size);
	} else if (is_struct && strcmp(attr->text, "align") == 0) {
		compile_byte_count(compiler, attr, node, &rules->align);
		if (rules->align & (rules->align - 1))
			types_reject(compiler, node, attr->pos, "an alignment is a power of two");
	} else {
		types_reject(compiler, node, attr->pos, "expected %s",
			     is_struct ? "packed, align[BYTES] or size[BYTES]" : "varlen or size[BYTES]");
	}
}

static void compile_group(struct compiler *compiler, struct group *group, const struct expr *args)
{
	const struct decl *decl = group->decl;
	struct node *node = group->node;

	node->group = group;
	node->type.kind = decl->kind == DECL_STRUCT ? TYPE_STRUCT : TYPE_UNION;
	node->type.name = arena_strdup(&compiler->kept, decl->name);
	if (!decl->nmembers)
		types_reject(compiler, node, decl->pos, "'%s' has no fields", decl->name);
	groups_compile_members(compiler, group, args);
	node->type.group.fields = group->fields;
	node->type.group.nfields = group->nfields;
	node->unsure |= group->nfields != decl->nmembers;
	for (size_t i = 0; i < group->nfields; i++) {
		size_t overlay = node->type.group.overlay;

		types_inherit(node, node_of(group->fields[i].type));
		if (overlay && !group->fields[i].dir)
			group->fields[i].dir = i < overlay ? DIR_IN : DIR_OUT;
	}
	for (size_t i = 0; i < decl->nattrs; i++) {
		const struct expr *attr = templates_expand(compiler, decl, args, &decl->attrs[i]);

		if (attr)
			compile_attr(compiler, attr, node, &group->rules);
	}
	if (!node->unsure)
		layout_group(compiler, group);
	layout_note(compiler, node);
	if (group->recursive && !--compiler->open_cycles)
		layout_settle(compiler);
}

/* A group may hold itself in an array that can be empty. Its length then varies, and its alignment is settled later. */
static struct node *reenter(struct compiler *compiler, struct group *group, const struct expr *use)
{
	if (compiler->open_arrays == group->open_arrays) {
		diag_add(&compiler->diag, use->pos,
			 "'%s' contains itself, which needs a pointer or an array that may be empty",
			 group->decl->name);
		return NULL;
	}
	compiler->open_cycles += !group->recursive;
	group->recursive = group->node->type.varlen = true;
	return group->node;
}

struct node *groups_compile(struct compiler *compiler, const struct decl *decl, const struct expr *use)
{
	SCOPED(buf_free) struct buf key = { 0 };

	if (decl->nparams)
		templates_spell(compiler, use, &key);
	else
		buf_puts(&key, decl->name);
	if (!compiler_spend(compiler, use->pos, key.len))
		return NULL;
	struct group *group = names_find(&compiler->instances, buf_str(&key));

	if (group)
		return group->layout == IN_PROGRESS ? reenter(compiler, group, use) : group->node;
	group = arena_array(&compiler->scratch, 1, sizeof(*group));
	*group = (struct group){ .decl = decl, .node = types_new_node(compiler, decl->pos), .layout = IN_PROGRESS };
	group->open_arrays = compiler->open_arrays;
	names_add(&compiler->instances, arena_strdup(&compiler->scratch, buf_str(&key)), group);
	compile_group(compiler, group, use->args);
	group->layout = FINISHED;
	return group->node;
}
