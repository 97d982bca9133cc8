/* What each family of pseudo-calls can show on the small kernel. */
#ifndef TESTS_PSEUDO_CASES_H
#define TESTS_PSEUDO_CASES_H

#include "tests/pseudo/play.h"

static void processes_are_made_and_memory_is_copied(void **state)
{
	play("small", WIRE_SANDBOX_NAMESPACE, 1);
}

static void a_netlink_family_is_found(void **state)
{
	play("netlink", WIRE_SANDBOX_NAMESPACE, 1);
}

static void the_boards_network_is_seen_and_out_of_reach(void **state)
{
	play("board-network", WIRE_SANDBOX_NAMESPACE, 1);
}

static void a_real_radio_is_out_of_reach(void **state)
{
	guest_output(guest, "mount -t tmpfs none /sys/class && mkdir /sys/class/bluetooth /sys/class/ieee802154 &&"
			    " ln -s ../../devices/platform/serial0/bluetooth/hci0 /sys/class/bluetooth &&"
			    " ln -s ../../devices/virtual/ieee802154/phy0 /sys/class/ieee802154");
	play_script("syz_init_net_socket(0x1f, 0x3, 0x1) => EACCES\n"
		    "syz_init_net_socket(0x24, 0x2, 0x0) => EAFNOSUPPORT\n",
		    WIRE_SANDBOX_NAMESPACE, 1);
	guest_output(guest, "umount /sys/class");
}

static void a_tcp_handshake_passes_through_tun(void **state)
{
	play("tcp4", WIRE_SANDBOX_NAMESPACE, 3);
}

static void io_uring_requests_complete(void **state)
{
	/* More rings in all than one program may have. */
	play("io_uring", WIRE_SANDBOX_NAMESPACE, 17);
}

static void a_mount_ends_with_its_program(void **state)
{
	play("tmpfs", WIRE_SANDBOX_NAMESPACE, 2);
}

static void a_partition_table_is_read(void **state)
{
	/* Linux partitions of one sector: the second and the fourth, or as C the first and the third. */
	uint8_t disk[8 * 512] = { [510] = 0x55, 0xaa };

	for (size_t i = as_c ? 0 : 1; i < 4; i += 2) {
		uint8_t *entry = disk + 446 + 16 * i;

		entry[4] = 0x83;
		entry[8] = (uint8_t)(1 + i);
		entry[12] = 1;
	}
	play_script(load_script("partitions", disk, sizeof(disk)), WIRE_SANDBOX_NAMESPACE, 2);
	assert_contains(guest_output(guest, "dmesg"), as_c ? ": p1 p3\n" : ": p2 p4\n");
}

static void a_usb_serial_adapter_carries_data_both_ways(void **state)
{
	/* The kernel makes the node before it adds the device, and in between it opens with ENXIO. */
	guest_output(guest, "rm -f /tmp/received;"
			    " (until [ -c /dev/ttyUSB0 ] && command exec 3<>/dev/ttyUSB0; do sleep 0.1; done;"
			    " printf '/dev/null\\0' >&3; read -r line <&3; echo \"$line\" >/tmp/received)"
			    " </dev/null >/dev/null 2>&1 &");
	play("usb-serial", WIRE_SANDBOX_NAMESPACE, 1);
	assert_string_equal(guest_output(guest, "until [ -s /tmp/received ]; do sleep 0.1; done; cat /tmp/received"),
			    "from the device\n");
}

#define SMALL_KERNEL_CASES \
	cmocka_unit_test(processes_are_made_and_memory_is_copied), cmocka_unit_test(a_netlink_family_is_found), \
		cmocka_unit_test(the_boards_network_is_seen_and_out_of_reach), \
		cmocka_unit_test(a_real_radio_is_out_of_reach), cmocka_unit_test(a_tcp_handshake_passes_through_tun), \
		cmocka_unit_test(io_uring_requests_complete), cmocka_unit_test(a_mount_ends_with_its_program), \
		cmocka_unit_test(a_partition_table_is_read), \
		cmocka_unit_test(a_usb_serial_adapter_carries_data_both_ways)

#endif
