/* What the files of pseudo-calls share. The rules of pseudo.h hold here too. */
#ifndef EXECUTOR_RUNTIME_PSEUDO_SUPPORT_H
#define EXECUTOR_RUNTIME_PSEUDO_SUPPORT_H

#include "executor/runtime/raw.h"

#include <linux/netlink.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

static inline size_t pseudo_min(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* False if a signal cut it short, which is how a call is told to give up. */
static inline bool pseudo_nap(unsigned ms)
{
	struct timespec time = { .tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000L };

	return raw(SYS_nanosleep, &time) == 0;
}

/* pseudo_netlink.c. A request, which its answer then replaces. */
struct pseudo_message {
	struct nlmsghdr header;
	unsigned char body[1024];
};

void pseudo_message_start(struct pseudo_message *message, unsigned type, unsigned flags, const void *head, size_t len);
void pseudo_message_add(struct pseudo_message *message, unsigned type, const void *value, size_t len);
/* Returns 0 or minus an error number. A request that has no other answer needs NLM_F_ACK. */
long pseudo_message_exchange(long fd, struct pseudo_message *message);

/* pseudo_inflate.c */
#define PSEUDO_MAX_IMAGE_BYTES (128U << 20)
/*
 * Inflates a zlib stream into an empty file, with holes for pages of zeros. Returns the file's size,
 * -EBADMSG for a stream that is malformed or cut short, -EFBIG, or minus the error of a write.
 */
long pseudo_inflate(const void *stream, size_t len, long fd);

#endif
