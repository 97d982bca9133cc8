/* Reads an argument in syzkaller's text form. Its type says what may stand there. */
#include "base/text.h"
#include "prog/layout.h"
#include "prog/parser.h"

#include <inttypes.h>
#include <string.h>

static bool parse_typed(struct prog_parser *parser, struct arg *arg, unsigned depth);

static bool too_large(struct prog_parser *parser)
{
	return scanner_fail(&parser->in, parser->in.at, "the argument is too large, or nested more than %d deep",
			    PROG_MAX_DEPTH);
}

static bool fill_default(struct prog_parser *parser, struct arg *arg, unsigned depth)
{
	return arg_fill_default(parser->prog, arg, depth) || too_large(parser);
}

/* Names the repair that a failure calls for, where that is not REPAIR_WRONG_TYPE. */
#define misfit(parser, repair, where, ...) \
	((parser)->misfit = (repair), scanner_fail(&(parser)->in, where, __VA_ARGS__))

static bool make_items(struct prog_parser *parser, struct arg *arg, uint64_t count, unsigned depth)
{
	return arg_make_items(parser->prog, arg, count, depth) || too_large(parser);
}

/* integer := number */
static bool parse_integer(struct prog_parser *parser, struct arg *arg)
{
	const struct type *type = arg->type;
	const char *start = parser->in.at;

	if (!scanner_number(&parser->in, &arg->value))
		return false;
	arg->pinned = type->kind == TYPE_LEN;
	if (type->kind == TYPE_PROC && arg->value != PROC_NONE && arg->value >= type->proc.per_worker)
		return misfit(parser, REPAIR_WRONG_VALUE, start,
			      "this value counts from each worker's first, and must be below %" PRIu64,
			      type->proc.per_worker);
	return true;
}

/* use := variable ["/" number] ["+" number] */
static bool parse_use(struct prog_parser *parser, struct arg *arg)
{
	struct scanner *in = &parser->in;
	struct word name = scanner_word(in);

	/* A name that is defined again means its latest definition. */
	for (unsigned var = parser->nvisible; var && !arg->use; var--)
		if (parser->names[var].len == name.len && memcmp(parser->names[var].text, name.text, name.len) == 0)
			arg->use = var;
	if (!arg->use)
		return misfit(parser, REPAIR_UNKNOWN_VARIABLE, name.text, "no earlier call defines %.*s%s", name.len,
			      name.text, parser->follows_program ? " (a blank line starts a new program)" : "");
	if (arg->dir == DIR_OUT)
		return scanner_fail(in, name.text, "this is an output, so it cannot take %.*s", name.len, name.text);
	if (scanner_accept(in, '/') && !scanner_number(in, &arg->div))
		return false;
	return !scanner_accept(in, '+') || scanner_number(in, &arg->add);
}

/* resource := ["<" variable "=>"] (use | number) */
static bool parse_resource(struct prog_parser *parser, struct arg *arg)
{
	struct scanner *in = &parser->in;
	const char *start = in->at;

	if (scanner_accept(in, '<')) {
		if (!(arg->dir & DIR_OUT) || arg->type->format)
			return scanner_fail(in, start, "this is an input, so it cannot define a variable");
		if (!prog_parser_define(parser, scanner_word(in), &arg->def) || !scanner_expect(in, '=') ||
		    !scanner_expect(in, '>'))
			return false;
	}
	if (scanner_peek(in) == 'r')
		return parse_use(parser, arg);
	if (scanner_peek(in) < '0' || scanner_peek(in) > '9')
		return scanner_expected(in, "a variable or a number");
	return scanner_number(in, &arg->value);
}

static bool parse_special_pointer(struct scanner *in, struct arg *arg)
{
	const char *start = in->at;

	if (scanner_peek(in) < '0' || scanner_peek(in) > '9')
		return scanner_expected(in, "a pointer (& or 0x0)");
	if (!scanner_number(in, &arg->value))
		return false;
	return is_special_pointer(arg->value) ||
	       scanner_fail(in, start, "a pointer without & must be 0x0, or from 0xfffffffffffffff1 up");
}

/* address := "(" number */
static bool parse_address(struct prog_parser *parser, uint64_t *address)
{
	struct scanner *in = &parser->in;

	if (!scanner_expect(in, '('))
		return false;

	const char *start = in->at;

	if (!scanner_number(in, address))
		return false;
	*address -= PROG_TEXT_BASE;
	if (*address <= WIRE_DATA_SIZE)
		return true;
	*address = ADDRESS_UNPLACED;
	return prog_parser_repairs(parser, REPAIR_WRONG_VALUE) ||
	       scanner_fail(in, start, "addresses run from %#llx to %#llx", PROG_TEXT_BASE,
			    PROG_TEXT_BASE + WIRE_DATA_SIZE);
}

/* vma := number | "&" address "/" number ")" ["=" "nil"] */
static bool parse_vma(struct prog_parser *parser, struct arg *arg)
{
	struct scanner *in = &parser->in;
	const char *start = in->at;
	uint64_t size;

	if (!scanner_accept(in, '&'))
		return parse_special_pointer(in, arg);
	if (!parse_address(parser, &arg->address) || !scanner_expect(in, '/') || !scanner_number(in, &size) ||
	    !scanner_expect(in, ')'))
		return false;
	if (!size || (arg->address | size) % WIRE_PAGE_SIZE || size > WIRE_DATA_SIZE - arg->address)
		return misfit(parser, REPAIR_WRONG_VALUE, start, "a region must be whole pages between %#llx and %#llx",
			      PROG_TEXT_BASE, PROG_TEXT_BASE + WIRE_DATA_SIZE);
	arg->pages = size / WIRE_PAGE_SIZE;
	return !scanner_accept(in, '=') || scanner_accept_word(in, "nil") || scanner_expected(in, "nil");
}

/* content := ["=" arg] | "=" "ANY" "=" array, the last only after a pointer */
static bool parse_content(struct prog_parser *parser, struct arg *arg, unsigned depth)
{
	if (!make_items(parser, arg, 1, depth))
		return false;
	if (!scanner_accept(&parser->in, '='))
		return fill_default(parser, arg->items, depth + 1);
	if (arg->type->kind == TYPE_PTR && scanner_accept_word(&parser->in, "ANY")) {
		*arg->items = arg_blank_any();
		if (!scanner_expect(&parser->in, '='))
			return false;
	}
	return prog_parser_arg(parser, arg->items, depth + 1);
}

/* pointer := number | "&" ("AUTO" | address ")") content */
static bool parse_pointer(struct prog_parser *parser, struct arg *arg, unsigned depth)
{
	struct scanner *in = &parser->in;

	if (!scanner_accept(in, '&'))
		return parse_special_pointer(in, arg);
	if (scanner_accept_word(in, "AUTO"))
		arg->address = ADDRESS_UNPLACED;
	else if (!parse_address(parser, &arg->address) || !scanner_expect(in, ')'))
		return false;
	return parse_content(parser, arg, depth);
}

/* Cuts or pads what was written to the length that the type has now. */
static bool refit_buffer(struct prog_parser *parser, const struct arg *arg, struct buf *bytes, uint64_t *len)
{
	if (!prog_parser_repairs(parser, REPAIR_WRONG_VALUE))
		return false;
	*len = arg->type->varlen ? *len : arg->type->size;
	bytes->len = arg->dir == DIR_OUT ? 0 : MIN(bytes->len, *len);
	return true;
}

/* buffer := string ["/" number] */
static bool parse_buffer(struct prog_parser *parser, struct arg *arg)
{
	SCOPED(buf_free) struct buf bytes = { 0 };
	const struct type *type = arg->type;
	struct scanner *in = &parser->in;
	const char *start = in->at;

	if (!scanner_string(in, &bytes))
		return false;

	uint64_t len = type->varlen ? bytes.len : type->size;

	if (scanner_accept(in, '/') && !scanner_number(in, &len))
		return false;
	if (arg->dir == DIR_OUT && bytes.len && !refit_buffer(parser, arg, &bytes, &len))
		return scanner_fail(in, start, "this is an output, so it has only a length: write \"\"/%zu", bytes.len);
	if (!type->varlen && len != type->size && !refit_buffer(parser, arg, &bytes, &len))
		return scanner_fail(in, start, "this buffer always has %" PRIu64 " bytes", type->size);
	if (bytes.len > len && !refit_buffer(parser, arg, &bytes, &len))
		return scanner_fail(in, start, "%zu bytes do not fit in a buffer of %" PRIu64, bytes.len, len);
	if (!arg_resize_buffer(parser->prog, arg, len))
		return too_large(parser);
	if (bytes.len)
		memcpy(arg->data, bytes.data, bytes.len);
	return true;
}

/* filler := buffer, holding the bytes of the array's elements */
static bool parse_filler(struct prog_parser *parser, struct arg *arg, unsigned depth)
{
	const struct type *element = arg->type->array.elem;
	const struct type as_buffer = { .kind = TYPE_BUFFER, .size = arg->type->size };
	struct arg bytes = { .type = &as_buffer, .dir = arg->dir };

	if (!parse_buffer(parser, &bytes) || !fill_default(parser, arg, depth))
		return false;
	for (size_t i = 0; bytes.data && i < arg->nitems; i++) {
		uint64_t value = 0;

		for (size_t byte = 0; byte < element->size; byte++)
			value |= (uint64_t)bytes.data[i * element->size + byte] << 8 * byte;
		if (in_byte_order(element, value) != low_bits(element->constant, type_bits(element)))
			arg->items[i].value = in_byte_order(element, value);
	}
	return true;
}

/* Makes room for the element at index, doubling as it goes. */
static bool extend_array(struct prog_parser *parser, struct arg *array, size_t index, unsigned depth)
{
	struct arg *old = array->items;

	if (index < array->nitems)
		return true;
	if (!make_items(parser, array, MAX(2 * index, 4), depth))
		return false;
	if (index)
		memcpy(array->items, old, index * sizeof(*old));
	return true;
}

/* struct := "{" [arg ("," arg)*] "}"    array := "[" [arg ("," arg)*] "]" */
static bool parse_group(struct prog_parser *parser, struct arg *arg, unsigned depth)
{
	const struct type *type = arg->type;
	bool is_struct = type->kind == TYPE_STRUCT, fixed = is_struct || type_has_fixed_count(type);
	char close = is_struct ? '}' : ']';
	struct scanner *in = &parser->in;
	size_t count = 0;

	if (!scanner_expect(in, is_struct ? '{' : '['))
		return false;
	if (fixed && !make_items(parser, arg, is_struct ? type->group.nfields : type->array.min_len, depth))
		return false;
	for (; !scanner_accept(in, close); count++) {
		if (count && !scanner_accept(in, ','))
			return scanner_expected(in, is_struct ? "',' or '}'" : "',' or ']'");
		if (fixed && count == arg->nitems && parser->repairs)
			return prog_parser_drop_items(parser) && scanner_expect(in, close);
		if (fixed && count == arg->nitems)
			return scanner_fail(in, in->at, "%s has only %zu %s%s", is_struct ? type->name : "the array",
					    count, is_struct ? "field" : "element", count == 1 ? "" : "s");
		if (!extend_array(parser, arg, count, depth) || !prog_parser_arg(parser, &arg->items[count], depth + 1))
			return false;
	}
	if (!fixed)
		arg->nitems = count;
	for (; count < arg->nitems; count++)
		if (!fill_default(parser, &arg->items[count], depth + 1))
			return false;
	return true;
}

/* union := "@" name content */
static bool parse_union(struct prog_parser *parser, struct arg *arg, unsigned depth)
{
	const struct type *type = arg->type;

	if (!scanner_expect(&parser->in, '@'))
		return false;

	struct word name = scanner_word(&parser->in);
	SCOPED(freep) char *wanted = xstrndup(name.text, name.len);
	struct spelling spelling = { .word = wanted };

	for (arg->option = 0; arg->option < type->group.nfields; arg->option++)
		if (strcmp(type->group.fields[arg->option].name, wanted) == 0)
			return parse_content(parser, arg, depth);
	for (size_t i = 0; i < type->group.nfields; i++)
		spelling_offer(&spelling, type->group.fields[i].name);
	return misfit(parser, REPAIR_UNKNOWN_OPTION, name.text, "%s has no option '%s'; the nearest is %s", type->name,
		      wanted, spelling.best);
}

/* "AUTO" for a struct, which then has only lengths, constants and more such structs. */
static bool fill_auto(struct prog_parser *parser, struct arg *arg, const char *where, unsigned depth)
{
	const struct type *type = arg->type;

	if (type->kind == TYPE_CONST || type->kind == TYPE_LEN) {
		arg->value = type->kind == TYPE_CONST ? type->constant : 0;
		return true;
	}
	if (type->kind != TYPE_STRUCT)
		return scanner_fail(&parser->in, where,
				    "AUTO stands only for a length or a constant, or a struct of those");
	if (!make_items(parser, arg, type->group.nfields, depth))
		return false;
	for (size_t i = 0; i < arg->nitems; i++)
		if (!fill_auto(parser, &arg->items[i], where, depth + 1))
			return false;
	return true;
}

/* Descriptions often turn a field into a union whose first option it is, or back. */
static bool parse_across_union(struct prog_parser *parser, struct arg *arg, unsigned depth)
{
	bool parsed;

	if (arg->type->kind == TYPE_UNION) {
		arg->pinned = type_has_conditions(arg->type);
		parsed = make_items(parser, arg, 1, depth) && parse_typed(parser, arg->items, depth + 1);
	} else {
		scanner_accept(&parser->in, '@');
		scanner_word(&parser->in);
		parsed = scanner_accept(&parser->in, '=') && scanner_peek(&parser->in) != '@' &&
			 parse_typed(parser, arg, depth);
	}
	return parsed && prog_parser_repairs(parser, REPAIR_WRONG_TYPE);
}

/* arg := "nil" | "AUTO" | integer | resource | vma | pointer | buffer | struct | array | union */
static bool parse_typed(struct prog_parser *parser, struct arg *arg, unsigned depth)
{
	const char *start = parser->in.at;

	if (scanner_accept_word(&parser->in, "nil"))
		return fill_default(parser, arg, depth);
	if (scanner_accept_word(&parser->in, "AUTO"))
		return fill_auto(parser, arg, start, depth);
	if (parser->repairs && (arg->type->kind == TYPE_UNION) != (scanner_peek(&parser->in) == '@'))
		return parse_across_union(parser, arg, depth);
	switch (arg->type->kind) {
	case TYPE_RESOURCE:
		return parse_resource(parser, arg);
	case TYPE_VMA:
		return parse_vma(parser, arg);
	case TYPE_PTR:
		return parse_pointer(parser, arg, depth);
	case TYPE_BUFFER:
		return parse_buffer(parser, arg);
	case TYPE_ARRAY:
		if (type_is_filler(arg->type) && scanner_peek(&parser->in) != '[')
			return parse_filler(parser, arg, depth);
		return parse_group(parser, arg, depth);
	case TYPE_STRUCT:
		return parse_group(parser, arg, depth);
	case TYPE_UNION:
		arg->pinned = type_has_conditions(arg->type);
		return parse_union(parser, arg, depth);
	default:
		return parse_integer(parser, arg);
	}
}

bool prog_parser_arg(struct prog_parser *parser, struct arg *arg, unsigned depth)
{
	struct scanner *in = &parser->in;
	const struct arg blank = *arg;
	const char *start = in->at;
	unsigned nvars = parser->prog->nvars;

	if (parse_typed(parser, arg, depth) && (!parser->repairs || strchr(",)]}", scanner_peek(in))))
		return true;
	if (!parser->repairs)
		return false;
	in->at = start;
	if (!scanner_skip_item(in))
		return scanner_expected(in, "a closing bracket");
	prog_parser_repairs(parser, parser->misfit);
	parser->misfit = REPAIR_WRONG_TYPE;
	parser->prog->nvars = nvars;
	*arg = blank;
	return prog_parser_replace(parser, arg, depth);
}
