/*
 * The interface of /dev/planted, a pretend camera with bugs planted in it for the demo lab to find.
 * Every open has its own format, stream, registers and buffers. Only the calibration is shared.
 */
#ifndef DEMO_DRIVER_PLANTED_H
#define DEMO_DRIVER_PLANTED_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PLANTED_MAX_CHANNELS 4
#define PLANTED_MAX_EXPOSURE_US 100000
#define PLANTED_MAX_BUFFERS 8
#define PLANTED_MAX_BUFFER_SIZE 4096
/* The bytes that the buffers of one open may hold together. */
#define PLANTED_QUOTA 5120
#define PLANTED_CALIBRATION_MS 1000

enum planted_state { PLANTED_STOPPED, PLANTED_RUNNING, PLANTED_PAUSED };

struct planted_status {
	__u32 state;
	__u32 channels;
	__u32 frames;	 /* captured since the stream started */
	__u32 used;	 /* bytes of the quota */
	__u32 latest_id; /* the buffer that was last written or captured into, or 0 */
};

/* The buffer keeps a histogram of the last frame captured into it. */
#define PLANTED_BUFFER_HISTOGRAM 0x1
/* The buffer starts white rather than black. */
#define PLANTED_BUFFER_WHITE 0x2

struct planted_alloc {
	__u32 size; /* 1 to PLANTED_MAX_BUFFER_SIZE */
	__u32 flags;
	__u32 id; /* out; never 0 */
};

/* Keep the contents. The buffer may then only grow. */
#define PLANTED_RESIZE_KEEP 0x1

struct planted_resize {
	__u32 id;
	__u32 size; /* 1 to PLANTED_MAX_BUFFER_SIZE */
	__u32 flags;
};

/* The ioctl returns how many bytes it copied, from the start of the buffer. */
struct planted_transfer {
	__u32 id;
	__u32 size;
	__u64 data;
};

struct planted_capture {
	__u32 id;
	__u32 exposure_us; /* up to PLANTED_MAX_EXPOSURE_US; the call sleeps this long, or until a signal */
};

/* Bank 0 holds PLANTED_REGISTERS plain registers. The other banks are the vendor's. */
#define PLANTED_REGISTERS 16

struct planted_register {
	__u8 bank;
	__u8 index;
	__u8 value;
};

#define PLANTED_IOCTL_TYPE 0xb9

#define PLANTED_GET_STATUS _IOR(PLANTED_IOCTL_TYPE, 0, struct planted_status)
#define PLANTED_GET_REGISTER _IOWR(PLANTED_IOCTL_TYPE, 1, struct planted_register)
#define PLANTED_SET_REGISTER _IOW(PLANTED_IOCTL_TYPE, 2, struct planted_register)
/* 1 to PLANTED_MAX_CHANNELS; a new open has 1. */
#define PLANTED_SET_CHANNELS _IOW(PLANTED_IOCTL_TYPE, 3, __u32)

#define PLANTED_ALLOC_BUFFER _IOWR(PLANTED_IOCTL_TYPE, 4, struct planted_alloc)
#define PLANTED_RESIZE_BUFFER _IOW(PLANTED_IOCTL_TYPE, 5, struct planted_resize)
#define PLANTED_FREE_BUFFER _IOW(PLANTED_IOCTL_TYPE, 6, __u32)
#define PLANTED_WRITE_BUFFER _IOW(PLANTED_IOCTL_TYPE, 7, struct planted_transfer)
#define PLANTED_READ_BUFFER _IOW(PLANTED_IOCTL_TYPE, 8, struct planted_transfer)

#define PLANTED_START _IO(PLANTED_IOCTL_TYPE, 9)
#define PLANTED_PAUSE _IO(PLANTED_IOCTL_TYPE, 10)
#define PLANTED_RESUME _IO(PLANTED_IOCTL_TYPE, 11)
#define PLANTED_STOP _IO(PLANTED_IOCTL_TYPE, 12)

/* These need a running stream. */
#define PLANTED_CAPTURE _IOW(PLANTED_IOCTL_TYPE, 13, struct planted_capture)
/* Returns at once. The result is ready PLANTED_CALIBRATION_MS later, and outlives the open. */
#define PLANTED_CALIBRATE _IO(PLANTED_IOCTL_TYPE, 14)
#define PLANTED_APPLY_CALIBRATION _IO(PLANTED_IOCTL_TYPE, 15)

#endif
