/* What the parser does with text that was written for other descriptions. */
#include "prog/parser.h"

#include <ctype.h>
#include <string.h>

const struct prog_repair_kind prog_repair_kinds[PROG_REPAIRS] = {
	[REPAIR_UNKNOWN_CALL] = { "unknown_call", "calls dropped: the descriptions lack them" },
	[REPAIR_RENAMED_CALL] = { "renamed_call", "calls renamed: another variant fits their arguments" },
	[REPAIR_UNREADABLE_LINE] = { "unreadable_line", "lines dropped: they are not calls" },
	[REPAIR_OVER_LIMIT] = { "over_limit", "calls dropped: their program is too large" },
	[REPAIR_EXTRA_ARGUMENT] = { "extra_argument", "arguments or fields dropped: their call or struct has fewer" },
	[REPAIR_MISSING_ARGUMENT] = { "missing_argument", "arguments added: their call has more" },
	[REPAIR_WRONG_TYPE] = { "wrong_type", "arguments converted or reset: they have another type" },
	[REPAIR_WRONG_VALUE] = { "wrong_value", "arguments cut, moved or reset: their type forbids the value" },
	[REPAIR_UNKNOWN_OPTION] = { "unknown_option", "unions reset: they lack the option, or its condition fails" },
	[REPAIR_UNKNOWN_VARIABLE] = { "unknown_variable", "variables dropped or reset: no call gives them a value" },
	[REPAIR_UNKNOWN_PROPERTY] = { "unknown_property", "call properties dropped: they are unknown" },
	[REPAIR_HARMFUL_CALL] = { "harmful_call", "calls neutralized: they would hurt the board" },
};

static void unplace(struct arg *arg)
{
	if (arg_has_pointee(arg))
		arg->address = ADDRESS_UNPLACED;
	for (size_t i = 0; i < arg->nitems; i++)
		unplace(&arg->items[i]);
}

bool prog_parser_replace(struct prog_parser *parser, struct arg *arg, unsigned depth)
{
	if (!arg_fill_default(parser->prog, arg, depth))
		return scanner_fail(&parser->in, parser->in.at, "the argument is too large");
	unplace(arg);
	return true;
}

bool prog_parser_drop_items(struct prog_parser *parser)
{
	do {
		if (!scanner_skip_item(&parser->in))
			return scanner_expected(&parser->in, "a closing bracket");
		prog_parser_repairs(parser, REPAIR_EXTRA_ARGUMENT);
	} while (scanner_accept(&parser->in, ','));
	return true;
}

/* The arguments of a call that are written as plain numbers. */
struct numbers {
	uint64_t values[WIRE_MAX_ARGS];
	bool known[WIRE_MAX_ARGS];
};

static struct numbers scan_numbers(struct scanner in)
{
	struct numbers numbers = { 0 };
	struct error ignored;

	in.err = &ignored;
	for (size_t i = 0; i < WIRE_MAX_ARGS && scanner_accept(&in, i ? ',' : '('); i++) {
		numbers.known[i] = isdigit((unsigned char)scanner_peek(&in)) && scanner_number(&in, &numbers.values[i]);
		scanner_skip_item(&in);
	}
	return numbers;
}

/* How many of its constants other than 0 the numbers confirm, or -1 where they do not repeat one. */
static int count_agreements(const struct syscall *call, const struct numbers *numbers)
{
	int count = 0;

	for (size_t i = 0; i < MIN(call->nargs, WIRE_MAX_ARGS); i++) {
		const struct type *type = call->args[i].type;

		if (type->kind != TYPE_CONST)
			continue;
		if (!numbers->known[i] || (uint32_t)numbers->values[i] != (uint32_t)type->constant)
			return -1;
		count += type->constant != 0;
	}
	return count;
}

/* A command number or an option tells a variant under any name. Where none stands out, the plain call may do. */
const struct syscall *prog_parser_guess_call(const struct prog_parser *parser, struct word name)
{
	const struct sys *sys = parser->prog->sys;
	const char *dollar = memchr(name.text, '$', name.len);
	size_t base_len = dollar ? (size_t)(dollar - name.text) : (size_t)name.len;
	const struct syscall *plain = sys_find_call(sys, name.text, base_len), *best = NULL;
	struct numbers numbers = scan_numbers(parser->in);
	int most = 0;

	for (const struct syscall *call = sys->calls; base_len && call < sys->calls + sys->ncalls; call++) {
		if (call->base_name[0] != name.text[0] || strncmp(call->base_name, name.text, base_len) != 0 ||
		    call->base_name[base_len])
			continue;

		int agreements = count_agreements(call, &numbers);

		if (agreements >= most)
			best = agreements > most ? call : NULL;
		most = MAX(most, agreements);
	}
	return best ? best : plain && count_agreements(plain, &numbers) >= 0 ? plain : NULL;
}
