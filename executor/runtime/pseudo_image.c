/* Disk images on the sandbox's loop device: mounting one, and reading its partition table. */
#include "executor/runtime/guard.h"
#include "executor/runtime/pseudo.h"
#include "executor/runtime/pseudo_support.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>

#define IMAGE_LOOP_PATH_BYTES sizeof("/dev/loop0")
#define IMAGE_MAX_LOOPS 10
#define IMAGE_BUSY_MS 200
#define IMAGE_TYPE_BYTES 64
#define IMAGE_OPTIONS_BYTES 4096

/* The device lets go of the image when its last user does. */
static long image_bind(long loop, long file, unsigned flags)
{
	struct loop_config config = { .fd = (uint32_t)file, .info.lo_flags = LO_FLAGS_AUTOCLEAR | flags };
	long result = raw(SYS_ioctl, loop, LOOP_CONFIGURE, &config);

	/* Before Linux 5.8 it takes two steps, which are slower. */
	if (result != -EINVAL)
		return result;
	result = raw(SYS_ioctl, loop, LOOP_SET_FD, file);
	if (result)
		return result;
	result = raw(SYS_ioctl, loop, LOOP_SET_STATUS64, &config.info);
	if (result)
		raw(SYS_ioctl, loop, LOOP_CLR_FD);
	return result;
}

static long image_bind_any(long file, unsigned flags, char *path)
{
	long result = -EBUSY;

	for (unsigned i = 0; i < IMAGE_MAX_LOOPS && result == -EBUSY; i++) {
		snprintf(path, IMAGE_LOOP_PATH_BYTES, "/dev/loop%u", i);
		long loop = raw(SYS_openat, AT_FDCWD, path, O_RDWR);
		if (raw_failed(loop))
			return i ? -EBUSY : loop;
		result = image_bind(loop, file, flags);
		if (!result)
			return loop;
		raw(SYS_close, loop);
	}
	return result;
}

/* Returns a descriptor of the device, and puts its name in path. */
static long image_attach(const void *stream, size_t len, unsigned flags, char *path)
{
	long file = raw(SYS_memfd_create, "image", 0);

	if (raw_failed(file))
		return file;
	long result = pseudo_inflate(stream, len, file);
	if (!raw_failed(result)) {
		unsigned waited_ms = 0;

		/* The last program's mount may still be on its way out. */
		while ((result = image_bind_any(file, flags, path)) == -EBUSY && waited_ms < IMAGE_BUSY_MS &&
		       pseudo_nap(20))
			waited_ms += 20;
	}
	raw(SYS_close, file);
	return result;
}

/* A kernel that panics at a damaged image because it was told to has no bug. */
static void image_tame_options(const char *type, const char *given, char *options)
{
	/* An ext superblock can ask for that panic too. XFS refuses an image that another worker has mounted. */
	const char *first = !strncmp(type, "ext", 3) ? "errors=continue," : !strcmp(type, "xfs") ? "nouuid," : "";
	char *start = stpcpy(options, first);
	size_t len = given ? strnlen(given, IMAGE_OPTIONS_BYTES - 1 - (size_t)(start - options)) : 0;

	if (len)
		memcpy(start, given, len);
	start[len] = '\0';
	for (char *panic; (panic = strstr(start, "=panic"));) {
		char *from = panic, *to = strchrnul(panic, ',');

		while (from > start && from[-1] != ',')
			from--;
		to += *to == ',';
		memmove(from, to, strlen(to) + 1);
	}
}

long syz_mount_image(const long *args)
{
	char type[IMAGE_TYPE_BYTES] = "", options[IMAGE_OPTIONS_BYTES], source[IMAGE_LOOP_PATH_BYTES] = "none";
	long dir = args[1], loop = -1;

	memcpy(type, (const char *)args[0], strnlen((const char *)args[0], sizeof(type) - 1));
	const char *allowed = guard_mount_type(type);
	if (!allowed)
		return -EPERM;
	image_tame_options(type, (const char *)args[3], options);
	if (args[5]) {
		loop = image_attach((const void *)args[6], (size_t)args[5], 0, source);
		if (raw_failed(loop))
			return loop;
	}
	raw(SYS_mkdirat, AT_FDCWD, dir, 0777);
	/* A device node in an image could lead to any of the board's disks. */
	long result = raw(SYS_mount, source, dir, allowed, args[2] | MS_NODEV, options);
	if (loop >= 0)
		raw(SYS_close, loop);
	if (result)
		return result;

	/* Really opening a FUSE folder would wait for answers that only later calls can give. */
	long fd = raw(SYS_openat, AT_FDCWD, dir, O_DIRECTORY | (strncmp(type, "fuse", 4) ? O_RDONLY : O_PATH));
	if (raw_failed(fd) || !(uint8_t)args[4])
		return fd;
	result = raw(SYS_fchdir, fd);
	if (result)
		raw(SYS_close, fd);
	return result ? result : fd;
}

long syz_read_part_table(const long *args)
{
	char path[IMAGE_LOOP_PATH_BYTES];
	long loop = image_attach((const void *)args[1], (size_t)args[0], LO_FLAGS_PARTSCAN, path);

	return raw_failed(loop) ? loop : raw(SYS_close, loop);
}
