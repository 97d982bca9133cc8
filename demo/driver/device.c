/*
 * /dev/planted: opening, registers, status and the ioctl entry. The driver crashes the kernel
 * on purpose, so load it only into a guest. A comment that starts with "Planted" marks each bug,
 * and the function in which one is reported is noinline so that it gives the report its title.
 */
#include "camera.h"

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define FACTORY_BANK 0xd3
#define FACTORY_SELF_TEST 0x6b
#define SELF_TEST_FULL 0x9e

union request {
	u32 number;
	struct planted_status status;
	struct planted_register reg;
	struct planted_alloc alloc;
	struct planted_resize resize;
	struct planted_transfer transfer;
	struct planted_capture capture;
};

static noinline long planted_get_status(struct camera *camera, struct planted_status *status)
{
	status->state = PLANTED_STOPPED;
	if (camera->stream) {
		status->state = camera->stream->paused ? PLANTED_PAUSED : PLANTED_RUNNING;
		status->frames = camera->stream->frames;
	}
	status->channels = camera->channels;
	status->used = camera->used;
	if (camera->latest)
		status->latest_id = camera->latest->id;
	return 0;
}

static long get_register(struct camera *camera, struct planted_register *reg)
{
	if (reg->bank || reg->index >= PLANTED_REGISTERS)
		return -ENXIO;
	reg->value = camera->registers[reg->index];
	return 0;
}

/* Planted, a magic value: the full self-test was never written. */
static noinline long planted_set_vendor_register(const struct planted_register *reg)
{
	if (reg->bank != FACTORY_BANK)
		return -ENXIO;
	if (reg->index != FACTORY_SELF_TEST)
		return -EACCES;
	BUG_ON(reg->value == SELF_TEST_FULL);
	return 0;
}

static long set_register(struct camera *camera, const struct planted_register *reg)
{
	if (reg->bank)
		return planted_set_vendor_register(reg);
	if (reg->index >= PLANTED_REGISTERS)
		return -ENXIO;
	camera->registers[reg->index] = reg->value;
	return 0;
}

static long dispatch(struct camera *camera, unsigned int command, union request *request)
{
	switch (command) {
	case PLANTED_GET_STATUS:
		return planted_get_status(camera, &request->status);
	case PLANTED_GET_REGISTER:
		return get_register(camera, &request->reg);
	case PLANTED_SET_REGISTER:
		return set_register(camera, &request->reg);
	case PLANTED_SET_CHANNELS:
		return planted_set_channels(camera, request->number);
	case PLANTED_ALLOC_BUFFER:
		return planted_alloc_buffer(camera, &request->alloc);
	case PLANTED_RESIZE_BUFFER:
		return planted_resize_buffer(camera, &request->resize);
	case PLANTED_FREE_BUFFER:
		return planted_free_buffer(camera, request->number);
	case PLANTED_WRITE_BUFFER:
		return planted_write_buffer(camera, &request->transfer);
	case PLANTED_READ_BUFFER:
		return planted_read_buffer(camera, &request->transfer);
	case PLANTED_START:
		return planted_start(camera);
	case PLANTED_PAUSE:
		return planted_pause(camera);
	case PLANTED_RESUME:
		return planted_resume(camera);
	case PLANTED_STOP:
		return planted_stop(camera);
	case PLANTED_CAPTURE:
		return planted_capture(camera, &request->capture);
	case PLANTED_CALIBRATE:
		return planted_calibrate(camera);
	case PLANTED_APPLY_CALIBRATION:
		return planted_apply_calibration(camera);
	default:
		return -ENOTTY;
	}
}

static long planted_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct camera *camera = file->private_data;
	void __user *user = (void __user *)arg;
	size_t size = _IOC_SIZE(command);
	union request request;
	long result;

	if (_IOC_TYPE(command) != PLANTED_IOCTL_TYPE || size > sizeof(request))
		return -ENOTTY;
	memset(&request, 0, sizeof(request));
	if (_IOC_DIR(command) & _IOC_WRITE && copy_from_user(&request, user, size))
		return -EFAULT;
	/* A task that oopsed still holds the lock, and its fellows must stay killable. */
	if (mutex_lock_interruptible(&camera->lock))
		return -ERESTARTSYS;
	result = dispatch(camera, command, &request);
	mutex_unlock(&camera->lock);
	if (result >= 0 && _IOC_DIR(command) & _IOC_READ && copy_to_user(user, &request, size))
		return -EFAULT;
	return result;
}

static int planted_open(struct inode *inode, struct file *file)
{
	static atomic64_t opens;
	struct camera *camera = kzalloc(sizeof(*camera), GFP_KERNEL);

	if (!camera)
		return -ENOMEM;
	mutex_init(&camera->lock);
	camera->serial = atomic64_inc_return(&opens);
	camera->channels = 1;
	file->private_data = camera;
	return nonseekable_open(inode, file);
}

/* Nothing else can reach the camera now, so it needs no lock. */
static int planted_release(struct inode *inode, struct file *file)
{
	struct camera *camera = file->private_data;

	planted_stop(camera);
	for (int i = 0; i < PLANTED_MAX_BUFFERS; i++)
		if (camera->buffers[i])
			planted_free_buffer(camera, camera->buffers[i]->id);
	kfree(camera);
	return 0;
}

static const struct file_operations planted_fops = {
	.owner = THIS_MODULE,
	.open = planted_open,
	.release = planted_release,
	.unlocked_ioctl = planted_ioctl,
};

static struct miscdevice planted_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "planted",
	.fops = &planted_fops,
	.mode = 0666,
};
module_misc_device(planted_device);

MODULE_DESCRIPTION("A pretend camera with planted bugs, for the labfuzz demo");
MODULE_LICENSE("GPL");
