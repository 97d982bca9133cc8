#include "daemon/kernels/identify.h"

#include "base/buf.h"

#include <archive.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MAX_UNPACKED_BYTES (2047UL << 20)
#define UNPACK_STEP_BYTES (1 << 20)

/* Documentation/arch/x86/boot.rst */
#define BZ_SETUP_SECTORS 0x1f1
#define BZ_MAGIC 0x202
#define BZ_XLOADFLAGS 0x236
#define BZ_PAYLOAD_OFFSET 0x248
#define BZ_PAYLOAD_LENGTH 0x24c
#define BZ_HEADER_END 0x250
#define BZ_KERNEL_64 1
#define SECTOR_BYTES 512
/* Documentation/arch/arm64/booting.rst */
#define ARM64_MAGIC 0x38
/* drivers/firmware/efi/libstub/zboot-header.S */
#define ZBOOT_MAGIC 4
#define ZBOOT_PAYLOAD_OFFSET 8
#define ZBOOT_PAYLOAD_LENGTH 12
#define ZBOOT_HEADER_END 16

/* Writable, because libelf asks for that. */
struct bytes {
	char *data;
	size_t len;
};

static bool has_at(struct bytes in, size_t offset, const char *magic)
{
	return in.len >= offset + strlen(magic) && memcmp(in.data + offset, magic, strlen(magic)) == 0;
}

static uint32_t le32(const char *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return le32toh(value);
}

static bool slice(struct bytes in, uint64_t offset, uint64_t len, struct bytes *part, struct error *err)
{
	if (offset > in.len || len > in.len - offset)
		return error_set(err, ERROR_INPUT, "the file is cut short");
	*part = (struct bytes){ in.data + offset, len };
	return true;
}

static void archive_freep(struct archive **archive)
{
	archive_read_free(*archive);
}

/* Leaves out empty where the bytes are not compressed in a way that it knows. */
static bool unpack(struct bytes in, struct buf *out, struct error *err)
{
	SCOPED(archive_freep) struct archive *archive = archive_read_new();
	struct archive_entry *entry;
	la_ssize_t got = -1;

	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_lzma(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_lz4(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_format_raw(archive);
	if (archive_read_open_memory(archive, in.data, in.len) == ARCHIVE_OK &&
	    archive_read_next_header(archive, &entry) == ARCHIVE_OK) {
		if (archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE)
			return true;
		while ((got = archive_read_data(archive, buf_reserve(out, UNPACK_STEP_BYTES), UNPACK_STEP_BYTES)) > 0) {
			out->len += got;
			if (out->len > MAX_UNPACKED_BYTES)
				return error_set(err, ERROR_INPUT, "it unpacks to more than 2 GB");
		}
	}
	const char *cause = archive_error_string(archive);

	return got == 0 || error_set(err, ERROR_INPUT, "cannot unpack it: %s", cause ? cause : "the data is damaged");
}

static void set_build_id(struct file_facts *facts, const unsigned char *id, ssize_t len)
{
	facts->build_id[0] = '\0';
	for (ssize_t i = 0; i < len && len <= IDENTIFY_MAX_ID_BYTES; i++)
		snprintf(facts->build_id + 2 * i, 3, "%02x", id[i]);
}

static void elf_endp(Elf **elf)
{
	elf_end(*elf);
}

static bool read_elf(struct bytes in, struct file_facts *facts, struct error *err)
{
	SCOPED(elf_endp) Elf *elf = elf_memory(in.data, in.len);
	const void *id = NULL;
	GElf_Ehdr header;

	if (!elf || !gelf_getehdr(elf, &header))
		return error_set(err, ERROR_INPUT, "its ELF header is damaged");
	if (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64)
		return error_set(err, ERROR_INPUT, "it is for ELF machine %u, which is neither x86_64 nor arm64",
				 header.e_machine);
	if (header.e_shoff > in.len || (uint64_t)header.e_shnum * header.e_shentsize > in.len - header.e_shoff)
		return error_set(err, ERROR_INPUT, "the file is cut short");
	ssize_t len = dwelf_elf_gnu_build_id(elf, &id);

	facts->kind = header.e_type == ET_REL ? FILE_KIND_MODULE : FILE_KIND_VMLINUX;
	facts->arch = header.e_machine == EM_X86_64 ? ARCH_X86_64 : ARCH_ARM64;
	set_build_id(facts, id, len);
	return true;
}

static char *find_from(struct bytes in, const char *from, const char *pattern, size_t len)
{
	return memmem(from, in.data + in.len - from, pattern, len);
}

/* A kernel also holds a draft of the line, from before its build number and date were known. */
static void find_banner(struct bytes in, struct file_facts *facts)
{
	static const char start[] = "Linux version ";

	for (char *at = in.data; (at = find_from(in, at, start, strlen(start))); at++) {
		size_t len = strnlen(at, MIN(sizeof(facts->banner), (size_t)(in.data + in.len - at)));

		if (at[len - 1] == '\n' && memchr(at, '#', len) && len - 1 > strlen(facts->banner))
			snprintf(facts->banner, sizeof(facts->banner), "%.*s", (int)len - 1, at);
	}
}

/* KCOV's file in debugfs has that name. */
static void read_texts(struct bytes in, struct file_facts *facts)
{
	find_banner(in, facts);
	facts->lacks_kcov = !find_from(in, in.data, "kcov", sizeof("kcov"));
}

/* Whether the note at `id` belongs to an ELF file inside the image: a vDSO, or built-in firmware. */
static bool is_embedded_id(struct bytes in, const char *id, size_t len)
{
	for (char *at = in.data; (at = find_from(in, at, ELFMAG, SELFMAG)) && at < id; at++) {
		SCOPED(elf_endp) Elf *elf = elf_memory(at, in.data + in.len - at);
		const void *theirs = NULL;

		if (elf && dwelf_elf_gnu_build_id(elf, &theirs) == (ssize_t)len && memcmp(theirs, id, len) == 0)
			return true;
	}
	return false;
}

/* An Image has no table of its parts, so we look for the note: name size 4, ID size, type 3, "GNU", the ID. */
static bool read_arm64_image(struct bytes in, struct file_facts *facts, struct error *err)
{
	static const char type_and_name[] = "\3\0\0\0GNU";

	facts->kind = FILE_KIND_IMAGE;
	facts->arch = ARCH_ARM64;
	read_texts(in, facts);
	for (char *at = in.data + 8; (at = find_from(in, at, type_and_name, sizeof(type_and_name))); at++) {
		const char *id = at + sizeof(type_and_name);
		size_t len = le32(at - 4);

		if (le32(at - 8) != 4 || !len || len > IDENTIFY_MAX_ID_BYTES || len > (size_t)(in.data + in.len - id) ||
		    is_embedded_id(in, id, len))
			continue;
		if (facts->build_id[0])
			return error_set(err, ERROR_INPUT, "it holds several build IDs that could be the kernel's");
		set_build_id(facts, (const unsigned char *)id, len);
	}
	return true;
}

static bool read_bzimage(struct bytes in, struct file_facts *facts, struct error *err)
{
	SCOPED(buf_free) struct buf vmlinux = { 0 };
	struct bytes payload;

	if (!slice(in, 0, BZ_HEADER_END, &payload, err))
		return false;
	if (!(in.data[BZ_XLOADFLAGS] & BZ_KERNEL_64))
		return error_set(err, ERROR_INPUT, "it is a 32-bit x86 kernel");
	uint64_t setup_sectors = (unsigned char)in.data[BZ_SETUP_SECTORS];
	uint64_t offset = ((setup_sectors ? setup_sectors : 4) + 1) * SECTOR_BYTES + le32(in.data + BZ_PAYLOAD_OFFSET);

	if (!slice(in, offset, le32(in.data + BZ_PAYLOAD_LENGTH), &payload, err))
		return false;
	/* Kbuild appends the unpacked size, except to gzip, which ends with it anyway. */
	if (!has_at(payload, 0, "\x1f\x8b"))
		payload.len -= MIN(payload.len, sizeof(uint32_t));
	if (!unpack(payload, &vmlinux, err))
		return false;
	facts->arch = ARCH_X86_64;
	facts->opaque = !vmlinux.len;
	if (!facts->opaque && !read_elf((struct bytes){ vmlinux.data, vmlinux.len }, facts, err))
		return error_prefix(err, "its payload");
	if (!facts->opaque)
		read_texts((struct bytes){ vmlinux.data, vmlinux.len }, facts);
	facts->kind = FILE_KIND_IMAGE;
	return true;
}

static bool is_plain(struct bytes in)
{
	return has_at(in, 0, ELFMAG) || has_at(in, BZ_MAGIC, "HdrS") || has_at(in, ARM64_MAGIC, "ARM\x64");
}

static bool read_plain(struct bytes in, struct file_facts *facts, struct error *err)
{
	if (!is_plain(in))
		return error_set(err, ERROR_INPUT, "it is not a bzImage, an arm64 Image or an ELF file");
	if (has_at(in, 0, ELFMAG))
		return read_elf(in, facts, err);
	return has_at(in, BZ_MAGIC, "HdrS") ? read_bzimage(in, facts, err) : read_arm64_image(in, facts, err);
}

static bool read_any(struct bytes in, struct file_facts *facts, struct error *err)
{
	SCOPED(buf_free) struct buf unpacked = { 0 };
	bool zboot = in.len >= ZBOOT_HEADER_END && has_at(in, ZBOOT_MAGIC, "zimg");

	if (is_plain(in))
		return read_plain(in, facts, err);
	if (zboot && !slice(in, le32(in.data + ZBOOT_PAYLOAD_OFFSET), le32(in.data + ZBOOT_PAYLOAD_LENGTH), &in, err))
		return false;
	return unpack(in, &unpacked, err) && read_plain((struct bytes){ unpacked.data, unpacked.len }, facts, err);
}

bool identify_file(const char *path, struct file_facts *facts, struct error *err)
{
	SCOPED(closep) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat info;

	*facts = (struct file_facts){ 0 };
	if (fd < 0 || fstat(fd, &info) != 0)
		return error_errno(err, ERROR_INPUT, "%s", path);
	if (!S_ISREG(info.st_mode) || !info.st_size)
		return error_set(err, ERROR_INPUT, "%s: it is %s", path,
				 S_ISREG(info.st_mode) ? "empty" : "not a file");
	/* Mapped, because a vmlinux can be gigabytes of which we need a few pages. */
	struct bytes in = { mmap(NULL, info.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0), info.st_size };

	if (in.data == MAP_FAILED)
		return error_errno(err, ERROR_INPUT, "%s", path);
	elf_version(EV_CURRENT);
	bool known = read_any(in, facts, err);

	munmap(in.data, in.len);
	return known || error_prefix(err, "%s", path);
}
