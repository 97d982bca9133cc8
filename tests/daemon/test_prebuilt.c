/* Kernel files in miniature, in each of the formats. guest_prebuilt.c has the real ones. */
#include "base/file.h"
#include "base/rng.h"
#include "daemon/kernels/prebuilt.h"
#include "tests/support/test.h"

#include <archive.h>
#include <archive_entry.h>
#include <elf.h>

#define ID_BYTES 20
#define KERNEL_ID 0xab
#define KERNEL_ID_TEXT "abababababababababababababababababababab"

struct note {
	Elf64_Nhdr header;
	char name[4];
	unsigned char id[ID_BYTES];
};

static struct note note_of(int id)
{
	struct note note = { .header = { 4, ID_BYTES, id ? NT_GNU_BUILD_ID : NT_GNU_GOLD_VERSION }, .name = "GNU" };

	memset(note.id, id, ID_BYTES);
	return note;
}

/* Every byte of the build ID is `id`; 0 leaves it out. */
static struct buf elf(int type, int machine, int id)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[2];
		struct note note;
	} file = {
		.header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = type,
			    .e_machine = machine,
			    .e_version = EV_CURRENT,
			    .e_shoff = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 2 },
		.sections[1] = { .sh_type = SHT_NOTE,
				 .sh_offset = sizeof(Elf64_Ehdr) + sizeof(file.sections),
				 .sh_size = sizeof(struct note),
				 .sh_addralign = 4 },
		.note = note_of(id),
	};
	struct buf out = { 0 };

	buf_add(&out, &file, sizeof(Elf64_Ehdr) + sizeof(file.sections) + sizeof(file.note));
	return out;
}

/* This and the wrappers below use up their argument. */
static struct buf packed(int filter, struct buf in)
{
	struct archive *archive = archive_write_new();
	struct archive_entry *entry = archive_entry_new();
	struct buf out = { 0 };

	archive_entry_set_filetype(entry, AE_IFREG);
	assert_int_equal(archive_write_add_filter(archive, filter), ARCHIVE_OK);
	assert_int_equal(archive_write_set_format_raw(archive), ARCHIVE_OK);
	assert_int_equal(archive_write_open_memory(archive, buf_reserve(&out, 65536), 65536, &out.len), ARCHIVE_OK);
	assert_int_equal(archive_write_header(archive, entry), ARCHIVE_OK);
	assert_int_equal(archive_write_data(archive, in.data, in.len), in.len);
	assert_int_equal(archive_write_free(archive), ARCHIVE_OK);
	archive_entry_free(entry);
	buf_free(&in);
	return out;
}

static struct buf wrapped(const void *header, size_t header_len, struct buf payload)
{
	struct buf out = { 0 };

	buf_add(&out, header, header_len);
	buf_add(&out, payload.data, payload.len);
	buf_free(&payload);
	return out;
}

/* With ARCHIVE_FILTER_NONE the payload is packed in no way that the reader knows. */
static struct buf bzimage(int filter)
{
	struct buf payload = packed(filter, elf(ET_EXEC, EM_X86_64, KERNEL_ID));
	char setup[1024 + 16] = { [0x1f1] = 1, [0x202] = 'H', 'd', 'r', 'S', [0x236] = 1, [0x248] = 16 };

	if (filter != ARCHIVE_FILTER_GZIP)
		buf_add(&payload, "size", 4);
	memcpy(setup + 0x24c, &(uint32_t){ payload.len }, 4);
	return wrapped(setup, sizeof(setup), payload);
}

/* As in a real one, the vDSO and its build ID come before the kernel's. */
static struct buf arm64_image(int id)
{
	char header[64] = { [0x38] = 'A', 'R', 'M', 0x64 };
	struct buf image = wrapped(header, sizeof(header), elf(ET_DYN, EM_AARCH64, 0x11));
	struct note note = note_of(id);

	buf_add(&image, &note, sizeof(note));
	return image;
}

static struct buf zboot(struct buf payload)
{
	char header[64] = { 'M', 'Z', [4] = 'z', 'i', 'm', 'g', 64 };

	memcpy(header + 12, &(uint32_t){ payload.len }, 4);
	return wrapped(header, sizeof(header), payload);
}

static void save(const char *name, struct buf contents)
{
	struct error err;

	assert_ok(file_write(test_path(name), contents.data, contents.len, 0644, &err), &err);
	buf_free(&contents);
}

static struct buf cut_short(struct buf contents)
{
	contents.len -= 45;
	return contents;
}

static int make_files(void **state)
{
	save("bz-gzip", bzimage(ARCHIVE_FILTER_GZIP));
	save("bz-bzip2", bzimage(ARCHIVE_FILTER_BZIP2));
	save("bz-lzma", bzimage(ARCHIVE_FILTER_LZMA));
	save("bz-xz", bzimage(ARCHIVE_FILTER_XZ));
	save("bz-lz4", bzimage(ARCHIVE_FILTER_LZ4));
	save("bz-zstd", bzimage(ARCHIVE_FILTER_ZSTD));
	save("bz-opaque", bzimage(ARCHIVE_FILTER_NONE));
	save("bz-short", cut_short(bzimage(ARCHIVE_FILTER_GZIP)));
	save("Image", arm64_image(KERNEL_ID));
	save("Image-no-id", arm64_image(0));
	save("Image.gz", packed(ARCHIVE_FILTER_GZIP, arm64_image(KERNEL_ID)));
	save("Image-short.gz", cut_short(packed(ARCHIVE_FILTER_GZIP, arm64_image(KERNEL_ID))));
	save("vmlinuz.efi", zboot(packed(ARCHIVE_FILTER_ZSTD, arm64_image(KERNEL_ID))));
	save("vmlinux", elf(ET_EXEC, EM_X86_64, KERNEL_ID));
	save("vmlinux-other", elf(ET_EXEC, EM_X86_64, 0xcd));
	save("vmlinux-short", cut_short(elf(ET_EXEC, EM_X86_64, KERNEL_ID)));
	save("vmlinux-riscv", elf(ET_EXEC, EM_RISCV, KERNEL_ID));
	save("a.ko", elf(ET_REL, EM_X86_64, 1));
	save("a.ko.xz", packed(ARCHIVE_FILTER_XZ, elf(ET_REL, EM_X86_64, 1)));
	save("b.ko", elf(ET_REL, EM_X86_64, 2));
	save("no-id.ko", elf(ET_REL, EM_X86_64, 0));
	save("arm64.ko", elf(ET_REL, EM_AARCH64, 1));
	test_write("empty", "");
	test_write("text", "CONFIG_KCOV=y\n");
	return 0;
}

struct files {
	const char *image, *vmlinux, *root, *module, *tree, *dtbs;
	enum arch arch;
};

/* Returns the identity, which the caller frees, or NULL. */
static char *identity_of(struct files files, const char *build_id, struct error *err)
{
	const char *modules[] = { files.module ? test_path(files.module) : NULL, NULL };
	struct kernel_config config = {
		.name = "next",
		.arch = files.arch,
		.image = test_path(files.image),
		.vmlinux = files.vmlinux ? test_path(files.vmlinux) : NULL,
		.root = files.root ? test_path(files.root) : NULL,
		.modules = modules,
		.module_tree = files.tree ? test_path(files.tree) : NULL,
		.dtbs = files.dtbs ? test_path(files.dtbs) : NULL,
		.cmdline = "quiet",
	};
	struct kernel_build *build = prebuilt_open(&config, err);

	if (!build)
		return NULL;
	char *identity = xstrdup(build->identity);

	if (build_id)
		assert_string_equal(build->image.build_id, build_id);
	assert_string_equal(build->image.kernel, config.image);
	assert_string_equal(build->image.cmdline, "quiet");
	prebuilt_close(build);
	return identity;
}

static void every_format_gives_the_build_id(void **state)
{
	static const struct files cases[] = {
		{ .image = "bz-gzip" },
		{ .image = "bz-bzip2" },
		{ .image = "bz-lzma" },
		{ .image = "bz-xz" },
		{ .image = "bz-lz4" },
		{ .image = "bz-zstd" },
		{ .image = "vmlinux" },
		{ .image = "bz-gzip", .vmlinux = "vmlinux" },
		{ .image = "bz-opaque", .vmlinux = "vmlinux" },
		{ .image = "Image", .arch = ARCH_ARM64 },
		{ .image = "Image.gz", .arch = ARCH_ARM64 },
		{ .image = "vmlinuz.efi", .arch = ARCH_ARM64 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct error err;
		SCOPED(freep) char *identity = identity_of(cases[i], KERNEL_ID_TEXT, &err);

		assert_ok(identity, &err);
	}
}

static void wrong_files_are_named(void **state)
{
	static const struct {
		struct files files;
		const char *error;
	} cases[] = {
		{ { .image = "missing" }, "/missing: No such file" },
		{ { .image = "." }, "it is not a file" },
		{ { .image = "empty" }, "/empty: it is empty" },
		{ { .image = "text" }, "/text: it is not a bzImage" },
		{ { .image = "a.ko" }, "/a.ko is a module, not a kernel" },
		{ { .image = "Image" }, "/Image is for arm64, but the section's arch is x86_64" },
		{ { .image = "bz-xz", .arch = ARCH_ARM64 }, "/bz-xz is for x86_64" },
		{ { .image = "vmlinux-riscv" }, "neither x86_64 nor arm64" },
		{ { .image = "bz-short" }, "/bz-short: the file is cut short" },
		{ { .image = "bz-opaque" }, "set vmlinux" },
		{ { .image = "Image-short.gz", .arch = ARCH_ARM64 }, "/Image-short.gz: cannot unpack it" },
		{ { .image = "Image-no-id", .arch = ARCH_ARM64 }, "/Image-no-id has no build ID" },
		{ { .image = "bz-gzip", .vmlinux = "vmlinux-other" }, "/vmlinux-other does not match the image" },
		{ { .image = "bz-gzip", .vmlinux = "vmlinux-short" }, "/vmlinux-short: the file is cut short" },
		{ { .image = "bz-gzip", .vmlinux = "bz-gzip" }, "is a boot image, not a vmlinux" },
		{ { .image = "bz-gzip", .root = "missing" }, "kernel next: root: " },
		{ { .image = "bz-gzip", .tree = "." }, "has no modules.dep" },
		{ { .image = "bz-gzip", .dtbs = "text" }, "/text is not a folder" },
		{ { .image = "bz-gzip", .module = "missing" }, "kernel next: modules: " },
		{ { .image = "bz-gzip", .module = "arm64.ko" }, "/arm64.ko is for arm64" },
		{ { .image = "bz-gzip", .module = "vmlinux" }, "/vmlinux is not a module" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct error err = { .kind = ERROR_LAB };

		assert_null(identity_of(cases[i].files, NULL, &err));
		assert_contains(err.text, cases[i].error);
		assert_int_equal(err.kind, ERROR_INPUT);
	}
}

static void identity_follows_the_code_and_not_its_packing(void **state)
{
	static const struct {
		struct files files;
		char group;
	} cases[] = {
		{ { .image = "bz-gzip" }, 'a' },
		{ { .image = "bz-xz", .vmlinux = "vmlinux", .root = "text" }, 'a' },
		{ { .image = "vmlinux-other" }, 'b' },
		{ { .image = "bz-gzip", .module = "a.ko" }, 'c' },
		{ { .image = "bz-gzip", .module = "a.ko.xz" }, 'c' },
		{ { .image = "bz-gzip", .module = "b.ko" }, 'd' },
		{ { .image = "bz-gzip", .module = "no-id.ko" }, 'e' },
		{ { .image = "bz-gzip", .tree = "tree-1" }, 'f' },
		{ { .image = "bz-gzip", .tree = "tree-2" }, 'g' },
	};

	test_write("tree-1/modules.dep", "nic.ko:");
	test_write("tree-1/nic.ko", "one");
	test_write("tree-2/modules.dep", "nic.ko:");
	test_write("tree-2/nic.ko", "two");
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		for (size_t j = 0; j < i; j++) {
			struct error err;
			SCOPED(freep) char *first = identity_of(cases[i].files, NULL, &err);
			SCOPED(freep) char *second = identity_of(cases[j].files, NULL, &err);

			assert_ok(first && second, &err);
			if ((strcmp(first, second) == 0) != (cases[i].group == cases[j].group))
				test_fail("case %zu is %s and case %zu is %s", i, first, j, second);
		}
	}
}

static void damaged_files_are_read_within_bounds(void **state)
{
	struct rng rng = { test_seed() };

	for (int round = 0; round < 200; round++) {
		struct buf image = round % 2 ? arm64_image(KERNEL_ID) : bzimage(ARCHIVE_FILTER_GZIP);
		struct error err = { 0 };

		for (int i = 0; i < 4; i++)
			image.data[rng_below(&rng, image.len)] = (char)rng_next(&rng);
		image.len -= rng_one_in(&rng, 2) ? rng_below(&rng, image.len) : 0;
		/* Packed, so that it is read from the heap, where the sanitizers can see. */
		save("damaged", packed(ARCHIVE_FILTER_GZIP, image));
		SCOPED(freep)
		char *identity = identity_of((struct files){ .image = "damaged", .arch = round % 2 }, NULL, &err);

		if (!identity)
			assert_contains(err.text, "/damaged");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_format_gives_the_build_id),
		cmocka_unit_test(wrong_files_are_named),
		cmocka_unit_test(identity_follows_the_code_and_not_its_packing),
		cmocka_unit_test(damaged_files_are_read_within_bounds),
	};

	return cmocka_run_group_tests(tests, make_files, NULL);
}
