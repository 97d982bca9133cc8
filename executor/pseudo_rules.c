/* Where each pseudo-call may run, what it needs and what it leaves behind. calls.h explains the fields. */
#include "executor/calls.h"
#include "executor/runtime/pseudo.h"
#include "executor/runtime/raw.h"
#include "executor/runtime/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool can_open(const char *path)
{
	long fd = raw(SYS_openat, AT_FDCWD, path, O_RDWR);

	return !raw_failed(fd) && !raw(SYS_close, fd);
}

static const char *probe_clone3(void)
{
	return raw(SYS_clone3, 0, 0) == -ENOSYS ? "the kernel has no clone3" : NULL;
}

static const char *probe_broker(void)
{
	return pseudo_broker_fd < 0 ? "a program with real capabilities could take the board's network down" : NULL;
}

static const char *probe_tun(void)
{
	if (!can_open("/dev/net/tun"))
		return "the kernel has no tun driver (CONFIG_TUN)";
	return NULL;
}

static const char *probe_uring(void)
{
	long result = raw(SYS_io_uring_setup, 0, 0);

	if (result == -ENOSYS)
		return "the kernel has no io_uring (CONFIG_IO_URING)";
	return result == -EPERM ? "io_uring is switched off (kernel.io_uring_disabled)" : NULL;
}

static const char *probe_loop(void)
{
	return can_open(SANDBOX_LOOP_PATH) ? NULL : "the kernel has no loop devices (CONFIG_BLK_DEV_LOOP)";
}

static const char *probe_fuse(void)
{
	return can_open("/dev/fuse") ? NULL : "the kernel has no FUSE (CONFIG_FUSE_FS)";
}

static const char *probe_usb(void)
{
	if (access("/sys/class/udc/dummy_udc.0", F_OK))
		return "the kernel has no emulated USB port (CONFIG_USB_DUMMY_HCD)";
	return can_open("/dev/raw-gadget") ? NULL : "the sandbox has no /dev/raw-gadget (CONFIG_USB_RAW_GADGET)";
}

static const struct kept_fd kept_tun = { pseudo_tun_open, &pseudo_tun_fd };

#define FENCE(name) (1U << FENCE_##name)
#define RULE(isolation, traits, effects) .rule = { isolation, CALL_LISTED | (traits), effects }

#define OPENS RULE(IN_PLACE, CALL_SLEEPS, 0)
#define SPAWNS RULE(OWN_TASK, CALL_SLEEPS, EFFECT_TASKS), .fences = FENCE(PID) | FENCE(MEMORY)
#define TUN(effects) \
	RULE(IN_PLACE, CALL_NETWORK, effects), .fences = FENCE(NET), .probe = probe_tun, .kept = &kept_tun, \
					       .undo = pseudo_tun_drain
/* A ring with a polling thread carries out a request as soon as it is queued. */
#define URING(effects) \
	RULE(OWN_TASK, 0, effects), .fences = FENCE(NET), .probe = probe_uring, .undo = pseudo_uring_forget
#define USB RULE(IN_PLACE, CALL_SLEEPS, 0), .probe = probe_usb, .undo = pseudo_usb_forget

const struct pseudo_rule pseudo_rules[PSEUDO_COUNT] = {
	[PSEUDO_syz_open_dev] = { OPENS },
	[PSEUDO_syz_open_procfs] = { OPENS },
	[PSEUDO_syz_open_pts] = { OPENS },
	[PSEUDO_syz_clone] = { SPAWNS },
	[PSEUDO_syz_clone3] = { SPAWNS, .probe = probe_clone3 },
	[PSEUDO_syz_pidfd_open] = { RULE(IN_PLACE, 0, 0), .fences = FENCE(PID) },
	[PSEUDO_syz_create_resource] = { RULE(IN_PLACE, 0, 0) },
	[PSEUDO_syz_memcpy_off] = { RULE(OWN_TASK, 0, 0) },
	[PSEUDO_syz_genetlink_get_family_id] = { RULE(IN_PLACE, 0, 0), .fences = FENCE(NET) },
	[PSEUDO_syz_init_net_socket] = { RULE(IN_PLACE, CALL_SLEEPS, 0), .fences = FENCE(USER), .probe = probe_broker },
	[PSEUDO_syz_emit_ethernet] = { TUN(EFFECT_NETWORK) },
	[PSEUDO_syz_extract_tcp_res] = { TUN(0) },
	[PSEUDO_syz_io_uring_setup] = { URING(EFFECT_FILES) },
	[PSEUDO_syz_io_uring_submit] = { URING(EFFECTS_UNKNOWN) },
	[PSEUDO_syz_io_uring_complete] = { URING(0) },
	[PSEUDO_syz_mount_image] = { RULE(OWN_TASK, CALL_SLEEPS | CALL_MOUNTS, EFFECT_FILES),
				     .weakest = WIRE_SANDBOX_NAMESPACE, .fences = FENCE(MEMORY) },
	[PSEUDO_syz_read_part_table] = { RULE(IN_PLACE, CALL_SLEEPS, 0), .fences = FENCE(MEMORY), .probe = probe_loop },
	[PSEUDO_syz_fuse_handle_req] = { RULE(IN_PLACE, CALL_SLEEPS, 0), .probe = probe_fuse },
	[PSEUDO_syz_usb_connect] = { USB },
	[PSEUDO_syz_usb_control_io] = { USB },
	[PSEUDO_syz_usb_ep_write] = { USB },
	[PSEUDO_syz_usb_ep_read] = { USB },
	[PSEUDO_syz_usb_disconnect] = { USB },
};
