/* Each description's headers are compiled with debug information, which has the compiler's layouts. */
#include "sys/audit.h"

#include "sys/compare.h"
#include "sys/dwarf.h"
#include "sys/selection.h"

#include <dwarf.h>

/* What one description's headers declare. */
struct c_types {
	struct debug_file debug;
	struct names dies; /* of Dwarf_Die, by tag or typedef */
};

static void c_types_free(struct c_types *types)
{
	names_free(&types->dies);
	debug_file_close(&types->debug);
}

static void index_types(struct c_types *types, bool typedefs)
{
	Dwarf_Die root, die, bare;

	for (Dwarf_CU *unit = NULL; dwarf_get_units(types->debug.dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
		for (int end = dwarf_child(&root, &die); !end; end = dwarf_siblingof(&die, &die)) {
			const char *name = dwarf_diename(&die);

			if (name && (dwarf_tag(&die) == DW_TAG_typedef) == typedefs &&
			    dwarf_peel_type(&die, &bare) == 0 &&
			    (dwarf_tag(&bare) == DW_TAG_structure_type || dwarf_tag(&bare) == DW_TAG_union_type) &&
			    !dwarf_hasattr(&bare, DW_AT_declaration))
				names_add(&types->dies, name, arena_memdup(&types->debug.arena, &die, sizeof(die)));
		}
	}
}

static bool read_types(struct c_types *types, const struct description *file, const struct header_options *options,
		       enum unit_view view, struct error *err)
{
	SCOPED(unit_close) struct unit unit = { 0 };

	if (!unit_open(&unit, file, options, view, true, err) || !unit_compile(&unit, "int labfuzz_unit;\n", err) ||
	    !debug_file_open(&types->debug, unit.object, err))
		return false;
	if (!types->debug.dwarf)
		return error_set(err, ERROR_LAB, "%s wrote no debug information", unit.argv[0]);
	index_types(types, false);
	index_types(types, true);
	return true;
}

/* A template has as many as it has instances. An alias counts where it names a struct or a union. */
static size_t list_instances(const struct compiler *compiler, const struct decl *decl, const struct type ***instances)
{
	const struct symbol *symbol = decl->kind == DECL_ALIAS ? names_find(&compiler->types, decl->name) : NULL;
	size_t count = 0;

	if (symbol && symbol->base && node_of(symbol->base)->group && !node_of(symbol->base)->unsure)
		PUSH(*instances, count, symbol->base);
	for (size_t i = 0; (decl->kind == DECL_STRUCT || decl->kind == DECL_UNION) && i < compiler->ngroups; i++)
		if (compiler->groups[i]->decl == decl && !compiler->groups[i]->node->unsure)
			PUSH(*instances, count, &compiler->groups[i]->node->type);
	return count;
}

static void audit_type(const struct compiler *compiler, struct c_types *types, const struct decl *decl,
		       audit_callback *callback, void *context)
{
	SCOPED(freep) const struct type **instances = NULL;
	SCOPED(buf_free) struct buf difference = { 0 };
	SCOPED(freep)
	char *c_name = decl->c_text ? xstrdup(decl->c_text) : xstrndup(decl->name, strcspn(decl->name, "$"));
	size_t count = list_instances(compiler, decl, &instances);
	Dwarf_Die *die = names_find(&types->dies, c_name);
	struct audit_result result = { .name = decl->name, .pos = decl->pos };

	if (!count)
		return;
	if (strcmp(c_name, "none") == 0)
		result.verdict = AUDIT_EXEMPT;
	else if (!die && decl->c_text)
		buf_printf(&difference, "its file's headers declare no '%s'", c_name);
	else if (!die)
		result.verdict = AUDIT_NO_C_TYPE;
	for (size_t i = 0; die && i < count; i++) {
		result.nfields = 0;
		if (!compare_layouts(instances[i], debug_file_type(&types->debug, die),
				     decl->nparams || decl->kind == DECL_ALIAS || instances[i]->varlen, &result.nfields,
				     &difference))
			break;
	}
	if (difference.len)
		result.verdict = AUDIT_DIFFERENT;
	result.difference = buf_str(&difference);
	callback(&result, context);
}

bool sys_audit(const char *path, const char *base, const struct header_options *options, audit_callback *callback,
	       void *context, struct buf *diagnostics, struct error *err)
{
	SCOPED(selection_close) struct selection selection = { 0 };
	const struct compiler *compiler = &selection.compiler;

	if (!selection_open(&selection, path, base, options->arch, false, diagnostics, err))
		return false;
	for (size_t i = 0; i < compiler->nfiles; i++) {
		const struct description *file = &compiler->files[i];
		SCOPED(c_types_free) struct c_types types = { 0 };

		if (!selection_has(&selection, file) || selection_skips(&selection, file))
			continue;
		if (!read_types(&types, file, options, UNIT_EXPORTED, err) &&
		    (!options->tree || types.debug.session || !read_types(&types, file, options, UNIT_INTERNAL, err)))
			return false;
		for (size_t j = 0; j < file->ndecls; j++)
			audit_type(compiler, &types, &file->decls[j], callback, context);
	}
	return true;
}
