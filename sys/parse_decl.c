/* Declarations. After a mistake, parsing resumes on the next line. */
#include "sys/consts.h"
#include "sys/parser.h"

static bool at_line_end(const struct parser *parser)
{
	return parser->token.kind == TOKEN_NEWLINE || parser->token.kind == TOKEN_END;
}

static bool expect_line_end(struct parser *parser)
{
	return at_line_end(parser) || parser_reject(parser, "the end of the line");
}

/* Returns false at the end of the file. */
static bool skip_blank_lines(struct parser *parser)
{
	while (parser->token.kind == TOKEN_NEWLINE)
		parser_advance(parser);
	return parser->token.kind != TOKEN_END && !diag_full(parser->diag);
}

/* Returns whether the line opened a struct or a union. */
static bool skip_line(struct parser *parser)
{
	bool opens = false;

	for (; !at_line_end(parser); parser_advance(parser))
		opens = token_is(&parser->token, "{") || token_is(&parser->token, "[");
	return opens;
}

static bool at_group_end(const struct parser *parser)
{
	return token_is(&parser->token, "}") || token_is(&parser->token, "]");
}

static void skip_declaration(struct parser *parser)
{
	if (!skip_line(parser))
		return;
	while (skip_blank_lines(parser) && !at_group_end(parser))
		skip_line(parser);
	skip_line(parser);
}

static bool parse_type(struct parser *parser, struct decl *decl)
{
	struct expr *type = arena_array(parser->arena, 1, sizeof(*type));

	decl->type = type;
	return parse_expr(parser, type);
}

/* member := name expr ("(" list ")")? */
static bool parse_member(struct parser *parser, const char *what, struct member *member)
{
	*member = (struct member){ .pos = parser->token.pos };
	return parse_name(parser, what, &member->name) && parse_expr(parser, &member->type) &&
	       parse_bracketed(parser, "(", ")", &member->attrs, &member->nattrs);
}

/* annotation := "#" "C:" text        the comment that ends a declaration's first line names its C type */
static void take_annotation(struct parser *parser, struct decl *decl)
{
	const struct token *end = &parser->token;

	if (!at_line_end(parser) || end->text == parser->lexer.end || *end->text != '#')
		return;
	struct lexer comment = lexer_of(end->pos.file, end->text + 1, parser->lexer.at - end->text - 1);
	struct token letter = lexer_next(&comment), colon = lexer_next(&comment);

	if (!token_is(&letter, "C") || !token_is(&colon, ":"))
		return;
	struct token name = lexer_next(&comment);

	if (token_is(&name, "struct") || token_is(&name, "union"))
		name = lexer_next(&comment);
	if (name.kind == TOKEN_NAME)
		decl->c_text = arena_strndup(parser->arena, name.text, name.len);
}

/* group := "{" NEWLINE (member NEWLINE)* "}" ("[" list "]")?        a union has "[" and "]" for the braces */
static bool parse_group(struct parser *parser, struct decl *decl)
{
	SCOPED(freep) struct member *members = NULL;
	bool is_union = token_is(&parser->token, "[");
	bool intact = true;

	decl->kind = is_union ? DECL_UNION : DECL_STRUCT;
	parser_advance(parser);
	take_annotation(parser, decl);
	if (!expect_line_end(parser))
		return false;
	while (skip_blank_lines(parser) && !at_group_end(parser)) {
		struct member member;

		if (parse_member(parser, "a field's name", &member) && expect_line_end(parser)) {
			PUSH(members, decl->nmembers, member);
		} else {
			intact = false;
			skip_line(parser);
		}
	}
	decl->members = arena_memdup(parser->arena, members, decl->nmembers * sizeof(*members));
	if (parser->token.kind == TOKEN_END) {
		diag_add(parser->diag, decl->pos, "'%s' has no closing '%c'", decl->name, is_union ? ']' : '}');
		return false;
	}
	return parser_expect(parser, is_union ? "]" : "}") &&
	       parse_bracketed(parser, "[", "]", &decl->attrs, &decl->nattrs) && intact;
}

/* call := name "(" (member ("," member)*)? ")" expr? ("(" list ")")? */
static bool parse_call(struct parser *parser, struct decl *decl)
{
	SCOPED(freep) struct member *args = NULL;

	decl->kind = DECL_CALL;
	while (!parser_accept(parser, ")")) {
		struct member arg;

		if (decl->nmembers && !parser_accept(parser, ","))
			return parser_reject(parser, "',' or ')'");
		if (!parse_member(parser, "an argument's name", &arg))
			return false;
		PUSH(args, decl->nmembers, arg);
	}
	decl->members = arena_memdup(parser->arena, args, decl->nmembers * sizeof(*args));
	if (parser->token.kind == TOKEN_NAME && !parse_type(parser, decl))
		return false;
	return parse_bracketed(parser, "(", ")", &decl->attrs, &decl->nattrs);
}

/* named := call | name "=" list | name group */
static bool parse_named(struct parser *parser, struct decl *decl)
{
	if (!parse_name(parser, "a declaration", &decl->name))
		return false;
	if (parser_accept(parser, "("))
		return parse_call(parser, decl);
	if (token_is(&parser->token, "{") || token_is(&parser->token, "["))
		return parse_group(parser, decl);
	if (!parser_accept(parser, "="))
		return parser_reject(parser,
				     arena_printf(parser->arena, "'(', '=', '{' or '[' after '%s'", decl->name));
	decl->kind = DECL_FLAGS;
	return parse_list(parser, &decl->values, &decl->nvalues);
}

static bool parse_declared_name(struct parser *parser, struct decl *decl)
{
	decl->pos = parser->token.pos;
	return parse_name(parser, "a name", &decl->name);
}

/* resource := "resource" name "[" expr "]" (":" list)? */
static bool parse_resource(struct parser *parser, struct decl *decl)
{
	decl->kind = DECL_RESOURCE;
	return parse_declared_name(parser, decl) && parser_expect(parser, "[") && parse_type(parser, decl) &&
	       parser_expect(parser, "]") &&
	       (!parser_accept(parser, ":") || parse_list(parser, &decl->values, &decl->nvalues));
}

static struct token token_after(const struct parser *parser)
{
	struct lexer ahead = parser->lexer;

	return lexer_next(&ahead);
}

/* template := "type" name ("[" list "]")? (group | expr) */
static bool parse_template(struct parser *parser, struct decl *decl)
{
	if (!parse_declared_name(parser, decl))
		return false;
	if (token_after(parser).kind != TOKEN_NEWLINE &&
	    !parse_bracketed(parser, "[", "]", &decl->params, &decl->nparams))
		return false;
	if (token_is(&parser->token, "{") || token_is(&parser->token, "["))
		return parse_group(parser, decl);
	decl->kind = DECL_ALIAS;
	if (!parse_type(parser, decl))
		return false;
	take_annotation(parser, decl);
	return true;
}

/* Takes the text that follows the current token. */
static const char *take_rest_of_line(struct parser *parser, struct pos *pos)
{
	struct token rest = lexer_rest_of_line(&parser->lexer);

	*pos = rest.pos;
	parser_advance(parser);
	return arena_strndup(parser->arena, rest.text, rest.len);
}

/* include := ("include" | "incdir") "<" path ">" */
static bool parse_include(struct parser *parser, struct decl *decl)
{
	decl->kind = token_is(&parser->token, "include") ? DECL_INCLUDE : DECL_INCDIR;
	const char *text = take_rest_of_line(parser, &decl->pos);
	size_t len = strlen(text);

	if (len < 3 || text[0] != '<' || strchr(text, '>') != text + len - 1) {
		diag_add(parser->diag, decl->pos, "expected a path between '<' and '>'");
		return false;
	}
	decl->name = arena_strndup(parser->arena, text + 1, len - 2);
	return true;
}

/* Text that spilled out of its macro would get another constant blamed for it. */
static bool is_one_c_expression(const char *text)
{
	int parentheses = 0, braces = 0;

	for (const char *at = text; *at && parentheses >= 0 && braces >= 0; at++) {
		if (at[0] == '\'' && at[1] && at[2] == '\'')
			at += 2;
		if (*at == '\\' || (*at == ';' && !braces) || strncmp(at, "//", 2) == 0 || strncmp(at, "/*", 2) == 0)
			return false;
		parentheses += (*at == '(') - (*at == ')');
		braces += (*at == '{') - (*at == '}');
	}
	return *text && !parentheses && !braces;
}

/* define := "define" name C_EXPRESSION */
static bool parse_define(struct parser *parser, struct decl *decl)
{
	struct pos text_pos;

	if (parser->token.kind != TOKEN_NAME)
		return parser_reject(parser, "a constant's name");
	decl->kind = DECL_DEFINE;
	decl->pos = parser->token.pos;
	decl->name = arena_strndup(parser->arena, parser->token.text, parser->token.len);
	decl->c_text = take_rest_of_line(parser, &text_pos);
	if (is_one_c_expression(decl->c_text))
		return true;
	diag_add(parser->diag, text_pos, "expected one C expression, with balanced brackets and no C comment");
	return false;
}

/* Architectures that labfuzz lacks may be listed too. */
static bool restrict_arches(struct parser *parser, const struct expr *meta, struct description *file)
{
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++)
		file->excluded[arch] = true;
	for (size_t i = 0; i < meta->nargs; i++) {
		enum arch arch;

		if (meta->args[i].kind != EXPR_STRING) {
			diag_add(parser->diag, meta->args[i].pos,
				 "expected an architecture in quotes, such as \"amd64\"");
			return false;
		}
		if (consts_find_arch(meta->args[i].text, &arch))
			file->excluded[arch] = false;
	}
	return true;
}

/* meta := "meta" ("arches" "[" list "]" | "noextract" | "automatic") */
static bool parse_meta(struct parser *parser, struct description *file)
{
	struct expr meta;

	if (!parse_expr(parser, &meta))
		return false;
	if (meta.nargs && strcmp(meta.text, "arches") == 0)
		return restrict_arches(parser, &meta, file);
	file->noextract |= expr_is(&meta, "noextract");
	if (expr_is(&meta, "noextract") || expr_is(&meta, "automatic"))
		return true;
	diag_add(parser->diag, meta.pos, "expected arches[\"NAME\", ...], noextract or automatic");
	return false;
}

/*
 * declaration := include | define | meta | resource | template | named
 * No word is reserved: `type = 1, 2` declares flags.
 */
static bool parse_declaration(struct parser *parser, struct decl *decl, struct description *file)
{
	struct token second = token_after(parser);

	if (token_is(&second, "(") || token_is(&second, "=") || token_is(&second, "{") || token_is(&second, "["))
		return parse_named(parser, decl);
	if (token_is(&parser->token, "include") || token_is(&parser->token, "incdir"))
		return parse_include(parser, decl);
	if (parser_accept(parser, "define"))
		return parse_define(parser, decl);
	if (parser_accept(parser, "meta"))
		return parse_meta(parser, file);
	if (parser_accept(parser, "resource"))
		return parse_resource(parser, decl);
	if (parser_accept(parser, "type"))
		return parse_template(parser, decl);
	return parse_named(parser, decl);
}

/* description := (declaration? NEWLINE)* */
struct description parse_description(const char *path, const char *text, size_t len, struct arena *arena,
				     struct diag *diag)
{
	struct parser parser = { .lexer = lexer_of(path, text, len), .arena = arena, .diag = diag };
	struct description file = { .path = path };
	SCOPED(freep) struct decl *decls = NULL;

	parser_advance(&parser);
	while (skip_blank_lines(&parser)) {
		struct decl decl = { .pos = parser.token.pos };

		if (!parse_declaration(&parser, &decl, &file) || !expect_line_end(&parser)) {
			decl.kind = DECL_BROKEN;
			skip_declaration(&parser);
		}
		if (decl.name)
			PUSH(decls, file.ndecls, decl);
	}
	file.decls = arena_memdup(arena, decls, file.ndecls * sizeof(*decls));
	return file;
}
