/* Each mistake, with its position. In a row's text, ^ marks where the mistake must be reported. */
#include "base/text.h"
#include "sys/sys.h"
#include "tests/support/test.h"

static const char consts[] = "arches = amd64, arm64\n__NR_f = 1\n__NR_big = 70000\nO_RDONLY = 0\nARM = arm64:1\n";

struct row {
	const char *text, *message;
};

static void check_rows(const struct row *rows, size_t count, bool is_consts)
{
	for (size_t i = 0; i < count; i++) {
		const char *marked = rows[i].text, *mark = strchr(marked, '^');
		unsigned line = 1, column = 1;
		struct error err = { 0 };

		assert_non_null(mark);
		for (const char *at = marked; at < mark; at++) {
			line += *at == '\n';
			column = *at == '\n' ? 1 : column + 1;
		}
		SCOPED(freep) char *text = xasprintf("%.*s%s", (int)(mark - marked), marked, mark + 1);
		SCOPED(freep) char *expected = xasprintf("t.txt%s:%u:%u: ", is_consts ? ".const" : "", line, column);
		SCOPED(sys_freep)
		struct sys *sys =
			sys_compile("t.txt", is_consts ? "" : text, is_consts ? text : consts, ARCH_X86_64, &err);

		if (sys || !text_starts_with(err.text, expected) || !strstr(err.text, rows[i].message))
			test_fail("%s\n     got %s\nexpected %s%s", marked, err.text, expected, rows[i].message);
		assert_int_equal(err.kind, ERROR_INPUT);
	}
}

static void syntax(void **state)
{
	static const struct row rows[] = {
		{ "x = ^12ab", "a number is decimal" },
		{ "x = ^0x", "a number is decimal" },
		{ "x = ^18446744073709551616", "does not fit in 64 bits" },
		{ "x = ^'ab'", "one byte between single quotes" },
		{ "x = ^\"open", "no closing quote" },
		{ "x = ^`abc`", "pairs of hexadecimal digits" },
		{ "x = ^\xe2\x80\x9cquoted\xe2\x80\x9d", "not '\xe2\x80\x9c'" },
		{ "x = ^\x1b", "not '\\x1b'" },
		{ "x = -^A", "expected a number" },
		{ "x = 1,^", "expected a type or a value, but the line ends" },
		{ "x = 1 ^2", "expected the end of the line, not '2'" },
		{ "\n\nx ^y", "expected '(', '=', '{' or '[' after 'x'" },
		{ "^}", "expected a declaration" },
		{ "f(a int8^", "expected ',' or ')'" },
		{ "f(a int8, ^)", "an argument's name" },
		{ "f(a ptr[in, int8^)", "expected ']'" },
		{ "^s {\n\ta int8\n", "'s' has no closing '}'" },
		{ "s {\n\ta int8\n^]", "expected '}'" },
		{ "s {\n\ta int8^;\n}", "expected the end of the line" },
		{ "s { ^a int8 }", "expected the end of the line" },
		{ "include ^\"fcntl.h\"", "between '<' and '>'" },
		{ "define ^1 2", "a constant's name" },
		{ "define A ^(1 + 2", "one C expression" },
		{ "define A ^1; int x", "one C expression" },
		{ "define A^", "one C expression" },
		{ "meta ^noextrakt", "noextract" },
		{ "meta arches[^amd64]", "in quotes" },
		{ "resource r ^int32", "expected '['" },
	};

	check_rows(rows, ARRAY_LEN(rows), false);
}

static void names(void **state)
{
	static const struct row rows[] = {
		{ "f(a ^itn32)", "unknown type 'itn32'; the nearest is 'int32'" },
		{ "f(a ptr[in, ^sokaddr])\nsockaddr {\na int8\n}", "the nearest is 'sockaddr'" },
		{ "f(a flags[^mode])\nmodes = 1", "unknown flags 'mode'; the nearest is 'modes'" },
		{ "f(a ^x)\nx = 1", "names flags, not a type" },
		{ "f(a const[^O_RDONYL])", "run `labfuzz sys extract`; the nearest is 'O_RDONLY'" },
		{ "f(a const[^ARM])", "no .const file has 'ARM' for x86_64" },
		{ "^g()", "no .const file has '__NR_g'" },
		{ "f(a const[^int32])", "expected a number or a constant, not 'int32'" },
		{ "x = 1\n^x = 2", "'x' is already declared at t.txt:1" },
		{ "f()\n^f()", "'f' is already declared at t.txt:1" },
		{ "resource r[int8]\n^r {\na int8\n}", "already declared" },
		{ "type ^int32 int64", "'int32' is a built-in type" },
		{ "type ^bool8 int64", "'bool8' is a built-in type" },
		{ "f(a int8, ^a int8)", "'a' is used twice" },
		{ "s {\n^parent int8\n}", "is reserved" },
		{ "type t[A, ^A] A", "two parameters named 'A'" },
		{ "type t[^1] int8", "a parameter's name" },
		{ "f(a ^t[1, 2])\ntype t[A] int8[A]", "'t' takes 1 argument, not 2" },
		{ "f(a t[^itn8])\ntype t[A] A", "unknown type 'itn8'" },
	};

	check_rows(rows, ARRAY_LEN(rows), false);
}

static void types(void **state)
{
	static const struct row rows[] = {
		{ "f(a ^5)", "expected a type" },
		{ "f(a ^ptr[in])", "expected ptr[DIRECTION, TYPE]" },
		{ "f(a ptr[^up, int8])", "expected a direction" },
		{ "f(a ^string)", "'string' cannot be a call's argument" },
		{ "f(a ^filename)", "cannot be a call's argument" },
		{ "f(a ^int8:3)", "only a struct's field can be a bitfield" },
		{ "u [\na ^int8:3\n]", "only a struct's field" },
		{ "s {\na int8:^9\n}", "1 to 8 bits" },
		{ "s {\na vma:^3\n}", "only an integer type takes a width" },
		{ "s {\na r:^3\n}\nresource r[int8]", "only an integer type takes a width" },
		{ "s {\na b:^3\n}\ntype b int8:2", "already has a width" },
		{ "s {\na ^const[0]\n}", "needs an integer type" },
		{ "f(a const[0, ^vma])", "expected an integer type" },
		{ "f(a const[^\"x\"])", "expected a number or a constant" },
		{ "f(a const[^1:2])", "not a range" },
		{ "f(a const[^256, int8])", "256 does not fit in 8 bits" },
		{ "f(a int8[^-129])", "-129 does not fit in 8 bits" },
		{ "f(a int8[0:^300])", "300 does not fit" },
		{ "f(a int8[^-100:200])", "the range does not fit in 8 bits" },
		{ "f(a int8[^5:1])", "ends before it starts" },
		{ "f(a int64[^-1:-5])", "ends before it starts" },
		{ "f(a int8[0:5, ^0])", "the step cannot be 0" },
		{ "f(a int8[5, ^2])", "only a range takes a step" },
		{ "f(a flags[^x, int8])\nx = 256", "256 does not fit" },
		{ "f(a flags[^1])", "the name of flags" },
		{ "f(a flags[^x])\nx = \"a\"", "are strings, not numbers" },
		{ "f(a ptr[in, string[^x]])\nx = 1", "are numbers, not strings" },
		{ "^x = 1, \"a\"", "mix strings and numbers" },
		{ "f(a ptr[in, string[^10]])", "expected a string" },
		{ "f(a ptr[in, string[\"abc\", ^3]])", "needs 4 bytes, but the size is 3" },
		{ "f(a ptr[in, string[\"\", ^0]])", "cannot be 0" },
		{ "f(a ptr[in, array[int8, ^-1]])", "-1 is outside the limit" },
		{ "f(a ptr[in, array[int8, ^3:2]])", "ends before it starts" },
		{ "f(a ptr[in, ^array[array[int64, 100000], 100000]])", "over the limit of 16 MB" },
		{ "f(a vma[^0])", "at least one page" },
		{ "f(a vma[^5000])", "outside the limit of 0 to 4096" },
		{ "f(a proc[0, ^0])", "at least one value" },
		{ "f(a proc[^1, 8, int8])", "the values of 32 workers do not fit in 8 bits" },
		{ "resource r[^vma]", "a plain integer or another resource" },
	};

	check_rows(rows, ARRAY_LEN(rows), false);
}

static void structs_and_calls(void **state)
{
	static const struct row rows[] = {
		{ "^s {\n}", "has no fields" },
		{ "s {\n^a string\nb int8\n}", "must come last or the struct must be packed" },
		{ "u [\n^a string\n]", "the union must be varlen" },
		{ "^s {\na string\n} [size[8]]", "cannot have a size" },
		{ "^s {\na int64\n} [size[4]]", "needs 8 bytes, but its size is 4" },
		{ "s {\na int8\n} [size[^0]]", "expected 1 byte to" },
		{ "s {\na int8\n} [^size]", "expected size[BYTES]" },
		{ "s {\na int8\n} [^align[3]]", "a power of two" },
		{ "s {\na int8\n} [^varlen]", "expected packed, align" },
		{ "u [\na int8\n] [^packed]", "expected varlen or size" },
		{ "s {\na int8 (^up)\n}", "expected in, out, inout" },
		{ "s {\na int8 (in, ^out)\n}", "already has a direction" },
		{ "f(a int8 (^in))", "takes no attributes" },
		{ "f() ^int32", "returns a resource or nothing" },
		{ "f() (^disable)", "the nearest is 'disabled'" },
		{ "f() (^timeout)", "takes one argument" },
		{ "f() (timeout[^9999999])", "over the limit" },
		{ "^big()", "too large for a call's number" },
		{ "f(a int8, b int8, c int8, d int8, e int8, f int8, g int8, h int8, i int8, ^j int8)", "9 arguments" },
	};

	check_rows(rows, ARRAY_LEN(rows), false);
}

static void lengths(void **state)
{
	static const struct row rows[] = {
		{ "f(data buffer[in], n len[^date])", "'f' has no argument 'date'; the nearest is 'data'" },
		{ "s {\nn ptr[in, len[^x, int8]]\n}", "'s' has no field 'x'" },
		{ "f(n len[^1])", "expected a field's name" },
		{ "f(n len[^n])", "cannot measure itself" },
		{ "f(n len[^syscall])", "a call has no size" },
		{ "f(n len[^parent])", "has no parent" },
		{ "s {\nn len[^parent:parent, int8]\n}\nf(a ptr[in, s])", "not inside a struct where f uses it" },
		{ "s {\nn len[^parent:parent:x, int8]\n}\no {\ns s\nx int8\n}\np {\ns s\n}", "'p' has no field 'x'" },
		{ "f(a int8, n offsetof[^a])", "needs a field of a struct" },
		{ "s {\nn offsetof[^parent, int8]\n}", "needs a field of a struct" },
		{ "f(a buffer[in], n len[^a:b])", "'a' is not a struct" },
		{ "f(a ptr[in, optional[int8]], n len[^a:val])", "cannot lead into the union" },
		{ "s {\nn len[^o, int8]\n}\no {\ns s\n}\nf$ok(a ptr[in, o])\nf$bad(a ptr[in, array[s]])",
		  "'s' is not inside a 'o' where f$bad uses it" },
		{ "s {\nn len[^o:x, int8]\n}\no {\ns ptr[in, s]\n}", "'o' has no field 'x'" },
		{ "s {\nn len[^syscall:b, int8]\n}\nf$ok(a ptr[in, s], b vma)\nf$bad(a ptr[in, s])",
		  "'f$bad' has no argument 'b'" },
	};

	check_rows(rows, ARRAY_LEN(rows), false);
}

static void recursion(void **state)
{
	static const struct row rows[] = {
		{ "s {\na t\n}\nt {\na array[^s, 1:2]\n}", "'s' contains itself" },
		{ "s {\na array[t]\nb t\n} [packed]\nt {\n^a s\n}", "leads back to 's' without end" },
		{ "u [\n^a array[u]\n]", "the union must be varlen" },
		{ "s {\n^a ptr[in, s]\n}", "mark a pointer on the way opt" },
		{ "type a ^a", "recursive" },
		{ "type a ptr[in, ^a]", "recursive" },
		{ "x = 1, y\ny = ^x", "include themselves" },
		{ "resource ^a[b]\nresource b[a]", "based on itself" },
		{ "type t[A] {\na ^ptr[in, t[t[A]], opt]\n}\nf(a ptr[in, t[int8]])", "recursive" },
		{ "type t[A] ^t[p[A, A]]\nf(a t[int8])", "recursive, or expands past the limit" },
	};

	check_rows(rows, ARRAY_LEN(rows), false);
}

static void encodings(void **state)
{
	static const struct row rows[] = {
		{ "f(a ^fmt[hex, int32])", "cannot be a call's argument" },
		{ "s {\na fmt[^bin, int32]\n}", "dec, hex or oct" },
		{ "s {\na fmt[dec, ^s2]\n}\ns2 {\na int8\n}", "an integer or a resource" },
		{ "s {\na fmt[dec, ^fmt[dec, int8]]\n}", "an integer or a resource" },
		{ "s {\na fmt[dec, ^int8:3]\n}", "only a struct's field can be a bitfield" },
		{ "s {\na fmt[dec, len[^b]]\n}", "has no field 'b'" },
		{ "s {\na const[1, ^fmt[dec, int8]]\n}", "expected an integer type" },
		{ "resource r[^fmt[dec, int8]]", "a plain integer" },
		{ "s {\na ^csum[parent, crc, int16]\n}", "expected csum[" },
		{ "s {\na ^csum[parent, pseudo, int16]\n}", "expected csum[" },
		{ "s {\na csum[parent, pseudo, ^256, int16]\n}", "at most 255" },
		{ "s {\na csum[parent, inet, ^int32]\n}", "int16be or int16" },
		{ "s {\na csum[^b, inet, int16]\nb int8\n}", "covers 'parent' or a struct around it" },
		{ "f(a ptr[in, s])\ns {\na csum[^t, inet, int16]\n}\nt {\na s\n}", "is not inside a 't' where f" },
		{ "f(a ptr[in, csum[^parent, inet, int16]])", "must be a struct's field" },
		{ "f(a ptr[in, text[^mips]])", "expected target, x86_real" },
		{ "f(a ptr[in, glob[^sys]])", "a pattern in quotes" },
		{ "f(a ptr[in, ^compressed_image[1]])", "with no arguments" },
		{ "f() (fsck[^1])", "a command in quotes" },
	};

	check_rows(rows, ARRAY_LEN(rows), false);
}

static void conditions_and_overlays(void **state)
{
	static const struct row rows[] = {
		{ "s {\na int8\nb int8 (^if)\n}", "expected if[CONDITION]" },
		{ "s {\na int8\nb int8 (if[value[^c]])\n}", "has no field 'c'" },
		{ "s {\na int8\nb int8 (if[^value[a, a]])\n}", "expected value[FIELD]" },
		{ "s {\na int8\nb int8 (if[value[a] == ^NOPE])\n}", "no .const file has 'NOPE'" },
		{ "s {\na int8\nb int8 (if[1], ^if[2])\n}", "already has a condition" },
		{ "s {\na int8\nb int8:3 (^if[value[a]])\n}", "a bitfield cannot have a condition" },
		{ "s {\na int8\n^b int8 (if[value[a]])\nc int8\n}", "the struct must be packed" },
		{ "s {\na string[\"x\"]\nb int8 (if[value[^a]])\n}", "needs an integer field" },
		{ "s {\na int8\nb int8 (if[value[^parent]])\n}", "needs an integer field" },
		{ "s {\na int8 (if[1])\nb int8 (if[value[^a]])\n} [packed]", "'a' has a condition" },
		{ "s {\na int8 (if[value[^a]])\n}", "'a' has a condition" },
		{ "u [\na int8\nb int8 (^if[1])\n]", "last option has no condition" },
		{ "u [\na int8 (if[value[^parent:b]])\nb int8\n]", "its own union" },
		{ "s {\nk int8\nv u\n}\nu [\na int8 (if[value[^parent:parent:j]])\nb int8\n]", "'s' has no field 'j'" },
		{ "f(a ptr[in, u])\ns {\nk int8\n}\nu [\na int8 (if[value[^s:k]])\nb int8\n]", "'f' has no argument" },
		{ "s {\na int8 (^out_overlay)\n}", "cannot be on the first field" },
		{ "s {\na int8\nb int8 (out_overlay)\nc int8 (^out_overlay)\n}", "already has out_overlay" },
		{ "u [\na int8\nb int8 (^out_overlay)\n]", "only a struct's field" },
	};

	check_rows(rows, ARRAY_LEN(rows), false);
}

static void unsupported_features(void **state)
{
	static const struct row rows[] = {
		{ "s {\na int8\n^b int16be:4\n}", "bitfields of its type must fill its 2 bytes" },
		{ "s {\n^a int16be:4\nb int8\n}", "must fill its 2 bytes" },
		{ "s {\n^a int16be:4\nb int16:12\n}", "must fill its 2 bytes" },
		{ "s {\n^a int32be:4\n} [packed]", "must fill its 4 bytes" },
		{ "s {\na int8:1\n^b int64:64\n} [packed]", "not supported" },
	};

	check_rows(rows, ARRAY_LEN(rows), false);
}

static void const_files(void **state)
{
	static const struct row rows[] = {
		{ "^A = 1", "'arches = amd64, arm64' before the constants" },
		{ "arches = amd64,^", "an architecture" },
		{ "arches = a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ^q", "limit of 16" },
		{ "arches = amd64\nA ^1", "expected '='" },
		{ "arches = amd64\nA = ^B", "a number or ???" },
		{ "arches = 386, arm64, ^386", "'386' is already listed" },
		{ "arches = ^'a'", "expected an architecture" },
		{ "arches = amd64, ^x86_64", "'x86_64' is already listed" },
		{ "arches = amd64\nA = 1, ^arm64:2", "from the 'arches' line" },
		{ "arches = amd64\nA = 1\n^A = 1", "already given on line 2" },
		{ "arches = amd64\n^<<<<<<< HEAD", "a constant's name" },
	};

	check_rows(rows, ARRAY_LEN(rows), true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(syntax),      cmocka_unit_test(names),
		cmocka_unit_test(types),       cmocka_unit_test(lengths),
		cmocka_unit_test(recursion),   cmocka_unit_test(structs_and_calls),
		cmocka_unit_test(const_files), cmocka_unit_test(unsupported_features),
		cmocka_unit_test(encodings),   cmocka_unit_test(conditions_and_overlays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
