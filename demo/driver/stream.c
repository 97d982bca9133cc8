/* The stream of one open: its states, its frames and the calibration of its gains. */
#include "camera.h"

#include <linux/hrtimer.h>
#include <linux/jiffies.h>
#include <linux/sched.h>
#include <linux/slab.h>

static DEFINE_MUTEX(calibration_lock);
static struct {
	u64 maker;    /* the serial of the open that asked for it */
	u64 ready;    /* in jiffies */
	u32 channels; /* 0 where there is no calibration */
	u8 gains[PLANTED_MAX_CHANNELS];
} calibration;

static bool is_running(const struct camera *camera)
{
	return camera->stream && !camera->stream->paused;
}

long planted_set_channels(struct camera *camera, u32 channels)
{
	if (!channels || channels > PLANTED_MAX_CHANNELS)
		return -EINVAL;
	/* Planted, a call sequence: a paused stream has a format too. */
	if (is_running(camera))
		return -EBUSY;
	camera->channels = channels;

	mutex_lock(&calibration_lock);
	if (calibration.maker == camera->serial)
		calibration.channels = 0;
	mutex_unlock(&calibration_lock);
	return 0;
}

long planted_start(struct camera *camera)
{
	struct stream *stream;

	if (camera->stream)
		return -EBUSY;
	stream = kzalloc(sizeof(*stream), GFP_KERNEL);
	if (!stream)
		return -ENOMEM;
	stream->channels = camera->channels;
	stream->gains = kmalloc(stream->channels, GFP_KERNEL);
	if (!stream->gains) {
		kfree(stream);
		return -ENOMEM;
	}
	memset(stream->gains, 1, stream->channels);
	camera->stream = stream;
	return 0;
}

long planted_pause(struct camera *camera)
{
	if (!is_running(camera))
		return -EINVAL;
	camera->stream->paused = true;
	return 0;
}

noinline long planted_resume(struct camera *camera)
{
	if (!camera->stream || !camera->stream->paused)
		return -EINVAL;
	if (WARN_ON(camera->stream->channels != camera->channels))
		return -EIO;
	camera->stream->paused = false;
	return 0;
}

long planted_stop(struct camera *camera)
{
	if (!camera->stream)
		return -EINVAL;
	kfree(camera->stream->gains);
	kfree(camera->stream);
	camera->stream = NULL;
	return 0;
}

/* The picture is a ramp that moves by one with each frame. */
static noinline void planted_finish_frame(struct stream *stream, struct buffer *buffer)
{
	u32 frame = stream->frames++;

	for (u32 i = 0; i < buffer->size; i++)
		buffer->data[i] = (frame + i) * stream->gains[i % stream->channels];
	if (!buffer->histogram)
		return;
	memset(buffer->histogram, 0, HISTOGRAM_BINS * sizeof(*buffer->histogram));
	for (u32 i = 0; i < buffer->size; i++)
		buffer->histogram[buffer->data[i] * HISTOGRAM_BINS / 256]++;
}

long planted_capture(struct camera *camera, const struct planted_capture *request)
{
	struct buffer *buffer = planted_find_buffer(camera, request->id);
	ktime_t exposure = ns_to_ktime((u64)request->exposure_us * NSEC_PER_USEC);

	if (!buffer)
		return -ENOENT;
	if (!is_running(camera) || request->exposure_us > PLANTED_MAX_EXPOSURE_US)
		return -EINVAL;
	if (buffer->capturing)
		return -EBUSY;

	buffer->capturing = true;
	mutex_unlock(&camera->lock);
	set_current_state(TASK_INTERRUPTIBLE);
	schedule_hrtimeout(&exposure, HRTIMER_MODE_REL);
	mutex_lock(&camera->lock);
	buffer->capturing = false;

	/* Planted, a race: the stream may have stopped while the lock was free. */
	planted_finish_frame(camera->stream, buffer);
	camera->latest = buffer;
	return 0;
}

static bool is_calibrating(void)
{
	return calibration.channels && time_before64(get_jiffies_64(), calibration.ready);
}

long planted_calibrate(struct camera *camera)
{
	long error = 0;

	if (!is_running(camera))
		return -EINVAL;
	mutex_lock(&calibration_lock);
	if (is_calibrating()) {
		error = -EBUSY;
	} else {
		calibration.maker = camera->serial;
		calibration.ready = get_jiffies_64() + msecs_to_jiffies(PLANTED_CALIBRATION_MS);
		calibration.channels = camera->stream->channels;
		for (u32 i = 0; i < calibration.channels; i++)
			calibration.gains[i] = 2 + i;
	}
	mutex_unlock(&calibration_lock);
	return error;
}

/* It copies in a loop, since KASAN does not check memcpy() on x86_64 with GCC before 13. */
noinline long planted_apply_calibration(struct camera *camera)
{
	long error = 0;

	if (!is_running(camera))
		return -EINVAL;
	mutex_lock(&calibration_lock);
	if (!calibration.channels) {
		error = -ENODATA;
	} else if (is_calibrating()) {
		error = -EAGAIN;
	} else {
		/* Planted, state left behind: another open may have calibrated more channels than this one has. */
		for (u32 i = 0; i < calibration.channels; i++)
			camera->stream->gains[i] = calibration.gains[i];
	}
	mutex_unlock(&calibration_lock);
	return error;
}
