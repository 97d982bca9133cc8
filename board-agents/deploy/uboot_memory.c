/* The headers are those of Documentation/arch/arm64/booting.rst and Documentation/arch/x86/boot.rst in Linux. */
#include "board-agents/deploy/uboot_memory.h"

#include "board-agents/deploy/tftp.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER_BYTES 0x268
#define KERNEL_ALIGNMENT (2ULL << 20)
/* Keeps every sum of addresses and sizes from overflowing. */
#define MAX_HEADER_NUMBER (1ULL << 48)

enum { ARM64_TEXT_OFFSET = 8, ARM64_IMAGE_SIZE = 16, ARM64_MAGIC = 56 };
enum { X86_MAGIC = 0x202, X86_PREF_ADDRESS = 0x258, X86_INIT_SIZE = 0x260 };

const struct uboot_file_names uboot_files[UBOOT_FILE_COUNT] = {
	[UBOOT_KERNEL] = { TFTP_KERNEL, "deploy.kernel-address", "kernel_addr_r" },
	[UBOOT_INITRD] = { TFTP_INITRD, "deploy.initrd-address", "ramdisk_addr_r" },
	[UBOOT_DTB] = { TFTP_DTB, "deploy.dtb-address", "fdt_addr_r" },
};

static uint64_t little_endian(const uint8_t *bytes, size_t len)
{
	uint64_t number = 0;

	while (len--)
		number = number << 8 | bytes[len];
	return number;
}

static bool read_header(struct uboot_memory *memory, const char *path, struct error *err)
{
	SCOPED(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t header[HEADER_BYTES] = { 0 };

	if (fd < 0 || read(fd, header, sizeof(header)) < 0)
		return error_errno(err, ERROR_LAB, "%s", path);
	if (memory->arch == ARCH_ARM64) {
		if (memcmp(header + ARM64_MAGIC, "ARM\x64", 4) != 0)
			return error_set(err, ERROR_LAB, "%s is not an uncompressed arm64 Image", path);
		memory->run_offset = little_endian(header + ARM64_TEXT_OFFSET, 8);
		memory->run_size = little_endian(header + ARM64_IMAGE_SIZE, 8);
	} else {
		if (memcmp(header + X86_MAGIC, "HdrS", 4) != 0)
			return error_set(err, ERROR_LAB, "%s is not a bzImage", path);
		memory->run_offset = little_endian(header + X86_PREF_ADDRESS, 8);
		memory->run_size = little_endian(header + X86_INIT_SIZE, 4);
	}
	return MAX(memory->run_offset, memory->run_size) < MAX_HEADER_NUMBER ||
	       error_set(err, ERROR_LAB, "%s has a damaged header", path);
}

bool uboot_memory_measure(struct uboot_memory *memory, enum arch arch, const char *const paths[UBOOT_FILE_COUNT],
			  struct error *err)
{
	*memory = (struct uboot_memory){ .arch = arch };
	for (size_t i = 0; i < UBOOT_FILE_COUNT; i++) {
		struct stat info;

		if (!paths[i])
			continue;
		if (stat(paths[i], &info) != 0)
			return error_errno(err, ERROR_LAB, "%s", paths[i]);
		if (!info.st_size)
			return error_set(err, ERROR_LAB, "%s is empty", paths[i]);
		memory->files[i].size = info.st_size;
	}
	return paths[UBOOT_KERNEL] ? read_header(memory, paths[UBOOT_KERNEL], err)
				   : error_set(err, ERROR_LAB, "there is no kernel");
}

/* booti moves an Image up to text_offset past a multiple of 2 MB. A bzImage unpacks itself at pref_address. */
static uint64_t run_address(const struct uboot_memory *memory)
{
	uint64_t loaded = memory->files[UBOOT_KERNEL].address, offset = memory->run_offset;

	if (memory->arch == ARCH_X86_64)
		return offset;
	return roundup(loaded - MIN(loaded, offset), KERNEL_ALIGNMENT) + offset;
}

static bool check_clear(const struct uboot_memory *memory, size_t file, const char *other, uint64_t start,
			uint64_t size, struct error *err)
{
	uint64_t address = memory->files[file].address, end = address + memory->files[file].size;

	if (end == address || !size || end <= start || start + size <= address)
		return true;
	return error_set(err, ERROR_LAB,
			 "the %s at 0x%" PRIx64 "-0x%" PRIx64 " would overlap the %s at 0x%" PRIx64 "-0x%" PRIx64
			 "; set %s to free RAM, such as 0x%" PRIx64,
			 uboot_files[file].served, address, end, other, start, start + size, uboot_files[file].key,
			 (uint64_t)roundup(start + size, KERNEL_ALIGNMENT));
}

bool uboot_memory_check(const struct uboot_memory *memory, struct error *err)
{
	for (size_t file = UBOOT_INITRD; file < UBOOT_FILE_COUNT; file++) {
		if (!check_clear(memory, file, "running kernel", run_address(memory), memory->run_size, err))
			return false;
		for (size_t other = 0; other < file; other++)
			if (!check_clear(memory, file, uboot_files[other].served, memory->files[other].address,
					 memory->files[other].size, err))
				return false;
	}
	return true;
}
