#include "sys/consts.h"

#include "sys/lexer.h"

#include <inttypes.h>
#include <string.h>

static const char *const syzlang_arch_names[ARCH_COUNT] = { [ARCH_X86_64] = "amd64", [ARCH_ARM64] = "arm64" };

bool consts_find_arch(const char *name, enum arch *arch)
{
	for (*arch = 0; *arch < ARCH_COUNT; ++*arch)
		if (strcmp(name, syzlang_arch_names[*arch]) == 0 || strcmp(name, arch_names[*arch]) == 0)
			return true;
	return false;
}

int consts_column(const struct consts *consts, enum arch arch)
{
	enum arch found;

	for (size_t i = 0; i < consts->narches; i++)
		if (consts_find_arch(consts->arches[i], &found) && found == arch)
			return (int)i;
	return -1;
}

int consts_reset_column(struct consts *consts, enum arch arch)
{
	int column = consts_column(consts, arch);

	if (column < 0 && consts->narches == CONSTS_MAX_ARCHES)
		return -1;
	if (column < 0) {
		column = (int)consts->narches++;
		consts->arches[column] = syzlang_arch_names[arch];
	}
	for (size_t i = 0; i < consts->constants.count; i++) {
		struct constant *constant = consts->constants.entries[i].value;

		constant->values[column] = (struct const_value){ 0 };
	}
	return column;
}

struct constant *consts_add(struct consts *consts, const char *name)
{
	struct constant *constant = names_find(&consts->constants, name);

	if (constant)
		return constant;
	constant = arena_array(&consts->arena, 1, sizeof(*constant));
	constant->name = arena_strdup(&consts->arena, name);
	names_add(&consts->constants, constant->name, constant);
	return constant;
}

void consts_free(struct consts *consts)
{
	names_free(&consts->constants);
	arena_free(&consts->arena);
	consts->narches = 0;
}

struct const_parser {
	struct consts *consts;
	struct lexer lexer;
	struct token token;
	struct diag *diag;
};

static void advance(struct const_parser *parser)
{
	parser->token = lexer_next(&parser->lexer);
}

static bool accept(struct const_parser *parser, const char *text)
{
	if (!token_is(&parser->token, text))
		return false;
	advance(parser);
	return true;
}

static bool reject(struct const_parser *parser, const char *expected)
{
	token_reject(&parser->token, expected, parser->diag);
	return false;
}

static bool at_line_end(const struct const_parser *parser)
{
	return parser->token.kind == TOKEN_NEWLINE || parser->token.kind == TOKEN_END;
}

static bool has_arch(const struct consts *consts, const char *name)
{
	enum arch arch;

	for (size_t i = 0; i < consts->narches; i++)
		if (strcmp(consts->arches[i], name) == 0)
			return true;
	return consts_find_arch(name, &arch) && consts_column(consts, arch) >= 0;
}

/* arches := "arches" "=" arch ("," arch)*        an arch may be a number: 386 */
static bool parse_arches(struct const_parser *parser)
{
	struct consts *consts = parser->consts;

	if (!accept(parser, "arches") || !accept(parser, "="))
		return reject(parser, "'arches = amd64, arm64' before the constants");
	do {
		if (parser->token.kind != TOKEN_NAME &&
		    (parser->token.kind != TOKEN_NUMBER || *parser->token.text == '\''))
			return reject(parser, "an architecture");
		if (consts->narches == CONSTS_MAX_ARCHES) {
			diag_add(parser->diag, parser->token.pos, "over the limit of %d architectures",
				 CONSTS_MAX_ARCHES);
			return false;
		}
		const char *name = arena_strndup(&consts->arena, parser->token.text, parser->token.len);

		if (has_arch(consts, name)) {
			diag_add(parser->diag, parser->token.pos, "the architecture '%s' is already listed", name);
			return false;
		}
		consts->arches[consts->narches++] = name;
		advance(parser);
	} while (accept(parser, ","));
	return at_line_end(parser) || reject(parser, "',' or the end of the line");
}

/* columns := (arch ":")*        gives a bit for each */
static bool parse_columns(struct const_parser *parser, unsigned *columns)
{
	for (;;) {
		struct lexer ahead = parser->lexer;
		struct token after = lexer_next(&ahead), arch = parser->token;
		size_t i = 0;

		if (at_line_end(parser) || !token_is(&after, ":"))
			return true;
		while (i < parser->consts->narches && (strlen(parser->consts->arches[i]) != arch.len ||
						       memcmp(parser->consts->arches[i], arch.text, arch.len) != 0))
			i++;
		if (i == parser->consts->narches)
			return reject(parser, "an architecture from the 'arches' line");
		*columns |= 1U << i;
		parser->lexer = ahead;
		advance(parser);
	}
}

/* value := "-"? number | "???" */
static bool parse_value(struct const_parser *parser, struct const_value *value)
{
	*value = (struct const_value){ .state = CONST_ABSENT };
	if (accept(parser, "???"))
		return true;
	bool negative = accept(parser, "-");

	if (parser->token.kind != TOKEN_NUMBER)
		return reject(parser, "a number or ???");
	*value = (struct const_value){ CONST_PRESENT, negative ? 0 - parser->token.number : parser->token.number };
	advance(parser);
	return true;
}

/* constant := name "=" columns value ("," columns value)*        a value without columns is for all the others */
static bool parse_constant(struct const_parser *parser)
{
	char name[LEXER_MAX_NAME_BYTES + 1] = "";

	if (parser->token.kind != TOKEN_NAME)
		return reject(parser, "a constant's name");
	memcpy(name, parser->token.text, parser->token.len);
	struct constant *constant = consts_add(parser->consts, name);

	if (constant->pos.line) {
		diag_add(parser->diag, parser->token.pos, "'%s' is already given on line %u", name, constant->pos.line);
		return false;
	}
	constant->pos = parser->token.pos;
	advance(parser);
	if (!accept(parser, "="))
		return reject(parser, "'='");
	do {
		struct const_value value;
		unsigned columns = 0;

		if (!parse_columns(parser, &columns) || !parse_value(parser, &value))
			return false;
		for (size_t i = 0; i < parser->consts->narches; i++)
			if (columns ? columns >> i & 1 : constant->values[i].state == CONST_UNKNOWN)
				constant->values[i] = value;
	} while (accept(parser, ","));
	return at_line_end(parser) || reject(parser, "',' or the end of the line");
}

/* An older form has a file for each architecture, NAME_amd64.const, and no 'arches' line. */
static void take_arch_from_name(struct consts *consts, const char *path)
{
	const char *arch = strrchr(path, '_');

	if (!arch || strchr(arch, '/') || strcmp(strchrnul(arch, '.'), ".const") != 0)
		return;
	consts->arches[consts->narches++] = arena_strndup(&consts->arena, arch + 1, strcspn(arch + 1, "."));
}

/* file := arches NEWLINE (constant? NEWLINE)* */
void consts_parse(struct consts *consts, const char *path, const char *text, size_t len, struct diag *diag)
{
	struct const_parser parser = { consts, lexer_of(path, text, len), .diag = diag };

	take_arch_from_name(consts, path);
	for (advance(&parser); parser.token.kind != TOKEN_END && !diag_full(diag); advance(&parser)) {
		if (at_line_end(&parser))
			continue;
		if (consts->narches)
			parse_constant(&parser);
		else if (!parse_arches(&parser))
			return;
		while (!at_line_end(&parser))
			advance(&parser);
	}
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct name_entry *)a)->name, ((const struct name_entry *)b)->name);
}

static bool same_value(struct const_value a, struct const_value b)
{
	return a.state == b.state && a.number == b.number;
}

static void print_value(struct buf *out, struct const_value value)
{
	if (value.state == CONST_PRESENT)
		buf_printf(out, "%" PRIu64, value.number);
	else
		buf_puts(out, "???");
}

/* The value to give without naming architectures: the first number. There is none while a column is unknown. */
static struct const_value default_value(const struct const_value *values, size_t count)
{
	struct const_value found = { .state = CONST_ABSENT };

	for (size_t i = 0; i < count; i++) {
		if (values[i].state == CONST_UNKNOWN)
			return values[i];
		if (found.state == CONST_ABSENT)
			found = values[i];
	}
	return found;
}

/* values[i] belongs to arches[i]. */
static void print_constant(struct buf *out, const char *name, struct const_value *values,
			   const struct name_entry *arches, size_t count)
{
	struct const_value fallback = default_value(values, count);
	bool started = fallback.state != CONST_UNKNOWN;

	if (started) {
		buf_printf(out, "%s = ", name);
		print_value(out, fallback);
	}
	for (size_t i = 0; i < count; i++) {
		struct const_value value = values[i];

		if (same_value(value, fallback))
			continue;
		if (started)
			buf_puts(out, ", ");
		else
			buf_printf(out, "%s = ", name);
		started = true;
		for (size_t j = i; j < count; j++) {
			if (!same_value(values[j], value))
				continue;
			buf_printf(out, "%s:", arches[j].name);
			values[j] = fallback;
		}
		print_value(out, value);
	}
	if (started)
		buf_putc(out, '\n');
}

void consts_print(const struct consts *consts, struct buf *out)
{
	const struct names *constants = &consts->constants;
	SCOPED(freep) struct name_entry *sorted = xcalloc(constants->count + 1, sizeof(*sorted));
	struct name_entry arches[CONSTS_MAX_ARCHES];
	size_t columns[CONSTS_MAX_ARCHES];

	for (size_t i = 0; i < consts->narches; i++) {
		columns[i] = i;
		arches[i] = (struct name_entry){ consts->arches[i], &columns[i] };
	}
	qsort(arches, consts->narches, sizeof(*arches), compare_entries);
	for (size_t i = 0; i < constants->count; i++)
		sorted[i] = constants->entries[i];
	qsort(sorted, constants->count, sizeof(*sorted), compare_entries);

	buf_puts(out, "# Written by `labfuzz sys extract`. Do not edit.\narches =");
	for (size_t i = 0; i < consts->narches; i++)
		buf_printf(out, "%s %s", i ? "," : "", arches[i].name);
	buf_putc(out, '\n');
	for (size_t i = 0; i < constants->count; i++) {
		const struct constant *constant = sorted[i].value;
		struct const_value values[CONSTS_MAX_ARCHES];

		for (size_t j = 0; j < consts->narches; j++)
			values[j] = constant->values[*(const size_t *)arches[j].value];
		print_constant(out, constant->name, values, arches, consts->narches);
	}
}
