/* io_uring's queues, which live in memory that the program shares with the kernel. */
#include "executor/runtime/pseudo.h"
#include "executor/runtime/pseudo_support.h"

#include <errno.h>
#include <linux/io_uring.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#define URING_MAX_RINGS 32
#define URING_MAX_OPENS 16
/* Set-up flags that older headers lack. */
#define URING_WIDE_REQUESTS (1U << 10)
#define URING_WIDE_COMPLETIONS (1U << 11)
#define URING_NO_MMAP (1U << 14)
#define URING_NO_INDEX_ARRAY (1U << 16)

/* Sizes and offsets are kept here, since programs overwrite the rings' own. */
struct uring {
	char *_Atomic queues; /* NULL until the rest is filled in */
	char *requests;
	size_t queues_bytes, request_bytes, completion_bytes;
	struct io_uring_params params;
	_Atomic unsigned nopens;
	uint64_t open_tags[URING_MAX_OPENS]; /* of the last requests that give a descriptor */
};

static struct uring urings[URING_MAX_RINGS];
static _Atomic unsigned urings_used;

static long uring_map(long fd, size_t bytes, uint64_t offset)
{
	return raw(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, offset);
}

/* Since Linux 5.4 one mapping holds both queues. */
static long uring_map_both(struct uring *ring, long fd)
{
	const struct io_uring_params *params = &ring->params;

	ring->request_bytes = sizeof(struct io_uring_sqe) << !!(params->flags & URING_WIDE_REQUESTS);
	ring->completion_bytes = sizeof(struct io_uring_cqe) << !!(params->flags & URING_WIDE_COMPLETIONS);
	ring->queues_bytes = params->flags & URING_NO_INDEX_ARRAY
				     ? params->cq_off.cqes + params->cq_entries * ring->completion_bytes
				     : params->sq_off.array + params->sq_entries * sizeof(uint32_t);

	long queues = uring_map(fd, ring->queues_bytes, IORING_OFF_SQ_RING);
	if (raw_failed(queues))
		return queues;
	long requests = uring_map(fd, params->sq_entries * ring->request_bytes, IORING_OFF_SQES);
	if (raw_failed(requests)) {
		raw(SYS_munmap, queues, ring->queues_bytes);
		return requests;
	}
	ring->requests = (char *)requests;
	ring->queues = (char *)queues;
	return 0;
}

long syz_io_uring_setup(const long *args)
{
	unsigned index = urings_used++;

	if (index >= URING_MAX_RINGS)
		return -ENOMEM;
	struct uring *ring = &urings[index];
	memcpy(&ring->params, (const void *)args[1], sizeof(ring->params));
	if (ring->params.flags & URING_NO_MMAP)
		return -EINVAL;

	long fd = raw(SYS_io_uring_setup, args[0], &ring->params);
	if (raw_failed(fd))
		return fd;
	long result = uring_map_both(ring, fd);
	if (result) {
		raw(SYS_close, fd);
		return result;
	}
	char *queues = ring->queues;
	memcpy((void *)args[1], &ring->params, sizeof(ring->params));
	memcpy((void *)args[2], &queues, sizeof(queues));
	memcpy((void *)args[3], &ring->requests, sizeof(ring->requests));
	return fd;
}

void pseudo_uring_forget(void)
{
	for (size_t i = 0; i < pseudo_min(urings_used, URING_MAX_RINGS); i++) {
		struct uring *ring = &urings[i];

		if (ring->queues) {
			raw(SYS_munmap, ring->queues, ring->queues_bytes);
			raw(SYS_munmap, ring->requests, ring->params.sq_entries * ring->request_bytes);
		}
		ring->queues = NULL;
		ring->nopens = 0;
	}
	urings_used = 0;
}

static struct uring *uring_find(long queues)
{
	for (size_t i = 0; queues && i < URING_MAX_RINGS; i++)
		if (urings[i].queues == (char *)queues)
			return &urings[i];
	return NULL;
}

static _Atomic uint32_t *uring_word(const struct uring *ring, size_t offset)
{
	return (_Atomic uint32_t *)(ring->queues + offset);
}

long syz_io_uring_submit(const long *args)
{
	struct uring *ring = uring_find(args[0]);
	struct io_uring_sqe request;

	/* The second argument adds nothing, and is often another ring's. */
	if (!ring)
		return -EINVAL;
	memcpy(&request, (const void *)args[2], sizeof(request));

	const struct io_uring_params *params = &ring->params;
	uint32_t tail = *uring_word(ring, params->sq_off.tail), slot = tail & (params->sq_entries - 1);
	memset(ring->requests + slot * ring->request_bytes, 0, ring->request_bytes);
	memcpy(ring->requests + slot * ring->request_bytes, &request, sizeof(request));
	if (!(params->flags & URING_NO_INDEX_ARRAY))
		uring_word(ring, params->sq_off.array)[slot] = slot;
	/* With a slot of the ring's own file table in this field, an open gives no descriptor. */
	if ((request.opcode == IORING_OP_OPENAT || request.opcode == IORING_OP_OPENAT2) && !request.splice_fd_in)
		ring->open_tags[ring->nopens++ % URING_MAX_OPENS] = request.user_data;
	*uring_word(ring, params->sq_off.tail) = tail + 1;
	return 0;
}

long syz_io_uring_complete(const long *args)
{
	const struct uring *ring = uring_find(args[0]);
	struct io_uring_cqe completion;

	if (!ring)
		return -EINVAL;

	const struct io_uring_params *params = &ring->params;
	uint32_t head = *uring_word(ring, params->cq_off.head), slot = head & (params->cq_entries - 1);
	if (head == *uring_word(ring, params->cq_off.tail))
		return -EAGAIN;
	memcpy(&completion, ring->queues + params->cq_off.cqes + slot * ring->completion_bytes, sizeof(completion));
	*uring_word(ring, params->cq_off.head) = head + 1;
	for (size_t i = 0; i < pseudo_min(ring->nopens, URING_MAX_OPENS); i++)
		if (ring->open_tags[i] == completion.user_data)
			return completion.res;
	return raw_failed(completion.res) ? completion.res : -ENODATA;
}
