/* The buffers of one open, and their quota. */
#include "camera.h"

#include <linux/slab.h>
#include <linux/uaccess.h>

/* An id of 0 finds an empty slot. */
static struct buffer **find_slot(struct camera *camera, u32 id)
{
	for (int i = 0; i < PLANTED_MAX_BUFFERS; i++)
		if ((camera->buffers[i] ? camera->buffers[i]->id : 0) == id)
			return &camera->buffers[i];
	return NULL;
}

struct buffer *planted_find_buffer(struct camera *camera, u32 id)
{
	struct buffer **slot = find_slot(camera, id);

	return slot ? *slot : NULL;
}

static bool valid_size(u32 size)
{
	return size && size <= PLANTED_MAX_BUFFER_SIZE;
}

static u8 *new_data(u32 size, u32 flags)
{
	u8 *data = kmalloc(size, GFP_KERNEL);

	if (data)
		memset(data, flags & PLANTED_BUFFER_WHITE ? 0xff : 0, size);
	return data;
}

static u32 *new_histogram(void)
{
	return kcalloc(HISTOGRAM_BINS, sizeof(u32), GFP_KERNEL);
}

static void destroy(struct buffer *buffer)
{
	kfree(buffer->histogram);
	kfree(buffer->data);
	kfree(buffer);
}

long planted_alloc_buffer(struct camera *camera, struct planted_alloc *request)
{
	bool wants_histogram = request->flags & PLANTED_BUFFER_HISTOGRAM;
	struct buffer **slot = find_slot(camera, 0);
	struct buffer *buffer;

	if (!valid_size(request->size) || request->flags & ~(PLANTED_BUFFER_HISTOGRAM | PLANTED_BUFFER_WHITE))
		return -EINVAL;
	if (!slot || camera->last_id == U32_MAX || camera->used + request->size > PLANTED_QUOTA)
		return -ENOSPC;
	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	buffer->data = new_data(request->size, request->flags);
	if (wants_histogram)
		buffer->histogram = new_histogram();
	if (!buffer->data || (wants_histogram && !buffer->histogram)) {
		destroy(buffer);
		return -ENOMEM;
	}
	buffer->size = request->size;
	buffer->flags = request->flags;
	buffer->id = request->id = ++camera->last_id;
	camera->used += buffer->size;
	*slot = buffer;
	return 0;
}

noinline long planted_resize_buffer(struct camera *camera, const struct planted_resize *request)
{
	struct buffer *buffer = planted_find_buffer(camera, request->id);
	bool keep = request->flags & PLANTED_RESIZE_KEEP;
	u32 *histogram = NULL;
	long error = -ENOMEM;
	u8 *data;

	if (!buffer)
		return -ENOENT;
	if (!valid_size(request->size) || request->flags & ~PLANTED_RESIZE_KEEP)
		return -EINVAL;
	if (camera->used - buffer->size + request->size > PLANTED_QUOTA)
		return -ENOSPC;
	if (buffer->histogram) {
		histogram = new_histogram();
		if (!histogram)
			return -ENOMEM;
	}
	data = new_data(request->size, buffer->flags);
	if (!data)
		goto out;
	if (keep && request->size < buffer->size) {
		/* Planted, an error path: the label frees the data again. */
		kfree(data);
		error = -ERANGE;
		goto out;
	}
	if (keep)
		memcpy(data, buffer->data, buffer->size);
	camera->used += request->size - buffer->size;
	buffer->size = request->size;
	swap(buffer->data, data);
	swap(buffer->histogram, histogram);
	error = 0;
out:
	kfree(data);
	kfree(histogram);
	return error;
}

long planted_free_buffer(struct camera *camera, u32 id)
{
	struct buffer **slot = find_slot(camera, id);

	if (!slot || !*slot)
		return -ENOENT;
	if ((*slot)->capturing)
		return -EBUSY;
	/* Planted, a use after free: camera->latest may still point at it. */
	camera->used -= (*slot)->size;
	destroy(*slot);
	*slot = NULL;
	return 0;
}

long planted_write_buffer(struct camera *camera, const struct planted_transfer *request)
{
	struct buffer *buffer = planted_find_buffer(camera, request->id);
	u32 size;

	if (!buffer)
		return -ENOENT;
	size = min(request->size, buffer->size);
	if (copy_from_user(buffer->data, u64_to_user_ptr(request->data), size))
		return -EFAULT;
	camera->latest = buffer;
	return size;
}

long planted_read_buffer(struct camera *camera, const struct planted_transfer *request)
{
	struct buffer *buffer = planted_find_buffer(camera, request->id);
	u32 size;

	if (!buffer)
		return -ENOENT;
	size = min(request->size, buffer->size);
	if (copy_to_user(u64_to_user_ptr(request->data), buffer->data, size))
		return -EFAULT;
	return size;
}
