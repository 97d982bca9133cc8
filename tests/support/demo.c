#include "tests/support/demo.h"

#include "base/arena.h"
#include "tests/support/test.h"

enum product { PRODUCT_KERNEL_DIR, PRODUCT_ROOT, PRODUCT_MODULE, PRODUCT_COUNT };

static struct arena kept;

static const char *first_line(const char *text)
{
	return arena_strndup(&kept, text, strcspn(text, "\n"));
}

static const char *output_of(const char *const *argv)
{
	struct outcome run = test_run(NULL, argv);

	if (run.status != 0)
		test_fail("%s %s failed:\n%s", argv[0], argv[1], run.err);
	return run.out;
}

static const char *build(enum product product, enum arch arch)
{
	static const char *const scripts[] = { "demo/build-kernel", "demo/build-root", "demo/build-driver" };
	static const char *paths[PRODUCT_COUNT][ARCH_COUNT];

	if (!paths[product][arch])
		paths[product][arch] =
			first_line(output_of((const char *const[]){ scripts[product], arch_names[arch], NULL }));
	return paths[product][arch];
}

const char *demo_kernel(enum arch arch)
{
	return arena_printf(&kept, "%s/kernel", build(PRODUCT_KERNEL_DIR, arch));
}

const char *demo_vmlinux(enum arch arch)
{
	return arena_printf(&kept, "%s/obj/vmlinux", build(PRODUCT_KERNEL_DIR, arch));
}

const char *demo_root(enum arch arch)
{
	return build(PRODUCT_ROOT, arch);
}

const char *demo_module(enum arch arch)
{
	return build(PRODUCT_MODULE, arch);
}

const char *demo_loader(enum arch arch)
{
	return first_line(
		output_of((const char *const[]){ "demo/build-driver", arch_names[arch], "small", "loader", NULL }));
}

const char *demo_stock_kernel_keys(enum arch arch, bool with_drivers)
{
	return output_of((const char *const[]){ "demo/fetch-stock-kernel", arch_names[arch],
						with_drivers ? "--drivers" : NULL, NULL });
}

/* From binutils, so that labfuzz's own reader can be checked against it. */
static const char *build_id_of(const char *elf)
{
	static const char label[] = "Build ID: ";
	struct outcome run = test_run(NULL, (const char *const[]){ "env", "LC_ALL=C", "readelf", "-n", elf, NULL });
	const char *found = strstr(run.out, label);

	if (!found)
		test_fail("readelf finds no build ID in %s: %s", elf, run.err);
	return first_line(found + strlen(label));
}

const struct image *demo_image(enum arch arch, bool with_module)
{
	struct image *image = arena_array(&kept, 1, sizeof(*image));
	const char **modules = arena_array(&kept, 2, sizeof(*modules));

	if (with_module)
		modules[0] = demo_module(arch);
	*image = (struct image){
		.name = arena_printf(&kept, "demo-%s", arch_names[arch]),
		.arch = arch,
		.kernel = demo_kernel(arch),
		.root = demo_root(arch),
		.modules = modules,
		.cmdline = "",
		.build_id = build_id_of(demo_vmlinux(arch)),
	};
	return image;
}

/* The value of one of the lines that demo/prepare prints. */
static const char *full_setting(enum arch arch, const char *key)
{
	static const char *outputs[ARCH_COUNT];
	const char *label = arena_printf(&kept, "\n%s=", key);

	if (!outputs[arch])
		outputs[arch] = arena_printf(
			&kept, "\n%s",
			output_of((const char *const[]){ "demo/prepare", arch_names[arch], "full", NULL }));
	const char *found = strstr(outputs[arch], label);

	if (!found)
		test_fail("demo/prepare prints no line %s=", key);
	return first_line(found + strlen(label));
}

const char *demo_full_vmlinux(enum arch arch)
{
	return full_setting(arch, "vmlinux");
}

const struct image *demo_full_image(enum arch arch, bool with_module)
{
	struct image *image = arena_array(&kept, 1, sizeof(*image));
	const char **modules = arena_array(&kept, 3, sizeof(*modules));

	modules[0] = full_setting(arch, "spi_module");
	if (with_module)
		modules[1] = full_setting(arch, "module");
	*image = (struct image){
		.name = arena_printf(&kept, "demo-full-%s", arch_names[arch]),
		.arch = arch,
		.kernel = full_setting(arch, "kernel"),
		.root = full_setting(arch, "root"),
		.modules = modules,
		.cmdline = "",
		.build_id = build_id_of(demo_full_vmlinux(arch)),
		.overlay = full_setting(arch, "overlay"),
	};
	return image;
}

const char *const *demo_full_keys(enum arch arch, bool with_module)
{
	const char *devices =
		arena_printf(&kept, "%s%s", full_setting(arch, "devices"), with_module ? " /dev/planted" : "");
	const char *const keys[][2] = {
		{ "overlay", full_setting(arch, "overlay") },
		{ "setup", full_setting(arch, "setup") },
		{ "qemu.args", full_setting(arch, "qemu_args") },
		{ "deploy.cmdline", full_setting(arch, "cmdline") },
		{ "devices", devices },
		{ "writable-sysfs", full_setting(arch, "writable_sysfs") },
		{ NULL },
	};

	return arena_memdup(&kept, keys, sizeof(keys));
}
