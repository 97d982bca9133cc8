/* What each feature of the language compiles to. A type is spelled as kind(details), then its size and alignment. */
#include "sys/sys.h"
#include "tests/support/test.h"

#include <inttypes.h>

static const char consts[] = "arches = amd64, arm64\n__NR_f = 1\nONE = 1\nFOUR = 4\nGONE = ???\nMINUS = -100\n";

static void spell_type(struct buf *out, const struct type *type);

static void spell_range(struct buf *out, bool ranged, uint64_t min, uint64_t max)
{
	if (ranged)
		buf_printf(out, " %" PRId64 ":%" PRId64, (int64_t)min, (int64_t)max);
}

static void spell_buffer(struct buf *out, const struct type *type)
{
	static const char *const kinds[] = { "blob", "string", "filename" };

	buf_printf(out, "%s%s", kinds[type->buffer.kind], type->buffer.no_zero ? " noz" : "");
	if (type->buffer.code)
		buf_printf(out, " code%d", type->buffer.code);
	if (type->buffer.glob)
		buf_printf(out, " glob %s", type->buffer.glob);
	buf_puts(out, type->buffer.compressed ? " zlib" : "");
	spell_range(out, type->buffer.ranged, type->buffer.min_len, type->buffer.max_len);
	for (size_t i = 0; i < type->buffer.nvalues; i++) {
		buf_putc(out, ' ');
		for (size_t j = 0; j < type->buffer.values[i].len; j++)
			buf_printf(out, "%02x", type->buffer.values[i].data[j]);
	}
}

static void spell_condition(struct buf *out, const struct condition *condition)
{
	static const char *const symbols[] = {
		[CONDITION_EQUAL] = "==", [CONDITION_NOT_EQUAL] = "!=", [CONDITION_AND] = "&", [CONDITION_OR] = "||"
	};

	if (condition->kind == CONDITION_NUMBER)
		buf_printf(out, "%" PRIu64, condition->number);
	for (size_t i = 0; i < condition->path.nsteps; i++)
		buf_printf(out, "%s%s", i ? ":" : "", condition->path.steps[i]);
	if (!condition->left)
		return;
	buf_putc(out, '[');
	spell_condition(out, condition->left);
	buf_puts(out, symbols[condition->kind]);
	spell_condition(out, condition->right);
	buf_putc(out, ']');
}

static void spell_group(struct buf *out, const struct type *type)
{
	buf_printf(out, "%s %s", type->kind == TYPE_STRUCT ? "struct" : "union", type->name);
	for (size_t i = 0; i < type->group.nfields; i++) {
		const struct field *field = &type->group.fields[i];

		buf_printf(out, " %s@%" PRIu64, field->name, field->offset);
		if (field->type->bit_len)
			buf_printf(out, ".%u", field->bit_offset);
		if (field->dir)
			buf_printf(out, "/dir%d", field->dir);
		if (field->condition) {
			buf_putc(out, '?');
			spell_condition(out, field->condition);
		}
		buf_puts(out, i && i == type->group.overlay ? "/overlay=" : "=");
		if (field->type->kind == TYPE_PTR)
			buf_puts(out, "ptr");
		else
			spell_type(out, field->type);
	}
	if (type->varlen && type->kind == TYPE_STRUCT)
		buf_printf(out, " tail %" PRIu64, type->group.tail_size);
}

static void spell_details(struct buf *out, const struct type *type)
{
	switch (type->kind) {
	case TYPE_INT:
		buf_puts(out, "int");
		spell_range(out, type->integer.ranged, type->integer.min, type->integer.max);
		if (type->integer.step != 1)
			buf_printf(out, " step %" PRIu64, type->integer.step);
		break;
	case TYPE_CONST:
		buf_printf(out, "const %#" PRIx64, type->constant);
		if (type->checksum)
			buf_printf(out, " sum %s %d %d", type->checksum->over, type->checksum->pseudo,
				   type->checksum->protocol);
		break;
	case TYPE_FLAGS:
		buf_puts(out, type->flags.bitmask ? "mask" : "choice");
		for (size_t i = 0; i < type->flags.nvalues; i++)
			buf_printf(out, " %" PRId64, (int64_t)type->flags.values[i]);
		break;
	case TYPE_LEN:
		buf_printf(out, "len unit%d/%u", type->len.unit, type->len.divisor);
		for (size_t i = 0; i < type->len.npath; i++)
			buf_printf(out, " %s", type->len.path[i]);
		break;
	case TYPE_PROC:
		buf_printf(out, "proc %" PRIu64 "+%" PRIu64, type->proc.start, type->proc.per_worker);
		break;
	case TYPE_RESOURCE:
		buf_printf(out, "resource %s", type->resource->name);
		break;
	case TYPE_VMA:
		buf_puts(out, "vma");
		spell_range(out, true, type->vma.min_pages, type->vma.max_pages);
		break;
	case TYPE_PTR:
		buf_printf(out, "ptr dir%d ", type->ptr.dir);
		spell_type(out, type->ptr.elem);
		break;
	case TYPE_BUFFER:
		spell_buffer(out, type);
		break;
	case TYPE_ARRAY:
		buf_puts(out, "array ");
		spell_type(out, type->array.elem);
		spell_range(out, type->array.ranged, type->array.min_len, type->array.max_len);
		break;
	case TYPE_STRUCT:
	case TYPE_UNION:
		spell_group(out, type);
		break;
	}
}

static void spell_type(struct buf *out, const struct type *type)
{
	buf_putc(out, '(');
	spell_details(out, type);
	buf_printf(out, ")%s%" PRIu64, type->varlen ? "var" : "", type->size);
	if (type->align != type->size)
		buf_printf(out, "a%" PRIu64, type->align);
	if (type->bit_len)
		buf_printf(out, ":%u", type->bit_len);
	if (type->format)
		buf_printf(out, "fmt%d/%u", type->format, type->value_size);
	buf_printf(out, "%s%s", type->big_endian ? "be" : "", type->optional ? "?" : "");
}

struct row {
	const char *type, *spelled, *declarations;
};

/* The type is that of a call's first argument, or of what the argument points to. */
static void check_rows(const struct row *rows, size_t count, bool in_memory)
{
	for (size_t i = 0; i < count * ARCH_COUNT; i++) {
		const struct row *row = &rows[i / ARCH_COUNT];
		SCOPED(freep)
		char *text = xasprintf("f(a %s%s%s, b buffer[in])\n%s", in_memory ? "ptr[in, " : "", row->type,
				       in_memory ? "]" : "", row->declarations ? row->declarations : "");
		SCOPED(buf_free) struct buf spelled = { 0 };
		struct error err = { 0 };
		SCOPED(sys_freep) struct sys *sys = sys_compile("t.txt", text, consts, i % ARCH_COUNT, &err);

		if (!sys || sys->ncalls != 1)
			test_fail("%s: no call: %s", text, err.text);
		const struct type *type = sys->calls[0].args[0].type;

		spell_type(&spelled, in_memory ? type->ptr.elem : type);
		if (strcmp(buf_str(&spelled), row->spelled) != 0)
			test_fail("%s\n     got %s\nexpected %s", text, buf_str(&spelled), row->spelled);
	}
}

static void arguments(void **state)
{
	static const struct row rows[] = {
		{ "int8", "(int)1", NULL },
		{ "intptr", "(int)8", NULL },
		{ "int16be", "(int)2be", NULL },
		{ "int32[opt]", "(int)4?", NULL },
		{ "int32[ONE:FOUR]", "(int 1:4)4", NULL },
		{ "int32[-5:5]", "(int -5:5)4", NULL },
		{ "int8[0:-1]", "(int 0:255)1", NULL },
		{ "int64[0:0xffffffffffffffff]", "(int 0:-1)8", NULL },
		{ "int32[0:4096, 512]", "(int 0:4096 step 512)4", NULL },
		{ "int8['a':'z']", "(int 97:122)1", NULL },
		{ "int8[10]", "(const 0xa)1", NULL },
		{ "int32[x]", "(mask 1 2)4", "x = 1, 2" },
		{ "const[MINUS]", "(const 0xffffffffffffff9c)8", NULL },
		{ "const[-1, int16be]", "(const 0xffff)2be", NULL },
		{ "const[PTR_SIZE]", "(const 0x8)8", NULL },
		{ "const['#'] ", "(const 0x23)8", NULL },
		{ "flags[x]", "(mask 0 1 4)8", "x = 0, ONE, GONE, FOUR, 1" },
		{ "flags[x, int8]", "(choice 1 2 3 -1)1", "x = 1, y, -1\ny = 2, z\nz = 3, 1" },
		{ "flags[x]", "(choice 0)8", "x = GONE" },
		{ "flags[type]", "(mask 1)8", "type = 1\n_ = ONE\n_ = FOUR" },
		{ "proc[20000, 4, int16be]", "(proc 20000+4)2be", NULL },
		{ "proc[0, 8, int8]", "(proc 0+8)1", NULL },
		{ "len[b]", "(len unit0/1 b)8", NULL },
		{ "bytesize[b, int32]", "(len unit1/1 b)4", NULL },
		{ "bytesize4[syscall:b]", "(len unit1/4 syscall b)8", NULL },
		{ "bitsize[b]", "(len unit2/1 b)8", NULL },
		{ "vma", "(vma 0:0)8", NULL },
		{ "vma64[7]", "(vma 7:7)8", NULL },
		{ "vma[2-4, opt]", "(vma 2:4)8?", NULL },
		{ "ptr64[out, int32, opt]", "(ptr dir2 (int)4)8?", NULL },
		{ "buffer[inout, opt]", "(ptr dir3 (blob)var0a1)8?", NULL },
		{ "child[opt]", "(resource child)2be?", "resource child[root]\nresource root[int16be]" },
		{ "bool8", "(int 0:1)1", NULL },
		{ "boolptr", "(int 0:1)8", NULL },
		{ "fileoff[int32]", "(int)4", NULL },
		{ "fileoff", "(int)8", NULL },
		{ "port", "(proc 1+2)2", "type port inner\ntype inner proc[1, 2, int16]" },
		{ "upto[int16, FOUR]", "(int 0:4)2", "type upto[T, N] T[0:N]" },
	};

	check_rows(rows, ARRAY_LEN(rows), false);
}

static void buffers_and_arrays(void **state)
{
	static const struct row rows[] = {
		{ "void", "(blob 0:0)0a1", NULL },
		{ "array[int8, FOUR]", "(blob 4:4)4a1", NULL },
		{ "array[int8, 1:9]", "(blob 1:9)var0a1", NULL },
		{ "array[int8[0:3], 2]", "(array (int 0:3)1 2:2)2a1", NULL },
		{ "array[int32]", "(array (int)4)var0a4", NULL },
		{ "array[array[int16, 3], 2]", "(array (array (int)2 3:3)6a2 2:2)12a2", NULL },
		{ "array[string, 2]", "(array (string)var0a1 2:2)var0a1", NULL },
		{ "string[\"a#\"]", "(string 3:3 612300)3a1", NULL },
		{ "string[\"\"]", "(string 1:1 00)1", NULL },
		{ "string[\"a\", 4]", "(string 4:4 61000000)4a1", NULL },
		{ "stringnoz[`00fF`]", "(string noz 2:2 00ff)2a1", NULL },
		{ "string[x]", "(string 6100 626300)var0a1", "x = \"a\", y\ny = \"bc\"" },
		{ "stringnoz[x]", "(string noz 1:1 61 62)1", "x = \"a\", \"b\"" },
		{ "string[x, 3]", "(string 3:3 610000 626300)3a1", "x = \"a\", \"bc\"" },
		{ "filename", "(filename)var0a1", NULL },
		{ "string[filename, 108]", "(filename 108:108)108a1", NULL },
		{ "stringnoz[filename]", "(filename noz)var0a1", NULL },
	};

	check_rows(rows, ARRAY_LEN(rows), true);
}

static void structs_and_unions(void **state)
{
	static const struct row rows[] = {
		{ "s", "(struct s a@0/dir1=(int)1 b@4/dir2=(int)4)8a4",
		  "s { # note\n\n\ta int8 (in)\n# note\n\tb int32 (out)\n}" },
		{ "s[opt]", "(struct s a@0=(int)1)1", "s {\na int8\n}" },
		{ "s", "(struct s a@0=(int)1)1", "s {\na int8\n}\nt {\na s[opt]\n}" },
		{ "s", "(struct s a@0=(int)4)10a4", "s {\na int32\n} [size[10]]" },
		{ "s", "(struct s a@0=(int)8)8a4", "s {\na int64\n} [align[FOUR]]" },
		{ "s", "(struct s a@0=(int)1 b@4=(array (int)4)var0a4 tail 0)var0a4",
		  "s {\na int8\nb array[int32]\n}" },
		{ "s", "(struct s a@0=(int)1 b@1=(string)var0a1 c@0=(int)2 d@2.0=(int)1:3 tail 3)var0a4",
		  "s {\na int8\nb string\nc int16\nd int8:3\n} [packed, align[4]]" },
		{ "s", "(struct s a@0.0=(const 0x5)2:4be b@0.4=(mask 1)2:12be)2a1",
		  "s {\na const[5, int16be:4]\nb int16be:12[x]\n} [packed]\nx = 1" },
		{ "s", "(struct s a@0.0=(int)1:3 b@0.3=(int)2a1:7)2a1", "s {\na int8:3\nb int8:7\n} [packed]" },
		{ "s", "(struct s a@0.0=(int 0:1)1:1)1", "s {\na bool8:1\n}" },
		{ "s", "(struct s next@0=ptr)8", "s {\nnext ptr[in, s, opt]\n}" },
		{ "u", "(union u a@0=(int)4 b@0=(blob 5:5)5a1)5a4", "u [\na int32\nb array[int8, 5]\n]" },
		{ "u", "(union u a@0=(int)2)7a2", "u [\na int16\n] [size[7]]" },
		{ "optional[int32]", "(union optional val@0=(int)4 void@0=(blob 0:0)0a1)var0a4", NULL },
		{ "t[ONE, int16, 8]", "(struct t n@0=(len unit0/1 t)1 k@1=(const 0x1)1 v@2=(int)2)8",
		  "type t[K, V, A] {\nn len[t, int8]\nk const[K, int8]\nv V\n} [align[A]]" },
		{ "s", "(struct s a@0=(struct t v@0=(int)1)1 b@2=(struct t v@0=(int)2)2)4a2",
		  "s {\na t[int8]\nb t[int16]\n}\ntype t[V] {\nv V\n}" },
		{ "u", "(union u a@0=(int)1)1", "type u [\na int8\n]" },
		{ "s", "(struct s opt@0=(int)1 n@1=(len unit3/1 opt)1)2a1", "s {\nopt int8\nn offsetof[opt, int8]\n}" },
		{ "s", "(struct s p@0=ptr in@8=(struct t n@0=(len unit0/1 s p v)1)1)16a8",
		  "s {\np ptr[in, w]\nin t\n}\nt {\nn len[s:p:v, int8]\n}\nw {\nv string\n}" },
		{ "t[syscall]", "(struct t n@0=(len unit0/1 syscall b)1)1", "type t[ROOT] {\nn len[ROOT:b, int8]\n}" },
	};

	check_rows(rows, ARRAY_LEN(rows), true);
}

static void encodings(void **state)
{
	static const struct row rows[] = {
		{ "fmt[dec, int8[0:9]]", "(int 0:9)20a1fmt1/1", NULL },
		{ "fmt[hex, r[opt]]", "(resource r)18a1fmt2/4?", "resource r[int32be]" },
		{ "fmt[oct, flags[x]]", "(mask 1 2)23a1fmt3/8", "x = 1, 2" },
		{ "fmt[dec, len[b]]", "(len unit0/1 b)20a1fmt1/8", NULL },
		{ "array[fmt[hex, int8], 2]", "(array (int)18a1fmt2/1 2:2)36a1", NULL },
		{ "s", "(struct s c@0=(const 0 sum parent 0 0)2be)2", "s {\nc csum[parent, inet, int16be]\n}" },
		{ "s", "(struct s h@0=(struct t c@0=(const 0 sum s 1 4)2)2)2",
		  "s {\nh t\n}\nt {\nc csum[s, pseudo, FOUR, int16]\n}" },
		{ "text[x86_16]", "(blob code2)var0a1", NULL },
		{ "text[arm64]", "(blob code5)var0a1", NULL },
		{ "glob[\"/sys/**/*:-/sys/power/state\"]", "(string glob /sys/**/*:-/sys/power/state)var0a1", NULL },
		{ "compressed_image", "(blob zlib)var0a1", NULL },
	};

	check_rows(rows, ARRAY_LEN(rows), true);
}

static void conditions_and_overlays(void **state)
{
	static const struct row rows[] = {
		{ "s",
		  "(struct s k@0=(int)1 v@4=(union if value@0?k=(int)4 void@0?[k==0]=(blob 0:0)0a1)var0a4 tail 0)var0a4",
		  "s {\nk int8\nv int32 (if[value[k]])\n}" },
		{ "s", "(struct s k@0=(int)1 v@1=(union u a@0?[[[s:k&4]==4]||[parent:k!=1]]=(int)1 b@0=(int)1)1)2a1",
		  "s {\nk int8\nv u\n}\n"
		  "u [\na int8 (if[value[s:k] & FOUR == FOUR || value[parent:parent:k] != 1])\nb int8\n]" },
		{ "s", "(struct s a@0/dir1=(int)1 b@2/dir1=(int)2 c@0/dir2/overlay=(int)8 d@8/dir2=(int)1)16a8",
		  "s {\na int8\nb int16\nc int64 (out_overlay)\nd int8\n}" },
		{ "s", "(struct s a@0/dir1=(blob 5:5)5a1 b@0/dir2/overlay=(int)2)6a2",
		  "s {\na array[int8, 5]\nb int16 (out_overlay)\n}" },
	};

	check_rows(rows, ARRAY_LEN(rows), true);
}

static const struct type *first_target(const char *text, enum arch arch, struct sys **sys)
{
	struct error err = { 0 };

	*sys = sys_compile("t.txt", text, consts, arch, &err);
	assert_ok(*sys, &err);
	return (*sys)->calls[0].args[0].type->ptr.elem;
}

/* t is laid out while s, which it holds, has not met its widest field yet. */
static void a_struct_holds_an_array_of_itself(void **state)
{
	SCOPED(sys_freep) struct sys *sys = NULL;
	const struct type *s = first_target(
		"f(a ptr[in, s])\ns {\nwide int64\nmore array[t]\n}\nt {\ntag int8\ninner s\n}", ARCH_ARM64, &sys);
	const struct type *more = s->group.fields[1].type, *t = more->array.elem;

	assert_ptr_equal(t->group.fields[1].type, s);
	assert_true(s->varlen && t->varlen);
	assert_true(s->align == 8 && more->align == 8 && t->align == 8);
	assert_int_equal(t->group.fields[1].offset, 8);
}

static void each_half_of_an_overlay_may_vary_in_length(void **state)
{
	SCOPED(sys_freep) struct sys *sys = NULL;
	const struct type *s =
		first_target("f(a ptr[in, s])\ns {\na string\nb int16\nc array[int8] (out_overlay)\nd int8\n} [packed]",
			     ARCH_X86_64, &sys);

	assert_true(s->varlen && s->group.overlay == 2);
	assert_true(s->group.input_tail_size == 2 && s->group.tail_size == 1);
}

static void target_code_is_the_architectures_own(void **state)
{
	SCOPED(sys_freep) struct sys *x86 = NULL;
	SCOPED(sys_freep) struct sys *arm = NULL;

	assert_int_equal(first_target("f(a ptr[in, text[target]])", ARCH_X86_64, &x86)->buffer.code, CODE_X86_64);
	assert_int_equal(first_target("f(a ptr[in, text[target]])", ARCH_ARM64, &arm)->buffer.code, CODE_ARM64);
}

static void constants_keep_their_names(void **state)
{
	SCOPED(sys_freep) struct sys *sys = NULL;
	const struct field *fields =
		first_target("f(a ptr[in, s])\ns {\na int8[FOUR]\nb int8[4]\nc int8[x]\n}\nx = 2, GONE, y\ny = ONE",
			     ARCH_X86_64, &sys)
			->group.fields;

	assert_string_equal(fields[0].type->constant_name, "FOUR");
	assert_null(fields[1].type->constant_name);
	assert_null(fields[2].type->flags.names[0]);
	assert_string_equal(fields[2].type->flags.names[1], "ONE");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arguments),
		cmocka_unit_test(buffers_and_arrays),
		cmocka_unit_test(structs_and_unions),
		cmocka_unit_test(encodings),
		cmocka_unit_test(conditions_and_overlays),
		cmocka_unit_test(a_struct_holds_an_array_of_itself),
		cmocka_unit_test(each_half_of_an_overlay_may_vary_in_length),
		cmocka_unit_test(target_code_is_the_architectures_own),
		cmocka_unit_test(constants_keep_their_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
