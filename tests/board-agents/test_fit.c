/* The keys that choose a board's root and device tree. */
#include "board-agents/agent.h"
#include "board-agents/fit.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

#define QEMU "arch=arm64\npower=qemu\nconsole=qemu\n"
#define DTB "\xd0\x0d\xfe\xed"

static struct fitting fitting;

static const char *declare(struct conf_section *board)
{
	struct conf_problems *problems = conf_problems_new();

	agent_declare(board, problems);
	return section_problems(board, problems);
}

static struct settings settings_with(const char *keys)
{
	struct conf_section *board = section_parse(QEMU "deploy=qemu\n%s", keys);

	assert_string_equal(declare(board), "");
	return settings_of(board);
}

static bool fit(struct image *image, const char *keys, bool takes_files, struct error *err)
{
	struct settings settings = settings_with(keys);

	return fit_image(image, &fitting, &settings, takes_files, &(struct interrupt){ 0 }, err);
}

static void mistakes_in_the_keys_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "deploy=qemu\nram-root=no", "needs ssh.host-key" },
		{ "deploy=qemu\nram-root=no\nssh.host-key=per-boot\noverlay=o", "overlay: it goes into the RAM root" },
		{ "deploy=qemu\ndtb=../board.dtb", "a path that starts with /" },
		{ "deploy=kexec\ndeploy.host-key=lab", "expected per-boot, or SHA256:" },
		{ "deploy=kexec\ndeploy.upload-dir=boot", "must start with /" },
		{ "deploy=ssh-install", "deploy.loader" },
		{ "deploy=ssh-install\ndeploy.loader=lilo", "systemd-boot" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_contains(declare(section_parse(QEMU "%s", cases[i][0])), cases[i][1]);
}

static void only_a_board_without_a_root_of_its_own_wants_the_stock_one(void **state)
{
	assert_true(settings_with("").stock_root);
	assert_false(settings_with("ssh.host-key=per-boot").stock_root);
	assert_true(settings_with("ssh.host-key=per-boot\nram-root=yes").stock_root);
	assert_true(settings_with("ssh.host-key=per-boot\noverlay=o").stock_root);
}

static void a_kernels_root_is_dropped_where_it_is_of_no_use(void **state)
{
	struct image image = { .root = "/root.cpio" };
	struct error err;

	assert_ok(fit(&image, "ssh.host-key=per-boot\noverlay=/o", true, &err), &err);
	assert_string_equal(image.root, "/root.cpio");
	assert_string_equal(image.overlay, "/o");
	assert_ok(fit(&image, "ssh.host-key=per-boot\nram-root=no", true, &err), &err);
	assert_null(image.root);
	image = (struct image){ .root = "/root.cpio", .stock_root = true };
	assert_ok(fit(&image, "", false, &err), &err);
	assert_null(image.root);
	assert_false(fit(&image, "overlay=/o", false, &err));
	assert_contains(err.text, "overlay: the board's deploy method takes no files");
}

static void device_trees_are_found_by_name_or_path(void **state)
{
	static const char *const refused[][2] = {
		{ "dtb=rpi-4.dbt", "holds no rpi-4.dbt; the nearest is 'rpi-4.dtb'" },
		{ "dtb=evb.dtb", "/rockchip/evb.dtb have that name" },
		{ "dtb=source.dtb", "source.dtb is not a compiled device tree" },
	};
	const char *pi = test_write("dtbs/broadcom/rpi-4.dtb", DTB), *evb = test_write("dtbs/rockchip/evb.dtb", DTB);
	SCOPED(freep) char *by_path = xasprintf("dtb=%s", pi);
	struct image image = { .name = "next", .dtbs = test_path("dtbs") };
	struct error err;

	test_write("dtbs/mediatek/evb.dtb", DTB);
	test_write("dtbs/source.dtb", "/dts-v1/;");
	assert_ok(fit(&image, "dtb=rpi-4.dtb", true, &err), &err);
	assert_string_equal(image.dtb, pi);
	assert_ok(fit(&image, "dtb=rockchip/evb.dtb", true, &err), &err);
	assert_string_equal(image.dtb, evb);
	for (size_t i = 0; i < ARRAY_LEN(refused); i++) {
		assert_false(fit(&image, refused[i][0], true, &err));
		assert_contains(err.text, refused[i][1]);
	}
	image.dtbs = NULL;
	assert_ok(fit(&image, by_path, true, &err), &err);
	assert_string_equal(image.dtb, pi);
	assert_false(fit(&image, "dtb=rpi-4.dtb", true, &err));
	assert_contains(err.text, "kernel next has no dtbs folder");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mistakes_in_the_keys_are_named),
		cmocka_unit_test(only_a_board_without_a_root_of_its_own_wants_the_stock_one),
		cmocka_unit_test(a_kernels_root_is_dropped_where_it_is_of_no_use),
		cmocka_unit_test(device_trees_are_found_by_name_or_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
