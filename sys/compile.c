/* Gathers the input, runs the passes, and holds them to their limits. */
#include "base/text.h"
#include "sys/compiler.h"

#include <inttypes.h>

#define MAX_WORK (400ULL << 20)

/* The part of the language that is written in the language. */
static const char prelude[] = "type bool8 int8[0:1]\n"
			      "type bool16 int16[0:1]\n"
			      "type bool32 int32[0:1]\n"
			      "type bool64 int64[0:1]\n"
			      "type boolptr intptr[0:1]\n"
			      "type fileoff[BASE] BASE\n"
			      "type filename string[filename]\n"
			      "type buffer[DIR] ptr[DIR, array[int8]]\n"
			      "type optional[T] [\n"
			      "\tval T\n"
			      "\tvoid void\n"
			      "] [varlen]\n";

static void parse(struct compiler *compiler, const char *path, const char *text, size_t len)
{
	struct description file = parse_description(path, text, len, &compiler->scratch, &compiler->diag);

	file.extra = compiler->adding_extra;
	PUSH(compiler->files, compiler->nfiles, file);
}

void compiler_add_description(struct compiler *compiler, const char *path, const char *text, size_t len)
{
	if (!compiler->nfiles)
		parse(compiler, PRELUDE_PATH, prelude, sizeof(prelude) - 1);
	parse(compiler, arena_strdup(&compiler->scratch, path), text, len);
}

/* A file whose headers do not reach a constant says ???, so a number from any other file wins. */
static void add_constant(struct compiler *compiler, struct names *table, const struct constant *constant,
			 struct const_value value)
{
	struct known_const *known = names_find(table, constant->name);

	if (!known) {
		known = arena_array(&compiler->scratch, 1, sizeof(*known));
		names_add(table, arena_strdup(&compiler->scratch, constant->name), known);
	}
	if (value.state > known->value.state)
		*known = (struct known_const){ .value = value, .pos = constant->pos };
	else if (value.state == CONST_PRESENT && value.number != known->value.number)
		diag_add(&compiler->diag, constant->pos, "'%s' is %" PRIu64 " here, but %" PRIu64 " at %s:%u",
			 constant->name, value.number, known->value.number, known->pos.file, known->pos.line);
}

void compiler_add_consts(struct compiler *compiler, struct names *table, const char *prefix, const char *path,
			 const char *text, size_t len)
{
	SCOPED(consts_free) struct consts consts = { 0 };

	consts_parse(&consts, arena_strdup(&compiler->scratch, path), text, len, &compiler->diag);
	int column = consts_column(&consts, compiler->arch);

	for (size_t i = 0; column >= 0 && i < consts.constants.count; i++) {
		const struct constant *constant = consts.constants.entries[i].value;

		if (constant->values[column].state != CONST_UNKNOWN && text_starts_with(constant->name, prefix))
			add_constant(compiler, table, constant, constant->values[column]);
	}
}

bool compiler_run(struct compiler *compiler, struct buf *diagnostics, struct error *err)
{
	symbols_declare(compiler);
	symbols_compile(compiler);
	calls_compile(compiler);
	types_compile_targets(compiler);
	links_check(compiler);
	if (!compiler->diag.count && !compiler->extracting)
		flow_trace(compiler);
	return diag_report(&compiler->diag, diagnostics, err);
}

void compiler_free(struct compiler *compiler)
{
	names_free(&compiler->consts);
	names_free(&compiler->extra_consts);
	names_free(&compiler->call_numbers);
	names_free(&compiler->types);
	names_free(&compiler->flags);
	names_free(&compiler->broken);
	names_free(&compiler->instances);
	free(compiler->files);
	for (size_t i = 0; i < compiler->ngroups; i++)
		names_free(&compiler->groups[i]->by_name);
	free(compiler->groups);
	free(compiler->pending);
	free(compiler->references);
	free(compiler->unsettled);
	free(compiler->calls);
	free(compiler->wanted);
	diag_free(&compiler->diag);
	arena_free(&compiler->scratch);
	arena_free(&compiler->kept);
}

bool compiler_spend(struct compiler *compiler, struct pos pos, uint64_t work)
{
	if (compiler->work > MAX_WORK || diag_full(&compiler->diag))
		return false;
	compiler->work += work;
	if (compiler->work <= MAX_WORK)
		return true;
	diag_add(&compiler->diag, pos, "the descriptions expand past the limit of %llu MB", MAX_WORK >> 20);
	return false;
}

bool compiler_enter(struct compiler *compiler, struct pos pos)
{
	if (!compiler_spend(compiler, pos, 1))
		return false;
	if (compiler->depth == MAX_NESTING || compiler->nesting == MAX_NESTING) {
		diag_add(&compiler->diag, pos, "recursive, or nested deeper than the limit of %d", MAX_NESTING);
		return false;
	}
	compiler->depth++;
	compiler->nesting++;
	return true;
}

void compiler_leave(struct compiler *compiler)
{
	compiler->depth--;
	compiler->nesting--;
}
