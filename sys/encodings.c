/* The built-in types whose bytes follow an encoding: fmt, csum, text, glob and compressed_image. */
#include "sys/compiler.h"

static bool is_number(const struct type *type)
{
	bool integer = type->kind == TYPE_INT || type->kind == TYPE_CONST || type->kind == TYPE_FLAGS ||
		       type->kind == TYPE_LEN || type->kind == TYPE_PROC || type->kind == TYPE_RESOURCE;

	return integer && !type->format && !type->checksum;
}

/* As in a call's argument, the value may leave out its integer type. */
static void compile_fmt(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	static const struct {
		const char *name;
		enum number_format format;
		unsigned bytes;
	} formats[] = { { "dec", FORMAT_DEC, 20 }, { "hex", FORMAT_HEX, 18 }, { "oct", FORMAT_OCT, 23 } };
	bool optional = node->type.optional;
	size_t i = 0;

	*node = *types_compile(compiler, &use->args[1], PLACE_FORMATTED);
	node->group = NULL;
	while (i < ARRAY_LEN(formats) && !expr_is(&use->args[0], formats[i].name))
		i++;
	if (i == ARRAY_LEN(formats))
		types_reject(compiler, node, use->args[0].pos, "expected a format: dec, hex or oct");
	else if (!node->unsure && !is_number(&node->type))
		types_reject(compiler, node, use->args[1].pos, "fmt takes an integer or a resource");
	if (node->unsure) {
		node->type = (struct type){ .name = "fmt", .align = 1 };
		return;
	}
	node->type.optional |= optional;
	node->type.big_endian = false;
	node->type.format = formats[i].format;
	node->type.value_size = node->type.size;
	node->type.size = node->least_bytes = formats[i].bytes;
	node->type.align = 1;
}

static void compile_csum(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	struct checksum *checksum = arena_array(&compiler->kept, 1, sizeof(*checksum));
	uint64_t protocol = 0;

	checksum->pseudo = expr_is(&use->args[1], "pseudo");
	if (!expr_is_word(&use->args[0]) || use->nargs != 3U + checksum->pseudo ||
	    !(checksum->pseudo || expr_is(&use->args[1], "inet"))) {
		types_reject(compiler, node, use->pos,
			     "expected csum[STRUCT, inet, INT] or csum[STRUCT, pseudo, PROTOCOL, INT]");
		return;
	}
	const struct expr *base_use = &use->args[use->nargs - 1];
	const struct node *base = types_compile(compiler, base_use, PLACE_INNER);

	if (checksum->pseudo && !values_number(compiler, &use->args[2], &protocol, &node->lacks))
		node->unsure = true;
	else if (protocol > UINT8_MAX)
		types_reject(compiler, node, use->args[2].pos, "a protocol's number is at most %d", UINT8_MAX);
	if (types_inherit(node, base) && (base->type.kind != TYPE_INT || base->type.size != 2))
		types_reject(compiler, node, base_use->pos, "a checksum is int16be or int16");
	checksum->over = arena_strdup(&compiler->kept, use->args[0].text);
	checksum->protocol = protocol;
	node->pos = use->args[0].pos;
	node->type.kind = TYPE_CONST;
	node->type.size = node->type.align = node->least_bytes = 2;
	node->type.big_endian = base->type.big_endian;
	node->type.checksum = checksum;
}

static void set_buffer(struct node *node, enum buffer_kind kind)
{
	node->type.kind = TYPE_BUFFER;
	node->type.varlen = true;
	node->type.buffer.kind = kind;
}

static void compile_text(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	static const char *const names[] = {
		[CODE_X86_REAL] = "x86_real", [CODE_X86_16] = "x86_16", [CODE_X86_32] = "x86_32",
		[CODE_X86_64] = "x86_64",     [CODE_ARM64] = "arm64",	[CODE_PPC64] = "ppc64",
	};
	static const enum code_kind native[ARCH_COUNT] = { [ARCH_X86_64] = CODE_X86_64, [ARCH_ARM64] = CODE_ARM64 };

	set_buffer(node, BUFFER_BLOB);
	if (expr_is(use->args, "target"))
		node->type.buffer.code = native[compiler->arch];
	for (enum code_kind kind = CODE_NONE + 1; kind < ARRAY_LEN(names); kind++)
		if (expr_is(use->args, names[kind]))
			node->type.buffer.code = kind;
	if (!node->type.buffer.code)
		types_reject(compiler, node, use->args->pos,
			     "expected target, x86_real, x86_16, x86_32, x86_64, arm64 or ppc64");
}

static void compile_glob(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	const struct expr *pattern = use->args;

	set_buffer(node, BUFFER_STRING);
	if (pattern->kind != EXPR_STRING || pattern->colon || !pattern->number ||
	    memchr(pattern->text, 0, pattern->number))
		types_reject(compiler, node, pattern->pos, "expected a pattern in quotes, such as \"/sys/class/*\"");
	else if (compiler_spend(compiler, pattern->pos, pattern->number))
		node->type.buffer.glob = arena_strndup(&compiler->kept, pattern->text, pattern->number);
}

static void compile_image(struct compiler *compiler, const struct expr *use, enum place place, struct node *node)
{
	set_buffer(node, BUFFER_BLOB);
	node->type.buffer.compressed = true;
}

const struct builtin encoding_builtins[] = {
	{ "fmt", compile_fmt, 2, 2, "fmt[FORMAT, VALUE]" },
	{ "csum", compile_csum, 3, 4, "csum[STRUCT, inet, INT] or csum[STRUCT, pseudo, PROTOCOL, INT]" },
	{ "text", compile_text, 1, 1, "text[KIND]" },
	{ "glob", compile_glob, 1, 1, "glob[PATTERN]" },
	{ "compressed_image", compile_image, 0, 0, "compressed_image, with no arguments" },
	{ 0 },
};
