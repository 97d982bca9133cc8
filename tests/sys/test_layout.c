/*
 * Random structs and unions are written both as syzlang and as C. The target's compiler says, in DWARF,
 * where each field lies, and static assertions check sizes and alignments. Nothing that it builds is run.
 */
#include "base/rng.h"
#include "sys/sys.h"
#include "tests/support/test.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <inttypes.h>

#define GROUPS 400

struct writer {
	struct rng rng;
	struct buf syzlang, c;
	unsigned nesting[GROUPS];
};

/* Returns how deep the field nests. */
static unsigned write_field(struct writer *writer, unsigned group, unsigned index, bool is_union, bool packed)
{
	unsigned bits = 8U << rng_below(&writer->rng, 4), kind = rng_below(&writer->rng, 8);
	unsigned count = 1 + rng_below(&writer->rng, 3), inner = rng_below(&writer->rng, group);

	buf_printf(&writer->syzlang, "\tf%u ", index);
	if (kind < 4 && !is_union) {
		/* Wider packed bitfields may span nine bytes, which is refused. */
		unsigned width = 1 + rng_below(&writer->rng, packed ? MIN(bits, 57) : bits);

		buf_printf(&writer->syzlang, "int%u:%u\n", bits, width);
		buf_printf(&writer->c, "\tu%u f%u:%u;\n", bits, index, width);
	} else if (kind == 4 && group && writer->nesting[inner] < 3) {
		buf_printf(&writer->syzlang, "array[g%u, %u]\n", inner, count);
		buf_printf(&writer->c, "\tg%u f%u[%u];\n", inner, index, count);
		return writer->nesting[inner] + 1;
	} else if (kind == 5) {
		buf_printf(&writer->syzlang, "array[int%u, %u]\n", bits, count);
		buf_printf(&writer->c, "\tu%u f%u[%u];\n", bits, index, count);
	} else if (kind == 6 && bits == 64) {
		buf_puts(&writer->syzlang, "ptr[in, int8]\n");
		buf_printf(&writer->c, "\tvoid *f%u;\n", index);
	} else {
		buf_printf(&writer->syzlang, "int%u\n", bits);
		buf_printf(&writer->c, "\tu%u f%u;\n", bits, index);
	}
	return 0;
}

static void write_group(struct writer *writer, unsigned group)
{
	bool is_union = rng_one_in(&writer->rng, 6), packed = !is_union && rng_one_in(&writer->rng, 3);
	/* C cannot lower an alignment without packing, so only packed structs get small ones. */
	unsigned align = is_union || !rng_one_in(&writer->rng, 4) ? 0 : packed ? 1U << rng_below(&writer->rng, 5) : 16;
	unsigned nfields = 1 + rng_below(&writer->rng, 8);

	/* C pads a union, which syzlang leaves to a struct around it. */
	buf_printf(&writer->syzlang, "syz_g$%u(a ptr[in, g%u])\ng%u {\n", group, group, group);
	if (is_union)
		buf_printf(&writer->syzlang, "options u%u\n}\nu%u [\n", group, group);
	buf_printf(&writer->c, "typedef %s g%u {\n", is_union ? "union" : "struct", group);
	for (unsigned i = 0; i < nfields; i++) {
		unsigned nesting = write_field(writer, group, i, is_union, packed);

		writer->nesting[group] = MAX(writer->nesting[group], nesting);
	}
	buf_putc(&writer->syzlang, is_union ? ']' : '}');
	buf_printf(&writer->c, "}%s", packed ? " __attribute__((packed))" : "");
	if (align) {
		buf_printf(&writer->syzlang, " [%salign[%u]]", packed ? "packed, " : "", align);
		buf_printf(&writer->c, " __attribute__((aligned(%u)))", align);
	} else if (packed) {
		buf_puts(&writer->syzlang, " [packed]");
	}
	buf_putc(&writer->syzlang, '\n');
	buf_printf(&writer->c, " g%u;\ng%u v%u;\n", group, group, group);
}

static const struct type *group_numbered(const struct sys *sys, unsigned long group)
{
	SCOPED(freep) char *name = xasprintf("syz_g$%lu", group);

	return sys_find_call(sys, name, strlen(name))->args[0].type->ptr.elem;
}

static uint64_t attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute found;
	Dwarf_Word value = 0;

	if (dwarf_attr(die, name, &found))
		assert_int_equal(dwarf_formudata(&found, &value), 0);
	return value;
}

static void compare_fields(Dwarf_Die *group, const struct type *type, const char *syzlang)
{
	Dwarf_Die member;
	size_t count = 0;

	for (int status = dwarf_child(group, &member); status == 0; status = dwarf_siblingof(&member, &member)) {
		const struct field *field = &type->group.fields[count++];
		uint64_t ours = 8 * field->offset + field->bit_offset;
		uint64_t theirs =
			8 * attribute(&member, DW_AT_data_member_location) + attribute(&member, DW_AT_data_bit_offset);
		SCOPED(freep) char *start = xasprintf("\n%s ", type->name);

		if (ours != theirs || field->bit_offset + field->type->bit_len > 8 * field->type->size)
			test_fail("%s: bit %" PRIu64 ", but %" PRIu64 " in C, in%.300s", field->name, ours, theirs,
				  strstr(syzlang, start));
	}
	assert_int_equal(count, type->group.nfields);
}

static void compare_groups(const char *object, const struct sys *sys, const char *syzlang)
{
	SCOPED(closep) int fd = open(object, O_RDONLY);
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	Dwarf_CU *unit = NULL;
	Dwarf_Die top, die;
	size_t count = 0;

	assert_non_null(dwarf);
	assert_int_equal(dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, &top, NULL), 0);
	for (int status = dwarf_child(&top, &die); status == 0; status = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_structure_type && dwarf_tag(&die) != DW_TAG_union_type)
			continue;
		const struct type *type = group_numbered(sys, strtoul(dwarf_diename(&die) + 1, NULL, 10));

		compare_fields(&die, dwarf_tag(&die) == DW_TAG_union_type ? type->group.fields[0].type : type, syzlang);
		count++;
	}
	dwarf_end(dwarf);
	assert_int_equal(count, GROUPS);
}

static void compare_with(const char *compiler, enum arch arch)
{
	struct writer writer = { .rng = { test_seed() } };
	struct error err = { 0 };

	for (unsigned bits = 8; bits <= 64; bits *= 2)
		buf_printf(&writer.c, "typedef __UINT%u_TYPE__ u%u;\n", bits, bits);
	for (unsigned i = 0; i < GROUPS; i++)
		write_group(&writer, i);
	SCOPED(sys_freep) struct sys *sys = sys_compile("random.txt", buf_str(&writer.syzlang), NULL, arch, &err);

	assert_ok(sys, &err);
	for (unsigned i = 0; i < GROUPS; i++)
		buf_printf(&writer.c,
			   "_Static_assert(sizeof(g%u) == %" PRIu64 " && _Alignof(g%u) == %" PRIu64 ", \"\");\n", i,
			   group_numbered(sys, i)->size, i, group_numbered(sys, i)->align);
	/* Linking applies the relocations in the DWARF. */
	const char *source = test_write("random.c", buf_str(&writer.c)), *object = test_path("random.so");
	struct outcome built = test_run(NULL, (const char *const[]){ compiler, "-gdwarf-5", "-shared", "-nostdlib",
								     source, "-o", object, NULL });

	if (built.status != 0)
		test_fail("%s: %.2000s", compiler, built.err);
	compare_groups(object, sys, buf_str(&writer.syzlang));
	buf_free(&writer.syzlang);
	buf_free(&writer.c);
}

static void layouts_match_gcc_on_x86_64(void **state)
{
	compare_with("x86_64-linux-gnu-gcc", ARCH_X86_64);
}

static void layouts_match_gcc_on_arm64(void **state)
{
	compare_with("aarch64-linux-gnu-gcc", ARCH_ARM64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(layouts_match_gcc_on_x86_64),
		cmocka_unit_test(layouts_match_gcc_on_arm64),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
