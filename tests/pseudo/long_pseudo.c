/* Every family of pseudo-calls on the full kernel: through the executor, and then as C reproducers. */
#include "base/file.h"
#include "tests/executor/cases.h"
#include "tests/pseudo/cases.h"

#define IMAGE_BYTES (16U << 20)

static void a_tcp_handshake_passes_over_ipv6(void **state)
{
	play("tcp6", WIRE_SANDBOX_NAMESPACE, 3);
}

static void a_usb_mouse_gets_its_driver(void **state)
{
	guest_output(guest, "dmesg -c");
	play("usb-hid", WIRE_SANDBOX_NAMESPACE, 1);
	assert_contains(guest_output(guest, "dmesg"), "USB HID v1.11 Mouse [Lab mouse]");
}

static void fuse_requests_are_answered(void **state)
{
	play("fuse", WIRE_SANDBOX_NAMESPACE, 2);
}

static void an_unanswered_fuse_request_holds_no_worker(void **state)
{
	const struct run_result *result = script_run(guest, load_script("fuse-unanswered", "", 0), 0);

	assert_int_equal(result->calls_started, 5);
	assert_int_not_equal(result->outcome, WIRE_STUCK);
	assert_string_equal(guest_output(guest, "cat /proc/[0-9]*/task/*/stat | grep '(lf\\..*) D' || true"), "");
	play("fuse", WIRE_SANDBOX_NAMESPACE, 1);
}

static void root_gets_frames_in_pieces_and_no_socket_of_the_board(void **state)
{
	play("tcp4", WIRE_SANDBOX_ROOT, 2);
	play("tcp6", WIRE_SANDBOX_ROOT, 1);
	play_script("syz_init_net_socket(0x10, 0x3, 0x10) => EPERM\n", WIRE_SANDBOX_ROOT, 1);
}

static void an_image_is_mounted_and_read(void **state)
{
	const char *path = test_path("ext2.img");
	const char *edits =
		test_write("edits", "write /dev/null damaged\nsif damaged links_count 0\nsif damaged mode 0\n"
				    "mknod device c 1 3\nsif device mode 020666\n");
	SCOPED(buf_free) struct buf image = { 0 };
	struct error err;

	test_write("tree/placeholder", "");
	assert_ok(file_write(test_path("tree/greeting"), "/dev/null", sizeof("/dev/null"), 0644, &err), &err);
	assert_int_equal(test_run(NULL, (const char *const[]){ "/sbin/mke2fs", "-qF", "-t", "ext2", "-e", "panic", "-d",
							       test_path("tree"), path, "16M", NULL })
				 .status,
			 0);
	assert_int_equal(test_run(NULL, (const char *const[]){ "/sbin/debugfs", "-wf", edits, path, NULL }).status, 0);
	assert_ok(file_read(path, IMAGE_BYTES, &image, &err), &err);
	play_script(load_script("ext2", image.data, image.len), WIRE_SANDBOX_ROOT, 2);
	assert_contains(guest_output(guest, "dmesg"), "deleted inode referenced");
	play_script(
		"syz_mount_image(&AUTO='devtmpfs\\x00', &AUTO='dev\\x00', 0x0, &AUTO='\\x00', 0x0, AUTO, &AUTO=\"\") => EPERM\n",
		WIRE_SANDBOX_ROOT, 1);
}

static int boot(void **state)
{
	guest = guest_boot(&(struct guest_options){
		.arch = ARCH_X86_64, .full = true, .keys = (const char *const[]){ ONE_WORKER, NULL } });
	return 0;
}

static int switch_to_c(void **state)
{
	guest_stop_executor(guest);
	as_c = true;
	return 0;
}

#define FULL_KERNEL_CASES \
	cmocka_unit_test(a_tcp_handshake_passes_over_ipv6), cmocka_unit_test(a_usb_mouse_gets_its_driver), \
		cmocka_unit_test(fuse_requests_are_answered), \
		cmocka_unit_test(root_gets_frames_in_pieces_and_no_socket_of_the_board), \
		cmocka_unit_test(an_image_is_mounted_and_read)

int main(void)
{
	const struct CMUnitTest executor[] = { SMALL_KERNEL_CASES, FULL_KERNEL_CASES,
					       cmocka_unit_test(an_unanswered_fuse_request_holds_no_worker) };
	const struct CMUnitTest c[] = { SMALL_KERNEL_CASES, FULL_KERNEL_CASES };
	int failed = cmocka_run_group_tests_name("executor", executor, boot, NULL);

	return failed + (guest ? cmocka_run_group_tests_name("C", c, switch_to_c, shut_down) : 0);
}
