/* What the driver's files share. A function that takes a camera is called with its lock held. */
#ifndef DEMO_DRIVER_CAMERA_H
#define DEMO_DRIVER_CAMERA_H

#include "planted.h"

#include <linux/mutex.h>

#define HISTOGRAM_BINS 16

struct buffer {
	u32 id;
	u32 size;
	u32 flags;
	bool capturing; /* a capture sleeps with a pointer to it */
	u8 *data;
	u32 *histogram; /* HISTOGRAM_BINS counts, or NULL */
};

struct stream {
	bool paused;
	u32 channels;
	u32 frames;
	u8 *gains; /* one for each channel */
};

/* The state of one open. */
struct camera {
	struct mutex lock;
	u64 serial; /* no two opens have the same */
	u32 channels;
	u8 registers[PLANTED_REGISTERS];
	struct stream *stream; /* NULL while stopped */
	struct buffer *buffers[PLANTED_MAX_BUFFERS];
	struct buffer *latest;
	u32 last_id;
	u32 used;
};

/* buffers.c */
struct buffer *planted_find_buffer(struct camera *camera, u32 id);
long planted_alloc_buffer(struct camera *camera, struct planted_alloc *request);
long planted_resize_buffer(struct camera *camera, const struct planted_resize *request);
long planted_free_buffer(struct camera *camera, u32 id);
long planted_write_buffer(struct camera *camera, const struct planted_transfer *request);
long planted_read_buffer(struct camera *camera, const struct planted_transfer *request);

/* stream.c */
long planted_set_channels(struct camera *camera, u32 channels);
long planted_start(struct camera *camera);
long planted_pause(struct camera *camera);
long planted_resume(struct camera *camera);
long planted_stop(struct camera *camera);
/* Drops the lock while it sleeps. */
long planted_capture(struct camera *camera, const struct planted_capture *request);
long planted_calibrate(struct camera *camera);
long planted_apply_calibration(struct camera *camera);

#endif
