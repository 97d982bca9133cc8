/* Files to boot, and a deploy method that is opened for each use, as after a restart of the daemon. */
#ifndef TESTS_BOARD_AGENTS_FLASH_FIXTURE_H
#define TESTS_BOARD_AGENTS_FLASH_FIXTURE_H

#include "base/file.h"
#include "board-agents/deploy/deploy.h"
#include "board-agents/deploy/fastboot_images.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

extern const struct deploy_ops deploy_fastboot_ops, deploy_dfu_ops;

/* Bytes without a period, so that a block in the wrong place shows. */
static inline const char *noise_file(const char *name, size_t len)
{
	SCOPED(freep) char *data = xmalloc(len + 1);
	const char *path = test_path(name);
	uint64_t value = len + name[0];
	struct error err;

	for (size_t i = 0; i < len; i++) {
		value = value * 6364136223846793005U + 1442695040888963407U;
		data[i] = (char)(value >> 56);
	}
	assert_ok(file_write(path, data, len, 0600, &err), &err);
	return path;
}

static inline struct boot_files noise_files(size_t kernel_bytes, bool with_dtb)
{
	return (struct boot_files){
		.kernel = noise_file("kernel", kernel_bytes),
		.initrd = noise_file("initrd", 4096),
		.dtb = with_dtb ? noise_file("dtb", 333) : NULL,
		.cmdline = "console=ttyMSM0 panic=-1",
	};
}

static inline void assert_file_is(const char *path, const void *data, size_t len)
{
	SCOPED(buf_free) struct buf wanted = { 0 };
	struct error err;

	assert_ok(file_read(path, SIZE_MAX, &wanted, &err), &err);
	assert_int_equal(len, wanted.len);
	assert_memory_equal(data, wanted.data, len);
}

static inline const char *deploy_problems(const struct deploy_ops *ops, struct conf_section *conf)
{
	struct conf_problems *problems = conf_problems_new();

	deploy_declare(ops, conf, problems);
	return section_problems(conf, problems);
}

struct target {
	const struct deploy_ops *ops;
	struct deploy_setup setup;
};

static inline struct target target_of(const struct deploy_ops *ops, const char *dir, struct conf_section *conf)
{
	assert_string_equal(deploy_problems(ops, conf), "");
	return (struct target){ ops, { .conf = conf, .dir = test_path(dir), .stop_fd = -1 } };
}

/* Returns the error, or "". It lasts until the next call. */
static inline const char *target_boot(const struct target *target, const struct boot_files *files)
{
	static struct error err;
	struct deploy *deploy = deploy_open(target->ops, &target->setup, &err);
	bool booted = deploy && deploy_stage(deploy, files, &err) && deploy_boot(deploy, files, 0, &err);

	deploy_close(deploy);
	return booted ? "" : err.text;
}

static inline void target_distrust(const struct target *target)
{
	struct error err;
	struct deploy *deploy = deploy_open(target->ops, &target->setup, &err);

	assert_ok(deploy, &err);
	deploy_distrust(deploy);
	deploy_close(deploy);
}

static inline void assert_boot_image(const struct target *target, const struct boot_files *files, const void *data,
				     size_t len)
{
	SCOPED(fastboot_images_free) struct fastboot_images images = { 0 };
	struct error err;

	assert_ok(fastboot_images_make(target->setup.conf, files, &images, &err), &err);
	assert_int_equal(len, images.boot.len);
	assert_memory_equal(data, images.boot.data, len);
}

#endif
