/* GNU cpio reads back what libarchive wrote. */
#include "base/file.h"
#include "board-agents/ramroot.h"
#include "tests/support/test.h"

static bool build(const char *const *modules, bool with_host_key, struct buf *out, struct error *err)
{
	struct image image = { .root = test_write("root", "base!"), .modules = modules };
	SCOPED(key_freep) ssh_key login_key = key_load_or_make(test_path("keys"), "lab", err);
	SCOPED(key_freep) ssh_key host_key = key_load_or_make(test_path("keys"), "host", err);

	assert_ok(login_key && host_key, err);
	return ramroot_build(&image, login_key, with_host_key ? host_key : NULL, out, err);
}

/* Unpacks the appended archive into a folder and lists it. */
static const char *unpack(const struct buf *root, const char *dir)
{
	static const char script[] = "mkdir \"$1\" && cd \"$1\" && mkdir etc lib && cpio -i --quiet <\"$2\" && "
				     "find . -mindepth 2 -printf '%P %m\\n' | LC_ALL=C sort";
	struct error err;

	assert_memory_equal(root->data,
			    "base!\0\0\0"
			    "070701",
			    14);
	assert_ok(file_write(test_path("appended"), root->data + 8, root->len - 8, 0600, &err), &err);
	struct outcome run = test_run(
		NULL, (const char *const[]){ "sh", "-c", script, "sh", test_path(dir), test_path("appended"), NULL });

	assert_string_equal(run.err, "");
	return run.out;
}

static void keys_and_modules_follow_the_root(void **state)
{
	const char *const modules[] = { test_write("a/one.ko", "first"), test_write("b/two words.ko", "second!"),
					NULL };
	SCOPED(buf_free) struct buf root = { 0 };
	SCOPED(buf_free) struct buf again = { 0 };
	struct error err;

	assert_ok(build(modules, true, &root, &err), &err);
	assert_string_equal(unpack(&root, "full"), "etc/dropbear 755\n"
						   "etc/dropbear/dropbear_ed25519_host_key 600\n"
						   "lib/modules 755\n"
						   "lib/modules/labfuzz 755\n"
						   "lib/modules/labfuzz/one.ko 644\n"
						   "lib/modules/labfuzz/two words.ko 644\n"
						   "root/.ssh 700\n"
						   "root/.ssh/authorized_keys 600\n");
	assert_string_equal(test_read(test_path("full/lib/modules/labfuzz/two words.ko")), "second!");
	assert_string_equal(test_read(test_path("full/root/.ssh/authorized_keys")),
			    test_read(test_path("keys/lab.pub")));
	assert_ok(build(modules, true, &again, &err), &err);
	assert_int_equal(again.len, root.len);
	assert_memory_equal(again.data, root.data, root.len);
}

static void a_root_keeps_its_own_host_key_unless_one_is_given(void **state)
{
	SCOPED(buf_free) struct buf root = { 0 };
	struct error err;

	assert_ok(build(NULL, false, &root, &err), &err);
	assert_string_equal(unpack(&root, "bare"), "root/.ssh 700\nroot/.ssh/authorized_keys 600\n");
}

static void bad_modules_are_named(void **state)
{
	const char *const twins[] = { test_write("a/same.ko", "a"), test_write("b/same.ko", "b"), NULL };
	const char *const absent[] = { test_path("absent.ko"), NULL };
	SCOPED(buf_free) struct buf root = { 0 };
	struct error err;

	assert_false(build(twins, true, &root, &err));
	assert_contains(err.text, "b/same.ko have the same file name");
	assert_false(build(absent, true, &root, &err));
	assert_contains(err.text, "absent.ko: No such file");
}

static const char *shell(const char *script)
{
	SCOPED(freep) char *whole = xasprintf("set -e; umask 022; cd \"$1\"; %s", script);
	struct outcome run = test_run(NULL, (const char *const[]){ "sh", "-c", whole, "sh", test_path("."), NULL });

	assert_string_equal(run.err, "");
	assert_int_equal(run.status, 0);
	return run.out;
}

static bool build_image(const struct image *image, struct buf *out, struct error *err)
{
	SCOPED(key_freep) ssh_key key = key_load_or_make(test_path("keys"), "lab", err);

	assert_ok(key, err);
	return ramroot_build(image, key, NULL, out, err);
}

static void trees_and_the_overlay_are_added(void **state)
{
	struct image image = {
		.root = test_write("root.gz", "\x1f\x8b.."),
		.module_tree = test_path("current"),
		.firmware = test_path("firmware/"),
		.overlay = test_path("overlay"),
	};
	SCOPED(buf_free) struct buf root = { 0 };
	SCOPED(buf_free) struct buf again = { 0 };
	SCOPED(freep) char *keys = NULL;
	struct error err;

	shell("mkdir -p 6.1/net firmware overlay/lib overlay/root/.ssh; ln -s 6.1 current; ln -s /usr 6.1/build\n"
	      "printf nic | gzip >6.1/net/nic.ko.gz; printf code >firmware/a.bin; ln -s a.bin firmware/b.bin\n"
	      "printf tool >'overlay/lib/my tool'; chmod 750 overlay/lib/my*; chmod 777 overlay/root\n"
	      "printf 'their key\\r\\n' >overlay/root/.ssh/authorized_keys");
	assert_ok(build_image(&image, &root, &err), &err);
	assert_ok(file_write(test_path("trees.gz"), root.data + 4, root.len - 4, 0600, &err), &err);
	assert_string_equal(shell("mkdir -p trees/lib; cd trees; gzip -d <../trees.gz | cpio -iu --quiet\n"
				  "find . -mindepth 1 -printf '%P %m%l\\n' | LC_ALL=C sort"),
			    "lib 755\n"
			    "lib/firmware 755\n"
			    "lib/firmware/a.bin 644\n"
			    "lib/firmware/b.bin 777a.bin\n"
			    "lib/modules 755\n"
			    "lib/modules/6.1 755\n"
			    "lib/modules/6.1/build 777/usr\n"
			    "lib/modules/6.1/net 755\n"
			    "lib/modules/6.1/net/nic.ko.gz 644\n"
			    "lib/my tool 750\n"
			    "root 700\n"
			    "root/.ssh 700\n"
			    "root/.ssh/authorized_keys 600\n");
	/* An entry for /lib would wipe out a root whose /lib is a link. */
	assert_string_equal(shell("gzip -d <trees.gz | cpio -t --quiet | sed -n '/^lib$/p'"), "");
	assert_string_equal(test_read(test_path("trees/lib/modules/6.1/net/nic.ko.gz")), "nic");
	keys = xasprintf("%stheir key\n", test_read(test_path("keys/lab.pub")));
	assert_string_equal(test_read(test_path("trees/root/.ssh/authorized_keys")), keys);

	shell("touch -t 200001010000 firmware/a.bin");
	assert_ok(build_image(&image, &again, &err), &err);
	assert_int_equal(again.len, root.len);
	assert_memory_equal(again.data, root.data, root.len);
}

static void bad_overlays_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "absent", "/absent: No such file" },
		{ "root", "/root is not a folder" },
		{ "odd", "/odd/pipe is not a file, a folder or a link" },
	};
	struct image image = { .root = test_write("root", "base!") };
	struct error err;

	shell("mkdir odd; mkfifo odd/pipe");
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCOPED(buf_free) struct buf root = { 0 };

		image.overlay = test_path(cases[i][0]);
		assert_false(build_image(&image, &root, &err));
		assert_contains(err.text, "overlay: ");
		assert_contains(err.text, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_and_modules_follow_the_root),
		cmocka_unit_test(a_root_keeps_its_own_host_key_unless_one_is_given),
		cmocka_unit_test(bad_modules_are_named),
		cmocka_unit_test(trees_and_the_overlay_are_added),
		cmocka_unit_test(bad_overlays_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
