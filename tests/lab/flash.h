/*
 * The board's flash in the whole-lab test: a file on the real host, which the lab-host guest sees as the
 * memory of a PCI device. Network boot has tests of its own, and between two emulated CPUs it is slow.
 */
#ifndef TESTS_LAB_FLASH_H
#define TESTS_LAB_FLASH_H

#include "base/file.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <sys/mman.h>

#define FLASH_BYTES (128 << 20)
#define FLASH_DEVICE "/sys/bus/pci/devices/0000:00:10.0"
/* QEMU's arguments for the lab host, as a format that takes the file. */
#define FLASH_QEMU_ARGS \
	"-object 'memory-backend-file,id=flash,size=128M,share=on,mem-path=%s' -device ivshmem-plain,memdev=flash,addr=0x10"

struct flash {
	char cmdline[4096];
	uint64_t kernel_len, initrd_len;
	char files[];
};

static inline struct flash *flash_map(const char *path)
{
	SCOPED(closep) int fd = open(path, O_RDWR | O_CLOEXEC);
	struct flash *flash = mmap(NULL, FLASH_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	assert_true(flash != MAP_FAILED);
	return flash;
}

/* In the lab host. */
static inline void flash_write(const char *kernel, const char *initrd, const char *cmdline)
{
	struct flash *flash = flash_map(FLASH_DEVICE "/resource2");
	SCOPED(buf_free) struct buf files = { 0 };
	struct error err;

	assert_ok(file_read(kernel, FLASH_BYTES, &files, &err), &err);
	flash->kernel_len = files.len;
	assert_ok(file_read(initrd, FLASH_BYTES, &files, &err), &err);
	flash->initrd_len = files.len - flash->kernel_len;
	assert_true(sizeof(*flash) + files.len <= FLASH_BYTES && strlen(cmdline) < sizeof(flash->cmdline));
	memcpy(flash->files, buf_str(&files), files.len);
	memcpy(flash->cmdline, cmdline, strlen(cmdline) + 1);
	munmap(flash, FLASH_BYTES);
}

/* On the real host: copies the two files out, and returns the command line for the caller to free. */
static inline char *flash_read(const char *path, const char *kernel, const char *initrd)
{
	struct flash *flash = flash_map(path);
	char *cmdline = xstrdup(flash->cmdline);
	struct error err;

	assert_true(flash->kernel_len > 0);
	assert_ok(file_write(kernel, flash->files, flash->kernel_len, 0600, &err), &err);
	assert_ok(file_write(initrd, flash->files + flash->kernel_len, flash->initrd_len, 0600, &err), &err);
	munmap(flash, FLASH_BYTES);
	return cmdline;
}

#endif
