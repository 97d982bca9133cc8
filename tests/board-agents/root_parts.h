/* Folders for a guest's RAM root. */
#ifndef TESTS_BOARD_AGENTS_ROOT_PARTS_H
#define TESTS_BOARD_AGENTS_ROOT_PARTS_H

#include "tests/support/demo.h"
#include "tests/support/test.h"

#include <sys/stat.h>

/* A second network card, whose DHCP server is not the lab's. */
#define OTHER_NETWORK "-netdev user,id=other,restrict=on,net=10.9.9.0/24 -device virtio-net-pci,netdev=other,romfile="

/* A module tree in which the demo driver, compressed, claims the network card. */
static inline const char *make_module_tree(void)
{
	static const char script[] =
		"set -e; release=$(cat \"${1%/*}/include/config/kernel.release\")\n"
		"mkdir -p \"$3.all/$release/extra\"; ln -sfn \"$3.all/$release\" \"$3\"; cd \"$3\"\n"
		"xz -0 <\"$2\" >extra/planted.ko.xz; echo extra/planted.ko.xz: >modules.dep\n"
		"echo 'alias virtio:d00000001v* planted' >modules.alias";
	struct outcome run = test_run(NULL, (const char *const[]){ "sh", "-c", script, "sh", demo_vmlinux(ARCH_X86_64),
								   demo_module(ARCH_X86_64), test_path("tree"), NULL });

	assert_string_equal(run.err, "");
	return test_path("tree");
}

/* An overlay that takes the lab's interface away, and brings it back only once the root has seen the other one. */
static inline const char *make_late_network_overlay(void)
{
	SCOPED(freep) char *inittab = xasprintf("%s::sysinit:/etc/delay\n", test_read("demo/root/etc/inittab"));

	test_write("overlay/etc/inittab", inittab);
	assert_int_equal(chmod(test_write("overlay/etc/delay",
					  "#!/bin/sh\n"
					  "cd /sys/bus/virtio/drivers/virtio_net\n"
					  "trap '' HUP; printf virtio0 >unbind\n"
					  "{ until grep -q up /sys/class/net/eth1/operstate; do sleep 1; done\n"
					  "printf virtio0 >bind; } &\n"),
			       0755),
			 0);
	return test_path("overlay");
}

#endif
