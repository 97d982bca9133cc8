#include "prog/c_scan.h"

#include "base/text.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#define MAX_NESTING 16

bool c_span_is(struct c_span span, const char *text)
{
	return strlen(text) == span.len && !memcmp(span.text, text, span.len);
}

static bool is_word_byte(char byte)
{
	return isalnum((uint8_t)byte) || byte == '_';
}

static bool is_identifier(struct c_span token)
{
	return token.len && is_word_byte(*token.text) && !isdigit((uint8_t)*token.text);
}

static bool is_tag_keyword(struct c_span token)
{
	return c_span_is(token, "struct") || c_span_is(token, "union") || c_span_is(token, "enum");
}

static const char *skip_blank(const char *at, const char *end)
{
	while (at < end) {
		if (at[0] == '/' && (at[1] == '*' || at[1] == '/'))
			at = at[1] == '*' ? strstr(at + 2, "*/") + 2 : strchrnul(at, '\n');
		else if (isspace((uint8_t)*at) || *at == '\\')
			at++;
		else
			break;
	}
	return MIN(at, end);
}

/* A word, a literal, "->" or any other single byte. Empty at the end. */
static struct c_span next_token(const char **at, const char *end)
{
	const char *start = skip_blank(*at, end), *stop = start;

	if (start < end && is_word_byte(*start)) {
		while (stop < end && is_word_byte(*stop))
			stop++;
	} else if (start < end && (*start == '"' || *start == '\'')) {
		for (stop++; stop < end && *stop != *start; stop++)
			stop += *stop == '\\';
		stop++;
	} else if (start < end) {
		stop += start[0] == '-' && start[1] == '>' ? 2 : 1;
	}
	*at = stop;
	return (struct c_span){ start, stop - start };
}

bool c_next_reference(const char **at, const char *end, struct c_name *name)
{
	for (struct c_span before = { "", 0 }, token; (token = next_token(at, end)).len; before = token) {
		if (is_identifier(token) && !is_tag_keyword(token) && !c_span_is(before, ".") &&
		    !c_span_is(before, "->")) {
			*name = (struct c_name){ token, is_tag_keyword(before) };
			return true;
		}
	}
	return false;
}

static const char *next_line(const char *at)
{
	at = strchrnul(at, '\n');
	return *at ? at + 1 : at;
}

/* The switch that a line's condition tests, or NULL if it is some other condition. */
static const struct c_switch *tested_switch(const char *line, const struct c_switch *switches)
{
	const char *end = strchrnul(line, '\n');
	struct c_name name, more;

	do
		if (!c_next_reference(&line, end, &name))
			return NULL;
	while (name.span.text[-1] == '#' || c_span_is(name.span, "defined"));
	while (switches->name && !c_span_is(name.span, switches->name))
		switches++;
	return switches->name && !c_next_reference(&line, end, &more) ? switches : NULL;
}

struct branch {
	bool settled; /* its directives are left out */
	bool live, taken;
};

static void enter_branch(struct branch *branch, bool holds)
{
	branch->live = branch[-1].live && !branch->taken && (holds || !branch->settled);
	branch->taken |= branch->settled && holds;
}

/* Copies text without its include guard, and without the branches that the switches rule out. */
static void settle_conditions(struct buf *out, const char *text, const struct c_switch *switches)
{
	struct branch branches[MAX_NESTING] = { { .live = true } }, *top = branches;

	for (const char *line = text; *line; line = next_line(line)) {
		const struct c_switch *tested = *line == '#' ? tested_switch(line, switches) : NULL;
		bool holds =
			tested && tested->on != (text_starts_with(line, "#ifndef") || text_starts_with(line, "#if !"));
		bool keep;

		if (text_starts_with(line, "#ifndef EXECUTOR_")) {
			*++top = (struct branch){ .settled = true, .live = true };
			line = next_line(line);
			keep = false;
		} else if (text_starts_with(line, "#if")) {
			assert(top + 1 < branches + MAX_NESTING);
			*++top = (struct branch){ .settled = tested };
			enter_branch(top, holds);
			keep = !top->settled && top->live;
		} else if (text_starts_with(line, "#el")) {
			assert(top > branches);
			enter_branch(top, holds || text_starts_with(line, "#else"));
			keep = !top->settled && top->live;
		} else if (text_starts_with(line, "#endif")) {
			assert(top > branches);
			keep = !top->settled && top->live;
			top--;
		} else {
			keep = top->live;
		}
		if (keep)
			buf_add(out, line, next_line(line) - line);
	}
}

static void add_name(struct c_definition *definition, struct c_span span, bool is_tag)
{
	PUSH(definition->names, definition->nnames, ((struct c_name){ span, is_tag }));
}

/* A macro, or a whole condition with the macros in it. Returns its end. */
static const char *scan_directive(struct c_definition *definition, const char *at)
{
	int depth = 0;

	do {
		const char *name = at + strlen("#define");

		if (text_starts_with(at, "#define"))
			add_name(definition, next_token(&name, next_line(at)), false);
		depth += text_starts_with(at, "#if") - text_starts_with(at, "#endif");
		do
			at = next_line(at);
		while (*at && at[-2] == '\\');
	} while (*at && depth > 0);
	return at;
}

struct declaration {
	struct c_definition *definition;
	struct c_span before, earlier; /* the last two tokens */
	int depth;
	bool in_enum, in_value, is_function, declares_object;
};

static bool names_attribute(struct c_span token)
{
	return token.len > 2 && (text_starts_with(token.text, "__") || text_starts_with(token.text, "_A"));
}

/* Notes the name, if any, that comes just before a token outside all brackets. */
static void note_declared(struct declaration *decl, struct c_span token, const char *rest, const char *end)
{
	bool named = is_identifier(decl->before) && !names_attribute(decl->before) && !is_tag_keyword(decl->before);
	struct c_name pointer;

	if (decl->in_value || decl->is_function) {
		decl->in_value &= *token.text != ',';
	} else if (*token.text == '{') {
		decl->in_enum = c_span_is(decl->before, "enum") || c_span_is(decl->earlier, "enum");
		if (named)
			add_name(decl->definition, decl->before, true);
	} else if (*token.text == '(' && *rest == '*') {
		while (c_next_reference(&rest, end, &pointer) && c_span_is(pointer.span, "const"))
			;
		add_name(decl->definition, pointer.span, false);
		decl->declares_object = true;
	} else if (strchr("([=,;", *token.text) || c_span_is(token, "__attribute__")) {
		bool is_word = is_identifier(token);

		named &= !is_word || (decl->earlier.len && !c_span_is(decl->earlier, "static"));
		if (named)
			add_name(decl->definition, decl->before, is_tag_keyword(decl->earlier));
		decl->declares_object |= named && !is_tag_keyword(decl->earlier);
		decl->is_function = named && *token.text == '(';
		decl->in_value = *token.text == '=';
	}
}

/* A function, a type, variables or a prototype. Returns its end. */
static const char *scan_declaration(struct c_definition *definition, const char *at, const char *end)
{
	struct declaration decl = { .definition = definition };

	definition->is_external = !text_starts_with(at, "static") && !text_starts_with(at, "typedef");
	for (struct c_span token; (token = next_token(&at, end)).len; decl.earlier = decl.before, decl.before = token) {
		if (!decl.depth)
			note_declared(&decl, token, at, end);
		else if (decl.in_enum && decl.depth == 1 && is_identifier(token) && strchr("{,", *decl.before.text))
			add_name(definition, token, false);
		decl.depth += strchr("([{", *token.text) ? 1 : strchr(")]}", *token.text) ? -1 : 0;
		if (!decl.depth && (*token.text == ';' || (*token.text == '}' && decl.is_function)))
			break;
		decl.in_enum &= decl.depth > 0;
	}
	definition->is_external &= decl.declares_object;
	return next_line(at);
}

void c_source_scan(struct c_source *source, const char *text, const struct c_switch *switches)
{
	settle_conditions(&source->text, text, switches);

	const char *start = buf_str(&source->text), *end = start + source->text.len;
	bool after_gap = true;

	for (const char *at = start; at < end;) {
		struct c_definition definition = { .after_gap = after_gap };

		if (text_starts_with(at, "/*")) {
			/* One that stands above a blank line, or above the includes, is about the whole file. */
			at = next_line(strstr(at, "*/"));
			continue;
		}
		if (text_starts_with(at, "#include ")) {
			const char *name = at + strlen("#include ");

			PUSH(source->includes, source->nincludes, ((struct c_span){ name, strcspn(name, " \n") }));
		}
		if (*at == '\n' || text_starts_with(at, "#include ")) {
			start = at = next_line(at);
			after_gap = true;
			continue;
		}
		at = *at == '#' ? scan_directive(&definition, at) : scan_declaration(&definition, at, end);
		definition.text = (struct c_span){ start, at - start };
		PUSH(source->definitions, source->ndefinitions, definition);
		start = at;
		after_gap = false;
	}
}

void c_source_free(struct c_source *source)
{
	for (size_t i = 0; i < source->ndefinitions; i++)
		free(source->definitions[i].names);
	free(source->definitions);
	free(source->includes);
	buf_free(&source->text);
}
