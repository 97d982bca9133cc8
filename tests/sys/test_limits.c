/* Damaged, deep and huge descriptions end in a result or a positioned mistake, never in a crash. */
#include "base/rng.h"
#include "base/text.h"
#include "sys/sys.h"
#include "tests/support/test.h"

#include <ctype.h>

#define MUTANTS 10000

static const char sample[] =
	"meta arches[\"amd64\", \"arm64\"]\n"
	"include <linux/fcntl.h>\n"
	"define TWO (ONE + 1)\n"
	"resource fd[int32]: -1, ONE\n"
	"resource sock[fd]\n"
	"modes = ONE, TWO, GONE, more\n"
	"more = 8, 'a'\n"
	"paths = \"a\", `6263`\n"
	"type port proc[100, 4, int16be]\n"
	"type attr[KIND, BODY, N] {\n"
	"\tsize len[parent, int16]\n"
	"\tkind const[KIND, int16:N]\n"
	"\tbody BODY\n"
	"} [packed, align[4]]\n"
	"message {\n"
	"\tbits flags[modes, int8:7]\n"
	"\tnext ptr[in, message, opt]\n"
	"\tfd fd (out)\n"
	"\tat offsetof[fd, int32]\n"
	"\titems array[item, 1:TWO]\n"
	"}\n"
	"item [\n"
	"\ta attr[ONE, string[paths, 8], 14]\n"
	"\tb attr[TWO, optional[port], 3]\n"
	"\tc bytesize4[message:items, int32]\n"
	"\td len[syscall:b, int8]\n"
	"\te tree (if[value[message:bits] & TWO == 2 || value[parent:parent:at]])\n"
	"\tf fmt[hex, fd]\n"
	"] [varlen]\n"
	"tree { # C: none\n"
	"\tsum csum[tree, pseudo, ONE, int16be]\n"
	"\tkind int8\n"
	"\tcode text[target] (if[value[kind] != ONE])\n"
	"\tboth overlaid\n"
	"\tkids array[tree]\n"
	"} [packed]\n"
	"overlaid {\n"
	"\tfile ptr[in, glob[\"/sys/*\"]]\n"
	"\timage ptr[in, compressed_image] (out_overlay)\n"
	"}\n"
	"f$a(a ptr[inout, message], b buffer[out], c len[a:items], d vma[1:2]) sock (timeout[TWO])\n"
	"f$b(a sock[opt], b ptr[in, filename], c int32[-1:9, 2], d fileoff)\n";
static const char sample_consts[] = "arches = amd64, arm64\n__NR_f = 1, arm64:2\nONE = 1\nTWO = 2\nGONE = ???\n";

/* A run of name characters, or one other character. */
static size_t pick_word(struct rng *rng, const char *text, size_t len, size_t *start)
{
	size_t end = (*start = rng_below(rng, len)) + 1;

	if (!isalnum((unsigned char)text[*start]))
		return 1;
	while (*start && isalnum((unsigned char)text[*start - 1]))
		--*start;
	while (end < len && isalnum((unsigned char)text[end]))
		end++;
	return end - *start;
}

/* Replaces a word with another from the text, an extreme number, a random byte or nothing. */
static void mutate(struct rng *rng, struct buf *text)
{
	static const char *const numbers[] = { "0", "-1", "64", "16777216", "0x8000000000000000" };
	struct buf mutant = { 0 };
	size_t at, from, len = pick_word(rng, text->data, text->len, &at);
	size_t other_len = pick_word(rng, text->data, text->len, &from), kind = rng_below(rng, 8);

	buf_add(&mutant, text->data, at);
	if (kind < 4)
		buf_add(&mutant, text->data + from, other_len);
	else if (kind == 4)
		buf_add(&mutant, text->data + from, rng_below(rng, MIN(40, text->len - from)));
	else if (kind == 5)
		buf_puts(&mutant, numbers[rng_below(rng, ARRAY_LEN(numbers))]);
	else if (kind == 6)
		buf_putc(&mutant, 1 + (int)rng_below(rng, 255));
	buf_add(&mutant, text->data + at + len, text->len - at - len);
	buf_free(text);
	*text = mutant;
}

static bool has_position(const char *message)
{
	const char *colon = strchr(message, ':');

	return colon && isdigit((unsigned char)colon[1]) &&
	       (text_starts_with(message, "t.txt") || text_starts_with(message, "<built-in>"));
}

static void mutants_compile_or_give_a_position(void **state)
{
	struct rng rng = { test_seed() };
	size_t compiled = 0;

	for (size_t i = 0; i < MUTANTS; i++) {
		SCOPED(buf_free) struct buf text = { 0 };
		SCOPED(buf_free) struct buf consts = { 0 };
		struct error err = { 0 };

		buf_puts(&text, sample);
		buf_puts(&consts, sample_consts);
		for (size_t left = 1 + rng_below(&rng, 3); left; left--)
			mutate(&rng, rng_one_in(&rng, 10) ? &consts : &text);
		SCOPED(sys_freep)
		struct sys *sys = sys_compile("t.txt", buf_str(&text), buf_str(&consts), i % ARCH_COUNT, &err);

		if (!sys && !has_position(err.text))
			test_fail("%s\n%s", buf_str(&text), err.text);
		compiled += sys != NULL;
	}
	/* Otherwise the later passes were hardly tried. */
	assert_in_range(compiled, MUTANTS / 100, MUTANTS - 1);
}

/* Appends pattern for each number below count, with @ standing for the number and + for the next one. */
static void repeat(struct buf *out, const char *pattern, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		for (const char *at = pattern; *at; at++)
			if (*at == '@' || *at == '+')
				buf_printf(out, "%u", i + (*at == '+'));
			else
				buf_putc(out, *at);
}

static void huge_input_meets_a_stated_limit(void **state)
{
	static const struct {
		const char *head, *pattern;
		unsigned count;
		const char *tail, *message; /* no message: it compiles */
	} rows[] = {
		{ "type t ", "array[", 100000, "", "limit of 64" },
		{ "x = ", "(", 100000, "", "limit of 64" },
		{ "x = a", ":a", 100000, "", "limit of 64" },
		{ "x = 1", " & 1", 100000, "", "limit of 64" },
		{ "", "a", 1000, " = 1", "limit of 200 bytes" },
		{ "x = \"", "a", 70000, "\"", "limit of 65536 bytes" },
		{ "type t[A", ", A@", 20, "] int8", "limit of 16 parameters" },
		{ "", "type a@ a+\n", 1000, "type a1000 int8", "limit of 64" },
		{ "", "x@ = x+\n", 1000, "x1000 = 1", "limit of 64" },
		{ "", "s@ {\na s+\n}\n", 1000, "s1000 {\na int8\n}", "limit of 64" },
		{ "resource r0[int8]\n", "resource r+[r@]\n", 100, "", "limit of 64" },
		{ "", "resource r@[int8]\n", 9000, "", "limit of 8192 resources" },
		{ "", "syz_a$@()\n", 66000, "", "limit of 65536 calls" },
		{ "s0 {\na void\n}\n", "s+ {\na s@\nb s@\n}\n", 40, "", "limit of 16 MB" },
		{ "x0 = \"a\"\n", "x+ = x@, x@\n", 40, "", "expand past the limit" },
		{ "type t[A] {\n", "a@ ptr[in, t[array[A, @]], opt]\n", 8, "}\nsyz_a(a ptr[in, t[int8]])",
		  "the limit" },
		{ "s {\na int8\nb int8 (if[1", " || value[a]", 100000, "])\n}", "limit of 64" },
		{ "", "s@ {\na array[s+]\n}\n", 1000, "s1000 {\na array[s0]\n}", "limit of 64" },
		{ "type t[A] {\na array[t[array[A]]]\n}\n", "", 0, "syz_a(a ptr[in, t[int8]])", "limit of 64" },
		{ "syz_a(a ptr[in, s])\ns {\n", "a@ int8\nn@ len[a@, int8]\n", 10000, "}", NULL },
		{ "resource r0[int8]\nsyz_a() r0\n", "resource r+[int8]\nsyz_a$@(a r+) r@\n", 8000, "", NULL },
		{ "syz_a(a ptr[in, s0])\n", "s@ {\na ptr[in, s+]\n}\n", 30000, "s30000 {\nn len[s0, int8]\n}", NULL },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		SCOPED(buf_free) struct buf text = { 0 };
		struct error err = { 0 };

		buf_puts(&text, rows[i].head);
		repeat(&text, rows[i].pattern, rows[i].count);
		buf_puts(&text, rows[i].tail);
		SCOPED(sys_freep) struct sys *sys = sys_compile("t.txt", buf_str(&text), NULL, ARCH_X86_64, &err);

		if (rows[i].message ? sys || !has_position(err.text) || !strstr(err.text, rows[i].message) : !sys)
			test_fail("%s: got \"%s\"", rows[i].pattern, err.text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mutants_compile_or_give_a_position),
		cmocka_unit_test(huge_input_meets_a_stated_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
