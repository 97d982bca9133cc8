/* Reads programs in syzkaller's text form, one call a line. */
#include "base/text.h"
#include "prog/paragraph.h"
#include "prog/parser.h"

#include <ctype.h>

static bool is_variable(struct word name)
{
	for (int i = 1; i < name.len; i++)
		if (!isdigit((unsigned char)name.text[i]))
			return false;
	return name.len > 1 && name.text[0] == 'r';
}

bool prog_parser_define(struct prog_parser *parser, struct word name, uint16_t *def)
{
	if (!is_variable(name))
		return scanner_fail(&parser->in, name.text, "a variable is r and a number, such as r0");
	if (parser->prog->nvars == PROG_MAX_VARS)
		return scanner_fail(&parser->in, name.text, "the program defines more than %d variables",
				    PROG_MAX_VARS);
	*def = ++parser->prog->nvars;
	parser->names[*def] = name;
	return true;
}

static bool reject_call(struct prog_parser *parser, struct word name)
{
	const struct sys *sys = parser->prog->sys;
	SCOPED(freep) char *wanted = xstrndup(name.text, name.len);
	struct spelling spelling = { .word = wanted };

	if (!name.len)
		return scanner_expected(&parser->in, "a call");
	/* An import may meet thousands of unknown names, and nobody reads a guess for each. */
	for (size_t i = 0; i < sys->ncalls && !parser->repairs; i++)
		spelling_offer(&spelling, sys->calls[i].name);
	return scanner_fail(&parser->in, name.text, "%s has no call named %.100s%s%s", arch_names[sys->arch], wanted,
			    spelling.best ? "; the nearest is " : "", spelling.best ? spelling.best : "");
}

/* arguments := "(" [arg ("," arg)*] ")" */
static bool parse_arguments(struct prog_parser *parser, struct call *call)
{
	const struct syscall *desc = call->desc;
	struct scanner *in = &parser->in;

	if (!scanner_expect(in, '('))
		return false;
	for (size_t i = 0; i < desc->nargs; i++) {
		if (scanner_peek(in) == ')' && prog_parser_repairs(parser, REPAIR_MISSING_ARGUMENT)) {
			if (!prog_parser_replace(parser, &call->args[i], 0))
				return false;
			continue;
		}
		if (scanner_peek(in) == ')')
			return scanner_fail(in, in->at, "argument %zu of %zu (%s) is missing", i + 1, desc->nargs,
					    desc->args[i].name);
		if ((i && !scanner_expect(in, ',')) || !prog_parser_arg(parser, &call->args[i], 0))
			return false;
	}
	if (parser->repairs && (desc->nargs ? scanner_accept(in, ',') : scanner_peek(in) != ')') &&
	    !prog_parser_drop_items(parser))
		return false;
	if (scanner_peek(in) == ',')
		return scanner_fail(in, in->at, "too many arguments: it takes %zu", desc->nargs);
	return scanner_expect(in, ')');
}

/* count := ":" ["-"] number; a negative one means none */
static bool parse_count(struct scanner *in, uint32_t *count)
{
	uint64_t number;

	if (!scanner_expect(in, ':'))
		return false;

	const char *start = in->at;
	bool negative = scanner_accept(in, '-');

	if (!scanner_number(in, &number))
		return false;
	*count = negative || number > INT32_MAX ? 0 : number;
	return number <= INT32_MAX || scanner_fail(in, start, "a property's value is at most %d", INT32_MAX);
}

/* property := "async" | "fail_nth" count | "rerun" count */
static bool parse_property(struct scanner *in, struct call_props *props)
{
	if (scanner_accept_word(in, "fail_nth"))
		return parse_count(in, &props->fail_nth);
	if (scanner_accept_word(in, "rerun"))
		return parse_count(in, &props->rerun);
	if (!scanner_accept_word(in, "async"))
		return scanner_expected(in, "async, fail_nth or rerun");
	props->async = true;
	return true;
}

/* properties := ["(" [property ("," property)*] ")"] */
static bool parse_properties(struct prog_parser *parser, struct call *call)
{
	struct scanner *in = &parser->in;

	if (!scanner_accept(in, '(') || scanner_accept(in, ')'))
		return true;
	do {
		if (!parse_property(in, &call->props) &&
		    !(prog_parser_repairs(parser, REPAIR_UNKNOWN_PROPERTY) && scanner_skip_item(in)))
			return false;
	} while (scanner_accept(in, ','));
	return scanner_expect(in, ')');
}

/* A choice that the text leaves out follows its condition. One that it names must meet it. */
static bool settle_choices(struct prog_parser *parser, struct call *call, const char *where)
{
	struct walk walk;

	for (struct arg *arg = walk_first(&walk, call); arg; arg = walk_next(&walk)) {
		if (arg->type->kind != TYPE_UNION)
			continue;
		bool named = arg->pinned;

		arg->pinned = false;
		if (!call_breaks_condition(call, &walk))
			continue;
		if (named && !prog_parser_repairs(parser, REPAIR_UNKNOWN_OPTION))
			return scanner_fail(&parser->in, where,
					    "@%s of %s does not go with the values of the other fields",
					    arg->type->group.fields[arg->option].name, arg->type->name);
		if (!call_choose_default(parser->prog, call, &walk))
			return scanner_fail(&parser->in, where, "the argument is too large");
	}
	return true;
}

static const struct syscall *find_call(struct prog_parser *parser, struct word name)
{
	const struct syscall *desc = sys_find_call(parser->prog->sys, name.text, name.len);

	if (desc || !name.len || !parser->repairs || scanner_peek(&parser->in) != '(')
		return desc;
	desc = prog_parser_guess_call(parser, name);
	if (desc)
		parser->repairs->counts[REPAIR_RENAMED_CALL]++;
	else
		parser->misfit = REPAIR_UNKNOWN_CALL;
	return desc;
}

/* line := [variable "="] name arguments properties [comment] */
static bool parse_call(struct prog_parser *parser)
{
	struct scanner *in = &parser->in;
	struct prog *prog = parser->prog;
	struct word name = scanner_word(in), variable = name;
	uint16_t def = 0;

	if (prog->ncalls == WIRE_MAX_CALLS) {
		parser->misfit = REPAIR_OVER_LIMIT;
		return scanner_fail(in, name.text, "a program has at most %d calls", WIRE_MAX_CALLS);
	}
	if (name.len && scanner_accept(in, '=')) {
		if (!prog_parser_define(parser, variable, &def))
			return false;
		name = scanner_word(in);
	}

	const struct syscall *desc = find_call(parser, name);

	if (!desc)
		return reject_call(parser, name);
	in->call = desc->name;
	if (def && !desc->result && !prog_parser_repairs(parser, REPAIR_UNKNOWN_VARIABLE))
		return scanner_fail(in, variable.text, "it returns no resource to put in %.*s", variable.len,
				    variable.text);

	struct call *call = call_new(prog, desc);

	if (desc->result)
		call->def = def;
	else if (def)
		prog->nvars--;
	if (!parse_arguments(parser, call) || !parse_properties(parser, call) ||
	    !settle_choices(parser, call, name.text))
		return false;
	if (!scanner_is_done(in))
		return scanner_expected(in, "the end of the line");
	if (parser->reshaped)
		call_unpin_lengths(call);
	call_update_lengths(call);
	/* The answer stays with the call, which spares every later mutant the question. */
	call_is_harmful(call);
	prog_insert_call(prog, prog->ncalls, call);
	return true;
}

/* While repairing, a line that fails is dropped and counts once, whatever had been repaired in it. */
static bool parse_line(struct prog_parser *parser, struct error *first_cause)
{
	struct prog_repairs before = parser->repairs ? *parser->repairs : (struct prog_repairs){ 0 };

	parser->nvisible = parser->prog->nvars;
	parser->misfit = REPAIR_WRONG_TYPE;
	parser->reshaped = false;
	if (parse_call(parser))
		return true;
	if (!parser->repairs)
		return false;
	*parser->repairs = before;
	parser->prog->nvars = parser->nvisible;
	if (!first_cause->text[0])
		*first_cause = *parser->in.err;
	return prog_parser_repairs(parser, parser->misfit == REPAIR_UNKNOWN_CALL || parser->misfit == REPAIR_OVER_LIMIT
						   ? parser->misfit
						   : REPAIR_UNREADABLE_LINE);
}

/* Gives the program its addresses and checks its limits. lines[] has each call's line. */
static bool finish_program(struct prog_parser *parser, const size_t *lines, struct error *first_cause)
{
	struct prog *prog = parser->prog;
	struct error *err = parser->in.err;

	prog_settle_vars(prog);
	prog_place_rest(prog);

	size_t ncalls = prog->ncalls, fitting = prog_calls_within_limits(prog, err);

	if (fitting < ncalls)
		error_format_prefix(err, "%zu:1: %s", lines[fitting], prog->calls[fitting]->desc->name);
	if (!parser->repairs)
		return fitting == ncalls;
	if (fitting < ncalls) {
		*first_cause = first_cause->text[0] ? *first_cause : *err;
		prog_settle(prog);
		parser->repairs->counts[REPAIR_OVER_LIMIT] += ncalls - prog->ncalls;
		parser->repairs->counts[REPAIR_WRONG_VALUE] += ncalls == prog->ncalls;
	}
	parser->repairs->counts[REPAIR_HARMFUL_CALL] += prog_neutralize(prog);
	if (prog->ncalls || (!ncalls && !first_cause->text[0]))
		return true;
	if (!first_cause->text[0])
		return error_set(err, ERROR_INPUT, "%zu:1: every call would hurt the board", lines[0]);
	*err = *first_cause;
	return false;
}

static struct prog *parse_program(const struct sys *sys, struct prog_text *text, struct prog_repairs *repairs,
				  struct error *err)
{
	SCOPED(prog_freep) struct prog *prog = prog_new(sys);
	struct prog_parser parser = { .in = { .line = text->lines_read, .err = err },
				      .prog = prog,
				      .follows_program = text->lines_read > 0,
				      .repairs = repairs };
	size_t lines[WIRE_MAX_CALLS] = { 0 };
	struct error first_cause = { 0 };

	while (text->len) {
		const char *next = scanner_next_line(&parser.in, text->data, text->data + text->len);

		text->len -= next - text->data;
		text->data = next;
		text->lines_read++;
		if (scanner_is_done(&parser.in))
			continue;
		if (prog->ncalls < WIRE_MAX_CALLS)
			lines[prog->ncalls] = text->lines_read;
		if (!parse_line(&parser, &first_cause))
			return NULL;
	}
	if (!finish_program(&parser, lines, &first_cause))
		return NULL;
	prog = NULL;
	return parser.prog;
}

struct prog *prog_parse(const struct sys *sys, const char *text, size_t len, struct error *err)
{
	return parse_program(sys, &(struct prog_text){ .data = text, .len = len }, NULL, err);
}

struct prog *prog_parse_repairing(const struct sys *sys, const char *text, size_t len, struct prog_repairs *repairs,
				  struct error *err)
{
	return parse_program(sys, &(struct prog_text){ .data = text, .len = len }, repairs, err);
}

struct prog *prog_parse_next(const struct sys *sys, struct prog_text *text, struct error *err)
{
	size_t len = prog_paragraph_len(text->data, text->len);
	struct prog_text paragraph = { text->data, len, text->lines_read };
	struct prog *prog = parse_program(sys, &paragraph, NULL, err);

	*text = (struct prog_text){ text->data + len, text->len - len, paragraph.lines_read };
	return prog;
}
