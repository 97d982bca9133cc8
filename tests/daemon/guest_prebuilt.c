/* The demo's real kernels and driver, against what readelf says of them. It boots nothing, but needs them built. */
#include "daemon/kernels/prebuilt.h"
#include "tests/support/demo.h"
#include "tests/support/test.h"

static struct kernel_config demo_config(const struct image *image)
{
	return (struct kernel_config){
		.name = image->name,
		.arch = image->arch,
		.image = image->kernel,
		.root = image->root,
		.modules = image->modules,
		.cmdline = "",
	};
}

static void images_give_the_build_id_of_their_vmlinux(void **state)
{
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		const struct image *image = demo_image(arch, true);
		struct kernel_config bare = demo_config(demo_image(arch, false)), full = demo_config(image);
		struct error err;

		full.vmlinux = demo_vmlinux(arch);
		struct kernel_build *from_image = prebuilt_open(&bare, &err);

		assert_ok(from_image, &err);
		struct kernel_build *from_vmlinux = prebuilt_open(&full, &err);

		assert_ok(from_vmlinux, &err);
		assert_string_equal(from_image->image.build_id, image->build_id);
		assert_string_equal(from_vmlinux->image.build_id, image->build_id);
		assert_string_not_equal(from_image->identity, from_vmlinux->identity);
		prebuilt_close(from_image);
		prebuilt_close(from_vmlinux);
	}
}

static void the_other_architecture_is_refused(void **state)
{
	struct kernel_config config = demo_config(demo_image(ARCH_ARM64, false));
	struct error err;

	config.arch = ARCH_X86_64;
	assert_null(prebuilt_open(&config, &err));
	assert_contains(err.text, "is for arm64, but the section's arch is x86_64");
}

static void prepare_names_every_file(void **state)
{
	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		struct outcome run = test_run(NULL, (const char *const[]){ "demo/prepare", arch_names[arch], NULL });
		SCOPED(freep)
		char *expected = xasprintf("kernel=%s\nvmlinux=%s\nroot=%s\nmodule=%s\n", demo_kernel(arch),
					   demo_vmlinux(arch), demo_root(arch), demo_module(arch));

		assert_int_equal(run.status, 0);
		assert_string_equal(run.out, expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(images_give_the_build_id_of_their_vmlinux),
		cmocka_unit_test(the_other_architecture_is_refused),
		cmocka_unit_test(prepare_names_every_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
